/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Only the NIC's own tables steer. Those of the embedded switch are kept, with their
 * groups and entries, but every frame passes them by, except that the uplink's ACL may mark it.
 */

#include <string.h>
#include <sys/param.h>

#include "card/core/util.h"
#include "card/cx5/flow/commands.h"
#include "card/cx5/flow/layouts.h"
#include "card/cx5/flow/memory.h"
#include "card/cx5/limits.h"
#include "card/steering/counters.h"
#include "card/steering/flow_table.h"
#include "card/steering/icm.h"
#include "card/steering/rewrite.h"

enum {
	TABLE_SPLITS_BOND = 1,
	EDITS = ACTION_REFORMAT | ACTION_DECAP | ACTION_MODIFY_HEADER,
	FATES = ACTION_ALLOW | ACTION_DROP | ACTION_FORWARD,
};

static bool
steers(const struct flow_table *table)
{
	return table->type == TABLE_NIC_RECEIVE || table->type == TABLE_NIC_TRANSMIT;
}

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
	if (!steers(table))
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
	if (!steers(table) && !command->trusted)
		return STATUS_BAD_PARAMETER;
	if (table->type == TABLE_INGRESS_ACL &&
	    DEVX_GET(flow_table_in, command->in, vport_number) == UPLINK_VPORT)
		command->card->uplink_acl = table;
	reply_with_icm_address(command, ICM_TABLES);
	if (!DEVX_GET(flow_table_in, command->in, sw_owner))
		return read_miss(command, table);
	table->first_ste = DEVX_GET64(flow_table_in, command->in, icm_root);
	return steers(table) && table->first_ste >> 32 == ICM_ENTRIES &&
			       table->first_ste % ICM_LINE_BYTES == 0 &&
			       icm_bytes(command->card, table->first_ste, ICM_LINE_BYTES) != NULL ?
		       STATUS_OK :
		       STATUS_BAD_PARAMETER;
}

