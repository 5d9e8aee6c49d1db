/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <string.h>

#include <infiniband/verbs.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#include "card/core/object.h"
#include "card/cx5/flow/layouts.h"
#include "card/steering/counters.h"
#include "card/steering/packet.h"
#include "card/steering/rewrite.h"
#include "uverbs/core/flow.h"
#include "uverbs/core/qp.h"
#include "uverbs/mlx5/commands.h"
#include "uverbs/mlx5/flow.h"
#include "uverbs/mlx5/matcher.h"

#define REFORMAT(name) MLX5_IB_UAPI_FLOW_ACTION_PACKET_REFORMAT_TYPE_##name

enum {
	NIC_RX = MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_RX,
	NIC_TX = MLX5_IB_UAPI_FLOW_TABLE_TYPE_NIC_TX,
	FLAG_DROP = MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DROP,
	FLAG_DEFAULT_MISS = MLX5_IB_ATTR_CREATE_FLOW_FLAGS_DEFAULT_MISS,
	MAX_FLOW_ACTIONS = 2,
};

struct matcher {
	struct object object;
	union match mask;
	uint16_t priority;
	uint8_t criteria;
	uint8_t table_type;
};

/* The objects that a flow is to hold: its matcher, a destination, a counter and its actions. */
struct holdings {
	unsigned int count;
	void *objects[3 + MAX_FLOW_ACTIONS];
};

static void
read_match(struct call *call, uint16_t id, union match *match)
{
	call_struct(call, id, match, sizeof(*match), 1);
	if (call_size(call, id) > sizeof(*match))
		call->error = -EINVAL;
}

int
mlx5_create_matcher(struct call *call)
{
	uint64_t type = call_optional_number(call, MLX5_IB_ATTR_FLOW_MATCHER_FT_TYPE);
	uint64_t flags = call_optional_number(call, MLX5_IB_ATTR_FLOW_MATCHER_FLOW_FLAGS);
	struct matcher *matcher;
	union match mask;
	uint16_t priority;
	uint8_t criteria;

	read_match(call, MLX5_IB_ATTR_FLOW_MATCHER_MATCH_MASK, &mask);
	call_struct(call, MLX5_IB_ATTR_FLOW_MATCHER_FLOW_TYPE, &priority, sizeof(priority),
		    sizeof(priority));
	call_struct(call, MLX5_IB_ATTR_FLOW_MATCHER_MATCH_CRITERIA, &criteria, sizeof(criteria),
		    sizeof(criteria));
	if (call->error != 0)
		return call->error;
	/* The switch's tables need switchdev mode. */
	if ((call_find(call, MLX5_IB_ATTR_FLOW_MATCHER_FT_TYPE) != NULL &&
	     call_find(call, MLX5_IB_ATTR_FLOW_MATCHER_FLOW_FLAGS) != NULL) ||
	    (flags & ~IBV_FLOW_ATTR_FLAGS_EGRESS) || type == MLX5_IB_UAPI_FLOW_TABLE_TYPE_FDB ||
	    type > MLX5_IB_UAPI_FLOW_TABLE_TYPE_RDMA_TX)
		return -EINVAL;
	matcher = object_create(call->context, KIND_MATCHER, sizeof(*matcher), NULL);
	matcher->mask = mask;
	matcher->priority = priority;
	matcher->criteria = criteria;
	matcher->table_type = flags != 0 ? NIC_TX : type;
	call_reply_object(call, MLX5_IB_ATTR_FLOW_MATCHER_CREATE_HANDLE, &matcher->object);
	return 0;
}

static bool
read_destination(struct call *call, struct rule *rule, struct holdings *holdings)
{
	bool to_qp = call_find(call, MLX5_IB_ATTR_CREATE_FLOW_DEST_QP) != NULL;
	bool to_devx = call_find(call, MLX5_IB_ATTR_CREATE_FLOW_DEST_DEVX) != NULL;
	uint64_t flags = call_optional_number(call, MLX5_IB_ATTR_CREATE_FLOW_FLAGS);
	struct object *object;

	if (flags > FLAG_DROP || (!rule->egress && to_qp + to_devx + (flags != 0) > 1))
		return false;
	rule->drops = flags == FLAG_DROP;
	rule->leaves_to_netdev = flags == FLAG_DEFAULT_MISS;
	if (!to_qp && !to_devx)
		return true;
	object = to_devx ? call_any_object(call, MLX5_IB_ATTR_CREATE_FLOW_DEST_DEVX) :
			   call_object(call, MLX5_IB_ATTR_CREATE_FLOW_DEST_QP, KIND_QP);
	if (object == NULL)
		return false;
	holdings->objects[holdings->count++] = object;
	if (!to_devx)
		rule->tir = ((struct verbs_qp *)object)->tir;
	else if (object->kind == KIND_TIR)
		rule->tir = (struct tir *)object;
	else if (object->kind == KIND_FLOW_TABLE)
		rule->next = (struct flow_table *)object;
	return rule->next != NULL || (rule->tir != NULL && !rule->egress);
}

