/* SPDX-License-Identifier: BSD-3-Clause */

/* What applications that were written for other drivers read from a port, and assume of it. */

#include <signal.h>

#include <rte_dev.h>

#include "rules.h"

#define FLOWS 200
#define GROUP RTE_ETH_RETA_GROUP_SIZE
#define FAST_FREE RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE

typedef struct rte_eth_rss_reta_entry64 table_t[RTE_ETH_RSS_RETA_SIZE_512 / GROUP];

/* The frames come in through the wire of this card. Each queue must get a fair part. */
static void
check_spread(uint16_t port_id, unsigned int card, uint16_t queues)
{
	unsigned int counts[RTE_MAX_QUEUES_PER_PORT] = {0}, total = 0;

	for (int i = 0; i < FLOWS; i++) {
		struct frame frame = frame_of(4, IPPROTO_UDP);
		static uint8_t bytes[FRAME_ROOM];

		randomize_flow(&frame);
		CHECK(sim->inject(card, bytes, frame_bytes(&frame, bytes)));
		sim->step();
		for (uint16_t queue = 0; queue < queues; queue++) {
			struct rte_mbuf *packets[32];
			uint16_t count =
				rte_eth_rx_burst(port_id, queue, packets, RTE_DIM(packets));

			rte_pktmbuf_free_bulk(packets, count);
			counts[queue] += count;
			total += count;
		}
	}
	CHECK_EQUAL(total, FLOWS);
	for (uint16_t queue = 0; queue < queues; queue++) {
		printf("queue %u: %u flows\n", queue, counts[queue]);
		CHECK(counts[queue] >= FLOWS / 2u / queues);
	}
}

static void
fill_table(table_t table, uint16_t size, uint16_t queues)
{
	memset(table, 0, sizeof(table_t));
	for (uint16_t i = 0; i < size; i++) {
		table[i / GROUP].mask |= RTE_BIT64(i % GROUP);
		table[i / GROUP].reta[i % GROUP] = queues - 1 - i % queues;
	}
}

/* F-Stack and Seastar read the size before they configure, and fill the table after the start. */
SCENARIO(table_size_is_known_before_configure, .tags = "steering mlx5")
{
	struct port port;
	table_t table;
	uint16_t size;

	CHECK_OK(port_probe(&port, (struct port_options){.queues = 4, .descriptors = 64}));
	size = port_info(&port).reta_size;
	CHECK_EQUAL(size, is_connectx3 ? 0 : 512);
	CHECK_OK(port_configure(&port));
	CHECK_OK(port_set_up(&port));
	CHECK_OK(port_start(&port));
	pause_card(true);
	fill_table(table, size, 4);
	if (size != 0)
		CHECK_OK(rte_eth_dev_rss_reta_update(port.id, table, size));
	check_spread(port.id, 0, 4);
	port_close(&port);
}

SCENARIO(short_table_repeats, .needs = "rss-update", .tags = "steering")
{
	struct port port = port_open_paused((struct port_options){.queues = 4});
	table_t table, expected;

	fill_table(table, 4, 4);
	CHECK_OK(rte_eth_dev_rss_reta_update(port.id, table, 4));
	for (uint16_t size = 1; size <= 512; size *= 2) {
		fill_table(table, size, 1);
		fill_table(expected, size, 4);
		CHECK_OK(rte_eth_dev_rss_reta_query(port.id, table, size));
		CHECK(memcmp(table, expected, sizeof(table)) == 0);
	}
	check_spread(port.id, 0, 4);
	port_close(&port);
}

/* The members' key has another name from DPDK 23.11 on. */
static uint16_t
probe_bond(const struct port members[2])
{
	static const char *const keys[] = {"slave", "member"};
	char text[128];
	uint16_t id;

	for (size_t i = 0; i < RTE_DIM(keys); i++) {
		snprintf(text, sizeof(text), "net_bonding0,mode=2,%s=%u,%s=%u", keys[i],
			 members[0].id, keys[i], members[1].id);
		if (rte_dev_probe(text) == 0)
			break;
	}
	CHECK_OK(rte_eth_dev_get_port_by_name("net_bonding0", &id));
	return id;
}

