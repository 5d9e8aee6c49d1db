/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow/engine/actions.h"
#include "device/log.h"
#include "flow/engine/intern.h"
#include "flow/engine/tables.h"

enum action_type {
	DECAP_L2,
	DECAP_L3,
	POP_VLAN,
	REWRITE,
	PUSH_VLAN,
	ENCAP_L2,
	ENCAP_L3,
	TAG,
	DROP,
	JUMP,
};

static const struct {
	const char *name;
	const char *culprit;
	enum mlx5dv_flow_action_packet_reformat_type reformat;
} types[] = {
	[DECAP_L2] = {"decap", "the rule's decapsulation",
		      MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TUNNEL_TO_L2},
	[DECAP_L3] = {"decap_l3", "the rule's decapsulation",
		      MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L3_TUNNEL_TO_L2},
	[POP_VLAN] = {"pop_vlan", "the action of_pop_vlan", 0},
	[REWRITE] = {"modify_header", "the rule's changes to header fields, meta or tags", 0},
	[PUSH_VLAN] = {"push_vlan", "the action of_push_vlan", 0},
	[ENCAP_L2] = {"encap", "the rule's encapsulation",
		      MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TO_L2_TUNNEL},
	[ENCAP_L3] = {"encap_l3", "the rule's encapsulation",
		      MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TO_L3_TUNNEL},
	[TAG] = {"mark", "the rule's mark", 0},
	[DROP] = {"drop", "the action drop", 0},
	[JUMP] = {"jump", "the group that the rule jumps to", 0},
};

static int
compare_actions(const void *left, const void *right)
{
	const struct pinion_action *a = left, *b = right;

	if (a->type != b->type || a->root != b->root)
		return a->type != b->type ? a->type - b->type : a->root - b->root;
	return a->size != b->size ? a->size - b->size : memcmp(a->data, b->data, a->size);
}

/* The data of a tag, a jump and a push is one word. */
static uint32_t
word_of(const struct pinion_action *action)
{
	uint32_t word;

	memcpy(&word, action->data, sizeof(word));
	return word;
}

static struct mlx5dv_dr_action *
create_jump(struct pinion_action *action)
{
	int ret;

	action->target = pinion_table_get(action->domain, word_of(action));
	ret = action->target == NULL ? -ENOMEM : pinion_table_open(action->target);
	errno = -ret;
	return ret < 0 ? NULL : mlx5dv_dr_action_create_dest_table(action->target->dr);
}

static struct mlx5dv_dr_action *
create(struct pinion_action *action)
{
	const uint32_t flags = action->root ? MLX5DV_DR_ACTION_FLAGS_ROOT_LEVEL : 0;
	struct mlx5dv_dr_domain *domain = action->domain->dr;
	void *data = action->size > 0 ? action->data : NULL;

	switch (action->type) {
	case POP_VLAN:
		return mlx5dv_dr_action_create_pop_vlan();
	case REWRITE:
		return mlx5dv_dr_action_create_modify_header(domain, flags, action->size, data);
	case PUSH_VLAN:
		return mlx5dv_dr_action_create_push_vlan(domain, word_of(action));
	case TAG:
		return mlx5dv_dr_action_create_tag(word_of(action));
	case DROP:
		return mlx5dv_dr_action_create_drop();
	case JUMP:
		return create_jump(action);
	default:
		return mlx5dv_dr_action_create_packet_reformat(
			domain, flags, types[action->type].reformat, action->size, data);
	}
}

static void
put(struct pinion_action *action)
{
	if (--action->users > 0)
		return;
	/* libmlx5 holds freed steering memory back by itself, but not the firmware's objects. */
	if (action->type == ENCAP_L2 || action->type == ENCAP_L3)
		pinion_domain_settle(action->domain);
	if (action->dr != NULL)
		mlx5dv_dr_action_destroy(action->dr);
	pinion_table_put(action->target);
	tdelete(action, &action->domain->actions, compare_actions);
	free(action);
}

void
pinion_actions_put(struct pinion_action *const *actions, unsigned int count)
{
	while (count > 0)
		put(actions[--count]);
}

bool
pinion_rule_decapsulates(const struct pinion_rule *rule)
{
	for (unsigned int i = 0; i < rule->action_count; i++)
		if (rule->actions[i]->type == DECAP_L2 || rule->actions[i]->type == DECAP_L3)
			return true;
	return false;
}

struct action_list {
	struct pinion_domain *domain;
	bool root;
	struct pinion_action **actions;
	unsigned int count;
	int error;
	const char **culprit;
};

