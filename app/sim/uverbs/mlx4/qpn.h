/* SPDX-License-Identifier: BSD-3-Clause */

/* The QP numbers of a ConnectX-3, from which QPs and WQs both draw. */
#ifndef SIM_UVERBS_MLX4_QPN_H
#define SIM_UVERBS_MLX4_QPN_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "card/core/device.h"

/*
 * Consecutive QP numbers, reserved for the WQs of one context so that they can form an RSS table.
 */
struct qpn_range {
	LIST_ENTRY(qpn_range) link;
	const struct context *context;
	uint32_t first;
	uint32_t size;
	uint32_t users;
	bool closed;
};

/* Reserves `size` numbers, aligned to their count. Returns the first, or 0 if there are none. */
uint32_t qpn_reserve(const struct context *context, uint32_t size, uint32_t forbidden_bits);
/* Takes the next number of the context's open range, or of a new one with `range_size` numbers. */
int qpn_take_for_wq(const struct context *context, uint32_t range_size, struct qpn_range **from,
		    uint32_t *qpn);
/* Frees a number. A WQ's closes its range, which is freed with its last WQ; a QP has no range. */
void qpn_return(const struct context *context, struct qpn_range *range, uint32_t qpn);

#endif /* SIM_UVERBS_MLX4_QPN_H */
