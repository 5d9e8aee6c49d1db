/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "card/core/module.h"
#include "card/cx5/layouts.h"
#include "card/cx5/port/readings.h"

enum {
	GROUP_802_3 = 0,
	GROUP_RFC_2863 = 1,
	GROUP_RFC_2819 = 2,
	MCIA_I2C_ERROR = 9,
};

struct mlx5_ifc_traffic_counter_bits {
	uint8_t packets[0x40];
	uint8_t octets[0x40];
};

struct mlx5_ifc_query_vport_counter_out_bits {
	uint8_t unused_at_0[0x380];
	struct mlx5_ifc_traffic_counter_bits ethernet[ADDRESS_KINDS][2];
};

struct mlx5_ifc_query_vnic_env_out_bits {
	uint8_t unused_at_0[0x100];
	uint8_t nic_receive_steering_discard[0x40];
	uint8_t unused_at_140[0x160];
	uint8_t eth_wqe_too_small[0x20];
};

/* In every group, the counters have 64 bits. */
struct mlx5_ifc_ppcnt_bits {
	uint8_t unused_at_0[0x1a];
	uint8_t grp[0x6];
	uint8_t unused_at_20[0x20];
	uint8_t counters[0x7c0];
};

struct mlx5_ifc_mcia_bits {
	uint8_t unused_at_0[0x18];
	uint8_t status[0x8];
	uint8_t unused_at_20[0x8];
	uint8_t page_number[0x8];
	uint8_t device_address[0x10];
	uint8_t unused_at_40[0x10];
	uint8_t size[0x10];
	uint8_t unused_at_60[0x20];
	uint8_t data[0x180];
};

enum firmware_status
cmd_query_vport_counter(struct command *command)
{
	const struct port_counters *counters = &command->card->port->counters;
	uint8_t *next = DEVX_ADDR_OF(query_vport_counter_out, command->out, ethernet);

	for (enum address_kind kind = 0; kind < ADDRESS_KINDS; kind++) {
		for (enum sim_direction way = SIM_RX; way <= SIM_TX; way++) {
			DEVX_SET64(traffic_counter, next, packets,
				   counters->vport[kind][way].frames);
			DEVX_SET64(traffic_counter, next, octets, counters->vport[kind][way].bytes);
			next += DEVX_ST_SZ_BYTES(traffic_counter);
		}
	}
	return STATUS_OK;
}

enum firmware_status
cmd_query_vnic_env(struct command *command)
{
	const struct port_counters *counters = &command->card->port->counters;

	DEVX_SET64(query_vnic_env_out, command->out, nic_receive_steering_discard,
		   counters->matched_no_rule);
	DEVX_SET(query_vnic_env_out, command->out, eth_wqe_too_small,
		 counters->lost[SIM_LOSS_SMALL_BUFFER]);
	return STATUS_OK;
}

void
read_ppcnt(const struct card *card, const void *in, void *out)
{
	const struct port_counters *counters = &card->port->counters;
	const struct {
		unsigned int group;
		unsigned int place;
		uint64_t value;
	} kept[] = {
		{GROUP_802_3, 0, counters->wire[SIM_TX].frames},
		{GROUP_802_3, 1, counters->wire[SIM_RX].frames},
		{GROUP_802_3, 2, counters->lost[SIM_LOSS_BAD_FCS]},
		{GROUP_802_3, 4, counters->wire[SIM_TX].bytes},
		{GROUP_802_3, 5, counters->wire[SIM_RX].bytes},
		{GROUP_802_3, 10, counters->lost[SIM_LOSS_BAD_LENGTH_FIELD]},
		{GROUP_802_3, 12, counters->oversize},
		{GROUP_RFC_2863, 2, counters->lost[SIM_LOSS_CONGESTION]},
		{GROUP_RFC_2863, 7, counters->sent_without_link},
		{GROUP_RFC_2863, 8, counters->lost[SIM_LOSS_TX_ERROR]},
		{GROUP_RFC_2819, 6, counters->lost[SIM_LOSS_UNDERSIZE]},
		{GROUP_RFC_2819, 8, counters->lost[SIM_LOSS_FRAGMENT]},
	};

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		__be64 value = htobe64(kept[i].value);

		if (kept[i].group == DEVX_GET(ppcnt, in, grp))
			memcpy((uint8_t *)DEVX_ADDR_OF(ppcnt, out, counters) +
				       kept[i].place * sizeof(value),
			       &value, sizeof(value));
	}
}

void
read_mcia(const struct card *card, const void *in, void *out)
{
	uint32_t address = DEVX_GET(mcia, in, device_address), size = DEVX_GET(mcia, in, size);
	uint8_t memory[MODULE_BYTES];

	if (address >= MODULE_UPPER_PAGE_BYTES)
		address += DEVX_GET(mcia, in, page_number) * MODULE_UPPER_PAGE_BYTES;
	if (size > sizeof(((struct mlx5_ifc_mcia_bits *)NULL)->data) / 8 ||
	    address + size > sizeof(memory)) {
		DEVX_SET(mcia, out, status, MCIA_I2C_ERROR);
		return;
	}
	module_read(card->index, memory);
	memcpy(DEVX_ADDR_OF(mcia, out, data), memory + address, size);
}
