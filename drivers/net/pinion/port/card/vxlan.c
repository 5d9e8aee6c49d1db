/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "device/log.h"
#include "device/prm.h"
#include "port/card/vxlan.h"
#include "queue/rxq.h"

/* Returns 1 for a tunnel's usual port, which the card always knows, and 0 for a further one. */
static int
classify(const struct pinion_port *port, const struct rte_eth_udp_tunnel *tunnel)
{
	const struct pinion_caps *caps = &port->config.device->caps;
	const uint32_t there = pinion_tunnel_at_port(rte_cpu_to_be_16(tunnel->udp_port));
	const bool vxlan = tunnel->prot_type == RTE_ETH_TUNNEL_TYPE_VXLAN;
	const char *obstacle = NULL;

	if ((vxlan && tunnel->udp_port == RTE_VXLAN_DEFAULT_PORT) ||
	    (tunnel->prot_type == RTE_ETH_TUNNEL_TYPE_VXLAN_GPE &&
	     there == RTE_PTYPE_TUNNEL_VXLAN_GPE) ||
	    (tunnel->prot_type == RTE_ETH_TUNNEL_TYPE_GENEVE && there == RTE_PTYPE_TUNNEL_GENEVE &&
	     caps->geneve))
		return 1;
	if (!vxlan)
		obstacle = "only VXLAN can have another port than its usual one";
	else if (!caps->vxlan || !caps->devx)
		obstacle = "the card lacks VXLAN offloads, or DevX";
	else if (there != RTE_PTYPE_TUNNEL_VXLAN || tunnel->udp_port == 0)
		obstacle = "it is 0, or that of another tunnel";
	if (obstacle == NULL)
		return 0;
	PINION_LOG(ERR, port->data->name, "UDP port %u cannot be this tunnel's: %s",
		   tunnel->udp_port, obstacle);
	return -ENOTSUP;
}

/* Port 0 finds an unused entry. */
static struct pinion_vxlan_port *
find(struct pinion_port *port, uint16_t number)
{
	for (size_t i = 0; i < RTE_DIM(port->vxlan_ports); i++)
		if (port->vxlan_ports[i].number == number)
			return &port->vxlan_ports[i];
	return NULL;
}

static int
create(struct ibv_context *context, uint16_t number, struct pinion_vxlan_port *entry)
{
	uint32_t in[DEVX_ST_SZ_DW(add_vxlan_udp_dport_in)] = {0};
	uint32_t out[DEVX_ST_SZ_DW(create_out)] = {0};

	DEVX_SET(add_vxlan_udp_dport_in, in, opcode, PINION_CMD_ADD_VXLAN_UDP_DPORT);
	DEVX_SET(add_vxlan_udp_dport_in, in, vxlan_udp_port, number);
	entry->object = mlx5dv_devx_obj_create(context, in, sizeof(in), out, sizeof(out));
	if (entry->object == NULL)
		return DEVX_GET(create_out, out, status) == PINION_STATUS_EXCEED_LIM ?
			       -ENOSPC :
			       pinion_errno();
	entry->number = number;
	return 0;
}

int
pinion_tunnel_port_add(struct rte_eth_dev *dev, struct rte_eth_udp_tunnel *tunnel)
{
	struct pinion_port *port = pinion_port(dev);
	struct pinion_vxlan_port *unused = find(port, 0);
	int ret = classify(port, tunnel);

	if (ret != 0 || find(port, tunnel->udp_port) != NULL)
		return RTE_MIN(ret, 0);
	ret = unused == NULL ? -ENOSPC :
			       create(port->config.device->context, tunnel->udp_port, unused);
	if (ret < 0)
		PINION_LOG(ERR, dev->data->name,
			   "the card refuses VXLAN port %u: %s. It has room for a few, which the "
			   "kernel's VXLAN interfaces share, and none on a virtual function",
			   tunnel->udp_port, strerror(-ret));
	return ret;
}

static int
destroy(struct pinion_vxlan_port *entry)
{
	int ret = -mlx5dv_devx_obj_destroy(entry->object);

	if (ret == 0)
		*entry = (struct pinion_vxlan_port){0};
	return ret;
}

int
pinion_tunnel_port_delete(struct rte_eth_dev *dev, struct rte_eth_udp_tunnel *tunnel)
{
	struct pinion_port *port = pinion_port(dev);
	struct pinion_vxlan_port *entry = find(port, tunnel->udp_port);
	int ret = classify(port, tunnel);

	if (ret != 0)
		return RTE_MIN(ret, 0);
	return entry == NULL ? -ENOENT : destroy(entry);
}

void
pinion_tunnel_ports_clear(struct pinion_port *port)
{
	for (size_t i = 0; i < RTE_DIM(port->vxlan_ports); i++)
		if (port->vxlan_ports[i].object != NULL)
			destroy(&port->vxlan_ports[i]);
}
