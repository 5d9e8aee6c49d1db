/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "card/cx5/command.h"
#include "card/cx5/firmware.h"
#include "card/cx5/flow/layouts.h"
#include "card/receive.h"
#include "net/wire.h"
#include "uverbs/core/rules.h"

enum {
	FIRST_GROUP_SIZE = 16,
	ALL_MATCH_PARTS = 0xff,
	ENTRY_BYTES = DEVX_ST_SZ_BYTES(set_fte_in),
	DESTINATION_BYTES = DEVX_ST_SZ_BYTES(flow_destination),
};

/* The tables belong to the kernel, as all contexts on a port share them. */
static struct context kernel_contexts[MAX_PORTS];

/*
 * Runs a command on a table, or NULL for none, and returns the object that it has made. The callers
 * have checked all that a user can get wrong.
 */
static void *
run(struct card *port, unsigned int opcode, const struct flow_table *table, void *in, size_t length)
{
	struct command command = {&kernel_contexts[port->index], port, in, length, .trusted = true};

	command.context->card = port;
	DEVX_SET(mbox_in, in, opcode, opcode);
	if (table != NULL)
		DEVX_SET(flow_table_in, in, table_id, table->object.number);
	if (firmware_execute(&command) != STATUS_OK)
		abort();
	if (command.object != NULL)
		command.object->published = true;
	return command.object;
}

static struct flow_table *
table_before(const struct card *port, uint32_t level)
{
	struct flow_table *before = NULL;

	for (struct flow_table *table = port->root_table; table != NULL && table->level < level;
	     table = table->miss)
		before = table;
	return before;
}

static void
name_miss(void *in, const struct flow_table *miss)
{
	if (miss != NULL) {
		DEVX_SET(flow_table_in, in, table_miss_action, MISS_TO_TABLE);
		DEVX_SET(flow_table_in, in, table_miss_id, miss->object.number);
	}
}

static void
chain_behind(struct card *port, const struct flow_table *before, const struct flow_table *table)
{
	uint32_t in[DEVX_ST_SZ_DW(flow_table_in)] = {0};

	if (before != NULL) {
		DEVX_SET(flow_table_in, in, modify_field_select, TABLE_CHANGE_MISS);
		name_miss(in, table);
		run(port, OP_MODIFY_FLOW_TABLE, before, in, sizeof(in));
	} else {
		DEVX_SET(mbox_in, in, op_mod, table == NULL ? ROOT_DISCONNECT : 0);
		run(port, OP_SET_FLOW_TABLE_ROOT, table, in, sizeof(in));
	}
}

static struct flow_table *
find_or_add_table(struct card *port, uint32_t level)
{
	struct flow_table *before = table_before(port, level), *table;
	struct flow_table *next = before != NULL ? before->miss : port->root_table;
	uint32_t in[DEVX_ST_SZ_DW(flow_table_in)] = {0};

	if (next != NULL && next->level == level)
		return next;
	DEVX_SET(flow_table_in, in, level, level);
	DEVX_SET(flow_table_in, in, log_size, LOG_MAX_FLOW_TABLE);
	name_miss(in, next);
	table = run(port, OP_CREATE_FLOW_TABLE, NULL, in, sizeof(in));
	table->follows_netdev = level == LEFTOVERS_TABLE;
	chain_behind(port, before, table);
	return table;
}

static void
remove_table_if_empty(struct card *port, struct flow_table *table)
{
	uint32_t in[DEVX_ST_SZ_DW(flow_table_in)] = {0};

	if (!LIST_EMPTY(&table->groups))
		return;
	chain_behind(port, table_before(port, table->level), table->miss);
	run(port, OP_DESTROY_FLOW_TABLE, table, in, sizeof(in));
	if (port->root_table == NULL)
		wire_stop_listening(&port->port->inbound);
}

static uint64_t
end_of_band(const struct flow_table *table, const struct rule *rule)
{
	return rule->indexes != 0 ? rule->first_index + rule->indexes : table->size;
}

static bool
may_hold(const struct flow_group *group, const struct rule *rule)
{
	return group->first >= rule->first_index && group->last < end_of_band(group->table, rule) &&
	       memcmp(group->mask.words, rule->mask.words, sizeof(rule->mask.words)) == 0;
}

/* A mask's further group has twice the size of its largest. It goes into the first gap, or NULL. */
static struct flow_group *
find_or_add_group(struct card *port, struct flow_table *table, const struct rule *rule)
{
	uint32_t in[DEVX_ST_SZ_DW(create_flow_group_in)] = {0};
	uint64_t first = rule->first_index, size = FIRST_GROUP_SIZE;
	struct flow_group *group;

	LIST_FOREACH(group, &table->groups, link) {
		if (!may_hold(group, rule))
			continue;
		if (group->entries <= group->last - group->first)
			return group;
		size = MAX(size, 2 * (uint64_t)group->entries);
	}
	LIST_FOREACH(group, &table->groups, link) {
		if (group->first < first + size)
			first = MAX(first, group->last + 1);
	}
	if (first + size > end_of_band(table, rule))
		return NULL;
	DEVX_SET(create_flow_group_in, in, start_flow_index, first);
	DEVX_SET(create_flow_group_in, in, end_flow_index, first + size - 1);
	DEVX_SET(create_flow_group_in, in, match_criteria_enable, ALL_MATCH_PARTS);
	memcpy(DEVX_ADDR_OF(create_flow_group_in, in, match_criteria), &rule->mask,
	       sizeof(rule->mask));
	return run(port, OP_CREATE_FLOW_GROUP, table, in, sizeof(in));
}

static uint64_t
free_index(const struct flow_group *group)
{
	const uint64_t size = group->last - group->first + 1;
	uint64_t offset = group->entries;

	while (flow_entry_at(group->table, group->first + offset % size) != NULL)
		offset++;
	return group->first + offset % size;
}