/* Adds the objects of an attribute that lists handles. Returns their count. */
static unsigned int
read_handles(struct call *call, uint16_t id, unsigned int most, struct holdings *holdings)
{
	uint32_t handles[MAX_FLOW_ACTIONS];
	size_t count = call_size(call, id) / sizeof(handles[0]);

	if (call_find(call, id) == NULL)
		return 0;
	if (count > most)
		call->error = -EINVAL;
	call_struct(call, id, handles, sizeof(handles), sizeof(handles[0]));
	for (size_t i = 0; i < count && call->error == 0; i++) {
		holdings->objects[holdings->count] = handle_find(call->file, handles[i]);
		if (holdings->objects[holdings->count++] == NULL)
			call->error = -ENOENT;
	}
	return call->error == 0 ? count : 0;
}

static bool
read_counter(struct call *call, struct rule *rule, struct holdings *holdings)
{
	const struct flow_counters *counters;
	uint64_t offset;

	if (read_handles(call, MLX5_IB_ATTR_CREATE_FLOW_ARR_COUNTERS_DEVX, 1, holdings) == 0)
		return true;
	counters = holdings->objects[holdings->count - 1];
	offset = call_optional_number(call, MLX5_IB_ATTR_CREATE_FLOW_ARR_COUNTERS_DEVX_OFFSET);
	if (counters->object.kind != KIND_FLOW_COUNTER || offset >= counters->count)
		return false;
	rule->counter_id = counters->first_id + offset;
	return true;
}

/* An action holds the firmware's object, unless it removes a tunnel around Ethernet. */
static bool
read_actions(struct call *call, struct rule *rule, struct holdings *holdings)
{
	unsigned int count = read_handles(call, MLX5_IB_ATTR_CREATE_FLOW_ARR_FLOW_ACTIONS,
					  MAX_FLOW_ACTIONS, holdings);

	for (unsigned int i = holdings->count - count; i < holdings->count; i++) {
		const struct object *action = holdings->objects[i];
		const struct object *made = action->held_count != 0 ? action->held[0] : NULL;
		uint32_t edit = made == NULL		    ? ACTION_DECAP :
				made->kind == KIND_REFORMAT ? ACTION_REFORMAT :
							      ACTION_MODIFY_HEADER;

		if (action->kind != KIND_FLOW_ACTION || (rule->edits & edit))
			return false;
		rule->edits |= edit;
		if (edit == ACTION_REFORMAT)
			rule->reformat_id = made->number;
		else if (edit == ACTION_MODIFY_HEADER)
			rule->modify_header_id = made->number;
	}
	return true;
}

static int
place_rule(struct rule *rule, const struct matcher *matcher)
{
	if (matcher->priority > MAX_PRIORITY)
		return -ENOMEM;
	if (matcher->table_type > NIC_TX || (rule->egress && rule->leaves_to_netdev))
		return -EOPNOTSUPP;
	if (!match_fits_mask(&rule->value, &matcher->mask))
		return -EINVAL;
	rule->mask = matcher->mask;
	match_keep_parts(&rule->mask, matcher->criteria);
	match_keep_parts(&rule->value, matcher->criteria);
	rule->indexes = MLX5_TABLE_ENTRIES;
	rule->table = 2U * matcher->priority + 1;
	if (is_multicast_mac(rule) ||
	    (is_multicast_ipv4(&rule->mask) && is_multicast_ipv4(&rule->value)))
		rule->table = MULTICAST_TABLE;
	return 0;
}

int
mlx5_create_matcher_flow(struct call *call)
{
	struct matcher *matcher = call_object(call, MLX5_IB_ATTR_CREATE_FLOW_MATCHER, KIND_MATCHER);
	struct rule rule = {.tag = call_optional_number(call, MLX5_IB_ATTR_CREATE_FLOW_TAG),
			    .tagged = call_find(call, MLX5_IB_ATTR_CREATE_FLOW_TAG) != NULL};
	struct holdings holdings = {1, {matcher}};
	struct flow *flow;
	int error;

	read_match(call, MLX5_IB_ATTR_CREATE_FLOW_MATCH_VALUE, &rule.value);
	if (!card_has(call->card, SIM_FEATURE_NET_RAW))
		return -EPERM;
	if (call->error != 0)
		return call->error;
	rule.egress = matcher->table_type == NIC_TX;
	if (!read_destination(call, &rule, &holdings) || !read_counter(call, &rule, &holdings) ||
	    !read_actions(call, &rule, &holdings) || call->error != 0 || rule.tag > MAX_FLOW_TAG)
		return call->error ?: -EINVAL;
	error = place_rule(&rule, matcher) ?:
					     flow_install(call->context, call->card, &rule, 1, &flow);
	if (error != 0)
		return error;
	for (unsigned int i = 0; i < holdings.count; i++)
		object_hold(&flow->object, holdings.objects[i]);
	call_reply_object(call, MLX5_IB_ATTR_CREATE_FLOW_HANDLE, &flow->object);
	return 0;
}

