/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <string.h>

#include "device/devx_tir.h"
#include "device/log.h"
#include "ethdev/dumps.h"
#include "ethdev/filters.h"
#include "ethdev/flow_ops.h"
#include "ethdev/ops.h"
#include "ethdev/rss.h"
#include "ethdev/xstats.h"
#include "flow/flows.h"
#include "port/card/module.h"
#include "port/card/vxlan.h"
#include "port/counters.h"
#include "port/datapaths.h"
#include "port/life_cycle.h"
#include "port/link.h"
#include "queue/rx_control.h"
#include "queue/rx_interrupts.h"
#include "queue/rx_segments.h"
#include "queue/tx_control.h"
#include "queue/tx_free.h"
#include "secondary/attach.h"
#include "secondary/bursts.h"

/* The default rings are no larger than in-tree mlx5's, so a pool sized for that driver suffices. */
#define FEW_QUEUES 2
#define DEFAULT_RING_OF_FEW_QUEUES 256
#define DEFAULT_RING 1024
#define DEFAULT_BURST 32
/* This is in-tree mlx5's minimum. Whether the buffers hold a frame is checked separately. */
#define MIN_RX_BUFFER 32

static int
get_info(struct rte_eth_dev *dev, struct rte_eth_dev_info *info)
{
	const struct pinion_port *port = pinion_port(dev);
	const struct pinion_limits *limits = &port->config.limits;
	bool few = dev->data->nb_rx_queues <= FEW_QUEUES && dev->data->nb_tx_queues <= FEW_QUEUES;
	const struct rte_eth_dev_portconf preferred = {
		DEFAULT_BURST, few ? DEFAULT_RING_OF_FEW_QUEUES : DEFAULT_RING, 1};

	info->if_index = port->netdev.index;
	info->speed_capa = __atomic_load_n(&port->speeds, __ATOMIC_RELAXED);
	info->dev_capa =
		port->config.device->caps.flow_tables ?
			RTE_ETH_DEV_CAPA_FLOW_RULE_KEEP | RTE_ETH_DEV_CAPA_FLOW_SHARED_OBJECT_KEEP :
			0;
	info->dev_capa |= RTE_ETH_DEV_CAPA_RUNTIME_TX_QUEUE_SETUP;
	if (port->config.device->caps.devx)
		info->dev_capa |= RTE_ETH_DEV_CAPA_RUNTIME_RX_QUEUE_SETUP;
	info->min_mtu = RTE_ETHER_MIN_MTU;
	info->max_mtu = limits->mtu;
	info->max_rx_pktlen = limits->mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN;
	info->min_rx_bufsize = MIN_RX_BUFFER;
	info->max_mac_addrs = PINION_MAX_MACS;
	info->max_rx_queues = limits->rx_queues;
	info->max_tx_queues = PINION_MAX_QUEUES;
	info->rx_offload_capa = limits->rx_offloads;
	info->rx_queue_offload_capa =
		limits->rx_offloads & ~(RTE_ETH_RX_OFFLOAD_VLAN_FILTER | PINION_RX_OUTER_CHECKSUMS);
	/* Rules are checked against the port's offloads alone. */
	if (port->config.device->caps.crc_excludes_decap)
		info->rx_queue_offload_capa &= ~RTE_ETH_RX_OFFLOAD_KEEP_CRC;
	info->max_lro_pkt_size =
		limits->rx_offloads & RTE_ETH_RX_OFFLOAD_TCP_LRO ? PINION_MAX_LRO_FRAME : 0;
	info->tx_offload_capa = limits->tx_offloads;
	info->tx_queue_offload_capa = RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	if (port->config.device->caps.raw_packet_qps) {
		info->hash_key_size = PINION_RSS_KEY_LENGTH;
		info->flow_type_rss_offloads =
			PINION_RSS_TYPES | (port->config.device->caps.tirs ? PINION_RSS_SIDES : 0);
	}
	info->reta_size = port->config.device->caps.tirs ? limits->rx_queues : 0;
	info->rx_seg_capa = (struct rte_eth_rxseg_capa){
		.multi_pools = 1, .offset_allowed = 1, .max_nseg = limits->rx_segments};
	info->rx_desc_lim = (struct rte_eth_desc_lim){limits->rx_ring, PINION_RX_MIN_RING, 1,
						      limits->rx_segments, limits->rx_segments};
	info->tx_desc_lim = (struct rte_eth_desc_lim){limits->tx_ring, PINION_RX_MIN_RING, 1,
						      limits->tx_chain, limits->tx_chain};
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

/* Rules outlast a new configuration. */
static bool
rules_exclude_crc(struct pinion_port *port)
{
	PINION_HOLD_STEERING(port);

	return port->config.device->caps.crc_excludes_decap &&
	       pinion_flows_decapsulate(&port->steering);
}

static int
configure(struct rte_eth_dev *dev)
{
	struct pinion_port *port = pinion_port(dev);
	const struct rte_eth_conf *conf = &dev->data->dev_conf;

	if ((conf->rxmode.mq_mode & ~RTE_ETH_MQ_RX_RSS_FLAG) || conf->txmode.mq_mode)
		return refuse(dev, "an mq_mode with DCB or VMDq");
	if ((conf->rxmode.offloads & RTE_ETH_RX_OFFLOAD_KEEP_CRC) && rules_exclude_crc(port))
		return refuse(dev, "on this card, keeping the CRC while a rule removes a tunnel");
	/* In-tree mlx4 ignores it too, so an application may well be setting it. */
	if (conf->lpbk_mode != 0 && !port->config.device->caps.loopback)
		PINION_LOG(WARNING, dev->data->name,
			   "a ConnectX-3 has no loopback mode, so its frames go to the wire");
	pinion_port_update_config(port);
	return pinion_rss_configure(port);
}

static int
set_up_rxq(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors, unsigned int socket,
	   const struct rte_eth_rxconf *conf, struct rte_mempool *mp)
{
	struct pinion_port *port = pinion_port(dev);
	struct pinion_rxq *rxq;
	int ret;

	if (mp == NULL && conf->rx_nseg == 0)
		return refuse(dev, "an Rx queue that picks among pools by length");
	ret = pinion_rxq_create(&port->config, pinion_datapath(port)->rx, index, descriptors,
				(int)socket, conf, mp, &rxq);
	return ret < 0 ? ret : pinion_port_adopt_rxq(port, rxq);
}

static int
set_up_txq(struct rte_eth_dev *dev, uint16_t index, uint16_t descriptors, unsigned int socket,
	   const struct rte_eth_txconf *conf)
{
	const uint64_t fast_free = RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
	struct pinion_port *port = pinion_port(dev);
	struct pinion_txq *txq;
	int ret;

	if (dev->data->dev_started && (port->config.tx_offloads & fast_free) &&
	    !((conf->offloads | dev->data->dev_conf.txmode.offloads) & fast_free)) {
		PINION_LOG(ERR, dev->data->name,
			   "Tx queue %u must have fast free, as all had it when the port started",
			   index);
		return -EINVAL;
	}
	port->fast_free[index] = conf->offloads & fast_free;
	ret = pinion_txq_create(&port->config, pinion_datapath(port)->tx, index, descriptors,
				(int)socket, conf, &txq);
	if (ret == 0)
		pinion_port_adopt_txq(port, txq);
	return ret;
}

static void
get_rxq_info(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_rxq_info *info)
{
	const struct pinion_rxq *rxq = dev->data->rx_queues[index];

	info->mp = rxq->mp;
	info->nb_desc = rxq->mbufs_asked;
	info->scattered_rx = rxq->segment_count > 1;
	info->conf.rx_deferred_start = rxq->deferred;
	info->rx_buf_size = rxq->segments[0].room;
	info->conf.rx_free_thresh = rxq->batch;
	info->conf.rx_drop_en = 1;
	info->conf.offloads = pinion_rxq_offloads(rxq);
}

static void
get_txq_info(struct rte_eth_dev *dev, uint16_t index, struct rte_eth_txq_info *info)
{
	const struct pinion_txq *txq = dev->data->tx_queues[index];

	info->nb_desc = txq->size;
	info->conf.tx_deferred_start = txq->deferred;
	info->conf.offloads = dev->data->dev_conf.txmode.offloads;
	if (pinion_port(dev)->fast_free[index])
		info->conf.offloads |= RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
}

static const uint32_t *
packet_types_of(const struct rte_eth_dev *dev, size_t *count)
{
	static const uint32_t types[] = {
		RTE_PTYPE_TUNNEL_VXLAN,
		RTE_PTYPE_TUNNEL_VXLAN_GPE,
		RTE_PTYPE_TUNNEL_GENEVE,
		RTE_PTYPE_TUNNEL_GRE,
		RTE_PTYPE_TUNNEL_NVGRE,
		RTE_PTYPE_TUNNEL_IP,
		RTE_PTYPE_TUNNEL_GTPU,
		RTE_PTYPE_TUNNEL_MPLS_IN_GRE,
		RTE_PTYPE_TUNNEL_MPLS_IN_UDP,
		RTE_PTYPE_INNER_L3_IPV4_EXT_UNKNOWN,
		RTE_PTYPE_INNER_L3_IPV6_EXT_UNKNOWN,
		RTE_PTYPE_INNER_L4_TCP,
		RTE_PTYPE_INNER_L4_UDP,
		RTE_PTYPE_INNER_L4_FRAG,
		RTE_PTYPE_INNER_L4_NONFRAG,
		/* A card that reports no tunnels has only the rest. */
		RTE_PTYPE_L2_ETHER,
		RTE_PTYPE_L3_IPV4_EXT_UNKNOWN,
		RTE_PTYPE_L3_IPV6_EXT_UNKNOWN,
		RTE_PTYPE_L4_TCP,
		RTE_PTYPE_L4_UDP,
		RTE_PTYPE_L4_FRAG,
		RTE_PTYPE_L4_NONFRAG,
		RTE_PTYPE_UNKNOWN,
	};
	const struct pinion_limits *limits = &pinion_port(dev)->config.limits;
	size_t first = 0;

	while (!limits->rx_tunnels && types[first] != RTE_PTYPE_L2_ETHER)
		first++;
	*count = RTE_DIM(types) - 1 - first;
	return limits->rx_metadata ? &types[first] : NULL;
}

PINION_DEFINE_PTYPES_OP(get_packet_types, packet_types_of)
PINION_DEFINE_STATS_OP(get_stats, pinion_counters_get)

static int
get_firmware_version(struct rte_eth_dev *dev, char *version, size_t size)
{
	int length = snprintf(version, size, "%s", pinion_port(dev)->config.device->caps.firmware);

	return (size_t)length < size ? 0 : length + 1;
}

static int
read_clock(struct rte_eth_dev *dev, uint64_t *clock)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};
	int ret = -ibv_query_rt_values_ex(pinion_port(dev)->config.device->context, &values);

	/* Despite its name, this member has the card's ticks, as its timestamps do. */
	*clock = values.raw_clock.tv_nsec;
	return ret;
}

