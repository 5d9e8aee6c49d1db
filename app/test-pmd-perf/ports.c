/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include <rte_cycles.h>
#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_flow.h>

#include "frames.h"
#include "ports.h"
#include "report.h"
#include "sim_control.h"

enum {
	POOL_CACHE = 256,
	POOL_SPARE = 128,
	LINK_WAIT_MS = 10000,
	LINK_POLL_MS = 10,
};

struct port ports[RTE_MAX_ETHPORTS];
unsigned int port_count;

/* Shared, so that every driver sends the same memory. */
static struct rte_mempool *tx_pools[MAX_POOLS];

void
port_check(const struct port *port, int result, const char *action)
{
	if (result < 0)
		fail("port %s: cannot %s: %s", port->name, action, rte_strerror(-result));
}

static struct rte_mempool *
pool_create(unsigned int mbufs, unsigned int room)
{
	static unsigned int serial;
	char name[RTE_MEMPOOL_NAMESIZE];
	struct rte_mempool *pool;

	snprintf(name, sizeof(name), "perf_%u", serial++);
	pool = rte_pktmbuf_pool_create(name, mbufs, POOL_CACHE, 0, RTE_PKTMBUF_HEADROOM + room,
				       (int)rte_socket_id());
	if (pool == NULL)
		fail("cannot create a pool of %u mbufs: %s. Give EAL more memory, or ask for fewer "
		     "pools",
		     mbufs, rte_strerror(rte_errno));
	return pool;
}

/* For each queue: its share of the rings, a full cache and the bursts in hand. */
static unsigned int
mbufs_needed(unsigned int in_rings)
{
	return options.queues *
	       (in_rings + 2 * POOL_CACHE + 4 * options.bursts.largest * options.segments);
}

static void
create_pools(void)
{
	/* Drivers want room for a VLAN tag and a CRC beyond the MTU. */
	unsigned int whole = RTE_MAX(frames_largest() + RTE_VLAN_HLEN + RTE_ETHER_CRC_LEN,
				     (unsigned int)RTE_MBUF_DEFAULT_DATAROOM);
	bool scatters = options.segments > 1 && options.mode != MODE_TX;
	/*
	 * As DPDK advises, a pool can fill an Rx ring besides the Tx rings. Drivers may judge by
	 * that how long they can hold sent mbufs, so even one of many pools is larger than a ring.
	 */
	unsigned int rings = port_count * (options.mode == MODE_TX ? options.segments : 1) + 1;
	unsigned int tx_mbufs = RTE_MAX(mbufs_needed(rings * options.descriptors / options.pools),
					options.queues * (options.descriptors + POOL_SPARE));

	for (unsigned int i = 0; i < options.pools && options.mode != MODE_FORWARD; i++)
		tx_pools[i] = pool_create(tx_mbufs, whole);
	for (struct port *port = ports; port < ports + port_count; port++) {
		port->rx_pool = pool_create(mbufs_needed(2 * options.descriptors),
					    scatters ? frames_segment_room() : whole);
		/* Fast free allows a queue one pool, and forwarding sends what it received. */
		port->tx_pools = options.mode == MODE_FORWARD ? &port->rx_pool : tx_pools;
	}
}

void
ports_open(void)
{
	uint16_t id;

	RTE_ETH_FOREACH_DEV(id) {
		struct port *port = &ports[port_count++];

		port->id = id;
		rte_eth_dev_get_name_by_port(id, port->name);
	}
	if (port_count == 0)
		fail("EAL found no port. Name one with -a or --vdev, and its driver with -d");
	if (options.wire == WIRE_PAIR && port_count % 2 != 0)
		fail("--wire pair needs an even number of ports, but EAL found %u", port_count);
	for (unsigned int i = 0; i < port_count && options.wire != WIRE_NONE; i++)
		ports[i].peer = &ports[options.wire == WIRE_PAIR ? i ^ 1 : i];
	create_pools();
}

void
ports_close(void)
{
	for (struct port *port = ports; port < ports + port_count; port++)
		port_check(port, rte_eth_dev_close(port->id), "close");
}

static void
require_offloads(const struct port *port, uint64_t wanted, uint64_t offered,
		 const char *(*name_of)(uint64_t offload))
{
	uint64_t lacking = wanted & ~offered;

	if (lacking != 0)
		fail("port %s: %s lacks the offload %s", port->name, port->info.driver_name,
		     name_of(lacking & -lacking));
}

static struct rte_eth_conf
choose_configuration(const struct port *port)
{
	struct rte_eth_conf conf = {.lpbk_mode = options.wire == WIRE_INTERNAL};

	if (frames_largest() > RTE_ETHER_MTU + RTE_ETHER_HDR_LEN)
		conf.rxmode.mtu = frames_largest() - RTE_ETHER_HDR_LEN;
	if (options.queues > 1 || (options.offloads & OFFLOAD_RSS_HASH)) {
		conf.rx_adv_conf.rss_conf.rss_hf =
			(RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP) & port->info.flow_type_rss_offloads;
		if (conf.rx_adv_conf.rss_conf.rss_hf != 0)
			conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	}
	if (options.offloads & OFFLOAD_RSS_HASH)
		conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_RSS_HASH;
	if (options.offloads & OFFLOAD_FAST_FREE)
		conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	if (options.offloads & OFFLOAD_TUNNELS)
		conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_OUTER_IPV4_CKSUM;
	if (options.offloads & (OFFLOAD_CHECKSUM | OFFLOAD_TUNNELS)) {
		conf.rxmode.offloads |=
			RTE_ETH_RX_OFFLOAD_IPV4_CKSUM | RTE_ETH_RX_OFFLOAD_UDP_CKSUM;
		conf.txmode.offloads |=
			RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM;
	}
	if (options.segments > 1) {
		conf.txmode.offloads |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
		if (options.mode != MODE_TX)
			conf.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_SCATTER;
	}
	require_offloads(port, conf.rxmode.offloads, port->info.rx_offload_capa,
			 rte_eth_dev_rx_offload_name);
	require_offloads(port, conf.txmode.offloads, port->info.tx_offload_capa,
			 rte_eth_dev_tx_offload_name);
	return conf;
}

