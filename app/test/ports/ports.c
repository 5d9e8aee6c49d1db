/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_dev.h>

#include "rig.h"

#define MAX_QUEUES 16

/* Microsoft's published verification key. */
uint8_t rss_key[40] __rte_aligned(4) =
	"\x6d\x5a\x56\xda\x25\x5b\x0e\xc2\x41\x67\x25\x3d\x43\xa3\x8f\xb0\xd0\xca\x2b\xcb"
	"\xae\x7b\x30\xb4\x77\xcb\x2d\xa3\x80\x30\xf2\x0c\x6a\x42\xb7\x3b\xbe\xac\x01\xfa";

uint64_t rx_offloads_used, tx_offloads_used;

/* In-tree mlx4 does not name its ports after their device. */
static uint16_t
first_port_of(const char *device)
{
	struct rte_eth_dev_info info;
	uint16_t id;

	RTE_ETH_FOREACH_DEV(id) {
		if (rte_eth_dev_info_get(id, &info) == 0 &&
		    strcmp(rte_dev_name(info.device), device) == 0)
			return id;
	}
	FAIL("%s has no port", device);
}

int
port_probe(struct port *port, struct port_options options)
{
	const char *device = devices[options.card];
	char name[RTE_DEV_NAME_MAX_LEN], text[256];
	struct rte_eth_dev_info info;
	int ret;

	options.queues = options.queues == 0 ? 1 : options.queues;
	options.descriptors = options.descriptors == 0 ? 1024 : options.descriptors;
	*port = (struct port){.options = options, .pool = options.pool};
	CHECK(device != NULL);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(device, ","), device);
	snprintf(text, sizeof(text), "%s%s%s%s%s", device, common_devargs[0] == '\0' ? "" : ",",
		 common_devargs, options.devargs == NULL ? "" : ",",
		 options.devargs == NULL ? "" : options.devargs);
	ret = rte_dev_probe(text);
	if (ret < 0)
		return ret;
	port->id = first_port_of(name);
	CHECK_OK(rte_eth_dev_info_get(port->id, &info));
	port->device = info.device;
	port->stream = calloc(MAX_QUEUES, sizeof(port->stream[0]));
	CHECK(port->stream != NULL);
	return 0;
}

int
port_configure(struct port *port)
{
	const struct port_options *options = &port->options;
	struct rte_eth_dev_info info;
	struct rte_eth_conf conf = {
		.rxmode = {.mtu = options->mtu,
			   .max_lro_pkt_size = options->max_lro_frame,
			   .offloads = options->rx_offloads},
		.txmode.offloads = options->tx_offloads,
		.lpbk_mode = options->loopback || all_loop_back,
		.intr_conf = {.lsc = options->link_events, .rxq = options->rx_interrupts},
	};

	/* In-tree mlx4 closes its event descriptor while EAL watches it, and EAL may panic. */
	conf.intr_conf.rmv = strcmp(rte_driver_name(rte_dev_driver(port->device)), "net_mlx4") != 0;
	rx_offloads_used |= options->rx_offloads;
	tx_offloads_used |= options->tx_offloads;
	CHECK_OK(rte_eth_dev_info_get(port->id, &info));
	/* A datagram port has no RSS, and delivers to the queue with the sender's number. */
	if (options->queues > 1 && info.flow_type_rss_offloads != 0) {
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		conf.rx_adv_conf.rss_conf = (struct rte_eth_rss_conf){
			.rss_key = rss_key,
			.rss_key_len = sizeof(rss_key),
			.rss_hf = RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP};
	}
	return rte_eth_dev_configure(port->id, options->no_rx ? 0 : options->queues,
				     options->queues, &conf);
}

struct rte_mempool *
queue_pool(const struct port *port, uint16_t queue)
{
	return queue == 1 && port->options.second_pool != NULL ? port->options.second_pool :
								 port->pool;
}

