/* SPDX-License-Identifier: BSD-3-Clause */

/* libmlx5's tables, rules and counters on the rig, with matches given by their byte offsets. */
#ifndef RULES_TABLES_H
#define RULES_TABLES_H

#include "../frames.h"

/* Where a 32-bit field lies in the firmware's match. */
enum {
	SOURCE_MAC = 0,
	SECOND_VLAN = 72,
	VXLAN_VNI = 84,
	GENEVE_VNI = 88,
	INNER_ETHER_TYPE = 132,
	MPLS = 192,
	MPLS_OVER_UDP = 204,
	REGISTER_C2 = 228,
	REGISTER_A = 240,
	TCP_SEQUENCE = 260,
	TCP_ACKNOWLEDGEMENT = 268,
	GPE_VNI = 272,
	ICMP_DATA = 280,
	GTP_TEID = 296,
	TUNNEL_HEADER = 400,
};

enum {
	FIELD_TTL = 0x0a,
	FIELD_A = 0x49,
	FIELD_B = 0x50,
	FIELD_C2 = 0x53,
	FIELD_C5 = 0x56,
};

#define SET_FIELD(field, value) htobe64((UINT64_C(0x1000) | (field)) << 48 | (value))
#define ADD_TO_FIELD(field, value) htobe64((UINT64_C(0x2000) | (field)) << 48 | (value))
#define COPY_FIELD(from, to) htobe64((UINT64_C(0x3000) | (from)) << 48 | (to) << 16)
/* The last arguments of add_rule(). */
#define ACTIONS(...)                                                                               \
	(struct mlx5dv_dr_action *[]){__VA_ARGS__},                                                \
		sizeof((struct mlx5dv_dr_action *[]){__VA_ARGS__}) / sizeof(void *)

struct counters {
	struct mlx5dv_devx_obj *object;
	uint32_t first;
};

/* It holds until the next call. */
struct mlx5dv_flow_match_parameters *match_word(unsigned int at, uint32_t word);
struct mlx5dv_dr_matcher *make_dr_matcher(struct mlx5dv_dr_table *table, uint16_t priority,
					  unsigned int at, uint32_t mask);
/* Makes a matcher for this one rule. Returns NULL if either is refused. */
struct mlx5dv_dr_rule *add_rule(struct mlx5dv_dr_table *table, unsigned int at, uint32_t mask,
				uint32_t value, struct mlx5dv_dr_action **actions, size_t count);
/* Makes one counter, or a bulk of so many blocks of 128. Its object is NULL if that is refused. */
struct counters make_counters(uint8_t blocks);
/* Returns an errno. The reply has 16 bytes, and then packets and bytes for each counter. */
int query_counters(struct counters counters, uint32_t offset, uint32_t range, __be64 *reply,
		   size_t size);

#endif /* RULES_TABLES_H */