void
port_configure(struct port *port)
{
	struct rte_eth_conf conf;

	port_check(port, rte_eth_dev_info_get(port->id, &port->info), "read its capabilities");
	port_check(port, rte_eth_macaddr_get(port->id, &port->address), "read its address");
	conf = choose_configuration(port);
	if (options.offloads & OFFLOAD_METADATA)
		port_check(port, rte_flow_dynf_metadata_register(), "register rte_flow's metadata");
	port_check(port, rte_eth_dev_configure(port->id, options.queues, options.queues, &conf),
		   "take this configuration");
	if (conf.rxmode.mtu != 0) {
		/* Some drivers pass the MTU to the card only in this call; others lack it. */
		int result = rte_eth_dev_set_mtu(port->id, conf.rxmode.mtu);

		port_check(port, result == -ENOTSUP ? 0 : result, "raise its MTU");
	}
	for (unsigned int queue = 0; queue < options.queues; queue++)
		port_check(port,
			   rte_eth_tx_queue_setup(port->id, queue, options.descriptors,
						  rte_socket_id(), NULL),
			   "set up a Tx queue");
}

void
port_set_up_rx(struct port *port, struct rte_mempool *pool)
{
	for (unsigned int queue = 0; queue < options.queues; queue++)
		port_check(port,
			   rte_eth_rx_queue_setup(port->id, queue, options.descriptors,
						  rte_socket_id(), NULL, pool),
			   "set up an Rx queue");
}

/* In-tree mlx5 looks into a tunnel only for a rule that names it. */
static void
add_rule(const struct port *port)
{
	uint16_t queues[MAX_QUEUES];
	const struct rte_flow_action_rss rss = {.types = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP,
						.queue_num = options.queues,
						.queue = queues};
	const struct rte_flow_item pattern[] = {
		{.type = RTE_FLOW_ITEM_TYPE_ETH},
		{.type = RTE_FLOW_ITEM_TYPE_IPV4},
		{.type = RTE_FLOW_ITEM_TYPE_UDP},
		{.type = options.offloads & OFFLOAD_VXLAN ? RTE_FLOW_ITEM_TYPE_VXLAN :
							    RTE_FLOW_ITEM_TYPE_VOID},
		{.type = RTE_FLOW_ITEM_TYPE_END},
	};
	const struct rte_flow_action actions[] = {
		{options.offloads & OFFLOAD_MARK ? RTE_FLOW_ACTION_TYPE_MARK :
						   RTE_FLOW_ACTION_TYPE_VOID,
		 &(struct rte_flow_action_mark){FRAME_MARK}},
		{RTE_FLOW_ACTION_TYPE_RSS, &rss},
		{.type = RTE_FLOW_ACTION_TYPE_END},
	};
	struct rte_flow_error error = {0};

	for (unsigned int queue = 0; queue < options.queues; queue++)
		queues[queue] = queue;
	if (rte_flow_create(port->id, &(struct rte_flow_attr){.ingress = 1}, pattern, actions,
			    &error) == NULL)
		fail("port %s: cannot add a flow rule: %s", port->name,
		     error.message != NULL ? error.message : rte_strerror(rte_errno));
}

void
port_start(struct port *port)
{
	port_check(port, rte_eth_dev_start(port->id), "start");
	if (options.offloads & (OFFLOAD_MARK | OFFLOAD_VXLAN))
		add_rule(port);
}

void
port_stop(struct port *port)
{
	port_check(port, rte_eth_dev_stop(port->id), "stop");
}

void
port_wait_for_link(const struct port *port)
{
	struct rte_eth_link link;

	for (unsigned int waited = 0; waited < LINK_WAIT_MS; waited += LINK_POLL_MS) {
		port_check(port, rte_eth_link_get_nowait(port->id, &link), "read its link");
		if (link.link_status == RTE_ETH_LINK_UP)
			return;
		rte_delay_us_sleep(LINK_POLL_MS * 1000);
	}
	fail("port %s: its link is still down after %d seconds", port->name, LINK_WAIT_MS / 1000);
}

int
port_software_card(const struct port *port)
{
	static const char prefix[] = "0000:f";
	struct rte_eth_dev_info info;
	const char *device;

	/* In-tree mlx4 does not name a port after its PCI address. */
	port_check(port, rte_eth_dev_info_get(port->id, &info), "read its capabilities");
	device = rte_dev_name(info.device);
	if (sim_control_find() == NULL || strncmp(device, prefix, strlen(prefix)) != 0)
		return -1;
	return (int)strtoul(device + strlen(prefix), NULL, 16);
}

void
port_report(const struct port *port)
{
	report_row();
	report_text("port", "Port", port->name);
	report_text("driver", "Driver", port->info.driver_name);
	/* In a guest the software card is driven like a real one, and only this variable tells. */
	report_text("card", NULL, getenv("PINION_SIM_CARD0") != NULL ? "software" : "native");
	report_text("mode", NULL, options_mode_name());
}
