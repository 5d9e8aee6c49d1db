/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A verbs hash QP hashes one fixed set of fields. So each class of traffic that is hashed has a
 * QP of its own over the one RSS table, and each filter has a flow rule for each such class.
 */

#include <linux/if_packet.h>
#include <string.h>

#include <infiniband/mlx5dv.h>

#include "pinion_log.h"
#include "pinion_queue.h"
#include "pinion_steering.h"

#define IPV4_FIELDS (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4)
#define IPV6_FIELDS (IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6)
#define TCP_FIELDS (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP)
#define UDP_FIELDS (IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP)

/* Narrowest first: the kernel ignores priorities among multicast rules, and goes by age. */
static const struct traffic_class {
	uint64_t rss_types;
	uint64_t fields;
} classes[PINION_TRAFFIC_CLASSES] = {
	{RTE_ETH_RSS_NONFRAG_IPV4_TCP, IPV4_FIELDS | TCP_FIELDS},
	{RTE_ETH_RSS_NONFRAG_IPV4_UDP, IPV4_FIELDS | UDP_FIELDS},
	{RTE_ETH_RSS_NONFRAG_IPV6_TCP | RTE_ETH_RSS_IPV6_TCP_EX, IPV6_FIELDS | TCP_FIELDS},
	{RTE_ETH_RSS_NONFRAG_IPV6_UDP | RTE_ETH_RSS_IPV6_UDP_EX, IPV6_FIELDS | UDP_FIELDS},
	{PINION_RSS_IPV4, IPV4_FIELDS},
	{PINION_RSS_IPV6, IPV6_FIELDS},
	{0, 0},
};

/* In-tree mlx5's, so that flows keep their queues when an application changes driver. */
static const uint8_t default_rss_key[PINION_RSS_KEY_LENGTH] =
	"\x2c\xc6\x81\xd1\x5b\xdb\xf4\xf7\xfc\xa2\x83\x19\xdb\x1a\x3e\x94\x6b\x9e\x38\xd9"
	"\x2c\x9c\x03\xd1\xad\x99\x44\xa7\xd9\x56\x3d\x59\x06\x3c\x25\xf3\xfc\x1f\xdc\x2a";

#define NO_MEMBERSHIP (-1)

struct match {
	struct rte_ether_addr address;
	struct rte_ether_addr mask;
	/* A virtual function gets only the frames that its kernel interface has asked for. */
	int membership;
};

static struct match
filter_match(unsigned int index, const struct pinion_filter *filter)
{
	const struct rte_ether_addr all = {{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}};

	switch (index) {
	case PINION_FILTER_BROADCAST:
		return (struct match){all, all, NO_MEMBERSHIP};
	case PINION_FILTER_IPV6_MULTICAST:
		return (struct match){{{0x33, 0x33}}, {{0xff, 0xff}}, NO_MEMBERSHIP};
	case PINION_FILTER_ALL_MULTICAST:
		return (struct match){{{0x01}}, {{0x01}}, PACKET_MR_ALLMULTI};
	case PINION_FILTER_PROMISCUOUS:
		return (struct match){{{0}}, {{0}}, PACKET_MR_PROMISC};
	default:
		return (struct match){filter->address, all,
				      rte_is_multicast_ether_addr(&filter->address) ?
					      PACKET_MR_MULTICAST :
					      PACKET_MR_UNICAST};
	}
}

/* A rule is its attributes followed by its specifications, without padding. */
struct rule {
	struct ibv_flow_attr attr;
	uint8_t specs[sizeof(struct ibv_flow_spec) * 3];
};

static void *
add_spec(struct rule *rule, enum ibv_flow_spec_type type, uint16_t size)
{
	struct ibv_flow_spec_action_drop *header = RTE_PTR_ADD(rule, rule->attr.size);

	header->type = type;
	header->size = size;
	rule->attr.size += size;
	rule->attr.num_of_specs++;
	return header;
}

