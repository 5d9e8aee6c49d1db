/* SPDX-License-Identifier: BSD-3-Clause */

/* For cards that `pinion-sim --without` has weakened. */

#include "frames.h"

static void
check_offer(uint64_t offered, uint64_t offloads, unsigned int features)
{
	CHECK_EQUAL(offered & offloads, sim->has(0, features) ? offloads : 0);
}

/* The card objects if the driver then uses anything that is not there. */
SCENARIO(offers_follow_the_card, .needs = "cx5", .tags = "sample")
{
	struct port port = port_open((struct port_options){0});
	struct rte_eth_dev_info info = port_info(&port);
	uint64_t now;

	CHECK_EQUAL(rte_eth_read_clock(port.id, &now) == 0, sim->has(0, SIM_FEATURE_CLOCK));
	port_close(&port);
	check_offer(info.tx_offload_capa, TX_CHECKSUMS, SIM_FEATURE_CHECKSUM);
	if (strstr(common_devargs, "datapath=verbs") == NULL) {
		check_offer(info.rx_offload_capa, RX_CHECKSUMS, SIM_FEATURE_CHECKSUM);
		check_offer(info.rx_offload_capa, RTE_ETH_RX_OFFLOAD_VLAN_STRIP,
			    SIM_FEATURE_VLAN_STRIP);
		check_offer(info.tx_offload_capa, RTE_ETH_TX_OFFLOAD_TCP_TSO,
			    SIM_FEATURE_TSO | SIM_FEATURE_CHECKSUM);
	}
	port = port_open((struct port_options){
		.queues = 2,
		/* LRO excludes keeping the CRC. */
		.rx_offloads = info.rx_offload_capa &
			       ~(RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | RTE_ETH_RX_OFFLOAD_TCP_LRO),
		.tx_offloads = info.tx_offload_capa & ~RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE,
	});
	transmit_from(port.stream, port.pool, 2000, LONG_FRAME);
	drain(port.stream);
	port_close(&port);
}

SCENARIO(completions_have_128_bytes, .needs = "verbs", .tags = "once",
	 .without = "short-cache-line")
{
	uint64_t before = account(0).wide_cqs;
	struct port port = port_open((struct port_options){0});

	/* One for each queue, besides any that the probe makes. */
	CHECK(account(0).wide_cqs >= before + 2);
	transmit_from(port.stream, port.pool, 5000, LONG_FRAME);
	drain(port.stream);
	port_close(&port);
}

/* The test reads the message. */
SCENARIO(no_start_without_flow_steering, .needs = "cx3", .tags = "once", .without = "flow-steering")
{
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){0}));
	CHECK_OK(port_configure(&port) || port_set_up(&port));
	CHECK_EQUAL(port_start(&port), -ENOTSUP);
	port_close(&port);
}

static bool
gets_frames_for(const struct port *port, struct rte_ether_addr address)
{
	struct frame frame = frame_of(4, IPPROTO_UDP);

	frame.destination_mac = address;
	return queue_of(port, frame) != LOST;
}

/* A rule is not enough there: the kernel interface has to ask for each address as well. */
SCENARIO(virtual_function_gets_its_addresses, .needs = "cx5", .tags = "mlx5",
	 .without = "promiscuous")
{
	struct rte_ether_addr own, extra = {{2, 0, 0, 0, 0, 8}}, group = {{1, 0, 0x5e, 0, 0, 9}};
	struct port port = port_open_paused((struct port_options){0});

	CHECK_OK(rte_eth_macaddr_get(port.id, &own));
	CHECK(gets_frames_for(&port, own));
	CHECK(!gets_frames_for(&port, extra) && !gets_frames_for(&port, group));
	CHECK_OK(rte_eth_promiscuous_disable(port.id));
	CHECK_OK(rte_eth_dev_mac_addr_add(port.id, &extra, 0));
	CHECK_OK(rte_eth_dev_set_mc_addr_list(port.id, &group, 1));
	for (int restarts = 0; restarts < 2; restarts++) {
		CHECK(gets_frames_for(&port, own));
		/* Linux tells the card from a work queue, after the call has returned. */
		WAIT_FOR(gets_frames_for(&port, extra) && gets_frames_for(&port, group));
		port_restart(&port);
	}
	port_close(&port);
}