/* DPDK's bonding notes the size of a member's table when it joins, and fills that many entries. */
SCENARIO(bond_spreads_flows, .tags = "steering mlx5")
{
	struct port bond = {.options = {.queues = 4, .descriptors = 64}, .pool = POOL(2048)};
	const struct rte_eth_conf conf = {
		.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS,
		.rx_adv_conf.rss_conf = {.rss_key = rss_key,
					 .rss_key_len = sizeof(rss_key),
					 .rss_hf = RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP}};
	struct port members[2];

	for (unsigned int card = 0; card < 2; card++)
		CHECK_OK(port_probe(&members[card], (struct port_options){.card = card}));
	bond.id = probe_bond(members);
	bond.device = port_info(&bond).device;
	/* The members join here. Until then the bond has no key size, and may refuse a key. */
	CHECK_OK(rte_eth_dev_configure(bond.id, 4, 4, &(struct rte_eth_conf){0}));
	CHECK_OK(rte_eth_dev_configure(bond.id, 4, 4, &conf));
	CHECK_OK(port_set_up(&bond));
	CHECK_OK(rte_eth_dev_start(bond.id));
	CHECK_OK(rte_eth_promiscuous_enable(bond.id));
	WAIT_FOR(link_of(bond.id).link_speed == 2 * link_of(members[0].id).link_speed &&
		 link_of(bond.id).link_status == RTE_ETH_LINK_UP);
	pause_card(true);
	for (unsigned int card = 0; card < 2; card++)
		check_spread(bond.id, card, 4);
	CHECK_OK(rte_eth_dev_stop(bond.id));
	CHECK_OK(rte_eth_dev_close(bond.id));
	CHECK_OK(rte_dev_remove(bond.device));
	port_close(&members[0]);
	port_close(&members[1]);
	pool_free(bond.pool);
	/* The bonding driver keeps some of the heap. */
	forgive_heap_leaks();
}

static void
check_same_info(const struct port *port, const struct rte_eth_dev_info *first)
{
	struct rte_eth_dev_info now;

	CHECK_OK(rte_eth_dev_info_get(port->id, &now));
	/* Only these follow the configuration. The ring sizes are mere defaults. */
	now.nb_rx_queues = now.nb_tx_queues = 0;
	now.default_rxportconf.ring_size = first->default_rxportconf.ring_size;
	now.default_txportconf.ring_size = first->default_txportconf.ring_size;
	/* ethdev clears the padding. */
	for (size_t offset = 0; offset < sizeof(now); offset++)
		if (((const char *)&now)[offset] != ((const char *)first)[offset])
			FAIL("byte %zu of rte_eth_dev_info has changed", offset);
}

SCENARIO(device_info_stays_the_same, .tags = "port sample")
{
	static const uint16_t queues[] = {4, 3, 1};
	struct rte_eth_dev_info first;
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){.descriptors = 64}));
	CHECK_OK(rte_eth_dev_info_get(port.id, &first));
	for (size_t i = 0; i < RTE_DIM(queues); i++) {
		port.options.queues = queues[i];
		port.options.mtu = 1000 + i;
		port.options.rx_offloads = i == 1 ? RTE_ETH_RX_OFFLOAD_SCATTER : 0;
		port.options.tx_offloads = i == 1 ? first.tx_offload_capa : 0;
		CHECK_OK(port_configure(&port));
		check_same_info(&port, &first);
		CHECK_OK(port_set_up(&port));
		CHECK_OK(port_start(&port));
		check_same_info(&port, &first);
		CHECK_OK(rte_eth_dev_stop(port.id));
		check_same_info(&port, &first);
	}
	port_close(&port);
}

/* The argument says whether even the longest chain of mbufs is too short, or the only mbuf. */
SCENARIO(mtu_raised_after_queue_set_up, .tags = "port", .arguments = {"single", "scatter"})
{
	const bool scatter = strcmp(argument, "scatter") == 0;
	struct rte_mempool *pool = pool_new(1024, scatter ? 384 : RTE_MBUF_DEFAULT_BUF_SIZE, 0);
	struct port port = port_open_paused((struct port_options){
		.pool = pool, .rx_offloads = scatter ? RTE_ETH_RX_OFFLOAD_SCATTER : 0});
	struct frame fits = frame_of(4, IPPROTO_UDP), jumbo = fits;

	resize_frame(&fits, 2048);
	resize_frame(&jumbo, 8000);
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK_OK(rte_eth_dev_set_mtu(port.id, 9000));
	CHECK_OK(rte_eth_dev_start(port.id));
	for (int round = 1; round <= 3; round++) {
		CHECK_EQUAL(queue_of(&port, jumbo), LOST);
		CHECK_EQUAL(queue_of(&port, fits), 0);
		CHECK_EQUAL(port_stats(&port).ierrors, round);
		/* Neither a queue's restart nor a lower MTU makes matters worse. */
		CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, 0));
		CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 0));
		CHECK_OK(rte_eth_dev_set_mtu(port.id, 9000 - round));
	}
	CHECK_OK(rte_eth_dev_set_mtu(port.id, RTE_ETHER_MTU));
	port_close(&port);
	pool_free(pool);
}

