/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>
#include <sys/param.h>

#include "card/cx5/cmd_caps.h"
#include "card/cx5/hca/events.h"
#include "card/cx5/hca/function.h"
#include "card/cx5/hca/layouts.h"
#include "card/cx5/hca/port.h"
#include "card/cx5/port/readings.h"
#include "net/frame.h"

#define FIRST_GUID UINT64_C(0x02706900006e0000)

enum {
	HEADER_BYTES = DEVX_ST_SZ_BYTES(mbox_in),
	REGISTER_WRITE = 0,
	REGISTER_PMLP = 0x5002,
	REGISTER_PMTU = 0x5003,
	REGISTER_PTYS = 0x5004,
	REGISTER_PAOS = 0x5006,
	REGISTER_PFCC = 0x5007,
	REGISTER_PPCNT = 0x5008,
	REGISTER_NODE_DESCRIPTION = 0x6001,
	REGISTER_HOST_ENDIANNESS = 0x7004,
	REGISTER_MCIA = 0x9014,
	SHORTEST_PORT_REGISTER = 16,
	/* The port's MTU counts the Ethernet header, one VLAN tag and the FCS. */
	MTU_OVERHEAD = ETH_HLEN + VLAN_TAG_BYTES + ETH_FCS_LEN,
	MAX_PORT_MTU = 10000,
	PORT_UP = 1,
	PORT_DOWN = 2,
	LIST_UNICAST = 0,
	LIST_MULTICAST = 1,
	LISTED_ADDRESS_BYTES = 8,
	NO_RX_PAUSE = 1 << 0,
	NO_TX_PAUSE = 1 << 1,
};

static void
update_link(struct card *card)
{
	bool link = !hca_of(card)->port_disabled && !hca_of(card)->cable_pulled;

	if (card->netdev.link == link)
		return;
	card->netdev.link = link;
	eq_raise_link(card);
}

void
hca_set_cable(struct card *card, bool plugged)
{
	hca_of(card)->cable_pulled = !plugged;
	update_link(card);
}

/* Returns the bit for the port's speed in PTYS, which has none beyond 100 Gb/s. */
static uint32_t
link_mode(void)
{
	switch (sim.shared->link_gbps) {
	case 10:
		return 1 << 4;
	case 25:
		return 1 << 27;
	case 40:
		return 1 << 6;
	default:
		return 1 << 20;
	}
}

static enum firmware_status
write_register(struct card *card, uint32_t id, const void *in)
{
	/* A virtual function has its own MTU, in its vport, and no say in the rest. */
	if (hca_is_virtual(card))
		return id == REGISTER_PFCC ? STATUS_BAD_PARAMETER : STATUS_OK;
	if (id == REGISTER_PMTU) {
		uint32_t mtu = DEVX_GET(pmtu, in, admin_mtu);

		if (mtu <= MTU_OVERHEAD || mtu > MAX_PORT_MTU)
			return STATUS_BAD_PARAMETER;
		card->netdev.mtu = mtu - MTU_OVERHEAD;
	} else if (id == REGISTER_PAOS) {
		hca_of(card)->port_disabled = DEVX_GET(paos, in, admin_status) != PORT_UP;
		update_link(card);
	} else if (id == REGISTER_PFCC) {
		card->port->pause_off = (DEVX_GET(pfcc, in, pprx) ? 0 : NO_RX_PAUSE) |
					(DEVX_GET(pfcc, in, pptx) ? 0 : NO_TX_PAUSE);
	}
	return STATUS_OK;
}

static bool
read_register(const struct card *card, uint32_t id, const void *in, void *out)
{
	switch (id) {
	case REGISTER_PPCNT:
		read_ppcnt(card, in, out);
		return true;
	case REGISTER_MCIA:
		read_mcia(card, in, out);
		return true;
	case REGISTER_PMTU:
		DEVX_SET(pmtu, out, max_mtu, MAX_PORT_MTU);
		DEVX_SET(pmtu, out, admin_mtu, card->netdev.mtu + MTU_OVERHEAD);
		DEVX_SET(pmtu, out, oper_mtu, card->netdev.mtu + MTU_OVERHEAD);
		return true;
	case REGISTER_PTYS:
		DEVX_SET(ptys, out, eth_proto_capability, link_mode());
		DEVX_SET(ptys, out, eth_proto_admin, link_mode());
		DEVX_SET(ptys, out, eth_proto_oper, card->netdev.link ? link_mode() : 0);
		return true;
	case REGISTER_PAOS:
		DEVX_SET(paos, out, admin_status,
			 hca_of(card)->port_disabled ? PORT_DOWN : PORT_UP);
		DEVX_SET(paos, out, oper_status, card->netdev.link ? PORT_UP : PORT_DOWN);
		return true;
	case REGISTER_PFCC:
		DEVX_SET(pfcc, out, pprx, !(card->port->pause_off & NO_RX_PAUSE));
		DEVX_SET(pfcc, out, pptx, !(card->port->pause_off & NO_TX_PAUSE));
		return true;
	default:
		/* These read as zeros. */
		return id == REGISTER_PMLP || id == REGISTER_NODE_DESCRIPTION ||
		       id == REGISTER_HOST_ENDIANNESS;
	}
}

/* A driver learns that a register is absent by asking, so that is no violation. */
enum firmware_status
cmd_access_register(struct command *command)
{
	uint32_t id = DEVX_GET(access_register_in, command->in, register_id);
	enum firmware_status status = STATUS_OK;

	if (command->in_length < HEADER_BYTES + SHORTEST_PORT_REGISTER)
		return STATUS_BAD_INPUT_LENGTH;
	if (DEVX_GET(mbox_in, command->in, op_mod) == REGISTER_WRITE)
		status = write_register(command->card, id, command->in + HEADER_BYTES);
	return read_register(command->card, id, command->in + HEADER_BYTES,
			     (uint8_t *)command->out + HEADER_BYTES) ?
		       status :
		       STATUS_BAD_PARAMETER;
}

