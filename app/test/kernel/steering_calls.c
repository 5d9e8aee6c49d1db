/* SPDX-License-Identifier: BSD-3-Clause */

/* Calls that make the rules of root tables and their actions, in the manner of verbs_calls.c. */

#include "../card/rules/tables.h"
#include "calls.h"

#define REFORMAT(name) MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_##name
#define FLOW(type, at, value, ...)                                                                 \
	flow_in(type, at, value, (struct mlx5dv_flow_action_attr[]){__VA_ARGS__},                  \
		sizeof((struct mlx5dv_flow_action_attr[]){__VA_ARGS__}) /                          \
			sizeof(struct mlx5dv_flow_action_attr))
#define ACT(made)                                                                                  \
	((struct mlx5dv_flow_action_attr){MLX5DV_FLOW_ACTION_IBV_FLOW_ACTION, .action = (made)})
#define COUNT(made)                                                                                \
	((struct mlx5dv_flow_action_attr){MLX5DV_FLOW_ACTION_COUNTERS_DEVX, .obj = (made)})
#define PLAIN(name) ((struct mlx5dv_flow_action_attr){.type = MLX5DV_FLOW_ACTION_##name})
#define TO_QP ((struct mlx5dv_flow_action_attr){MLX5DV_FLOW_ACTION_DEST_IBV_QP, .qp = rig.qp})

enum {
	RX = MLX5DV_FLOW_TABLE_TYPE_NIC_RX,
	TX = MLX5DV_FLOW_TABLE_TYPE_NIC_TX,
};

static uint8_t header[256];

static void
rig_with_devx(void)
{
	card->pause(true);
	rig_up_on(open_card(true), IBV_FLOW_ATTR_NORMAL, 7);
}

static struct ibv_flow *
flow_in(unsigned int type, unsigned int at, uint8_t value, struct mlx5dv_flow_action_attr *actions,
	size_t count)
{
	struct mlx5dv_flow_matcher_attr attr = {.match_criteria_enable = 1 << at / 64,
						.match_mask = match_word(at, 0xff00),
						.comp_mask = MLX5DV_FLOW_MATCHER_MASK_FT_TYPE,
						.ft_type = type};
	struct mlx5dv_flow_matcher *matcher = mlx5dv_create_flow_matcher(rig.context, &attr);

	return matcher != NULL ?
		       mlx5dv_create_flow(matcher, match_word(at, value << 8), count, actions) :
		       NULL;
}

static struct ibv_flow_action *
modify(unsigned int type, __be64 action, size_t count)
{
	uint64_t actions[32];

	for (size_t i = 0; i < count; i++)
		actions[i] = action;
	return mlx5dv_create_flow_action_modify_header(rig.context, count * sizeof(action), actions,
						       type);
}

static struct ibv_flow_action *
reformat(unsigned int type, unsigned int kind, size_t length)
{
	return mlx5dv_create_flow_action_packet_reformat(rig.context, length,
							 length != 0 ? header : NULL, kind, type);
}

SCENARIO(flow_actions)
{
	rig_with_devx();
	for (EACH(type, RX, TX, MLX5DV_FLOW_TABLE_TYPE_FDB)) {
		for (EACH(field, FIELD_TTL, FIELD_A, FIELD_B, FIELD_C5, FIELD_C5 + 1)) {
			MADE(modify(*type, SET_FIELD(*field, 1), 1), "setting %#lx in %lu", *field,
			     *type);
			MADE(modify(*type, ADD_TO_FIELD(*field, 1), 1), "adding to it");
		}
		for (EACH(count, 16, 17))
			MADE(modify(*type, SET_FIELD(FIELD_C2, 1), *count), "%lu actions", *count);
		MADE(reformat(*type, REFORMAT(L2_TUNNEL_TO_L2), 0), "a decap");
		for (EACH(kind, REFORMAT(L2_TO_L2_TUNNEL), REFORMAT(L3_TUNNEL_TO_L2),
			  REFORMAT(L2_TO_L3_TUNNEL))) {
			for (EACH(length, 14, 128, 130))
				MADE(reformat(*type, *kind, *length), "reformat %lu of %lu bytes",
				     *kind, *length);
		}
	}
}