static int
set_mtu(struct rte_eth_dev *dev, uint16_t mtu)
{
	struct pinion_port *port = pinion_port(dev);
	struct rte_eth_dev_data *data = dev->data;
	int ret = 0;

	/* A stopped port may yet get other pools, and a start warns of those that are too small. */
	if (data->dev_started && mtu > port->config.mtu)
		for (uint16_t i = 0; i < data->nb_rx_queues && ret == 0; i++)
			ret = data->rx_queues[i] == NULL ?
				      0 :
				      pinion_rx_segments_check(data->rx_queues[i], mtu);
	if (ret == 0 && port->config.device->caps.raw_packet_qps)
		ret = pinion_netdev_set_mtu(&port->netdev, mtu);
	if (ret < 0)
		return ret;
	port->config.mtu = mtu;
	port->config.max_tx_frame = PINION_FRAME_LENGTH(mtu);
	for (uint16_t i = 0; data->dev_started && i < data->nb_tx_queues; i++)
		if (data->tx_queues[i] != NULL)
			pinion_txq_update_max_frame(data->tx_queues[i]);
	return 0;
}

static int
clean_up_tx(void *queue, uint32_t limit)
{
	struct pinion_txq *txq = queue;

	return txq == NULL ? -ENODEV : pinion_tx_done_cleanup(txq, txq->ops, NULL, limit);
}

