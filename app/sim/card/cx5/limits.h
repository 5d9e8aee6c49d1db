/* SPDX-License-Identifier: BSD-3-Clause */

/* The limits of a ConnectX-5. */
#ifndef SIM_CARD_CX5_LIMITS_H
#define SIM_CARD_CX5_LIMITS_H

enum {
	LOG_MAX_QUEUE = 15,
	LOG_MAX_CQ = 22,
	LOG_MAX_RQT = 11,
	LOG_MAX_TSO = 18,
	MAX_RECEIVE_WQE_BYTES = 512,
	MAX_MINI_CQES = 64,
	MIN_INLINE_BYTES = 18,
};

#endif /* SIM_CARD_CX5_LIMITS_H */