static struct ibv_flow *
create_flow(struct ibv_qp *target, const struct match *match, uint64_t fields)
{
	struct rule rule = {.attr = {.size = sizeof(rule.attr), .port = PINION_VERBS_PORT}};
	struct ibv_flow_spec_eth *ethernet = add_spec(&rule, IBV_FLOW_SPEC_ETH, sizeof(*ethernet));

	memcpy(ethernet->val.dst_mac, &match->address, RTE_ETHER_ADDR_LEN);
	memcpy(ethernet->mask.dst_mac, &match->mask, RTE_ETHER_ADDR_LEN);
	if (fields & IPV4_FIELDS)
		add_spec(&rule, IBV_FLOW_SPEC_IPV4, sizeof(struct ibv_flow_spec_ipv4));
	if (fields & IPV6_FIELDS)
		add_spec(&rule, IBV_FLOW_SPEC_IPV6, sizeof(struct ibv_flow_spec_ipv6));
	if (fields & (TCP_FIELDS | UDP_FIELDS))
		add_spec(&rule, fields & TCP_FIELDS ? IBV_FLOW_SPEC_TCP : IBV_FLOW_SPEC_UDP,
			 sizeof(struct ibv_flow_spec_tcp_udp));
	/* The lowest number wins. */
	rule.attr.priority = 3 - rule.attr.num_of_specs;
	return ibv_create_flow(target, &rule.attr);
}

static void
remove_filter(const struct pinion_steering *steering, unsigned int index,
	      struct pinion_filter *filter)
{
	struct match match = filter_match(index, filter);

	for (unsigned int i = 0; i < PINION_TRAFFIC_CLASSES; i++) {
		if (filter->flows[i] != NULL)
			ibv_destroy_flow(filter->flows[i]);
		filter->flows[i] = NULL;
	}
	if (filter->listening)
		pinion_netdev_listen(steering->netdev, match.membership, &match.address, false);
	filter->listening = false;
}

static int
install_filter(const struct pinion_steering *steering, unsigned int index,
	       struct pinion_filter *filter)
{
	struct match match = filter_match(index, filter);
	int ret = 0;

	if (!filter->wanted || steering->table == NULL)
		return 0;
	if (match.membership != NO_MEMBERSHIP) {
		ret = pinion_netdev_listen(steering->netdev, match.membership, &match.address,
					   true);
		filter->listening = ret == 0;
	}
	for (unsigned int i = 0; i < PINION_TRAFFIC_CLASSES && ret == 0; i++) {
		if (steering->targets[i] == NULL)
			continue;
		filter->flows[i] = create_flow(steering->targets[i], &match, classes[i].fields);
		if (filter->flows[i] == NULL)
			ret = pinion_errno();
	}
	if (ret == 0)
		return 0;
	remove_filter(steering, index, filter);
	return pinion_queue_refused(steering->device, "a steering rule", ret);
}

int
pinion_steering_set(struct pinion_steering *steering, unsigned int index, bool wanted,
		    const struct rte_ether_addr *address)
{
	struct pinion_filter *old = &steering->filters[index];
	struct pinion_filter new = {.wanted = wanted};
	int ret;

	if (address != NULL)
		new.address = *address;
	/* ethdev repeats every setting after each start. */
	if (wanted == old->wanted && rte_is_same_ether_addr(&new.address, &old->address))
		return 0;
	ret = install_filter(steering, index, &new);
	if (ret < 0)
		return ret;
	remove_filter(steering, index, old);
	*old = new;
	return 0;
}

void
pinion_steering_init(struct pinion_steering *steering, struct pinion_device *device,
		     const struct pinion_netdev *netdev, const struct rte_ether_addr *mac)
{
	*steering = (struct pinion_steering){.device = device, .netdev = netdev};
	memcpy(steering->rss_key, default_rss_key, PINION_RSS_KEY_LENGTH);
	steering->filters[0] = (struct pinion_filter){.address = *mac, .wanted = true};
	steering->filters[PINION_FILTER_BROADCAST].wanted = true;
	steering->filters[PINION_FILTER_IPV6_MULTICAST].wanted = true;
}

int
pinion_steering_configure(struct pinion_steering *steering, const struct rte_eth_conf *conf)
{
	const struct rte_eth_rss_conf *rss = &conf->rx_adv_conf.rss_conf;

	if (rss->rss_key != NULL && rss->rss_key_len != PINION_RSS_KEY_LENGTH) {
		PINION_LOG(ERR, steering->device->name,
			   "the RSS key has %u bytes, and must have %u", rss->rss_key_len,
			   PINION_RSS_KEY_LENGTH);
		return -EINVAL;
	}
	memcpy(steering->rss_key, rss->rss_key != NULL ? rss->rss_key : default_rss_key,
	       PINION_RSS_KEY_LENGTH);
	steering->rss_types = conf->rxmode.mq_mode & RTE_ETH_MQ_RX_RSS_FLAG ? rss->rss_hf : 0;
	steering->loopback = conf->lpbk_mode != 0;
	return 0;
}

