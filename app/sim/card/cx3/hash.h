/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-3's RSS hash. */
#ifndef SIM_CARD_CX3_HASH_H
#define SIM_CARD_CX3_HASH_H

#include "card/receive.h"
#include "card/rss.h"

/* These are the bits of a TIR's `fields`. Each stands for both the source and the destination. */
enum {
	CX3_HASH_IPV4 = 1 << 0,
	CX3_HASH_IPV6 = 1 << 1,
	CX3_HASH_TCP = 1 << 2,
	CX3_HASH_UDP = 1 << 3,
};

/* One RSS QP serves both IP versions, and both TCP and UDP. */
void cx3_hash(struct delivery *delivery, const struct tir *tir);

#endif /* SIM_CARD_CX3_HASH_H */