enum firmware_status
cmd_query_vport_state(struct command *command)
{
	DEVX_SET(query_vport_state_out, command->out, admin_state, 1);
	DEVX_SET(query_vport_state_out, command->out, state, command->card->netdev.link);
	return STATUS_OK;
}

enum firmware_status
cmd_query_vport(struct command *command)
{
	uint8_t *vport = (uint8_t *)command->out + HEADER_BYTES;
	const struct card *card = command->card, *sibling = hca_sibling(card);

	DEVX_SET(vport_context, vport, disable_uc_local_lb, card->loopback_qps == 0);
	DEVX_SET(vport_context, vport, disable_mc_local_lb, card->loopback_qps == 0);
	DEVX_SET(vport_context, vport, mtu, hca_of(card)->vport_mtu);
	DEVX_SET64(vport_context, vport, node_guid, FIRST_GUID + card->index);
	DEVX_SET64(vport_context, vport, port_guid, FIRST_GUID + card->index);
	/* Linux takes functions that agree on this for the ports of one card. */
	DEVX_SET64(vport_context, vport, system_image_guid,
		   FIRST_GUID + (sibling != NULL ? MIN(card->index, sibling->index) : card->index));
	memcpy(DEVX_ADDR_OF(vport_context, vport, permanent_address), card->netdev.address,
	       ETH_ALEN);
	return cmd_query_nic_vport_context(command);
}

/* Replaces the vport's unicast or multicast addresses, and keeps the others. */
static enum firmware_status
replace_addresses(struct command *command, const uint8_t *vport)
{
	const uint8_t *item = vport + DEVX_ST_SZ_BYTES(vport_context);
	uint32_t type = DEVX_GET(vport_context, vport, allowed_list_type);
	uint32_t count = DEVX_GET(vport_context, vport, allowed_list_size);
	struct netdev *netdev = &command->card->netdev;
	unsigned int kept = 0;

	if (type != LIST_UNICAST && type != LIST_MULTICAST)
		return STATUS_OK;
	if (count > MAX_LISTED_ADDRESSES / 2 ||
	    item + (size_t)count * LISTED_ADDRESS_BYTES > command->in + command->in_length)
		return STATUS_BAD_PARAMETER;
	for (unsigned int i = 0; i < netdev->listed; i++) {
		if ((netdev->list[i][0] & 1) != type)
			memmove(netdev->list[kept++], netdev->list[i], ETH_ALEN);
	}
	for (; count != 0 && kept < MAX_LISTED_ADDRESSES; count--, item += LISTED_ADDRESS_BYTES)
		memcpy(netdev->list[kept++], item + LISTED_ADDRESS_BYTES - ETH_ALEN, ETH_ALEN);
	netdev->listed = kept;
	return STATUS_OK;
}

enum firmware_status
cmd_modify_vport(struct command *command)
{
	const uint8_t *vport = command->in + DEVX_ST_SZ_BYTES(modify_vport_in);
	struct card *card = command->card;

	if (DEVX_GET(modify_vport_in, command->in, change_local_lb))
		card->loopback_qps = !DEVX_GET(vport_context, vport, disable_uc_local_lb);
	if (DEVX_GET(modify_vport_in, command->in, change_mtu)) {
		hca_of(card)->vport_mtu = DEVX_GET(vport_context, vport, mtu);
		if (hca_is_virtual(card))
			card->netdev.mtu = hca_of(card)->vport_mtu - MTU_OVERHEAD;
	}
	if (DEVX_GET(modify_vport_in, command->in, change_list))
		return replace_addresses(command, vport);
	return STATUS_OK;
}

/* All users' SQs count as having affinity 1, so they send by the port that this is mapped to. */
static enum firmware_status
choose_port(struct card *card, const void *lagc)
{
	uint32_t port = DEVX_GET(lagc, lagc, tx_remap_affinity_1);

	if (port != 1 && port != 2)
		return STATUS_BAD_PARAMETER;
	card->bond.sends_by = &sim.cards[(card->index & ~1U) + port - 1];
	return STATUS_OK;
}

enum firmware_status
cmd_change_bond(struct command *command)
{
	uint32_t opcode = DEVX_GET(mbox_in, command->in, opcode);
	struct card *card = command->card, *sibling = hca_sibling(card);

	if (sibling == NULL)
		return STATUS_BAD_STATE;
	if (opcode == OP_CREATE_LAG)
		return choose_port(card, command->in + HEADER_BYTES - DEVX_ST_SZ_BYTES(lagc));
	if (opcode == OP_MODIFY_LAG)
		return choose_port(card, command->in + HEADER_BYTES);
	if (opcode == OP_DESTROY_LAG)
		card->bond.sends_by = NULL;
	else
		sibling->bond.steered_by = opcode == OP_CREATE_VPORT_LAG ? card : NULL;
	return STATUS_OK;
}

enum firmware_status
cmd_query_bond(struct command *command)
{
	uint8_t *lagc = (uint8_t *)command->out + HEADER_BYTES - DEVX_ST_SZ_BYTES(lagc);
	const struct card *port = command->card->bond.sends_by;

	if (port != NULL) {
		DEVX_SET(lagc, lagc, lag_state, 1);
		DEVX_SET(lagc, lagc, tx_remap_affinity_1, 1 + port->index % 2);
		DEVX_SET(lagc, lagc, tx_remap_affinity_2, 1 + port->index % 2);
	}
	return STATUS_OK;
}
