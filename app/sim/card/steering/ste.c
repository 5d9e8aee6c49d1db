/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <net/ethernet.h>
#include <stdbool.h>

#include <infiniband/mlx5dv.h>

#include "card/core/violation.h"
#include "card/steering/counters.h"
#include "card/steering/icm.h"
#include "card/steering/lookup.h"
#include "card/steering/rewrite.h"
#include "card/steering/ste.h"

#define HAS_FLOW_TAG (UINT32_C(1) << 31)

enum {
	STE_SEND = 1,
	STE_RECEIVE = 2,
	STE_MODIFY = 6,
	SEND_PUSH_VLAN = 1,
	SEND_ENCAP_L3 = 3,
	SEND_ENCAP_L2 = 4,
	RECEIVE_DECAP_L2 = 2,
	RECEIVE_DECAP_L3 = 3,
	RECEIVE_POP_VLAN = 4,
	ENCAP_HALFWORDS = 0x3f,
	MAX_REWRITES = 256,
	/* No list of colliding rules is this long, so the STEs form a circle. */
	MAX_HOPS = 1 << 22,
};

/* In the manner of card/cx5/layouts.h. The argument is a flow tag, a VLAN tag or an index. */
struct mlx5_ifc_ste_bits {
	uint8_t type[0x4];
	uint8_t unused_at_4[0x4];
	uint8_t lookup[0x8];
	uint8_t next_byte_mask[0x10];
	uint8_t unused_at_20[0x10];
	uint8_t next_lookup[0x8];
	uint8_t hit_39_32[0x8];
	uint8_t hit_31_5[0x1b];
	uint8_t unused_at_5b[0x5];
	uint8_t rewrites[0x10];
	uint8_t unused_at_70[0x10];
	uint8_t argument[0x20];
	uint8_t unused_at_a0[0x1];
	uint8_t receive_action[0x3];
	uint8_t with_vlan[0x4];
	uint8_t unused_at_a8[0x8];
	uint8_t counter_15_0[0x10];
	uint8_t unused_at_c0[0x10];
	uint8_t counter_23_16[0x8];
	uint8_t miss_39_32[0x8];
	uint8_t miss_31_6[0x1a];
	uint8_t unused_at_fa[0x6];
	uint8_t tag[0x80];
	uint8_t mask[0x80];
};

/* The fields that an STE of the type for sending has in place of others. */
struct mlx5_ifc_send_ste_bits {
	uint8_t unused_at_0[0x66];
	uint8_t action[0x3];
	uint8_t unused_at_69[0x1];
	uint8_t encap_halfwords[0x6];
	uint8_t unused_at_70[0x8b];
	uint8_t go_back[0x1];
	uint8_t unused_at_fc[0x4];
};

/* A length of 0 stands for 32 bits. */
struct mlx5_ifc_ste_rewrite_bits {
	uint8_t operation[0x8];
	uint8_t word[0x8];
	uint8_t unused_at_10[0x2];
	uint8_t shift[0x6];
	uint8_t unused_at_18[0x3];
	uint8_t length[0x5];
	uint8_t data[0x20];
};

struct mlx5_ifc_ste_copy_bits {
	uint8_t unused_at_0[0x28];
	uint8_t word[0x8];
	uint8_t unused_at_30[0x2];
	uint8_t shift[0x6];
	uint8_t unused_at_38[0x8];
};

/* A frame at one STE. The functions that take it return false if the frame is lost. */
struct walk {
	struct packet *packet;
	struct verdict *verdict;
	uint64_t address;
	const uint8_t *ste;
};

static bool
fail(const struct walk *walk, const char *what)
{
	card_violation(walk->packet->card, "steering: the entry at 0x%" PRIx64 " %s", walk->address,
		       what);
	return false;
}

/* Linux destroys a dead program's objects one by one, while its entries still name them. */
static bool
fail_as_stale(const struct walk *walk, const char *what)
{
	return !sim.host->physical && fail(walk, what);
}

static bool
count(const struct walk *walk)
{
	uint32_t id = DEVX_GET(ste, walk->ste, counter_23_16) << 16 |
		      DEVX_GET(ste, walk->ste, counter_15_0);
	struct flow_counters *counters;

	if (id == 0)
		return true;
	counters = flow_counters_find(walk->packet->card, id);
	if (counters == NULL)
		return fail_as_stale(walk, "names a counter that does not exist");
	verdict_count(walk->verdict, walk->packet, &counters->values[id - counters->first_id]);
	return true;
}

