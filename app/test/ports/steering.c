/* SPDX-License-Identifier: BSD-3-Clause */

/* Settings that change on a running port: RSS, VLANs and multicast lists. */

#include "frames.h"

#define ALL_TYPES (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP)
#define GROUP RTE_ETH_RETA_GROUP_SIZE

/* From Microsoft's "Verifying the RSS Hash Calculation". */
static const struct {
	const char *source, *destination;
	uint16_t source_port, destination_port;
	uint32_t addresses_only, with_ports;
} vectors[] = {
	{"66.9.149.187", "161.142.100.80", 2794, 1766, 0x323e8fc2, 0x51ccc178},
	{"199.92.111.2", "65.69.140.83", 14230, 4739, 0xd718262a, 0xc626b0ea},
	{"24.19.198.95", "12.22.207.184", 12898, 38024, 0xd2d0a5de, 0x5c2b394a},
	{"38.27.205.30", "209.142.163.6", 48228, 2217, 0x82989176, 0xafc7327f},
	{"153.39.163.191", "202.188.127.2", 44251, 1303, 0x5d1809c5, 0x10e828a2},
	{"3ffe:2501:200:1fff::7", "3ffe:2501:200:3::1", 2794, 1766, 0x2cc18cd5, 0x40207d3d},
	{"3ffe:501:8::260:97ff:fe40:efab", "ff02::1", 14230, 4739, 0x0f0c461c, 0xdde51bbf},
	{"3ffe:1900:4545:3:200:f8ff:fe21:67cf", "fe80::200:f8ff:fe21:67cf", 44251, 38024,
	 0x4b61e985, 0x02d1feef},
};

static struct port
open_hashing(uint16_t queues)
{
	return port_open_paused((struct port_options){.queues = queues,
						      .rx_offloads = RTE_ETH_RX_OFFLOAD_RSS_HASH});
}

/* The table is as it was at first, and the number of queues a power of two. */
static void
expect_hash(const struct port *port, struct frame frame, uint32_t hash)
{
	struct arrival arrival = offer(port, frame);

	check_hash(port, arrival, hash);
	CHECK_EQUAL(arrival.queue, hash % port->options.queues);
}

static void
update_hash(const struct port *port, const uint8_t *key, uint64_t types)
{
	struct rte_eth_rss_conf conf = {
		.rss_key = (uint8_t *)(uintptr_t)key,
		.rss_key_len = key == NULL ? 0 : RSS_KEY_BYTES,
		.rss_hf = types,
	};

	CHECK_OK(rte_eth_dev_rss_hash_update(port->id, &conf));
	/* In-tree mlx5 only notes it down for the next start. */
	if (!is_pinion)
		port_restart(port);
}

static void
check_vectors(const struct port *port, bool with_ports)
{
	for (size_t i = 0; i < RTE_DIM(vectors); i++) {
		uint8_t version = strchr(vectors[i].source, ':') != NULL ? 6 : 4;
		struct frame frame = frame_between(frame_of(version, IPPROTO_TCP),
						   vectors[i].source, vectors[i].destination);

		frame.source_port = vectors[i].source_port;
		frame.destination_port = vectors[i].destination_port;
		expect_hash(port, frame,
			    with_ports ? vectors[i].with_ports : vectors[i].addresses_only);
		frame.protocol = IPPROTO_IGMP;
		expect_hash(port, frame, vectors[i].addresses_only);
	}
}

static struct frame
random_ip_frame(void)
{
	struct frame frame;

	do
		frame = random_frame();
	while (frame.ip_version == 0);
	return frame;
}

static void
check_symmetry(const struct port *port)
{
	for (int i = 0; i < 100; i++) {
		struct frame there = random_ip_frame(), back = there;

		memcpy(back.source, there.destination, sizeof(back.source));
		memcpy(back.destination, there.source, sizeof(back.destination));
		back.source_port = there.destination_port;
		back.destination_port = there.source_port;
		expect_hash(port, there, frame_hash(&there, symmetric_key, true));
		expect_hash(port, back, frame_hash(&there, symmetric_key, true));
	}
}

