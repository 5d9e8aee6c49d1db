/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/ethernet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "card/core/util.h"
#include "card/cx5/flow/actions.h"
#include "card/cx5/flow/layouts.h"
#include "card/cx5/flow/memory.h"
#include "card/steering/counters.h"
#include "card/steering/packet.h"
#include "card/steering/rewrite.h"

enum {
	HEADER_BYTES = DEVX_ST_SZ_BYTES(mbox_out),
	COUNTER_BYTES = DEVX_ST_SZ_BYTES(traffic_counter),
	/* A range of counters starts and ends at a multiple of this. */
	RANGE_ALIGNMENT = 4,
};

/* Reads a field and an offset in it, which a copy has two of. */
static bool
read_place(const struct command *command, const void *action, unsigned int bits,
	   struct rewrite_field *field)
{
	bool egress = DEVX_GET(modify_header_in, command->in, table_type) == TABLE_NIC_TRANSMIT;
	unsigned int offset = DEVX_GET(modify_action, action, offset);

	if (!rewrite_find_field(command->card, DEVX_GET(modify_action, action, field), egress,
				field))
		return false;
	field->place.shift += offset;
	return offset + bits <= field->bits;
}

static bool
read_rewrite(const struct command *command, const void *action, struct rewrite *rewrite)
{
	uint32_t type = DEVX_GET(modify_action, action, action_type);
	unsigned int bits = type == MODIFY_ADDS ? 0 : DEVX_GET(modify_action, action, length) ?: 32;
	struct rewrite_field field, target;

	if (!read_place(command, action, bits, &field))
		return false;
	*rewrite = (struct rewrite){REWRITE_SET, field.place, field.place, bits,
				    DEVX_GET(modify_action, action, data)};
	if (type == MODIFY_ADDS) {
		rewrite->operation = REWRITE_ADD;
		rewrite->to.shift -= DEVX_GET(modify_action, action, offset);
		rewrite->bits = field.bits;
		return field.adds;
	}
	if (type != MODIFY_COPIES)
		return type == MODIFY_SETS;
	if (!read_place(command, DEVX_ADDR_OF(modify_action, action, data), bits, &target))
		return false;
	rewrite->operation = REWRITE_COPY;
	rewrite->to = target.place;
	return true;
}

enum firmware_status
cmd_alloc_modify_header(struct command *command)
{
	const size_t size = DEVX_ST_SZ_BYTES(modify_action);
	const uint8_t *actions = command->in + DEVX_ST_SZ_BYTES(modify_header_in);
	uint32_t count = DEVX_GET(modify_header_in, command->in, num_of_actions);
	uint32_t type = DEVX_GET(modify_header_in, command->in, table_type);
	struct modify_header *modify;

	if ((type != TABLE_NIC_RECEIVE && type != TABLE_NIC_TRANSMIT &&
	     type != TABLE_INGRESS_ACL) ||
	    count == 0 || count > MAX_FIRMWARE_REWRITES)
		return STATUS_BAD_PARAMETER;
	if (actions + count * size > command->in + command->in_length)
		return STATUS_BAD_INPUT_LENGTH;
	modify = object_create(command->context, KIND_MODIFY_HEADER, sizeof(*modify), NULL);
	command->object = &modify->object;
	modify->table_type = type;
	modify->count = count;
	for (uint32_t i = 0; i < count; i++) {
		if (!read_rewrite(command, actions + i * size, &modify->rewrites[i]))
			return STATUS_BAD_PARAMETER;
	}
	return STATUS_OK;
}

static bool
reformat_is_valid(uint32_t type, uint32_t length)
{
	if (type == REFORMAT_L3_TUNNEL_TO_L2)
		return length == ETH_HLEN || length == ETH_HLEN + VLAN_TAG_BYTES;
	/* The card counts a header's length in halfwords. */
	return (type == REFORMAT_L2_TO_L2_TUNNEL || type == REFORMAT_L2_TO_L3_TUNNEL) &&
	       length >= ETH_HLEN && length <= MAX_REFORMAT_BYTES && length % 2 == 0;
}

