/* SPDX-License-Identifier: BSD-3-Clause */

/* The ethdev operations that describe and configure a port. */

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "pinion_log.h"
#include "pinion_port.h"
#include "pinion_rx.h"
#include "pinion_tx.h"

#define DEFAULT_RING 1024
#define DEFAULT_BURST 32
/* Autonegotiation takes seconds. */
#define LINK_POLLS 90
#define LINK_POLL_US 100000

static int
get_info(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	const struct pinion_port *port = dev->data->dev_private;
	const struct rte_eth_dev_portconf preferred = {DEFAULT_BURST, DEFAULT_RING, 1};
	uint16_t max_ring = pinion_port_max_ring(port);

	info->if_index = port->netdev.index;
	info->speed_capa = port->speeds;
	info->min_mtu = RTE_ETHER_MIN_MTU;
	info->max_mtu = PINION_MAX_MTU;
	info->max_rx_pktlen = PINION_MAX_MTU + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;
	info->min_rx_bufsize = PINION_FRAME_LENGTH(RTE_ETHER_MIN_MTU);
	info->max_mac_addrs = PINION_MAX_MACS;
	info->max_rx_queues =
		RTE_MIN(port->device.caps.max_rss_table, (uint32_t)PINION_RSS_TABLE_SIZE);
	info->max_tx_queues = PINION_RSS_TABLE_SIZE;
	info->rx_offload_capa = RTE_ETH_RX_OFFLOAD_RSS_HASH;
	info->tx_offload_capa = RTE_ETH_TX_OFFLOAD_MULTI_SEGS | RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	info->hash_key_size = PINION_RSS_KEY_LENGTH;
	info->flow_type_rss_offloads = PINION_RSS_TYPES;
	info->reta_size = pinion_steering_table_size(&port->steering, dev->data->nb_rx_queues);
	info->rx_desc_lim = (struct rte_eth_desc_lim){max_ring, PINION_RX_MIN_RING, 1, 1, 1};
	info->tx_desc_lim = (struct rte_eth_desc_lim){max_ring, PINION_RX_MIN_RING, 1,
						      PINION_TX_MAX_CHAIN, PINION_TX_MAX_CHAIN};
	info->default_rxportconf = preferred;
	info->default_txportconf = preferred;
	info->default_rxconf.rx_drop_en = 1;
	return 0;
}

static int
refuse(const struct rte_eth_dev *dev, const char *what)
{
	PINION_LOG(ERR, dev->data->name, "%s is not supported", what);
	return -ENOTSUP;
}

static int
configure(struct rte_eth_dev *dev)
{
	struct pinion_port *port = dev->data->dev_private;
	const struct rte_eth_conf *conf = &dev->data->dev_conf;

	if ((conf->rxmode.mq_mode & ~RTE_ETH_MQ_RX_RSS_FLAG) || conf->txmode.mq_mode)
		return refuse(dev, "an mq_mode with DCB or VMDq");
	if (conf->intr_conf.rxq)
		return refuse(dev, "intr_conf.rxq");
	return pinion_steering_configure(&port->steering, conf);
}

static int
set_up_rxq(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors, unsigned int socket,
	   const struct rte_eth_rxconf *conf, struct rte_mempool *mp)
{
	struct pinion_rxq *rxq;
	int ret;

	if (mp == NULL)
		return refuse(dev, "an Rx queue with several pools");
	ret = pinion_rxq_create(dev->data->dev_private, index, descriptors, (int)socket, mp, &rxq);
	if (ret < 0)
		return ret;
	rxq->deferred = conf->rx_deferred_start;
	dev->data->rx_queues[index] = rxq;
	return 0;
}

static int
set_up_txq(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors, unsigned int socket,
	   const struct rte_eth_txconf *conf)
{
	struct pinion_txq *txq;
	int ret;

	ret = pinion_txq_create(dev->data->dev_private, index, descriptors, (int)socket, &txq);
	if (ret < 0)
		return ret;
	txq->deferred = conf->tx_deferred_start;
	dev->data->tx_queues[index] = txq;
	return 0;
}

static void
get_rxq_info(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_rxq_info *info)
{
	const struct pinion_rxq *rxq = dev->data->rx_queues[index];

	info->mp = rxq->mp;
	info->nb_desc = rxq->size;
	info->conf.rx_deferred_start = rxq->deferred;
	info->rx_buf_size = rxq->room;
	info->conf.rx_free_thresh = rxq->batch;
	info->conf.rx_drop_en = 1;
	info->conf.offloads = dev->data->dev_conf.rxmode.offloads;
}