static void
append(struct action_list *list, enum action_type type, const void *data, uint16_t size)
{
	union {
		struct pinion_action action;
		uint8_t room[sizeof(struct pinion_action) + PINION_MAX_ENCAP];
	} wanted;
	struct pinion_action *action;

	RTE_BUILD_BUG_ON(PINION_MAX_REWRITES * sizeof(rte_be64_t) > PINION_MAX_ENCAP);
	if (list->error < 0)
		return;
	*list->culprit = types[type].culprit;
	wanted.action = (struct pinion_action){
		.domain = list->domain, .size = size, .type = type, .root = list->root};
	memcpy(&wanted.room[sizeof(wanted.action)], data, size);
	action = pinion_intern(&list->domain->actions, &wanted, sizeof(wanted.action) + size,
			       compare_actions);
	if (action == NULL) {
		list->error = -ENOMEM;
		return;
	}
	list->actions[list->count++] = action;
	if (action->users++ == 0)
		action->dr = create(action);
	if (action->dr == NULL)
		list->error = pinion_errno();
}

/* The layout is set_action_in or copy_action_in in Linux. A length of 0 means 32 there. */
static rte_be64_t
encode(const struct pinion_rewrite *rewrite)
{
	const uint32_t head = (uint32_t)rewrite->operation << 28 | rewrite->length % 32;
	const uint32_t target = (uint32_t)rewrite->field << 16 | rewrite->offset << 8;
	const uint32_t source = (uint32_t)rewrite->source_field << 16 | rewrite->source_offset << 8;

	return rte_cpu_to_be_64(rewrite->operation == PINION_REWRITE_COPY ?
					(uint64_t)(head | source) << 32 | target :
					(uint64_t)(head | target) << 32 | rewrite->value);
}

/* No capability tells, so in-tree mlx5 finds out by trying too. */
bool
pinion_engine_has_registers(struct pinion_engine *engine)
{
	uint64_t command = encode(&(struct pinion_rewrite){.operation = PINION_REWRITE_SET,
							   .field = PINION_REWRITE_REG_C0 + 2});
	struct ibv_flow_action *trial;

	if (engine->knows_registers)
		return engine->has_registers;
	trial = mlx5dv_create_flow_action_modify_header(engine->config->device->context,
							sizeof(command), &command,
							MLX5DV_FLOW_TABLE_TYPE_NIC_RX);
	/* Another failure tells nothing, and the rule will meet it or not. */
	engine->knows_registers = trial != NULL || errno == EINVAL || errno == EOPNOTSUPP;
	engine->has_registers = trial != NULL || !engine->knows_registers;
	if (trial != NULL)
		ibv_destroy_flow_action(trial);
	return engine->has_registers;
}

static void
append_changes(struct action_list *list, const struct pinion_changes *changes)
{
	rte_be64_t commands[PINION_MAX_REWRITES];

	for (unsigned int i = 0; i < changes->rewrite_count; i++)
		commands[i] = encode(&changes->rewrites[i]);
	if (changes->decapsulates)
		append(list, changes->l3_tunnel ? DECAP_L3 : DECAP_L2, changes->header,
		       changes->header_size);
	for (unsigned int i = 0; i < changes->pops; i++)
		append(list, POP_VLAN, "", 0);
	if (changes->rewrite_count > 0)
		append(list, REWRITE, commands, changes->rewrite_count * sizeof(commands[0]));
	for (unsigned int i = 0; i < changes->pushes; i++)
		append(list, PUSH_VLAN, &changes->pushed[i], sizeof(changes->pushed[i]));
	if (changes->encapsulates)
		append(list, changes->l3_tunnel ? ENCAP_L3 : ENCAP_L2, changes->header,
		       changes->header_size);
}

int
pinion_actions_get(struct pinion_domain *domain, const struct pinion_rule_spec *spec,
		   struct pinion_action *actions[PINION_MAX_ACTIONS], const char **culprit)
{
	struct action_list list = {domain, spec->group == PINION_ROOT_GROUP, actions, 0, 0,
				   culprit};

	/* libmlx5 refuses to change a frame that it drops, and nobody could tell. */
	if (spec->fate == PINION_FATE_DROP) {
		append(&list, DROP, "", 0);
	} else {
		append_changes(&list, &spec->changes);
		if (spec->tag != 0)
			append(&list, TAG, &spec->tag, sizeof(spec->tag));
		if (spec->fate == PINION_FATE_JUMP)
			append(&list, JUMP, &(uint32_t){spec->next_group}, sizeof(uint32_t));
	}
	if (list.error == 0)
		return (int)list.count;
	pinion_actions_put(actions, list.count);
	return list.error;
}

void
pinion_action_print(const struct pinion_action *action, FILE *file)
{
	/* The rule itself knows its mark and its fate, whichever engine installs it. */
	if (action->type == TAG || action->type == DROP)
		return;
	fprintf(file, " %s", types[action->type].name);
	if (action->type == JUMP)
		fprintf(file, "=%u", word_of(action));
	for (uint16_t i = 0; action->type != JUMP && i < action->size; i++)
		fprintf(file, "%s%02x", i == 0 ? "=" : "", ((const uint8_t *)action->data)[i]);
}