int
port_set_up(struct port *port)
{
	const struct port_options *options = &port->options;
	struct rte_eth_rxconf rx = {.rx_deferred_start = options->deferred};
	struct rte_eth_txconf tx = {.tx_deferred_start = options->deferred};
	int ret = 0;

	if (port->pool == NULL)
		port->pool = pool_new(2 * options->queues * options->descriptors + 2048,
				      RTE_MBUF_DEFAULT_BUF_SIZE, 64);
	for (uint16_t i = 0; i < options->queues && ret == 0; i++) {
		if (!options->no_rx)
			ret = rte_eth_rx_queue_setup(port->id, i, options->descriptors,
						     SOCKET_ID_ANY, &rx, queue_pool(port, i));
		if (ret == 0)
			ret = rte_eth_tx_queue_setup(port->id, i, options->descriptors,
						     SOCKET_ID_ANY, &tx);
	}
	return ret;
}

struct rte_eth_link
link_of(uint16_t port_id)
{
	struct rte_eth_link link;

	CHECK_OK(rte_eth_link_get_nowait(port_id, &link));
	return link;
}

void
wait_for_plug(const struct port *port)
{
	if (self_addressed && !all_loop_back)
		WAIT_FOR(link_of(port->id).link_status == RTE_ETH_LINK_UP);
}

int
port_start(struct port *port)
{
	int ret = self_addressed ? 0 : rte_eth_promiscuous_enable(port->id);

	for (uint16_t i = 0; i < port->options.queues && i < MAX_QUEUES; i++)
		stream_init(&port->stream[i], port, i);
	if (ret >= 0)
		ret = rte_eth_dev_start(port->id);
	if (ret == 0)
		wait_for_plug(port);
	return ret;
}

struct port
port_open(struct port_options options)
{
	struct port port;

	CHECK_OK(port_probe(&port, options));
	CHECK_OK(port_configure(&port));
	CHECK_OK(port_set_up(&port));
	CHECK_OK(port_start(&port));
	return port;
}

void
port_close(struct port *port)
{
	if (rte_eth_dev_is_valid_port(port->id)) {
		CHECK_OK(rte_eth_dev_stop(port->id));
		CHECK_OK(rte_eth_dev_close(port->id));
	}
	CHECK_OK(rte_dev_remove(port->device));
	if (port->pool != NULL && port->pool != port->options.pool)
		pool_free(port->pool);
	free(port->stream);
}

struct rte_eth_stats
port_stats(const struct port *port)
{
	struct rte_eth_stats stats;

	CHECK_OK(rte_eth_stats_get(port->id, &stats));
	return stats;
}

uint64_t
xstat(const struct port *port, const char *name)
{
	uint64_t id, value;

	CHECK_OK(rte_eth_xstats_get_id_by_name(port->id, name, &id));
	CHECK_EQUAL(rte_eth_xstats_get_by_id(port->id, &id, &value, 1), 1);
	return value;
}

int
dma_map(const struct port *port, void *start, size_t length)
{
	return rte_dev_dma_map(port->device, start, (uintptr_t)start, length) == 0 ? 0 : -rte_errno;
}

int
dma_unmap(const struct port *port, void *start, size_t length)
{
	return rte_dev_dma_unmap(port->device, start, (uintptr_t)start, length) == 0 ? 0 :
										       -rte_errno;
}

static unsigned int
count_keys(uintptr_t starts_by, uintptr_t ends_after)
{
	size_t room = sim->keys(0, NULL, 0) + 64;
	struct sim_key *keys = calloc(room, sizeof(*keys));
	unsigned int count = 0;

	CHECK(keys != NULL);
	for (size_t i = RTE_MIN(sim->keys(0, keys, room), room); i-- > 0;)
		count += keys[i].start <= starts_by && keys[i].start + keys[i].length > ends_after;
	free(keys);
	return count;
}

unsigned int
keys_covering(const void *start, size_t length)
{
	return count_keys((uintptr_t)start, (uintptr_t)start + length - 1);
}

unsigned int
keys_touching(const void *start, size_t length)
{
	return count_keys((uintptr_t)start + length - 1, (uintptr_t)start);
}