enum firmware_status
cmd_query_flow_table(struct command *command)
{
	const struct flow_table *table = named_table(command);

	if (table == NULL)
		return STATUS_BAD_RESOURCE;
	DEVX_SET(flow_table_in, command->out, sw_owner, table->first_ste != 0);
	DEVX_SET(flow_table_in, command->out, level, table->level);
	DEVX_SET64(flow_table_in, command->out, icm_root,
		   table->first_ste ?: ICM_ADDRESS(ICM_TABLES, table->object.number));
	return STATUS_OK;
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
	else if (DEVX_GET(flow_table_in, command->in, table_type) == TABLE_NIC_TRANSMIT)
		command->card->egress_table = table;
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
	match_keep_parts(&mask, parts);
	if (table->first_ste != 0 ||
	    (steers(table) &&
	     !match_is_offered(command->card, &mask, table->type == TABLE_NIC_TRANSMIT)))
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

static enum firmware_status
read_destination(const struct command *command, struct flow_entry *entry, const void *item)
{
	const struct flow_table *table = entry->group->table;
	uint32_t type = DEVX_GET(flow_destination, item, destination_type);
	void *target = command_find(command, type == DESTINATION_TIR ? KIND_TIR : KIND_FLOW_TABLE,
				    DEVX_GET(flow_destination, item, destination_id));

	if (type != DESTINATION_TABLE &&
	    (type != DESTINATION_TIR || table->type != TABLE_NIC_RECEIVE))
		return STATUS_BAD_PARAMETER;
	if (target == NULL)
		return STATUS_BAD_RESOURCE;
	if (type == DESTINATION_TABLE && !may_follow(table, target))
		return STATUS_BAD_PARAMETER;
	object_hold(&entry->object, target);
	return STATUS_OK;
}

static enum firmware_status
read_counter(const struct command *command, struct flow_entry *entry, const void *item)
{
	uint32_t id = DEVX_GET(flow_destination, item, destination_id);
	struct flow_counters *counters = flow_counters_find(command->card, id);

	if (counters == NULL ||
	    command_find(command, KIND_FLOW_COUNTER, counters->object.number) == NULL)
		return STATUS_BAD_RESOURCE;
	object_hold(&entry->object, counters);
	entry->counter = &counters->values[id - counters->first_id];
	return STATUS_OK;
}

static enum firmware_status
read_modify_header(const struct command *command, struct flow_entry *entry)
{
	struct modify_header *modify = command_find(
		command, KIND_MODIFY_HEADER, DEVX_GET(set_fte_in, command->in, modify_header_id));

	if (modify == NULL)
		return STATUS_BAD_RESOURCE;
	object_hold(&entry->object, modify);
	entry->modify = modify;
	return modify->table_type == entry->group->table->type ? STATUS_OK : STATUS_BAD_PARAMETER;
}

/* A ConnectX-5 adds a tunnel only to what it sends, and removes one only from what it receives. */
static enum firmware_status
read_reformat(const struct command *command, struct flow_entry *entry)
{
	struct reformat *reformat = command_find(
		command, KIND_REFORMAT, DEVX_GET(set_fte_in, command->in, packet_reformat_id));
	bool receives = entry->group->table->type == TABLE_NIC_RECEIVE;

	if (reformat == NULL)
		return STATUS_BAD_RESOURCE;
	object_hold(&entry->object, reformat);
	entry->reformat = reformat;
	return !entry->decaps && receives == (reformat->type == REFORMAT_L3_TUNNEL_TO_L2) ?
		       STATUS_OK :
		       STATUS_BAD_PARAMETER;
}

/* The NIC's tables have no VLAN actions, and an entry has one counter at most. */
static bool
actions_are_valid(const void *in, bool sends)
{
	uint32_t actions = DEVX_GET(set_fte_in, in, action);
	uint32_t destinations = DEVX_GET(set_fte_in, in, destination_list_size);

	if (sends && ((actions & ACTION_DECAP) || DEVX_GET(set_fte_in, in, flow_tag) != 0 ||
		      destinations > 1))
		return false;
	return !(actions & ~(FATES | EDITS | ACTION_COUNT)) && powerof2(actions & FATES) &&
	       !((actions & ACTION_DROP) && (actions & EDITS)) &&
	       (destinations != 0) == !!(actions & ACTION_FORWARD) &&
	       destinations <= MAX_DESTINATIONS &&
	       DEVX_GET(set_fte_in, in, flow_counter_list_size) == !!(actions & ACTION_COUNT);
}

/* Makes the entry hold each object that the command names. */
static enum firmware_status
read_actions(const struct command *command, struct flow_entry *entry)
{
	const size_t item_bytes = DEVX_ST_SZ_BYTES(flow_destination);
	const uint8_t *in = command->in, *item = in + DEVX_ST_SZ_BYTES(set_fte_in);
	uint32_t actions = DEVX_GET(set_fte_in, in, action);
	uint32_t destinations = DEVX_GET(set_fte_in, in, destination_list_size);
	enum firmware_status status = STATUS_OK;

	if (!actions_are_valid(in, entry->group->table->type == TABLE_NIC_TRANSMIT))
		return STATUS_BAD_PARAMETER;
	if (item + (destinations + !!(actions & ACTION_COUNT)) * item_bytes >
	    in + command->in_length)
		return STATUS_BAD_INPUT_LENGTH;
	entry->allows = actions & ACTION_ALLOW;
	entry->decaps = actions & ACTION_DECAP;
	for (uint32_t i = 0; i < destinations && status == STATUS_OK; i++, item += item_bytes)
		status = read_destination(command, entry, item);
	if (status == STATUS_OK && (actions & ACTION_COUNT))
		status = read_counter(command, entry, item);
	if (status == STATUS_OK && (actions & ACTION_REFORMAT))
		status = read_reformat(command, entry);
	return status;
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
	if (steers(group->table))
		status = read_actions(command, entry);
	if (status == STATUS_OK &&
	    (DEVX_GET(set_fte_in, command->in, action) & ACTION_MODIFY_HEADER))
		status = read_modify_header(command, entry);
	if (status != STATUS_OK)
		object_destroy(&entry->object);
	else if (old != NULL)
		object_destroy(&old->object);
	else if (!command->trusted)
		command->object = &entry->object;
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