SCENARIO(rss_key_update, .needs = "rss-update", .tags = "steering mlx5")
{
	struct port port = open_hashing(4);
	uint8_t key[RSS_KEY_BYTES];
	struct rte_eth_rss_conf conf = {.rss_key = key, .rss_key_len = sizeof(key)};

	CHECK_EQUAL(port_info(&port).hash_key_size, sizeof(key));
	check_vectors(&port, true);
	update_hash(&port, symmetric_key, ALL_TYPES);
	check_symmetry(&port);
	CHECK_OK(rte_eth_dev_rss_hash_conf_get(port.id, &conf));
	CHECK(memcmp(key, symmetric_key, sizeof(key)) == 0 && conf.rss_hf == ALL_TYPES);
	port_restart(&port);
	check_symmetry(&port);

	/* Refusals change nothing. */
	conf = (struct rte_eth_rss_conf){
		.rss_key = rss_key, .rss_key_len = 39, .rss_hf = ALL_TYPES};
	CHECK_EQUAL(rte_eth_dev_rss_hash_update(port.id, &conf), -EINVAL);
	conf.rss_key_len = RSS_KEY_BYTES;
	conf.rss_hf = RTE_ETH_RSS_GTPU;
	CHECK_EQUAL(rte_eth_dev_rss_hash_update(port.id, &conf), -EINVAL);
	check_symmetry(&port);

	update_hash(&port, rss_key, RTE_ETH_RSS_IP);
	check_vectors(&port, false);
	/* Without a key, only the types change. */
	update_hash(&port, NULL, ALL_TYPES);
	check_vectors(&port, true);
	port_close(&port);
}

static void
check_table(const struct port *port, const uint16_t *table, uint16_t size)
{
	struct rte_eth_rss_reta_entry64 groups[RTE_ETH_RSS_RETA_SIZE_512 / GROUP];

	CHECK(size > 0);
	memset(groups, 0xff, sizeof(groups));
	CHECK_OK(rte_eth_dev_rss_reta_query(port->id, groups, size));
	for (uint16_t i = 0; i < size; i++)
		CHECK_EQUAL(groups[i / GROUP].reta[i % GROUP], table[i]);
	for (int i = 0; i < 150; i++) {
		struct frame frame = random_ip_frame();

		CHECK_EQUAL(queue_of(port, frame), table[frame_hash(&frame, rss_key, true) % size]);
	}
}

SCENARIO(rss_table_update, .needs = "rss-update", .tags = "steering mlx5")
{
	struct rte_eth_rss_reta_entry64 groups[RTE_ETH_RSS_RETA_SIZE_512 / GROUP];
	uint16_t table[RTE_ETH_RSS_RETA_SIZE_512];
	struct port port = open_hashing(3);
	const uint16_t size = port_info(&port).reta_size;

	CHECK(size >= 4 && size <= RTE_DIM(table));
	for (int round = 0; round < 4; round++) {
		/* First every entry, then a random half. Entries outside the mask hold rubbish. */
		memset(groups, 0, sizeof(groups));
		for (uint16_t i = 0; i < size; i++) {
			bool chosen = round == 0 || random_below(2);

			if (chosen)
				table[i] = random_below(3);
			groups[i / GROUP].mask |= (uint64_t)chosen << i % GROUP;
			groups[i / GROUP].reta[i % GROUP] = chosen ? table[i] : 77;
		}
		CHECK_OK(rte_eth_dev_rss_reta_update(port.id, groups, size));
		if (round == 2)
			port_restart(&port);
		check_table(&port, table, size);
	}
	groups[0] = (struct rte_eth_rss_reta_entry64){.mask = 1, .reta = {3}};
	CHECK_EQUAL(rte_eth_dev_rss_reta_update(port.id, groups, size), -EINVAL);
	check_table(&port, table, size);
	port_close(&port);
}

/* New rules are in place before the old ones go, so no frame is lost. */
SCENARIO(rss_updates_under_traffic, .needs = "rss-update", .tags = "steering linux")
{
	struct port port = port_open((struct port_options){.queues = 2});
	struct background traffic = {.stream = &port.stream[1]};
	struct rte_eth_rss_reta_entry64 groups[RTE_ETH_RSS_RETA_SIZE_512 / GROUP];
	const uint16_t size = port_info(&port).reta_size;

	for (uint16_t i = 0; i < size; i++) {
		groups[i / GROUP].mask = UINT64_MAX;
		groups[i / GROUP].reta[i % GROUP] = 1;
	}
	CHECK_OK(rte_eth_dev_rss_reta_update(port.id, groups, size));
	background_start(&traffic);
	for (unsigned int round = 0; round < repeats(30, 1000); round++) {
		update_hash(&port, round % 2 ? rss_key : symmetric_key, ALL_TYPES);
		CHECK_OK(rte_eth_dev_rss_reta_update(port.id, groups, size));
	}
	background_stop(&traffic);
	port_close(&port);
}

/* Tagged and untagged frames reach each queue, and only those in the mask strip. */
static void
check_stripping(const struct port *port, uint32_t queues)
{
	uint32_t reached = 0;

	for (int i = 0; i < 60; i++) {
		struct frame frame = random_ip_frame();
		struct arrival arrival;

		frame.tagged = i % 3 != 0;
		arrival = offer_stripping(port, frame, queues);
		CHECK_EQUAL(arrival.copies, 1);
		reached |= (uint32_t)frame.tagged << arrival.queue;
	}
	CHECK_EQUAL(reached, 3);
}

