/* SPDX-License-Identifier: BSD-3-Clause */

/* The limits of a ConnectX-3 Pro. */
#ifndef SIM_CARD_CX3_LIMITS_H
#define SIM_CARD_CX3_LIMITS_H

#include "card/core/util.h"

enum {
	CX3_QP_NUMBERS = 1 << 17,
	CX3_MAX_WQES = 1 << 14,
	/* The card may fetch this far past the WQE that it is executing. */
	CX3_PREFETCH_BYTES = 2048,
	CX3_WQEBB_BYTES = 64,
	CX3_MAX_WORK_REQUESTS = CX3_MAX_WQES - (CX3_PREFETCH_BYTES / CX3_WQEBB_BYTES + 1),
	CX3_MAX_SEGMENTS = 32,
	CX3_MAX_WQE_BYTES = 1024,
	CX3_MAX_TSO = 1 << 17,
	CX3_MAX_CQES = (1 << 22) - 1,
	CX3_LOG_MAX_RQT = 6,
	CX3_CQE_BYTES = 64,
	/* A BlueFlame register is two buffers, which the driver uses in turn. */
	CX3_BLUEFLAME_BYTES = 512,
	CX3_BLUEFLAME_AT = PAGE_BYTES,
};

#endif /* SIM_CARD_CX3_LIMITS_H */
