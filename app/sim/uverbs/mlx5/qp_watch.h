/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Serves the looped QPs of software steering on their user's own thread.
 *
 * libmlx5 spins on their CQs every few rules. The cards' thread may be paused, or waiting for the
 * very processor that spins. But libmlx5 releases a spin lock after each doorbell, and a preloaded
 * library sees that.
 */
#ifndef SIM_UVERBS_MLX5_QP_WATCH_H
#define SIM_UVERBS_MLX5_QP_WATCH_H

#include <stdatomic.h>

#include "card/ring.h"

/* No UAR has been watched at this index or a later one. */
extern atomic_uint qp_watch_end;

/* These two need the lock. A UAR that finds no room is left to the cards' thread. */
void qp_watch_add(const struct uar *uar);
void qp_watch_remove(const struct uar *uar);
/* Serves the QPs if a watched UAR has a new doorbell. Only then does it take the lock. */
void qp_watch_poll(void);
void qp_watch_after_fork(void);

#endif /* SIM_UVERBS_MLX5_QP_WATCH_H */