SCENARIO(vlan_strip_at_run_time, .needs = "direct vlan-strip", .tags = "steering mlx5")
{
	const struct rte_eth_rxconf stripping = {.offloads = RTE_ETH_RX_OFFLOAD_VLAN_STRIP};
	struct port port = port_open_paused((struct port_options){.queues = 2});

	rx_offloads_used |= RTE_ETH_RX_OFFLOAD_VLAN_STRIP;
	check_stripping(&port, 0);
	CHECK_OK(rte_eth_dev_set_vlan_offload(port.id, RTE_ETH_VLAN_STRIP_OFFLOAD));
	CHECK_EQUAL(rte_eth_dev_get_vlan_offload(port.id), RTE_ETH_VLAN_STRIP_OFFLOAD);
	check_stripping(&port, 3);
	port_restart(&port);
	check_stripping(&port, 3);
	CHECK_OK(rte_eth_dev_set_vlan_strip_on_queue(port.id, 0, false));
	check_stripping(&port, 2);
	CHECK_OK(rte_eth_dev_set_vlan_offload(port.id, 0));
	check_stripping(&port, 0);
	CHECK_OK(rte_eth_dev_set_vlan_strip_on_queue(port.id, 0, true));
	check_stripping(&port, 1);
	port_restart(&port);
	check_stripping(&port, 1);

	/* As an offload of one queue. */
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK_OK(port_set_up(&port));
	CHECK_OK(rte_eth_rx_queue_setup(port.id, 1, 256, SOCKET_ID_ANY, &stripping, port.pool));
	CHECK_OK(rte_eth_dev_start(port.id));
	check_stripping(&port, 2);
	port_close(&port);
}

static struct frame
frame_to(struct rte_ether_addr destination)
{
	struct frame frame = frame_of(4, IPPROTO_UDP);

	frame.destination_mac = destination;
	return frame;
}

static bool
takes(const struct port *port, struct frame frame)
{
	return queue_of(port, frame) != LOST;
}

SCENARIO(vlan_filter, .needs = "vlan-filter", .tags = "steering mlx5")
{
	struct port port = port_open_paused(
		(struct port_options){.queues = 2, .rx_offloads = RTE_ETH_RX_OFFLOAD_VLAN_FILTER});
	struct frame own = frame_of(4, IPPROTO_UDP), other = own;
	const struct frame broadcast =
		frame_to((struct rte_ether_addr){{255, 255, 255, 255, 255, 255}});

	CHECK_OK(rte_eth_macaddr_get(port.id, &own.destination_mac));
	CHECK_OK(rte_eth_promiscuous_disable(port.id));
	/* An empty list filters nothing. */
	CHECK(takes(&port, own) && takes(&port, frame_with_tag(own, 6)));
	CHECK_OK(rte_eth_dev_vlan_filter(port.id, 5, true));
	CHECK_OK(rte_eth_dev_vlan_filter(port.id, 5, true));
	CHECK_OK(rte_eth_dev_vlan_filter(port.id, 4094, true));
	for (int restarts = 0; restarts < 2; restarts++) {
		CHECK(takes(&port, frame_with_tag(own, 5)));
		CHECK(takes(&port, frame_with_tag(own, 0xe000 | 5)));
		CHECK(takes(&port, frame_with_tag(own, 4094)));
		CHECK(takes(&port, frame_with_tag(broadcast, 5)));
		CHECK(!takes(&port, frame_with_tag(own, 6)));
		CHECK(!takes(&port, frame_with_tag(broadcast, 6)));
		CHECK(!takes(&port, frame_with_tag(other, 5)));
		port_restart(&port);
	}
	CHECK_OK(rte_eth_dev_vlan_filter(port.id, 5, false));
	CHECK(!takes(&port, frame_with_tag(own, 5)));
	CHECK(takes(&port, frame_with_tag(own, 4094)));
	CHECK_OK(rte_eth_promiscuous_enable(port.id));
	CHECK(takes(&port, frame_with_tag(other, 6)));
	CHECK_OK(rte_eth_promiscuous_disable(port.id));
	CHECK_OK(rte_eth_dev_vlan_filter(port.id, 4094, false));
	CHECK(takes(&port, own));
	CHECK_OK(rte_eth_dev_set_vlan_offload(port.id, 0));
	CHECK(takes(&port, frame_with_tag(own, 6)));
	port_close(&port);
}