/* Publishes an action, with the object that a command makes unless the opcode is 0. */
static int
create_action(struct call *call, uint16_t id, unsigned int opcode, void *in, size_t length)
{
	struct object *made = NULL, *action;

	if (opcode != 0 && mlx5_command(call->context, opcode, in, length, &made) != 0)
		return -EINVAL;
	action = object_create(call->context, KIND_FLOW_ACTION, sizeof(*action), NULL);
	if (made != NULL)
		object_hold(action, made);
	call_reply_object(call, id, action);
	return 0;
}

int
mlx5_create_modify_header(struct call *call)
{
	const size_t size = DEVX_ST_SZ_BYTES(modify_action);
	uint64_t type = call_number(call, MLX5_IB_ATTR_CREATE_MODIFY_HEADER_FT_TYPE);
	__be32 in[DEVX_ST_SZ_DW(modify_header_in) +
		  MAX_FIRMWARE_REWRITES * DEVX_ST_SZ_DW(modify_action)] = {0};
	size_t length;
	const void *actions =
		call_bytes(call, MLX5_IB_ATTR_CREATE_MODIFY_HEADER_ACTIONS_PRM, size, &length);

	if (call->error != 0)
		return call->error;
	if (length % size != 0 || type > MLX5_IB_UAPI_FLOW_TABLE_TYPE_RDMA_TX)
		return -EINVAL;
	if (type > NIC_TX || length / size > MAX_FIRMWARE_REWRITES)
		return -EOPNOTSUPP;
	DEVX_SET(modify_header_in, in, table_type,
		 type == NIC_TX ? TABLE_NIC_TRANSMIT : TABLE_NIC_RECEIVE);
	DEVX_SET(modify_header_in, in, num_of_actions, length / size);
	memcpy(in + DEVX_ST_SZ_DW(modify_header_in), actions, length);
	return create_action(call, MLX5_IB_ATTR_CREATE_MODIFY_HEADER_HANDLE,
			     OP_ALLOC_MODIFY_HEADER_CONTEXT, in, sizeof(in));
}

int
mlx5_create_reformat(struct call *call)
{
	static const struct {
		uint8_t table_type;
		uint8_t firmware_type;
	} kinds[] = {
		[REFORMAT(L2_TUNNEL_TO_L2)] = {NIC_RX, 0},
		[REFORMAT(L2_TO_L2_TUNNEL)] = {NIC_TX, REFORMAT_L2_TO_L2_TUNNEL},
		[REFORMAT(L3_TUNNEL_TO_L2)] = {NIC_RX, REFORMAT_L3_TUNNEL_TO_L2},
		[REFORMAT(L2_TO_L3_TUNNEL)] = {NIC_TX, REFORMAT_L2_TO_L3_TUNNEL},
	};
	const uint16_t id = MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_HANDLE;
	uint64_t kind = call_number(call, MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_TYPE);
	uint64_t type = call_number(call, MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_FT_TYPE);
	__be32 in[DEVX_ST_SZ_DW(reformat_in) + 1 + MAX_REFORMAT_BYTES / sizeof(__be32)] = {0};
	const void *header;
	size_t length;

	if (call->error != 0)
		return call->error;
	if (kind >= ARRAY_SIZE(kinds) || type != kinds[kind].table_type)
		return -EOPNOTSUPP;
	if (kind == REFORMAT(L2_TUNNEL_TO_L2))
		return create_action(call, id, 0, NULL, 0);
	header = call_bytes(call, MLX5_IB_ATTR_CREATE_PACKET_REFORMAT_DATA_BUF, 1, &length);
	if (header == NULL || length > MAX_REFORMAT_BYTES)
		return -EINVAL;
	DEVX_SET(reformat_in, in, reformat_type, kinds[kind].firmware_type);
	DEVX_SET(reformat_in, in, reformat_data_size, length);
	memcpy((uint8_t *)in + DEVX_ST_SZ_BYTES(reformat_in), header, length);
	return create_action(call, id, OP_ALLOC_PACKET_REFORMAT_CONTEXT, in, sizeof(in));
}