static bool
modify(const struct walk *walk)
{
	const size_t size = DEVX_ST_SZ_BYTES(ste_rewrite);
	uint32_t length = DEVX_GET(ste, walk->ste, rewrites);
	const uint8_t *action = icm_fetch(
		walk->packet->card, ICM_ADDRESS(ICM_ACTIONS, DEVX_GET(ste, walk->ste, argument)),
		length * size);
	struct rewrite rewrites[MAX_REWRITES];

	if (action == NULL)
		return fail_as_stale(walk, "has its actions outside any allocated steering memory");
	if (length > MAX_REWRITES)
		return fail(walk, "has too many actions");
	for (uint32_t i = 0; i < length; i++, action += size) {
		rewrites[i] = (struct rewrite){
			DEVX_GET(ste_rewrite, action, operation),
			{DEVX_GET(ste_rewrite, action, word), DEVX_GET(ste_rewrite, action, shift)},
			{DEVX_GET(ste_copy, action, word), DEVX_GET(ste_copy, action, shift)},
			DEVX_GET(ste_rewrite, action, length) ?: 32,
			DEVX_GET(ste_rewrite, action, data),
		};
		if (rewrites[i].operation > REWRITE_ADD)
			return fail(walk, "has an unknown modify-header action");
	}
	return rewrite_packet(walk->packet, rewrites, length);
}

/* The STE's modify-header actions then fill the new Ethernet header in. */
static bool
decap_l3(const struct walk *walk)
{
	uint8_t header[ETH_HLEN + VLAN_TAG_BYTES] = {0};
	bool tagged = DEVX_GET(ste, walk->ste, with_vlan);

	if (tagged)
		store_be16(header + VLAN_TAG_AT, ETH_P_8021Q);
	return packet_decap_l3(walk->packet, header, tagged ? sizeof(header) : ETH_HLEN);
}

static bool
act_on_received(const struct walk *walk)
{
	uint32_t argument = DEVX_GET(ste, walk->ste, argument);

	if (DEVX_GET(ste, walk->ste, type) == STE_RECEIVE && (argument & HAS_FLOW_TAG))
		walk->packet->tag = argument & MAX_FLOW_TAG;
	switch (DEVX_GET(ste, walk->ste, receive_action)) {
	case 0:
		return true;
	case RECEIVE_DECAP_L2:
		return packet_decap_l2(walk->packet);
	case RECEIVE_DECAP_L3:
		return decap_l3(walk);
	case RECEIVE_POP_VLAN:
		return packet_pop_vlan(walk->packet);
	default:
		return fail(walk, "has an unknown action");
	}
}

static bool
encapsulate(const struct walk *walk, enum reformat_type type)
{
	const struct reformat *reformat = object_on_card(walk->packet->card, KIND_REFORMAT,
							 DEVX_GET(ste, walk->ste, argument));

	if (reformat == NULL)
		return fail_as_stale(walk, "names a tunnel header that does not exist");
	if (reformat->type != type || (reformat->length / 2 & ENCAP_HALFWORDS) !=
					      DEVX_GET(send_ste, walk->ste, encap_halfwords))
		return fail(walk, "disagrees with its tunnel header on the type or the size");
	if (walk->packet->needs_go_back)
		return fail(walk, "encapsulates a frame that got a VLAN tag without going back");
	return packet_reformat(walk->packet, reformat);
}

static bool
act_on_sent(const struct walk *walk)
{
	switch (DEVX_GET(send_ste, walk->ste, action)) {
	case 0:
		return true;
	case SEND_PUSH_VLAN:
		walk->packet->needs_go_back = !DEVX_GET(send_ste, walk->ste, go_back);
		return packet_push_vlan(walk->packet, DEVX_GET(ste, walk->ste, argument));
	case SEND_ENCAP_L2:
		return encapsulate(walk, REFORMAT_L2_TO_L2_TUNNEL);
	case SEND_ENCAP_L3:
		return encapsulate(walk, REFORMAT_L2_TO_L3_TUNNEL);
	default:
		return fail(walk, "has an unknown action");
	}
}