static void
get_txq_info(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_txq_info *info)
{
	const struct pinion_txq *txq = dev->data->tx_queues[index];

	info->nb_desc = txq->size;
	info->conf.tx_deferred_start = txq->deferred;
	info->conf.offloads = dev->data->dev_conf.txmode.offloads;
}

static int
get_rx_burst_mode(struct rte_eth_dev *dev, uint16_t index __rte_unused,
		  struct rte_eth_burst_mode *mode)
{
	const struct pinion_port *port = dev->data->dev_private;

	if (!dev->data->dev_started)
		return -EINVAL;
	snprintf(mode->info, sizeof(mode->info), "%s", port->vector_rx ? "Vector AVX2" : "Scalar");
	return 0;
}

static int
get_tx_burst_mode(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_burst_mode *mode)
{
	static const char *const styles[] = {
		[PINION_TX_EMPW] = "eMPW",
		[PINION_TX_EMPW_INLINE] = "eMPW, inline",
		[PINION_TX_SEND] = "SEND",
		[PINION_TX_SEND_INLINE] = "SEND, inline",
	};
	const struct pinion_port *port = dev->data->dev_private;
	const struct pinion_txq *txq = dev->data->tx_queues[index];

	if (dev->data->tx_queue_state[index] != RTE_ETH_QUEUE_STATE_STARTED)
		return -EINVAL;
	snprintf(mode->info, sizeof(mode->info), "%s %s%s",
		 port->vector_tx && txq->style == PINION_TX_EMPW ? "Vector AVX2" : "Scalar",
		 styles[txq->style], txq->fast_free ? ", fast free" : "");
	return 0;
}

static const uint32_t *
get_packet_types(struct rte_eth_dev *dev __rte_unused)
{
	static const uint32_t types[] = {
		RTE_PTYPE_L2_ETHER,
		RTE_PTYPE_L3_IPV4_EXT_UNKNOWN,
		RTE_PTYPE_L3_IPV6_EXT_UNKNOWN,
		RTE_PTYPE_L4_TCP,
		RTE_PTYPE_L4_UDP,
		RTE_PTYPE_L4_FRAG,
		RTE_PTYPE_L4_NONFRAG,
		RTE_PTYPE_UNKNOWN,
	};

	return types;
}

static int
get_rss_conf(struct rte_eth_dev *dev, struct rte_eth_rss_conf *conf)
{
	const struct pinion_port *port = dev->data->dev_private;

	if (conf->rss_key != NULL && conf->rss_key_len >= PINION_RSS_KEY_LENGTH)
		memcpy(conf->rss_key, port->steering.rss_key, PINION_RSS_KEY_LENGTH);
	conf->rss_key_len = PINION_RSS_KEY_LENGTH;
	conf->rss_hf = port->steering.rss_types;
	return 0;
}

static int
query_reta(struct rte_eth_dev *dev, struct rte_eth_rss_reta_entry64 *groups, uint16_t size)
{
	const struct pinion_port *port = dev->data->dev_private;
	uint16_t queues = dev->data->nb_rx_queues;

	if (queues == 0 || size > pinion_steering_table_size(&port->steering, queues))
		return -EINVAL;
	for (uint16_t i = 0; i < size; i++) {
		struct rte_eth_rss_reta_entry64 *group = &groups[i / RTE_ETH_RETA_GROUP_SIZE];

		if (group->mask & RTE_BIT64(i % RTE_ETH_RETA_GROUP_SIZE))
			group->reta[i % RTE_ETH_RETA_GROUP_SIZE] = i % queues;
	}
	return 0;
}

static int
update_link(struct rte_eth_dev *dev, int wait)
{
	struct pinion_port *port = dev->data->dev_private;
	struct rte_eth_link link;
	uint32_t speeds;

	for (int polls = wait && dev->data->dev_started ? LINK_POLLS : 0;; polls--) {
		if (pinion_netdev_get_link(&port->netdev, &link, &speeds) < 0)
			break;
		port->speeds |= speeds;
		if (link.link_status || polls == 0)
			break;
		usleep(LINK_POLL_US);
	}
	return rte_eth_linkstatus_set(dev, &link);
}

