/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Only the tables for received frames steer. Those of the embedded switch are kept, with their
 * groups and entries, but every frame passes them by, except that the uplink's ACL may mark it.
 */

#include <string.h>

#include "card/core/util.h"
#include "card/cx5/flow/commands.h"
#include "card/cx5/flow/layouts.h"
#include "card/cx5/limits.h"
#include "card/flow_table.h"

enum {
	TABLE_SPLITS_BOND = 1,
	HEADER_BYTES = DEVX_ST_SZ_BYTES(mbox_out),
};

static struct flow_table *
named_table(const struct command *command)
{
	struct flow_table *table = command_find(command, KIND_FLOW_TABLE,
						DEVX_GET(flow_table_in, command->in, table_id));

	return table != NULL && table->type == DEVX_GET(flow_table_in, command->in, table_type) ?
		       table :
		       NULL;
}

static bool
may_follow(const struct flow_table *table, const struct flow_table *next)
{
	return next->type == table->type && next->level > table->level;
}

static enum firmware_status
read_miss(const struct command *command, struct flow_table *table)
{
	const uint8_t *in = command->in;
	uint32_t number = table->splits_bond ?
				  DEVX_GET(flow_table_in, in, lag_master_next_table_id) :
				  DEVX_GET(flow_table_in, in, table_miss_id);
	bool goes_on = table->splits_bond ?
			       number != 0 :
			       DEVX_GET(flow_table_in, in, table_miss_action) == MISS_TO_TABLE;
	struct flow_table *miss = goes_on ? command_find(command, KIND_FLOW_TABLE, number) : NULL;

	if (goes_on && miss == NULL)
		return STATUS_BAD_RESOURCE;
	if (table->type != TABLE_NIC_RECEIVE)
		return STATUS_OK;
	if (goes_on && !may_follow(table, miss))
		return STATUS_BAD_PARAMETER;
	flow_table_set_miss(table, miss);
	return STATUS_OK;
}

enum firmware_status
cmd_create_flow_table(struct command *command)
{
	uint32_t log_size = DEVX_GET(flow_table_in, command->in, log_size);
	uint32_t level = DEVX_GET(flow_table_in, command->in, level);
	struct flow_table *table;

	if (log_size > LOG_MAX_FLOW_TABLE || level > MAX_FLOW_LEVEL)
		return STATUS_BAD_PARAMETER;
	table = flow_table_create(command->context, level, 1U << log_size);
	command->object = &table->object;
	table->type = DEVX_GET(flow_table_in, command->in, table_type);
	table->splits_bond = DEVX_GET(mbox_in, command->in, op_mod) == TABLE_SPLITS_BOND;
	if (table->type == TABLE_INGRESS_ACL &&
	    DEVX_GET(flow_table_in, command->in, vport_number) == UPLINK_VPORT)
		command->card->uplink_acl = table;
	return read_miss(command, table);
}

enum firmware_status
cmd_modify_flow_table(struct command *command)
{
	struct flow_table *table = named_table(command);

	if (table == NULL)
		return STATUS_BAD_RESOURCE;
	if (DEVX_GET(flow_table_in, command->in, modify_field_select) !=
	    (table->splits_bond ? TABLE_CHANGE_BOND_MISS : TABLE_CHANGE_MISS))
		return STATUS_BAD_PARAMETER;
	return read_miss(command, table);
}

enum firmware_status
cmd_destroy_flow_table(struct command *command)
{
	return command_destroy(named_table(command));
}

enum firmware_status
cmd_set_flow_table_root(struct command *command)
{
	bool disconnects = DEVX_GET(mbox_in, command->in, op_mod) == ROOT_DISCONNECT;
	struct flow_table *table = disconnects ? NULL : named_table(command);

	if (!disconnects && table == NULL)
		return STATUS_BAD_RESOURCE;
	if (DEVX_GET(flow_table_in, command->in, table_type) == TABLE_NIC_RECEIVE)
		command->card->root_table = table;
	return STATUS_OK;
}