SCENARIO(root_rules)
{
	struct ibv_flow_action *set, *other, *decap, *encap;
	struct mlx5dv_devx_obj *counter;

	rig_with_devx();
	set = modify(RX, SET_FIELD(FIELD_C2, 1), 1);
	other = modify(RX, SET_FIELD(FIELD_C2, 2), 1);
	decap = reformat(RX, REFORMAT(L2_TUNNEL_TO_L2), 0);
	encap = reformat(TX, REFORMAT(L2_TO_L2_TUNNEL), 50);
	counter = make_counters(0).object;
	for (EACH(type, RX, TX, MLX5DV_FLOW_TABLE_TYPE_FDB)) {
		for (EACH(at, VXLAN_VNI, REGISTER_A, GTP_TEID, TUNNEL_HEADER))
			MADE(FLOW(*type, *at, 0, PLAIN(DROP)), "matching byte %lu in %lu", *at,
			     *type);
		MADE(FLOW(*type, 0, 1, TO_QP), "to a QP");
		MADE(FLOW(*type, 0, 2, PLAIN(DEFAULT_MISS)), "a default miss");
		MADE(FLOW(*type, 0, 3, COUNT(counter)), "only counting");
	}
	/* Linux warns if the firmware refuses a rule without a destination or a counter. */
	MADE(FLOW(TX, 0, 4, ACT(decap)), "a decap for sending");
	MADE(FLOW(TX, 0, 5, ACT(encap)), "an encap for sending");
	MADE(FLOW(TX, 0, 6, ACT(set)), "a change that was made for receiving");
	MADE(FLOW(RX, 0, 5, ACT(encap), TO_QP), "an encap for receiving");
	MADE(FLOW(RX, 0, 7, ACT(set), ACT(other), TO_QP), "two changes");
	MADE(FLOW(RX, 0, 7, ACT(set), COUNT(counter), PLAIN(DROP)), "a change and a drop");
	MADE(FLOW(RX, 0, 7, ACT(decap), ACT(set), TO_QP), "a decap and a change");
	MADE(FLOW(RX, 0, 7, ACT(decap), ACT(set), TO_QP), "the same again");
	MADE(FLOW(RX, 0, 7, ACT(decap), ACT(other), TO_QP), "the same with another change");
	MADE(FLOW(RX, 0, 7, TO_QP), "the same with none");
	MADE(FLOW(RX, 0, 8, COUNT(counter), TO_QP), "a counter");
	MADE(FLOW(RX, 0, 8, COUNT(counter), TO_QP), "the same again");
	MADE(FLOW(RX, 0, 8, COUNT(make_counters(0).object), TO_QP), "the same with another");
	DONE(ibv_destroy_flow_action(set), "destroying a used action");
	DONE(ibv_destroy_flow_action(other), "destroying an unused one");
}

SCENARIO(flow_counters)
{
	static __be64 reply[2 + 2 * 256];
	struct counters bulk;

	rig_with_devx();
	for (EACH(blocks, 0, 1, 3, 128))
		MADE(make_counters(*blocks).object, "%lu blocks", *blocks);
	bulk = make_counters(1);
	for (EACH(offset, 0, 3, 124, 128)) {
		for (EACH(range, 0, 4, 6, 128))
			DONE(query_counters(bulk, *offset, *range, reply, sizeof(reply)),
			     "querying %lu from %lu", *range, *offset);
	}
	DONE(query_counters(bulk, 0, 128, reply, 64), "with too short a reply");
}

SCENARIO(steering_memory)
{
	const unsigned int access = IBV_ACCESS_ZERO_BASED | IBV_ACCESS_LOCAL_WRITE;
	struct mlx5dv_alloc_dm_attr kind = {.type = MLX5DV_DM_TYPE_HEADER_MODIFY_SW_ICM};
	struct ibv_alloc_dm_attr size = {.length = 1 << 28};
	struct ibv_dm *memory;

	rig_with_devx();
	MADE(mlx5dv_alloc_dm(rig.context, &size, &kind), "too much");
	size.length = 1 << 20;
	MADE(memory = mlx5dv_alloc_dm(rig.context, &size, &kind), "a block");
	MADE(ibv_reg_dm_mr(rig.pd, memory, PAGE, size.length, access), "an MR past its end");
	MADE(ibv_reg_dm_mr(rig.pd, memory, 0, PAGE, IBV_ACCESS_LOCAL_WRITE), "one not based on 0");
	MADE(ibv_reg_dm_mr(rig.pd, memory, 0, PAGE, access), "a good one");
	DONE(ibv_free_dm(memory), "freeing it under that");
}
