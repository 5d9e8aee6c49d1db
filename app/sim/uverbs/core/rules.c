/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "card/core/violation.h"
#include "card/cx5/command.h"
#include "card/cx5/firmware.h"
#include "card/cx5/flow/layouts.h"
#include "card/receive.h"
#include "card/steering/packet.h"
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

/* Runs a command on a table. Returns false if the firmware refuses it. */
static bool
run(struct card *port, unsigned int opcode, const struct flow_table *table, void *in, size_t length,
    void **made)
{
	struct command command = {&kernel_contexts[port->index], port, in, length, .trusted = true};

	command.context->card = port;
	DEVX_SET(mbox_in, in, opcode, opcode);
	if (table != NULL) {
		DEVX_SET(flow_table_in, in, table_type, table->type);
		DEVX_SET(flow_table_in, in, table_id, table->object.number);
	}
	if (firmware_execute(&command) != STATUS_OK)
		return false;
	if (command.object != NULL) {
		command.object->published = true;
		*made = command.object;
	}
	return true;
}

/* The same for a command that holds nothing of a user's. Returns the object that it has made. */
static void *
run_own(struct card *port, unsigned int opcode, const struct flow_table *table, void *in,
	size_t length)
{
	void *made = NULL;

	if (!run(port, opcode, table, in, length, &made))
		abort();
	return made;
}

static struct flow_table *
root_of(const struct card *port, uint8_t type)
{
	return type == TABLE_NIC_TRANSMIT ? port->egress_table : port->root_table;
}