enum firmware_status
cmd_create_flow_group(struct command *command)
{
	uint32_t parts = DEVX_GET(create_flow_group_in, command->in, match_criteria_enable);
	struct flow_table *table = named_table(command);
	struct flow_group *group;
	union match mask;

	if (table == NULL)
		return STATUS_BAD_RESOURCE;
	memcpy(&mask, DEVX_ADDR_OF(create_flow_group_in, command->in, match_criteria),
	       sizeof(mask));
	for (size_t part = 0; part < sizeof(mask) / MATCH_PART_BYTES; part++) {
		if (!(parts >> part & 1))
			memset((uint8_t *)&mask + part * MATCH_PART_BYTES, 0, MATCH_PART_BYTES);
	}
	if (table->type == TABLE_NIC_RECEIVE && !match_is_modelled(&mask))
		return STATUS_BAD_PARAMETER;
	group = flow_group_create(
		table, DEVX_GET(create_flow_group_in, command->in, start_flow_index),
		DEVX_GET(create_flow_group_in, command->in, end_flow_index), &mask);
	if (group == NULL)
		return STATUS_BAD_PARAMETER;
	command->object = &group->object;
	return STATUS_OK;
}

static struct flow_group *
find_group(const struct command *command, uint32_t number)
{
	struct flow_group *group = command_find(command, KIND_FLOW_GROUP, number);

	return group != NULL && group->table == named_table(command) ? group : NULL;
}

enum firmware_status
cmd_destroy_flow_group(struct command *command)
{
	return command_destroy(
		find_group(command, DEVX_GET(destroy_flow_group_in, command->in, group_id)));
}

/* Makes the entry hold each destination and counter that the command lists. */
static enum firmware_status
read_actions(const struct command *command, struct flow_entry *entry)
{
	const uint8_t *in = command->in, *item = in + DEVX_ST_SZ_BYTES(set_fte_in);
	uint32_t actions = DEVX_GET(set_fte_in, in, action);
	uint32_t destinations = DEVX_GET(set_fte_in, in, destination_list_size);
	uint32_t items = destinations + DEVX_GET(set_fte_in, in, flow_counter_list_size);

	if ((actions & ~(ACTION_ALLOW | ACTION_DROP | ACTION_FORWARD | ACTION_COUNT)) ||
	    ((actions & ACTION_FORWARD) && (actions & ACTION_DROP)) ||
	    (destinations != 0) != !!(actions & ACTION_FORWARD) || destinations > MAX_DESTINATIONS)
		return STATUS_BAD_PARAMETER;
	if (item + (size_t)items * DEVX_ST_SZ_BYTES(flow_destination) > in + command->in_length)
		return STATUS_BAD_INPUT_LENGTH;
	for (uint32_t i = 0; i < items; i++, item += DEVX_ST_SZ_BYTES(flow_destination)) {
		uint32_t type = DEVX_GET(flow_destination, item, destination_type);
		enum kind kind = type == DESTINATION_TIR ? KIND_TIR : KIND_FLOW_TABLE;
		void *target;

		if (i >= destinations)
			kind = KIND_FLOW_COUNTER;
		else if (type != DESTINATION_TIR && type != DESTINATION_TABLE)
			return STATUS_BAD_PARAMETER;
		target = command_find(command, kind,
				      DEVX_GET(flow_destination, item, destination_id));
		if (target == NULL)
			return STATUS_BAD_RESOURCE;
		if (kind == KIND_FLOW_TABLE && !may_follow(entry->group->table, target))
			return STATUS_BAD_PARAMETER;
		object_hold(&entry->object, target);
	}
	return STATUS_OK;
}

static enum firmware_status
read_setter(const struct command *command, struct flow_entry *entry)
{
	void *setter = command_find(command, KIND_REGISTER_SETTER,
				    DEVX_GET(set_fte_in, command->in, modify_header_id));

	if (setter == NULL)
		return STATUS_BAD_RESOURCE;
	object_hold(&entry->object, setter);
	return STATUS_OK;
}