enum firmware_status
cmd_alloc_reformat(struct command *command)
{
	uint32_t type = DEVX_GET(reformat_in, command->in, reformat_type);
	uint32_t length = DEVX_GET(reformat_in, command->in, reformat_data_size);
	struct reformat *reformat;

	if (!reformat_is_valid(type, length))
		return STATUS_BAD_PARAMETER;
	if (DEVX_ST_SZ_BYTES(reformat_in) + length > command->in_length)
		return STATUS_BAD_INPUT_LENGTH;
	reformat = object_create(command->context, KIND_REFORMAT, sizeof(*reformat), NULL);
	reformat->type = type;
	reformat->length = length;
	memcpy(reformat->bytes, command->in + DEVX_ST_SZ_BYTES(reformat_in), length);
	command->object = &reformat->object;
	return STATUS_OK;
}

enum firmware_status
cmd_alloc_flow_counter(struct command *command)
{
	uint32_t blocks = DEVX_GET(alloc_flow_counter_in, command->in, flow_counter_bulk);
	struct flow_counters *counters;

	if (!powerof2(blocks) ||
	    DEVX_GET(alloc_flow_counter_in, command->in, flow_counter_bulk_log_size) != 0 ||
	    (blocks != 0 && !card_has(command->card, SIM_FEATURE_BULK_COUNTERS)))
		return STATUS_BAD_PARAMETER;
	counters = flow_counters_create(command->context, MAX(blocks * COUNTER_BLOCK, 1));
	if (counters == NULL)
		return STATUS_OVER_LIMIT;
	command->object = &counters->object;
	DEVX_SET(mbox_out, command->out, object_number, counters->first_id);
	return STATUS_OK;
}

static struct flow_counters *
find_counters(const struct command *command, uint32_t id)
{
	const struct flow_counters *counters = flow_counters_find(command->card, id);

	return counters != NULL ?
		       command_find(command, KIND_FLOW_COUNTER, counters->object.number) :
		       NULL;
}

enum firmware_status
cmd_dealloc_flow_counter(struct command *command)
{
	return command_destroy(
		find_counters(command, DEVX_GET(mbox_in, command->in, object_number)));
}

/* Only the range that a kernel asks for may have holes. */
static bool
range_exists(const struct command *command, uint32_t first, uint32_t count)
{
	const struct flow_counters *counters = find_counters(command, first);

	return (command->trusted && count > 1) ||
	       (counters != NULL && count <= counters->first_id + counters->count - first);
}

static void
read_range(const struct command *command, uint32_t first, uint32_t count, uint8_t *out)
{
	for (uint32_t id = first; id < first + count; id++, out += COUNTER_BYTES) {
		struct flow_counters *counters = flow_counters_find(command->card, id);
		struct flow_counter *counter;

		if (counters == NULL)
			continue;
		counter = &counters->values[id - counters->first_id];
		DEVX_SET64(traffic_counter, out, packets, counter->packets);
		DEVX_SET64(traffic_counter, out, octets, counter->bytes);
		if (DEVX_GET(query_flow_counter_in, command->in, clear))
			*counter = (struct flow_counter){0};
	}
}

static enum firmware_status
dump_range(const struct command *command, uint32_t first, uint32_t count)
{
	size_t length = (size_t)count * COUNTER_BYTES;
	uint8_t *values = allocate(1, length);
	enum firmware_status status;

	read_range(command, first, count, values);
	status = command_write_memory(command, DEVX_GET(query_flow_counter_in, command->in, mkey),
				      DEVX_GET64(query_flow_counter_in, command->in, address),
				      values, length);
	free(values);
	return status;
}

enum firmware_status
cmd_query_flow_counter(struct command *command)
{
	uint32_t first = DEVX_GET(query_flow_counter_in, command->in, flow_counter_id);
	uint32_t range = DEVX_GET(query_flow_counter_in, command->in, num_of_counters);
	bool dumps = DEVX_GET(query_flow_counter_in, command->in, dump_to_memory);
	uint32_t count = MAX(range, 1);

	if (range > 1 << LOG_MAX_QUERIED_COUNTERS ||
	    (range != 0 && (first | range) % RANGE_ALIGNMENT != 0) ||
	    (dumps && (range == 0 || !card_has(command->card, SIM_FEATURE_BULK_COUNTERS))))
		return STATUS_BAD_PARAMETER;
	if (!range_exists(command, first, count))
		return STATUS_BAD_RESOURCE;
	if (dumps)
		return dump_range(command, first, count);
	if (HEADER_BYTES + (size_t)count * COUNTER_BYTES > command->out_length)
		return STATUS_BAD_OUTPUT_LENGTH;
	command->long_out = allocate(1, command->out_length);
	read_range(command, first, count, command->long_out + HEADER_BYTES);
	return STATUS_OK;
}