static int
is_removed(struct rte_eth_dev *dev)
{
	return __atomic_load_n(&pinion_port(dev)->removed, __ATOMIC_RELAXED);
}

/* These need only shared memory and the kernel. The flow operations give a secondary a reason for
 * refusing. */
#define OPS_OF_ANY_PROCESS                                                                         \
	.dev_infos_get = get_info, .fw_version_get = get_firmware_version,                         \
	.is_removed = is_removed, .link_update = pinion_link_update, .rxq_info_get = get_rxq_info, \
	.txq_info_get = get_txq_info, .rx_burst_mode_get = pinion_datapath_rx_mode,                \
	.tx_burst_mode_get = pinion_datapath_tx_mode,                                              \
	.dev_supported_ptypes_get = get_packet_types, .rss_hash_conf_get = pinion_rss_get_conf,    \
	.reta_query = pinion_rss_get_table, .flow_ops_get = pinion_flow_get_ops,                   \
	.stats_get = get_stats, .stats_reset = pinion_counters_reset,                              \
	.xstats_get = pinion_xstats_get, .xstats_get_names = pinion_xstats_get_names,              \
	.eth_dev_priv_dump = pinion_dump_port,                                                     \
	.eth_rx_descriptor_dump = pinion_dump_rx_descriptors,                                      \
	.eth_tx_descriptor_dump = pinion_dump_tx_descriptors,                                      \
	.get_module_info = pinion_module_get_info, .get_module_eeprom = pinion_module_get_eeprom

