/* SPDX-License-Identifier: BSD-3-Clause */

/* The two ports of one ConnectX-3: each has its own wire and queues, and they share their keys. */

#include "frames.h"

/* What the software card calls the second port of the first of two cards. */
#define SECOND_PORT 2

struct pair {
	struct port first;
	struct port second;
};

static void
bring_up(struct port *port)
{
	CHECK_OK(port_configure(port));
	CHECK_OK(port_set_up(port));
	CHECK_OK(port_start(port));
}

/* Both receive into one pool. */
static struct pair
pair_open(struct port_options options)
{
	struct pair pair = {.first = port_open(options)};

	pair.second = pair.first;
	pair.second.id = rte_eth_find_next_sibling(pair.first.id + 1, pair.first.id);
	pair.second.stream = calloc(pair.first.options.queues, sizeof(struct stream));
	CHECK(pair.second.id < RTE_MAX_ETHPORTS && pair.second.stream != NULL);
	bring_up(&pair.second);
	return pair;
}

/* Removing the device closes the second port. */
static void
pair_close(struct pair *pair)
{
	port_close(&pair->first);
	CHECK(!rte_eth_dev_is_valid_port(pair->second.id));
	free(pair->second.stream);
}

static void
exercise(struct port *port, uint32_t count)
{
	for (uint16_t queue = 0; queue < port->options.queues; queue++) {
		transmit_from(&port->stream[queue], port->pool, count, LONG_FRAME);
		drain(&port->stream[queue]);
	}
}

/* The argument has the devargs. Prints each port that they give. */
SCENARIO(ports_given, .needs = "two-ports", .tags = "once")
{
	struct port port;
	bool in_tree;
	uint16_t id;

	if (port_probe(&port, (struct port_options){.devargs = argument}) < 0)
		return;
	RTE_ETH_FOREACH_DEV(id) {
		char name[RTE_ETH_NAME_MAX_LEN];
		struct rte_ether_addr address;

		CHECK_OK(rte_eth_dev_get_name_by_port(id, name));
		CHECK_OK(rte_eth_macaddr_get(id, &address));
		printf("port: %s " RTE_ETHER_ADDR_PRT_FMT "\n", name,
		       RTE_ETHER_ADDR_BYTES(&address));
	}
	in_tree = strcmp(port_info(&port).driver_name, "net_mlx4") == 0;
	port_close(&port);
	if (in_tree)
		forgive_heap_leaks();
}

/* The card numbers the queues of both ports from one supply, in runs that RSS needs whole. */
SCENARIO(ports_restart_in_any_order, .needs = "two-ports")
{
	struct rte_mempool *pool = POOL(4096);
	struct pair pair =
		pair_open((struct port_options){.queues = 2, .descriptors = 64, .pool = pool});

	for (unsigned int round = 0; round < repeats(12, 200); round++) {
		struct port *port = random_below(2) ? &pair.first : &pair.second;
		uint16_t spread = 1 << random_below(4);

		CHECK_OK(rte_eth_dev_stop(port->id));
		free(port->stream);
		port->stream = calloc(2 * spread, sizeof(struct stream));
		/* Queues beyond a power of two get nothing from RSS. */
		port->options.queues = spread + random_below(spread);
		CHECK_OK(port_configure(port));
		CHECK_OK(port_set_up(port));
		port->options.queues = spread;
		CHECK_OK(port_start(port));
		exercise(&pair.first, 8);
		exercise(&pair.second, 8);
	}
	pair_close(&pair);
	pool_free(pool);
}

static void *
restart_often(void *port)
{
	for (unsigned int round = 0; round < repeats(50, 1000); round++)
		port_restart(port);
	return NULL;
}

SCENARIO(ports_start_at_once, .needs = "two-ports")
{
	struct pair pair = pair_open((struct port_options){.queues = 8, .descriptors = 64});
	pthread_t thread;

	CHECK_OK(pthread_create(&thread, NULL, restart_often, &pair.second));
	restart_often(&pair.first);
	CHECK_OK(pthread_join(thread, NULL));
	exercise(&pair.first, 8);
	exercise(&pair.second, 8);
	pair_close(&pair);
}