static bool
act(const struct walk *walk)
{
	bool modifies = DEVX_GET(ste, walk->ste, type) == STE_MODIFY;

	if (!count(walk))
		return false;
	if (walk->packet->egress)
		return modifies ? modify(walk) : act_on_sent(walk);
	return act_on_received(walk) && (!modifies || modify(walk));
}

static bool
make_tag(const struct walk *walk, uint8_t lookup, __be32 tag[TAG_WORDS])
{
	return lookup_make_tag(walk->packet, lookup, tag) ||
	       fail(walk, "has an unknown lookup type");
}

/* The lowest bit that is set in a hit address, counting from bit 5, is the size of its table. */
static bool
take_hit(const struct walk *walk, uint64_t *next)
{
	uint64_t hit = (uint64_t)DEVX_GET(ste, walk->ste, hit_39_32) << 27 |
		       DEVX_GET(ste, walk->ste, hit_31_5);
	uint64_t size = hit & -hit;
	__be32 tag[TAG_WORDS];

	*next = (hit - size) << 5;
	if (!act(walk))
		return false;
	if (size <= 1)
		return true;
	if (!make_tag(walk, DEVX_GET(ste, walk->ste, next_lookup), tag))
		return false;
	*next += (lookup_hash(tag, DEVX_GET(ste, walk->ste, next_byte_mask)) & (size - 1)) *
		 ICM_LINE_BYTES;
	return true;
}

static bool
step(const struct walk *walk, uint64_t *next)
{
	const __be32 *wanted = (const __be32 *)DEVX_ADDR_OF(ste, walk->ste, tag);
	const __be32 *mask = (const __be32 *)DEVX_ADDR_OF(ste, walk->ste, mask);
	uint32_t type = DEVX_GET(ste, walk->ste, type);
	__be32 tag[TAG_WORDS] = {0}, difference = 0;

	if (type != STE_MODIFY && type != (walk->packet->egress ? STE_SEND : STE_RECEIVE))
		return fail(walk, type == 0 ? "was never written" : "is not for this direction");
	if ((mask[0] | mask[1] | mask[2] | mask[3]) != 0 &&
	    !make_tag(walk, DEVX_GET(ste, walk->ste, lookup), tag))
		return false;
	/* The STE's own tag is not masked, which lets it miss every frame. */
	for (unsigned int i = 0; i < TAG_WORDS; i++)
		difference |= (tag[i] & mask[i]) ^ wanted[i];
	if (difference == 0)
		return take_hit(walk, next);
	*next = (uint64_t)DEVX_GET(ste, walk->ste, miss_39_32) << 32 |
		(uint64_t)DEVX_GET(ste, walk->ste, miss_31_6) << 6;
	return true;
}

/* Serves an address that is no STE's. */
static const struct flow_table *
leave(const struct walk *walk, uint64_t address)
{
	const struct packet *packet = walk->packet;
	uint32_t number = (uint32_t)address / ICM_LINE_BYTES;
	const struct flow_table *table = NULL;
	const struct tir *tir = NULL;

	if (address >> 32 == ICM_TIRS && !packet->egress)
		tir = object_on_card(packet->card, KIND_TIR, number);
	else if (address >> 32 == ICM_TABLES)
		table = object_on_card(packet->card, KIND_FLOW_TABLE, number);
	if (tir != NULL || (packet->egress && address == ICM_TX_ALLOW))
		verdict_deliver(walk->verdict, packet, tir);
	else if (table == NULL && address != (packet->egress ? ICM_TX_DROP : ICM_RX_DROP))
		fail_as_stale(walk, address >> 32 == ICM_TIRS ?
					    "leads to a TIR that does not exist" :
					    "leads outside any allocated steering memory");
	return table;
}

const struct flow_table *
ste_follow(struct packet *packet, uint64_t address, struct verdict *verdict)
{
	struct walk walk = {packet, verdict, address, NULL};

	for (unsigned int hops = 0; hops < MAX_HOPS; hops++) {
		walk.ste = address >> 32 == ICM_ENTRIES ?
				   icm_fetch(packet->card, address, ICM_LINE_BYTES) :
				   NULL;
		if (walk.ste == NULL)
			return leave(&walk, address);
		walk.address = address;
		if (!step(&walk, &address))
			return NULL;
	}
	fail(&walk, "is part of a circle");
	return NULL;
}
