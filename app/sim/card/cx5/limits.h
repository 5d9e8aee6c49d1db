/* SPDX-License-Identifier: BSD-3-Clause */

/* The limits of a ConnectX-5. */
#ifndef SIM_CARD_CX5_LIMITS_H
#define SIM_CARD_CX5_LIMITS_H

enum {
	LOG_MAX_QUEUE = 15,
	LOG_MAX_CQ = 22,
	LOG_MAX_RQT = 11,
	LOG_MAX_FLOW_TABLE = 22,
	/* With fewer, Linux has no table for a bond, and none for the switch. */
	MAX_FLOW_LEVEL = 255,
	LOG_MAX_TSO = 18,
	LOG_MIN_STRIDE_BYTES = 6,
	LOG_MAX_STRIDE_BYTES = 13,
	LOG_MIN_STRIDES = 3,
	LOG_MIN_STRIDES_IF_OLD = 9,
	LOG_MAX_STRIDES = 16,
	MAX_RECEIVE_WQE_BYTES = 512,
	MAX_MINI_CQES = 64,
	MIN_INLINE_BYTES = 18,
};

#endif /* SIM_CARD_CX5_LIMITS_H */