SCENARIO(ports_share_their_keys, .needs = "two-ports")
{
	struct pair pair = pair_open((struct port_options){0});
	char *area = area_mappable(PAGE), *outside = area_new(pool_size(64));
	const struct rte_mempool_memhdr *chunk = STAILQ_FIRST(&pair.first.pool->mem_list);
	struct rte_mempool *pool = pool_on(outside, 64);

	CHECK_EQUAL(account(0).contexts, 1);
	CHECK_EQUAL(keys_covering(chunk->addr, chunk->len), 1);
	CHECK_EQUAL(xstat(&pair.second, "mr_count"), sim->keys(0, NULL, 0));
	exercise(&pair.first, 100);
	exercise(&pair.second, 300);
	CHECK(account(0).tx_frames == 100 && account(SECOND_PORT).tx_frames == 300);
	CHECK(port_stats(&pair.first).ipackets == 100 && port_stats(&pair.second).ipackets == 300);

	CHECK_OK(dma_map(&pair.first, area, PAGE));
	send_at(pair.first.stream, area, LONG_FRAME);
	send_at(pair.second.stream, area, LONG_FRAME);
	send_whole_pool(pair.first.stream, pool, LONG_FRAME);
	send_whole_pool(pair.second.stream, pool, LONG_FRAME);
	CHECK(keys_touching(area, PAGE) == 1 && keys_touching(outside, pool_size(64)) == 1);
	CHECK_XSTAT(&pair.first, "tx_copied_packets", 0);

	/* Pools, mappings and the watch for new pools all outlive the port that came first. */
	CHECK_OK(rte_eth_dev_stop(pair.first.id));
	CHECK_OK(rte_eth_dev_close(pair.first.id));
	pool_free(pool);
	CHECK_EQUAL(keys_touching(outside, pool_size(64)), 0);
	area_replace(outside, pool_size(64));
	pool = pool_on(outside, 64);
	send_whole_pool(pair.second.stream, pool, LONG_FRAME);
	send_at(pair.second.stream, area, LONG_FRAME);
	exercise(&pair.second, 3000);
	CHECK_XSTAT(&pair.second, "tx_copied_packets", 0);
	CHECK_OK(dma_unmap(&pair.second, area, PAGE));
	CHECK_EQUAL(keys_touching(area, PAGE), 0);
	pair_close(&pair);
	pool_free(pool);
	area_free(area, PAGE);
	area_free(outside, pool_size(64));
}

SCENARIO(key_waits_for_either_port, .needs = "two-ports")
{
	struct pair pair = pair_open((struct port_options){0});
	char *area = area_mappable(PAGE);

	pause_card(true);
	for (int turn = 0; turn < 2; turn++) {
		struct port *busy = turn == 0 ? &pair.first : &pair.second;
		struct port *idle = turn == 0 ? &pair.second : &pair.first;

		CHECK_OK(dma_map(idle, area, PAGE));
		transmit_one(busy->stream, packet_at(busy->stream, area, LONG_FRAME));
		CHECK_OK(rte_eth_dev_stop(idle->id));
		CHECK_OK(dma_unmap(idle, area, PAGE));
		CHECK_EQUAL(keys_touching(area, PAGE), 1);
		collect(busy->stream);
		WAIT_FOR(keys_touching(area, PAGE) == 0);
		CHECK_OK(rte_eth_dev_start(idle->id));
	}
	CHECK_EQUAL(account(0).error_completions, 0);
	pair_close(&pair);
	area_free(area, PAGE);
}

static unsigned int events[RTE_MAX_ETHPORTS][RTE_ETH_EVENT_MAX];

static int
count_event(uint16_t port_id, enum rte_eth_event_type event, void *cookie __rte_unused,
	    void *unused __rte_unused)
{
	__atomic_fetch_add(&events[port_id][event], 1, __ATOMIC_RELEASE);
	return 0;
}

static unsigned int
events_of(const struct port *port, enum rte_eth_event_type event)
{
	return __atomic_load_n(&events[port->id][event], __ATOMIC_ACQUIRE);
}

/* The card is gone afterwards. */
SCENARIO(events_reach_their_port, .needs = "two-ports")
{
	struct pair pair = pair_open((struct port_options){.link_events = true});
	const struct port *ports[] = {&pair.first, &pair.second};
	struct rte_eth_link link;

	CHECK_OK(rte_eth_dev_callback_register(RTE_ETH_ALL, RTE_ETH_EVENT_INTR_LSC, count_event,
					       NULL));
	CHECK_OK(rte_eth_dev_callback_register(RTE_ETH_ALL, RTE_ETH_EVENT_INTR_RMV, count_event,
					       NULL));
	sim->set_cable(SECOND_PORT, false);
	WAIT_FOR(events_of(&pair.second, RTE_ETH_EVENT_INTR_LSC) == 1);
	for (size_t i = 0; i < RTE_DIM(ports); i++) {
		CHECK_OK(rte_eth_link_get_nowait(ports[i]->id, &link));
		CHECK_EQUAL(link.link_status, i == 0);
	}
	exercise(&pair.first, 100);
	CHECK_EQUAL(events_of(&pair.first, RTE_ETH_EVENT_INTR_LSC), 0);

	sim->remove(0);
	for (size_t i = 0; i < RTE_DIM(ports); i++) {
		struct rte_mbuf *m = segment(pair.first.pool, LONG_FRAME);

		WAIT_FOR(events_of(ports[i], RTE_ETH_EVENT_INTR_RMV) == 1);
		CHECK_EQUAL(rte_eth_tx_burst(ports[i]->id, 0, &m, 1), 0);
		rte_pktmbuf_free(m);
	}
	WAIT_FOR(rte_eth_dev_callback_unregister(RTE_ETH_ALL, RTE_ETH_EVENT_INTR_LSC, count_event,
						 NULL) == 0);
	WAIT_FOR(rte_eth_dev_callback_unregister(RTE_ETH_ALL, RTE_ETH_EVENT_INTR_RMV, count_event,
						 NULL) == 0);
	pair_close(&pair);
}
