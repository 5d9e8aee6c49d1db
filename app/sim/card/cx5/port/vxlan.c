/* SPDX-License-Identifier: BSD-3-Clause */

#include <infiniband/mlx5dv.h>

#include "card/core/device.h"
#include "card/core/id_table.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/cx5/command.h"
#include "card/cx5/layouts.h"
#include "card/cx5/port/vxlan.h"
#include "net/tunnel.h"
#include "sim_control.h"

struct vxlan_port {
	struct object object;
	uint16_t *entry; /* in the parser */
};

static uint16_t *
find_entry(struct parser *parser, uint16_t port)
{
	for (size_t i = 0; i < ARRAY_SIZE(parser->vxlan_ports); i++) {
		if (parser->vxlan_ports[i] == port)
			return &parser->vxlan_ports[i];
	}
	return NULL;
}

static void
release_port(struct object *object)
{
	*((struct vxlan_port *)object)->entry = 0;
}

enum firmware_status
cmd_add_vxlan_port(struct command *command)
{
	uint16_t number = DEVX_GET(vxlan_port_in, command->in, vxlan_udp_port);
	uint16_t *entry = find_entry(&command->card->parser, 0);
	struct vxlan_port *port;

	/* Linux sends this only for a physical function. */
	if (!card_has(command->card, SIM_FEATURE_TUNNELS | SIM_FEATURE_PROMISCUOUS))
		return STATUS_BAD_OPCODE;
	/* It adds the usual port too, although it notes that the card has that already. */
	if (number == VXLAN_PORT)
		return command->trusted ? STATUS_OK : STATUS_BAD_RESOURCE;
	if (number == 0 || find_entry(&command->card->parser, number) != NULL)
		return STATUS_BAD_RESOURCE;
	if (entry == NULL)
		return STATUS_OVER_LIMIT;
	port = object_create(command->context, KIND_VXLAN_PORT, sizeof(*port), release_port);
	port->entry = entry;
	*entry = number;
	command->object = &port->object;
	return STATUS_OK;
}

enum firmware_status
cmd_delete_vxlan_port(struct command *command)
{
	uint16_t number = DEVX_GET(vxlan_port_in, command->in, vxlan_udp_port);
	const struct id_table *ports = &command->card->numbers[KIND_VXLAN_PORT];

	for (uint32_t i = 0; i < ports->size; i++) {
		struct vxlan_port *port = (struct vxlan_port *)id_find(ports, i);

		if (port != NULL && *port->entry == number)
			return command_destroy(port);
	}
	return number == VXLAN_PORT ? STATUS_OK : STATUS_BAD_RESOURCE;
}