/* The rest are left out, as ethdev changes shared data before it calls some of them. */
const struct eth_dev_ops pinion_secondary_ops = {
	OPS_OF_ANY_PROCESS,
	.dev_close = pinion_secondary_close,
	.tx_done_cleanup = pinion_secondary_tx_done_cleanup,
};

const struct eth_dev_ops pinion_dev_ops = {
	OPS_OF_ANY_PROCESS,
	.dev_configure = configure,
	.dev_start = pinion_port_start,
	.dev_stop = pinion_port_stop,
	.dev_close = pinion_port_close,
	.mtu_set = set_mtu,
	.read_clock = read_clock,
	.dev_set_link_up = pinion_link_set_up,
	.dev_set_link_down = pinion_link_set_down,
	.flow_ctrl_get = pinion_link_get_pause,
	.flow_ctrl_set = pinion_link_set_pause,

	.rx_queue_setup = set_up_rxq,
	.tx_queue_setup = set_up_txq,
	.rx_queue_release = pinion_port_release_rxq,
	.tx_queue_release = pinion_port_release_txq,
	.rx_queue_start = pinion_port_start_rxq,
	.tx_queue_start = pinion_port_start_txq,
	.rx_queue_stop = pinion_port_stop_rxq,
	.tx_queue_stop = pinion_port_stop_txq,
	.rx_queue_intr_enable = pinion_rx_interrupt_enable,
	.rx_queue_intr_disable = pinion_rx_interrupt_disable,
	.tx_done_cleanup = clean_up_tx,

	.promiscuous_enable = pinion_promiscuous_enable,
	.promiscuous_disable = pinion_promiscuous_disable,
	.allmulticast_enable = pinion_all_multicast_enable,
	.allmulticast_disable = pinion_all_multicast_disable,
	.mac_addr_set = pinion_mac_set,
	.mac_addr_add = pinion_mac_add,
	.mac_addr_remove = pinion_mac_remove,
	.set_mc_addr_list = pinion_multicast_set,
	.vlan_filter_set = pinion_vlan_set,
	.vlan_offload_set = pinion_vlan_offload_set,
	.vlan_strip_queue_set = pinion_vlan_strip_queue_set,
	.rss_hash_update = pinion_rss_update_conf,
	.reta_update = pinion_rss_update_table,
	.udp_tunnel_port_add = pinion_tunnel_port_add,
	.udp_tunnel_port_del = pinion_tunnel_port_delete,
};