SCENARIO(many_vlans, .needs = "vlan-filter", .tags = "steering mlx5")
{
	struct port port = port_open_paused(
		(struct port_options){.rx_offloads = RTE_ETH_RX_OFFLOAD_VLAN_FILTER});
	struct frame own = frame_of(4, IPPROTO_UDP);
	bool listed[RTE_ETHER_MAX_VLAN_ID + 1] = {false};
	uint16_t ids[40];

	CHECK_OK(rte_eth_macaddr_get(port.id, &own.destination_mac));
	CHECK_OK(rte_eth_promiscuous_disable(port.id));
	/* Half are scattered, and half are close together. */
	for (size_t i = 0; i < RTE_DIM(ids); i++) {
		ids[i] = i % 2 ? 2 + random_below(4090) : 1020 + random_below(24);
		listed[ids[i]] = true;
		CHECK_OK(rte_eth_dev_vlan_filter(port.id, ids[i], true));
	}
	for (size_t i = 0; i < RTE_DIM(ids); i += 3) {
		listed[ids[i]] = false;
		CHECK_OK(rte_eth_dev_vlan_filter(port.id, ids[i], false));
	}
	for (size_t id = 1; id < RTE_DIM(listed); id++)
		CHECK_EQUAL(takes(&port, frame_with_tag(own, id)), listed[id]);
	/* In-tree mlx5 now takes only tagged frames. */
	CHECK(!is_pinion || (takes(&port, own) && takes(&port, frame_with_tag(own, 0xe000))));
	port_close(&port);
}

/* An address that is asked for twice gets one copy, for as long as either request stands. */
SCENARIO(overlapping_filters, .needs = "vlan-filter", .tags = "steering mlx5")
{
	struct port port = port_open_paused((struct port_options){.queues = 2});
	struct rte_ether_addr groups[] = {
		{{1, 0, 0x5e, 0, 0, 9}},
		{{0x33, 0x33, 0, 0, 0, 1}},
		{{255, 255, 255, 255, 255, 255}},
	};

	CHECK_OK(rte_eth_promiscuous_disable(port.id));
	CHECK_OK(rte_eth_dev_mac_addr_add(port.id, &groups[0], 0));
	/* In-tree mlx5 refuses the list. */
	if (is_pinion)
		CHECK_OK(rte_eth_dev_set_mc_addr_list(port.id, groups, RTE_DIM(groups)));
	for (int round = 0; round < 3; round++) {
		for (size_t i = 0; i < RTE_DIM(groups); i++)
			CHECK(takes(&port, frame_to(groups[i])));
		if (round == 0)
			port_restart(&port);
		else
			update_hash(&port, symmetric_key, ALL_TYPES);
	}
	CHECK_OK(rte_eth_dev_mac_addr_remove(port.id, &groups[0]));
	CHECK_EQUAL(takes(&port, frame_to(groups[0])), is_pinion);
	CHECK_OK(rte_eth_dev_set_mc_addr_list(port.id, NULL, 0));
	CHECK(!takes(&port, frame_to(groups[0])) && takes(&port, frame_to(groups[2])));
	port_close(&port);
}

SCENARIO(multicast_list, .tags = "steering mlx5")
{
	struct port port = port_open_paused((struct port_options){.queues = 2});
	struct rte_ether_addr groups[20], own;

	for (size_t i = 0; i < RTE_DIM(groups); i++)
		groups[i] = (struct rte_ether_addr){{1, 0, 0x5e, 0, 1, i}};
	CHECK_OK(rte_eth_macaddr_get(port.id, &own));
	CHECK_OK(rte_eth_promiscuous_disable(port.id));
	/* Each list replaces the one before, which it overlaps. */
	for (size_t first = 0; first <= 10; first += 5) {
		CHECK_OK(rte_eth_dev_set_mc_addr_list(port.id, &groups[first], 10));
		if (first == 5)
			port_restart(&port);
		for (size_t i = 0; i < RTE_DIM(groups); i++)
			CHECK_EQUAL(takes(&port, frame_to(groups[i])), i - first < 10);
		CHECK(takes(&port, frame_to(own)));
	}
	CHECK_OK(rte_eth_allmulticast_enable(port.id));
	CHECK(takes(&port, frame_to(groups[0])) && takes(&port, frame_to(groups[10])));
	CHECK_OK(rte_eth_allmulticast_disable(port.id));
	CHECK(!takes(&port, frame_to(groups[0])) && takes(&port, frame_to(groups[10])));
	CHECK_OK(rte_eth_dev_set_mc_addr_list(port.id, NULL, 0));
	CHECK(!takes(&port, frame_to(groups[10])));
	port_close(&port);
}
