/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>

#include "card/cx3/hash.h"
#include "card/receive.h"
#include "card/rss.h"
#include "net/frame.h"

void
cx3_hash(struct delivery *delivery, const struct tir *tir)
{
	const struct frame *frame = delivery->frame;
	unsigned int addresses = frame->ip_version == 4 ? CX3_HASH_IPV4 : CX3_HASH_IPV6;
	unsigned int ports = frame->protocol == IPPROTO_TCP ? CX3_HASH_TCP : CX3_HASH_UDP;
	unsigned int position = 0;

	if (frame->ip_version == 0 || !(tir->fields & addresses))
		return;
	delivery->hash = toeplitz_part(&tir->toeplitz, &position, frame->addresses,
				       2 * frame->address_bytes);
	if (frame->l4 != NULL && (tir->fields & ports))
		delivery->hash ^=
			toeplitz_part(&tir->toeplitz, &position, frame->l4, 2 * sizeof(__be16));
}