static void
list_tir(void *in, const struct object *tir)
{
	uint32_t count = DEVX_GET(set_fte_in, in, destination_list_size);
	void *item = (uint8_t *)in + ENTRY_BYTES + (size_t)count * DESTINATION_BYTES;

	DEVX_SET(flow_destination, item, destination_type, DESTINATION_TIR);
	DEVX_SET(flow_destination, item, destination_id, tir->number);
	DEVX_SET(set_fte_in, in, destination_list_size, count + 1);
	DEVX_SET(set_fte_in, in, action, ACTION_FORWARD);
}

/*
 * Writes the entry of a rule that comes or goes, and keeps the destinations of the equal rules that
 * share it. The entry counts those rules as its users.
 */
static void
write_entry(struct card *port, const struct installed_rule *installed, bool comes)
{
	uint32_t in[(ENTRY_BYTES + MAX_DESTINATIONS * DESTINATION_BYTES) / sizeof(uint32_t)] = {0};
	const struct rule *rule = &installed->rule;
	const struct flow_table *table = installed->group->table;
	struct flow_entry *entry = flow_entry_at(table, installed->index);
	const unsigned int users = (entry != NULL ? entry->object.users : 0) + (comes ? 1 : -1);
	const bool passes_on = entry != NULL ? entry->passes_on : rule->passes_on;
	const struct object *leaving = comes ? NULL : (const void *)rule->tir;

	DEVX_SET(mbox_in, in, op_mod, entry != NULL ? ENTRY_MODIFY : 0);
	DEVX_SET(set_fte_in, in, flow_index, installed->index);
	DEVX_SET(set_fte_in, in, group_id, installed->group->object.number);
	DEVX_SET(set_fte_in, in, flow_tag, entry != NULL ? entry->tag : rule->tag);
	DEVX_SET(set_fte_in, in, action, ACTION_DROP);
	memcpy(DEVX_ADDR_OF(set_fte_in, in, match_value), &rule->value, sizeof(rule->value));
	/* An entry holds its group first. */
	for (unsigned int i = 1; entry != NULL && i < entry->object.held_count; i++) {
		if (entry->object.held[i] == leaving)
			leaving = NULL;
		else
			list_tir(in, entry->object.held[i]);
	}
	if (comes && rule->tir != NULL)
		list_tir(in, &rule->tir->object);
	run(port, OP_SET_FLOW_TABLE_ENTRY, table, in, sizeof(in));
	entry = flow_entry_at(table, installed->index);
	entry->object.users = users;
	/* Linux names the next table as a destination, but here there may be none yet. */
	entry->passes_on = passes_on;
}

static const struct flow_entry *
find_equal(const struct flow_table *table, const struct rule *rule)
{
	const struct flow_entry *entry = NULL;

	for (const struct flow_group *group = LIST_FIRST(&table->groups);
	     group != NULL && entry == NULL; group = LIST_NEXT(group, link))
		entry = may_hold(group, rule) ? flow_entry_matching(group, &rule->value) : NULL;
	return entry;
}

static int
check_sharing(const struct flow_entry *entry, const struct rule *rule)
{
	if ((entry->object.held_count == 1) != (rule->tir == NULL) ||
	    (rule->tagged && entry->tag != rule->tag))
		return -EEXIST;
	return entry->object.users == MAX_DESTINATIONS ? -ENOSPC : 0;
}

int
rule_install(struct card *port, const struct rule *rule, struct installed_rule *installed)
{
	const struct flow_entry *equal;
	struct flow_table *table;
	struct flow_group *group;
	int error;

	if (!match_fits_mask(&rule->value, &rule->mask))
		return -EINVAL;
	if (!match_is_modelled(&rule->mask))
		return -EOPNOTSUPP;
	/* Frames that arrived before the port's first rule are not for it. */
	if (port->root_table == NULL && !sim.paused)
		receive_round(port, UINT_MAX, false);
	if (port->root_table == NULL && !wire_listen(&port->port->inbound))
		return -EBUSY;
	table = find_or_add_table(port, rule->table);
	equal = find_equal(table, rule);
	error = equal != NULL ? check_sharing(equal, rule) : 0;
	if (error != 0)
		return error;
	/* A table without room has groups, so it need not be removed again. */
	group = equal != NULL ? equal->group : find_or_add_group(port, table, rule);
	if (group == NULL)
		return -ENOSPC;
	*installed = (struct installed_rule){*rule, group,
					     equal != NULL ? equal->index : free_index(group)};
	write_entry(port, installed, true);
	return 0;
}

void
rule_remove(struct card *port, const struct installed_rule *installed)
{
	uint32_t entry_in[DEVX_ST_SZ_DW(delete_fte_in)] = {0};
	uint32_t group_in[DEVX_ST_SZ_DW(destroy_flow_group_in)] = {0};
	struct flow_group *group = installed->group;
	struct flow_table *table;
	struct flow_entry *entry;

	if (group == NULL)
		return;
	table = group->table;
	entry = flow_entry_at(table, installed->index);
	if (entry->object.users > 1) {
		write_entry(port, installed, false);
		return;
	}
	entry->object.users = 0;
	DEVX_SET(delete_fte_in, entry_in, flow_index, installed->index);
	run(port, OP_DELETE_FLOW_TABLE_ENTRY, table, entry_in, sizeof(entry_in));
	if (group->entries > 0)
		return;
	DEVX_SET(destroy_flow_group_in, group_in, group_id, group->object.number);
	run(port, OP_DESTROY_FLOW_GROUP, table, group_in, sizeof(group_in));
	remove_table_if_empty(port, table);
}