enum firmware_status
cmd_set_flow_entry(struct command *command)
{
	struct flow_group *group = find_group(command, DEVX_GET(set_fte_in, command->in, group_id));
	uint32_t index = DEVX_GET(set_fte_in, command->in, flow_index);
	enum firmware_status status = STATUS_OK;
	struct flow_entry *old, *entry;
	union match value;

	if (group == NULL)
		return STATUS_BAD_RESOURCE;
	memcpy(&value, DEVX_ADDR_OF(set_fte_in, command->in, match_value), sizeof(value));
	old = flow_entry_at(group->table, index);
	if (index < group->first || index > group->last ||
	    (old != NULL) != (DEVX_GET(mbox_in, command->in, op_mod) == ENTRY_MODIFY))
		return STATUS_BAD_PARAMETER;
	entry = flow_entry_create(group, index, &value);
	entry->object.published = true;
	entry->tag = DEVX_GET(set_fte_in, command->in, flow_tag);
	if (group->table->type == TABLE_NIC_RECEIVE)
		status = read_actions(command, entry);
	else if (DEVX_GET(set_fte_in, command->in, action) & ACTION_MODIFY_HEADER)
		status = read_setter(command, entry);
	if (status != STATUS_OK)
		object_destroy(&entry->object);
	else if (old != NULL)
		object_destroy(&old->object);
	return status;
}

enum firmware_status
cmd_delete_flow_entry(struct command *command)
{
	const struct flow_table *table = named_table(command);

	if (table == NULL)
		return STATUS_BAD_RESOURCE;
	return command_destroy(
		flow_entry_at(table, DEVX_GET(delete_fte_in, command->in, flow_index)));
}

/* No header can be changed. All that is served is an ACL's setting of register C0. */
enum firmware_status
cmd_alloc_modify_header(struct command *command)
{
	const uint8_t *in = command->in;
	uint64_t mask = (UINT64_C(1) << (DEVX_GET(modify_header_in, in, length) ?: 32)) - 1;
	struct register_setter *setter;

	if (DEVX_GET(modify_header_in, in, table_type) != TABLE_INGRESS_ACL ||
	    DEVX_GET(modify_header_in, in, num_of_actions) != 1 ||
	    DEVX_GET(modify_header_in, in, action_type) != MODIFY_SETS ||
	    DEVX_GET(modify_header_in, in, field) != FIELD_REGISTER_C0)
		return STATUS_BAD_PARAMETER;
	setter = object_create(command->context, KIND_REGISTER_SETTER, sizeof(*setter), NULL);
	setter->register_c0 = (DEVX_GET(modify_header_in, in, data) & mask)
			      << DEVX_GET(modify_header_in, in, offset);
	command->object = &setter->object;
	return STATUS_OK;
}

enum firmware_status
cmd_alloc_flow_counter(struct command *command)
{
	command->object = object_create(command->context, KIND_FLOW_COUNTER,
					sizeof(struct flow_counter), NULL);
	return STATUS_OK;
}

enum firmware_status
cmd_query_flow_counter(struct command *command)
{
	uint32_t first = DEVX_GET(query_flow_counter_in, command->in, flow_counter_id);
	uint32_t range = DEVX_GET(query_flow_counter_in, command->in, num_of_counters);
	uint8_t *out = (uint8_t *)command->out + HEADER_BYTES;

	if (range > (sizeof(command->out) - HEADER_BYTES) / DEVX_ST_SZ_BYTES(traffic_counter))
		return STATUS_BAD_PARAMETER;
	for (uint32_t i = 0; i == 0 || i < range; i++, out += DEVX_ST_SZ_BYTES(traffic_counter)) {
		struct flow_counter *counter = command_find(command, KIND_FLOW_COUNTER, first + i);

		/* A range may have holes. */
		if (counter == NULL && range == 0)
			return STATUS_BAD_RESOURCE;
		if (counter == NULL)
			continue;
		DEVX_SET64(traffic_counter, out, packets, counter->packets);
		DEVX_SET64(traffic_counter, out, octets, counter->bytes);
		if (DEVX_GET(query_flow_counter_in, command->in, clear))
			counter->packets = counter->bytes = 0;
	}
	return STATUS_OK;
}