static struct flow_table *
table_before(const struct card *port, uint8_t type, uint32_t level)
{
	struct flow_table *before = NULL;

	for (struct flow_table *table = root_of(port, type); table != NULL && table->level < level;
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
chain_behind(struct card *port, uint8_t type, const struct flow_table *before,
	     const struct flow_table *table)
{
	uint32_t in[DEVX_ST_SZ_DW(flow_table_in)] = {0};

	if (before != NULL) {
		DEVX_SET(flow_table_in, in, modify_field_select, TABLE_CHANGE_MISS);
		name_miss(in, table);
		run_own(port, OP_MODIFY_FLOW_TABLE, before, in, sizeof(in));
	} else {
		DEVX_SET(mbox_in, in, op_mod, table == NULL ? ROOT_DISCONNECT : 0);
		DEVX_SET(flow_table_in, in, table_type, type);
		run_own(port, OP_SET_FLOW_TABLE_ROOT, table, in, sizeof(in));
	}
}

static struct flow_table *
find_or_add_table(struct card *port, uint8_t type, uint32_t level)
{
	struct flow_table *before = table_before(port, type, level), *table;
	struct flow_table *next = before != NULL ? before->miss : root_of(port, type);
	uint32_t in[DEVX_ST_SZ_DW(flow_table_in)] = {0};

	if (next != NULL && next->level == level)
		return next;
	DEVX_SET(flow_table_in, in, table_type, type);
	DEVX_SET(flow_table_in, in, level, level);
	DEVX_SET(flow_table_in, in, log_size, LOG_MAX_FLOW_TABLE);
	name_miss(in, next);
	table = run_own(port, OP_CREATE_FLOW_TABLE, NULL, in, sizeof(in));
	table->follows_netdev = level == LEFTOVERS_TABLE;
	chain_behind(port, type, before, table);
	return table;
}

static void
remove_table_if_empty(struct card *port, struct flow_table *table)
{
	uint32_t in[DEVX_ST_SZ_DW(flow_table_in)] = {0};
	bool receives = table->type == TABLE_NIC_RECEIVE;

	if (!LIST_EMPTY(&table->groups))
		return;
	chain_behind(port, table->type, table_before(port, table->type, table->level), table->miss);
	run_own(port, OP_DESTROY_FLOW_TABLE, table, in, sizeof(in));
	if (receives && port->root_table == NULL)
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

/* Returns the start of the first gap of this size, which may lie behind the rule's band. */
static uint64_t
find_gap(const struct flow_table *table, const struct rule *rule, uint64_t size)
{
	uint64_t first = rule->first_index;
	const struct flow_group *group;

	LIST_FOREACH(group, &table->groups, link) {
		if (group->first < first + size)
			first = MAX(first, group->last + 1);
	}
	return first;
}

/* A mask's further group has twice the size of its largest, or as much as there is room for. */
static int
find_or_add_group(struct card *port, struct flow_table *table, const struct rule *rule,
		  struct flow_group **found)
{
	uint32_t in[DEVX_ST_SZ_DW(create_flow_group_in)] = {0};
	uint64_t first, size = FIRST_GROUP_SIZE;
	struct flow_group *group;
	void *made = NULL;

	LIST_FOREACH(group, &table->groups, link) {
		if (!may_hold(group, rule))
			continue;
		*found = group;
		if (group->entries <= group->last - group->first)
			return 0;
		size = MAX(size, 2 * (uint64_t)group->entries);
	}
	while (size != 0 && find_gap(table, rule, size) + size > end_of_band(table, rule))
		size /= 2;
	if (size == 0)
		return -ENOSPC;
	first = find_gap(table, rule, size);
	DEVX_SET(create_flow_group_in, in, start_flow_index, first);
	DEVX_SET(create_flow_group_in, in, end_flow_index, first + size - 1);
	DEVX_SET(create_flow_group_in, in, match_criteria_enable, ALL_MATCH_PARTS);
	memcpy(DEVX_ADDR_OF(create_flow_group_in, in, match_criteria), &rule->mask,
	       sizeof(rule->mask));
	run(port, OP_CREATE_FLOW_GROUP, table, in, sizeof(in), &made);
	*found = made;
	return made != NULL ? 0 : -EINVAL;
}

static void
remove_group_if_empty(struct card *port, struct flow_group *group)
{
	uint32_t in[DEVX_ST_SZ_DW(destroy_flow_group_in)] = {0};
	struct flow_table *table = group->table;

	if (group->entries > 0)
		return;
	DEVX_SET(destroy_flow_group_in, in, group_id, group->object.number);
	run_own(port, OP_DESTROY_FLOW_GROUP, table, in, sizeof(in));
	remove_table_if_empty(port, table);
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

static uint32_t
actions_of(const struct rule *rule)
{
	uint32_t fate = rule->egress && !rule->drops ? ACTION_ALLOW : 0;

	if (rule->tir != NULL || rule->next != NULL)
		fate = ACTION_FORWARD;
	return fate | rule->edits | (rule->drops ? ACTION_DROP : 0) |
	       (rule->counter_id != 0 ? ACTION_COUNT : 0);
}

static void
put_item(uint8_t *list, uint32_t nth, uint32_t type, uint32_t id)
{
	DEVX_SET(flow_destination, list + (size_t)nth * DESTINATION_BYTES, destination_type, type);
	DEVX_SET(flow_destination, list + (size_t)nth * DESTINATION_BYTES, destination_id, id);
}

/* Adds to the list behind a SET_FLOW_TABLE_ENTRY what is not yet there. Returns its length. */
static uint32_t
list_destination(uint8_t *list, uint32_t count, uint32_t type, const struct object *destination)
{
	const uint8_t *item = list + (size_t)count * DESTINATION_BYTES;

	put_item(list, count, type, destination->number);
	for (const uint8_t *other = list; other < item; other += DESTINATION_BYTES) {
		if (memcmp(other, item, DESTINATION_BYTES) == 0)
			return count;
	}
	return count + 1;
}

static void
list_actions(void *in, const struct installed_rule *first)
{
	uint8_t *list = (uint8_t *)in + ENTRY_BYTES;
	uint32_t actions = 0, destinations = 0, counters = 0;

	for (const struct installed_rule *each = first; each != NULL; each = each->next_equal) {
		const struct rule *rule = &each->rule;

		actions |= actions_of(rule);
		if (rule->tir != NULL)
			destinations = list_destination(list, destinations, DESTINATION_TIR,
							&rule->tir->object);
		if (rule->next != NULL)
			destinations = list_destination(list, destinations, DESTINATION_TABLE,
							&rule->next->object);
		if (rule->edits & ACTION_MODIFY_HEADER)
			DEVX_SET(set_fte_in, in, modify_header_id, rule->modify_header_id);
		if (rule->edits & ACTION_REFORMAT)
			DEVX_SET(set_fte_in, in, packet_reformat_id, rule->reformat_id);
	}
	/* Linux lists a counter once for each rule, even the same one. */
	for (const struct installed_rule *each = first; each != NULL; each = each->next_equal) {
		if (each->rule.counter_id != 0)
			put_item(list, destinations + counters++, 0, each->rule.counter_id);
	}
	DEVX_SET(set_fte_in, in, action, actions);
	DEVX_SET(set_fte_in, in, destination_list_size, destinations);
	DEVX_SET(set_fte_in, in, flow_counter_list_size, counters);
}

/* Writes the entry of a list of equal rules. Returns false if the firmware refuses it. */
static bool
write_entry(struct card *port, struct installed_rule *first)
{
	/* Each rule may have a destination and a counter. */
	uint32_t in[(ENTRY_BYTES + 2 * MAX_DESTINATIONS * DESTINATION_BYTES) / sizeof(uint32_t)] = {
		0};
	const struct flow_table *table = first->group->table;
	struct flow_entry *entry = flow_entry_at(table, first->index);
	void *made;

	DEVX_SET(mbox_in, in, op_mod, entry != NULL ? ENTRY_MODIFY : 0);
	DEVX_SET(set_fte_in, in, flow_index, first->index);
	DEVX_SET(set_fte_in, in, group_id, first->group->object.number);
	DEVX_SET(set_fte_in, in, flow_tag, entry != NULL ? entry->tag : first->rule.tag);
	memcpy(DEVX_ADDR_OF(set_fte_in, in, match_value), &first->rule.value,
	       sizeof(first->rule.value));
	list_actions(in, first);
	if (!run(port, OP_SET_FLOW_TABLE_ENTRY, table, in, sizeof(in), &made))
		return false;
	entry = flow_entry_at(table, first->index);
	entry->owner = first;
	/* Linux names the next table as a destination, but here there may be none yet. */
	for (const struct installed_rule *each = first; each != NULL; each = each->next_equal) {
		entry->passes_on |= each->rule.passes_on && !each->rule.drops;
		entry->leaves_to_netdev |= each->rule.leaves_to_netdev;
	}
	return true;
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

static bool
conflict(const struct rule *one, const struct rule *other)
{
	return one->drops != other->drops || one->edits != other->edits ||
	       one->modify_header_id != other->modify_header_id ||
	       one->reformat_id != other->reformat_id;
}

static int
join_equal(struct card *port, const struct flow_entry *entry, struct installed_rule *installed)
{
	struct installed_rule *first = entry->owner, **end = &first;
	unsigned int count = 0;

	if (installed->rule.tagged && entry->tag != installed->rule.tag)
		return -EEXIST;
	for (; *end != NULL; end = &(*end)->next_equal, count++) {
		if (conflict(&(*end)->rule, &installed->rule))
			return -EEXIST;
	}
	if (count == MAX_DESTINATIONS)
		return -ENOSPC;
	installed->group = entry->group;
	installed->index = entry->index;
	*end = installed;
	if (write_entry(port, first))
		return 0;
	*end = NULL;
	return -EINVAL;
}

static int
add_entry(struct card *port, struct flow_table *table, struct installed_rule *installed)
{
	int error = find_or_add_group(port, table, &installed->rule, &installed->group);

	if (error != 0) {
		remove_table_if_empty(port, table);
		return error;
	}
	installed->index = free_index(installed->group);
	if (write_entry(port, installed))
		return 0;
	/* It miscounts the destinations of such an entry as it takes that back. */
	if (!(actions_of(&installed->rule) & (ACTION_FORWARD | ACTION_ALLOW | ACTION_COUNT)) &&
	    !installed->rule.leaves_to_netdev)
		card_violation(port,
			       "steering: the firmware refuses a rule without a destination or "
			       "a counter, which makes Linux 6.1 warn");
	remove_group_if_empty(port, installed->group);
	return -EINVAL;
}

int
rule_install(struct card *port, const struct rule *rule, struct installed_rule *installed)
{
	bool is_first = !rule->egress && port->root_table == NULL;
	const struct flow_entry *equal;
	struct flow_table *table;
	int error;

	/* A counter needs a fate to go with. */
	if (!match_fits_mask(&rule->value, &rule->mask) ||
	    ((actions_of(rule) & ~rule->edits) == ACTION_COUNT && !rule->leaves_to_netdev))
		return -EINVAL;
	/* Frames that arrived before the port's first rule are not for it. */
	if (is_first && !sim.paused)
		receive_round(port, UINT_MAX, false);
	if (is_first && !wire_listen(&port->port->inbound))
		return -EBUSY;
	table = find_or_add_table(port, rule->egress ? TABLE_NIC_TRANSMIT : TABLE_NIC_RECEIVE,
				  rule->table);
	equal = find_equal(table, rule);
	*installed = (struct installed_rule){.rule = *rule};
	error = equal != NULL ? join_equal(port, equal, installed) :
				add_entry(port, table, installed);
	if (error != 0)
		installed->group = NULL;
	return error;
}

void
rule_remove(struct card *port, struct installed_rule *installed)
{
	uint32_t in[DEVX_ST_SZ_DW(delete_fte_in)] = {0};
	struct flow_group *group = installed->group;
	struct installed_rule *first, **link = &first;

	if (group == NULL)
		return;
	first = flow_entry_at(group->table, installed->index)->owner;
	while (*link != installed)
		link = &(*link)->next_equal;
	*link = installed->next_equal;
	if (first != NULL) {
		if (!write_entry(port, first))
			abort();
		return;
	}
	DEVX_SET(delete_fte_in, in, flow_index, installed->index);
	run_own(port, OP_DELETE_FLOW_TABLE_ENTRY, group->table, in, sizeof(in));
	remove_group_if_empty(port, group);
}