static int
set_mtu(struct rte_eth_dev *dev, uint16_t mtu)
{
	struct pinion_port *port = dev->data->dev_private;
	struct rte_eth_dev_data *data = dev->data;
	int ret = 0;

	/* A stopped port may yet get other pools, and is checked when it starts. */
	for (uint16_t i = 0; data->dev_started && i < data->nb_rx_queues && ret == 0; i++)
		ret = pinion_rxq_check_mtu(data->rx_queues[i], mtu);
	if (ret == 0)
		ret = pinion_netdev_set_mtu(&port->netdev, mtu);
	for (uint16_t i = 0; data->dev_started && i < data->nb_tx_queues && ret == 0; i++)
		pinion_txq_set_max_frame(data->tx_queues[i], PINION_FRAME_LENGTH(mtu));
	/* For queues that start later. */
	if (ret == 0)
		port->max_frame = PINION_FRAME_LENGTH(mtu);
	return ret;
}

static int
set_filter(struct rte_eth_dev *dev, unsigned int filter, bool wanted,
	   const struct rte_ether_addr *address)
{
	struct pinion_port *port = dev->data->dev_private;

	return pinion_steering_set(&port->steering, filter, wanted, address);
}

static int
enable_promiscuous(struct rte_eth_dev *dev)
{
	return set_filter(dev, PINION_FILTER_PROMISCUOUS, true, NULL);
}

static int
disable_promiscuous(struct rte_eth_dev *dev)
{
	return set_filter(dev, PINION_FILTER_PROMISCUOUS, false, NULL);
}

static int
enable_all_multicast(struct rte_eth_dev *dev)
{
	return set_filter(dev, PINION_FILTER_ALL_MULTICAST, true, NULL);
}

static int
disable_all_multicast(struct rte_eth_dev *dev)
{
	return set_filter(dev, PINION_FILTER_ALL_MULTICAST, false, NULL);
}

static int
set_mac(struct rte_eth_dev *dev, struct rte_ether_addr *address)
{
	return set_filter(dev, 0, true, address);
}

static int
add_mac(struct rte_eth_dev *dev, struct rte_ether_addr *address, uint32_t index,
	uint32_t pool __rte_unused)
{
	return set_filter(dev, index, true, address);
}

static void
remove_mac(struct rte_eth_dev *dev, uint32_t index)
{
	set_filter(dev, index, false, NULL);
}

static int
is_removed(struct rte_eth_dev *dev)
{
	const struct pinion_port *port = dev->data->dev_private;

	return __atomic_load_n(&port->removed, __ATOMIC_RELAXED);
}

const struct eth_dev_ops pinion_dev_ops = {
	.dev_infos_get = get_info,
	.dev_configure = configure,
	.dev_start = pinion_port_start,
	.dev_stop = pinion_port_stop,
	.dev_close = pinion_port_close,
	.is_removed = is_removed,
	.link_update = update_link,
	.mtu_set = set_mtu,

	.rx_queue_setup = set_up_rxq,
	.tx_queue_setup = set_up_txq,
	.rx_queue_release = pinion_port_release_rxq,
	.tx_queue_release = pinion_port_release_txq,
	.rx_queue_start = pinion_port_start_rxq,
	.tx_queue_start = pinion_port_start_txq,
	.rx_queue_stop = pinion_port_stop_rxq,
	.tx_queue_stop = pinion_port_stop_txq,
	.rxq_info_get = get_rxq_info,
	.txq_info_get = get_txq_info,
	.rx_burst_mode_get = get_rx_burst_mode,
	.tx_burst_mode_get = get_tx_burst_mode,
	.tx_done_cleanup = pinion_tx_done_cleanup,
	.dev_supported_ptypes_get = get_packet_types,

	.promiscuous_enable = enable_promiscuous,
	.promiscuous_disable = disable_promiscuous,
	.allmulticast_enable = enable_all_multicast,
	.allmulticast_disable = disable_all_multicast,
	.mac_addr_set = set_mac,
	.mac_addr_add = add_mac,
	.mac_addr_remove = remove_mac,
	.rss_hash_conf_get = get_rss_conf,
	.reta_query = query_reta,

	.stats_get = pinion_stats_get,
	.stats_reset = pinion_stats_reset,
	.xstats_get = pinion_xstats_get,
	.xstats_get_names = pinion_xstats_get_names,
};