static bool
frees_fast(const struct port *port, uint16_t queue)
{
	struct rte_eth_burst_mode mode;

	CHECK_OK(rte_eth_tx_burst_mode_get(port->id, queue, &mode));
	return strstr(mode.info, "fast free") != NULL;
}

static void
set_up_freeing_fast(const struct port *port, uint16_t queue)
{
	const struct rte_eth_txconf conf = {.offloads = FAST_FREE};

	CHECK_OK(rte_eth_dev_stop(port->id));
	CHECK_OK(rte_eth_tx_queue_setup(port->id, queue, 256, SOCKET_ID_ANY, &conf));
	CHECK_OK(rte_eth_dev_start(port->id));
}

SCENARIO(fast_free_on_single_queues, .tags = "port")
{
	struct port port = port_open_paused((struct port_options){.queues = 2});
	struct rte_eth_txq_info info;
	struct rte_mbuf *shared;

	set_up_freeing_fast(&port, 0);
	for (uint16_t queue = 0; queue < 2; queue++) {
		CHECK_OK(rte_eth_tx_queue_info_get(port.id, queue, &info));
		CHECK_EQUAL(info.conf.offloads, queue == 0 ? FAST_FREE : 0);
		transmit_from(&port.stream[queue], port.pool, 100, LONG_FRAME);
		drain(&port.stream[queue]);
	}
	/* The other queue must still respect a reference count. */
	shared = packet(&port.stream[1], port.pool, LONG_FRAME);
	rte_mbuf_refcnt_update(shared, 1);
	transmit_one(&port.stream[1], shared);
	drain(&port.stream[1]);
	CHECK_EQUAL(rte_mbuf_refcnt_read(shared), 1);
	rte_pktmbuf_free(shared);
	CHECK(!frees_fast(&port, 1));

	set_up_freeing_fast(&port, 1);
	/* Only the mlx5 path has a burst for it. */
	CHECK_EQUAL(frees_fast(&port, 1), has_metadata(&port) && !is_connectx3);
	port_close(&port);
}

#ifdef RTE_ARCH_X86_64
static volatile uint64_t steps;

static void
count_step(int signal __rte_unused)
{
	steps++;
}

/* The processor's trap flag raises SIGTRAP after each instruction. */
static __rte_noinline void
toggle_stepping(void)
{
	__builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() ^ 0x100);
}

/* Each rule has a pattern and an RSS key of its own. Returns the instructions that the last took.
 */
static uint64_t
add_rules(uint32_t first, uint32_t end)
{
	steps = 0;
	for (uint32_t i = first; i < end; i++) {
		uint32_t key[RSS_KEY_BYTES / sizeof(uint32_t)] = {i};
		const struct rte_flow_action *actions =
			ACTIONS(ACTION(RSS, rss, .key = (uint8_t *)key, .key_len = sizeof(key),
				       .queue = all_queues, .queue_num = QUEUES));
		const struct rte_flow_item *pattern =
			PATTERN(ANY(ETH), MATCH(IPV4, ipv4, hdr.dst_addr, i << 8 | 10, UINT32_MAX));

		if (i == end - 1)
			toggle_stepping();
		add_rule(0, pattern, actions);
	}
	toggle_stepping();
	return steps;
}

/* The port is stopped, so that the card's work does not count. */
SCENARIO(a_rule_costs_the_same_among_many, .needs = "flow-rules", .tags = "once")
{
	uint64_t among_few, among_many;

	signal(SIGTRAP, count_step);
	open_flow_port(0);
	CHECK_OK(rte_eth_dev_stop(flow_port.id));
	among_few = add_rules(0, 200);
	among_many = add_rules(200, 20000);
	printf("instructions: %" PRIu64 " among 200, %" PRIu64 " among 20000\n", among_few,
	       among_many);
	CHECK(among_few > 0 && among_many < 2 * among_few);
	port_close(&flow_port);
}
#endif