bool
pinion_steering_hashes(const struct pinion_steering *steering, uint32_t packet_type)
{
	uint32_t l4 = packet_type & RTE_PTYPE_L4_MASK;
	uint64_t fields = (RTE_ETH_IS_IPV4_HDR(packet_type) ? IPV4_FIELDS : 0) |
			  (RTE_ETH_IS_IPV6_HDR(packet_type) ? IPV6_FIELDS : 0) |
			  (l4 == RTE_PTYPE_L4_TCP ? TCP_FIELDS : 0) |
			  (l4 == RTE_PTYPE_L4_UDP ? UDP_FIELDS : 0);

	for (unsigned int i = 0; i < PINION_TRAFFIC_CLASSES; i++)
		if ((classes[i].rss_types & steering->rss_types) && !(classes[i].fields & ~fields))
			return true;
	return false;
}

uint32_t
pinion_steering_table_size(const struct pinion_steering *steering, uint16_t queues)
{
	/* Its size is a power of two, so any other number of queues needs a large one to be fair.
	 */
	if (queues <= 1 || rte_is_power_of_2(queues))
		return RTE_MAX(queues, 1);
	return RTE_MIN(steering->device->caps.max_rss_table, (uint32_t)PINION_RSS_TABLE_SIZE);
}

static struct ibv_qp *
create_target(struct pinion_steering *steering, uint64_t fields)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = steering->device->pd.verbs,
		.rwq_ind_tbl = fields == 0 ? steering->first_queue : steering->table,
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, PINION_RSS_KEY_LENGTH,
				 steering->rss_key, fields},
	};
	struct mlx5dv_qp_init_attr direct = {0};

	if (steering->loopback) {
		direct.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
		direct.create_flags = MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC |
				      MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC;
	}
	return mlx5dv_create_qp(steering->device->context, &attr, &direct);
}

static int
create_targets(struct pinion_steering *steering, struct ibv_wq *const *queues, uint16_t count)
{
	uint32_t size = pinion_steering_table_size(steering, count);
	struct ibv_wq *entries[PINION_RSS_TABLE_SIZE];
	struct ibv_rwq_ind_table_init_attr attr = {rte_log2_u32(size), entries, 0};

	for (uint32_t i = 0; i < size; i++)
		entries[i] = queues[i % count];
	steering->table = ibv_create_rwq_ind_table(steering->device->context, &attr);
	if (steering->table == NULL)
		return pinion_errno();
	attr.log_ind_tbl_size = 0;
	steering->first_queue = ibv_create_rwq_ind_table(steering->device->context, &attr);
	if (steering->first_queue == NULL)
		return pinion_errno();
	for (unsigned int i = 0; i < PINION_TRAFFIC_CLASSES; i++) {
		if (classes[i].fields != 0 && !(classes[i].rss_types & steering->rss_types))
			continue;
		steering->targets[i] = create_target(steering, classes[i].fields);
		if (steering->targets[i] == NULL)
			return pinion_errno();
	}
	return 0;
}

int
pinion_steering_start(struct pinion_steering *steering, struct ibv_wq *const *queues,
		      uint16_t count)
{
	int ret;

	if (count == 0)
		return 0;
	ret = create_targets(steering, queues, count);
	if (ret < 0)
		pinion_queue_refused(steering->device, "the RSS table", ret);
	for (unsigned int i = 0; i < PINION_FILTERS && ret == 0; i++)
		ret = install_filter(steering, i, &steering->filters[i]);
	if (ret < 0)
		pinion_steering_stop(steering);
	return ret;
}

void
pinion_steering_stop(struct pinion_steering *steering)
{
	for (unsigned int i = 0; i < PINION_FILTERS; i++)
		remove_filter(steering, i, &steering->filters[i]);
	for (unsigned int i = 0; i < PINION_TRAFFIC_CLASSES; i++) {
		if (steering->targets[i] != NULL)
			ibv_destroy_qp(steering->targets[i]);
		steering->targets[i] = NULL;
	}
	if (steering->first_queue != NULL)
		ibv_destroy_rwq_ind_table(steering->first_queue);
	if (steering->table != NULL)
		ibv_destroy_rwq_ind_table(steering->table);
	steering->table = steering->first_queue = NULL;
}
