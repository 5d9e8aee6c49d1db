/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Reads how far the card has come with an SQ, from a thread that does not own the queue.
 *
 * The owner may be in a burst meanwhile. What it writes over has been completed, so a stale reading
 * can only make finished WQEs look unfinished. These reads race on purpose.
 */
#ifndef PINION_MLX5_TX_WATCH_H
#define PINION_MLX5_TX_WATCH_H

#include "queue/txq.h"

struct pinion_tx_progress pinion_tx_progress(struct pinion_txq *base);
/* Whether a WQE that the card has yet to finish may name the lkey. */
bool pinion_tx_holds_lkey(const struct pinion_mr_reader *reader, rte_be32_t lkey);
/* Reads the WQEs back, which spares the bursts an account of each. The queue must not be running.
 */
struct pinion_tx_amount pinion_tx_count_from(const struct pinion_txq *base, uint32_t wqebb);

#endif /* PINION_MLX5_TX_WATCH_H */
