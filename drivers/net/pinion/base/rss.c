/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "base/rss.h"

/*
 * This is in-tree mlx5's key, so that flows keep their queues when an application changes driver.
 */
static const uint8_t default_key[PINION_RSS_KEY_LENGTH] =
	"\x2c\xc6\x81\xd1\x5b\xdb\xf4\xf7\xfc\xa2\x83\x19\xdb\x1a\x3e\x94\x6b\x9e\x38\xd9"
	"\x2c\x9c\x03\xd1\xad\x99\x44\xa7\xd9\x56\x3d\x59\x06\x3c\x25\xf3\xfc\x1f\xdc\x2a";

void
pinion_rss_set_key(struct pinion_rss *rss, const uint8_t *key)
{
	memcpy(rss->key, key != NULL ? key : default_key, sizeof(rss->key));
}

void
pinion_rss_set_table(struct pinion_rss *rss, const struct pinion_config *config,
		     const uint16_t *queues, uint32_t count)
{
	count = RTE_MAX(count, 1u);
	/* A ConnectX-3 takes only a run of queues, and a power of two of them. */
	if (!config->device->caps.tirs)
		count = rte_align32prevpow2(count);
	/* Any other number of queues needs a large table to be fair. */
	rss->size = rte_is_power_of_2(count) ? count : config->limits.rx_queues;
	memset(rss->table, 0, sizeof(rss->table));
	for (uint32_t i = 0; i < rss->size; i++)
		rss->table[i] = queues != NULL ? queues[i % count] : i % count;
}

/* To ask for only the source and only the destination is to ask for both. */
static uint64_t
fields_left_out(uint64_t types)
{
	const uint64_t l3 = types & (RTE_ETH_RSS_L3_SRC_ONLY | RTE_ETH_RSS_L3_DST_ONLY);
	const uint64_t l4 = types & (RTE_ETH_RSS_L4_SRC_ONLY | RTE_ETH_RSS_L4_DST_ONLY);
	uint64_t fields = 0;

	if (l3 == RTE_ETH_RSS_L3_SRC_ONLY)
		fields |= IBV_RX_HASH_DST_IPV4 | IBV_RX_HASH_DST_IPV6;
	if (l3 == RTE_ETH_RSS_L3_DST_ONLY)
		fields |= IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_SRC_IPV6;
	if (l4 == RTE_ETH_RSS_L4_SRC_ONLY)
		fields |= IBV_RX_HASH_DST_PORT_TCP | IBV_RX_HASH_DST_PORT_UDP;
	if (l4 == RTE_ETH_RSS_L4_DST_ONLY)
		fields |= IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_SRC_PORT_UDP;
	return fields;
}

unsigned int
pinion_rss_classes(uint64_t types, uint64_t classes[PINION_TRAFFIC_CLASSES])
{
	static const struct {
		uint64_t types;
		uint64_t hashed;
	} all[PINION_TRAFFIC_CLASSES - 1] = {
		{RTE_ETH_RSS_NONFRAG_IPV4_TCP, PINION_HASH_IPV4 | PINION_HASH_TCP},
		{RTE_ETH_RSS_NONFRAG_IPV4_UDP, PINION_HASH_IPV4 | PINION_HASH_UDP},
		{RTE_ETH_RSS_NONFRAG_IPV6_TCP | RTE_ETH_RSS_IPV6_TCP_EX,
		 PINION_HASH_IPV6 | PINION_HASH_TCP},
		{RTE_ETH_RSS_NONFRAG_IPV6_UDP | RTE_ETH_RSS_IPV6_UDP_EX,
		 PINION_HASH_IPV6 | PINION_HASH_UDP},
		{PINION_RSS_IPV4, PINION_HASH_IPV4},
		{PINION_RSS_IPV6, PINION_HASH_IPV6},
	};
	unsigned int count = 0;

	for (size_t i = 0; i < RTE_DIM(all); i++)
		if (all[i].types & types)
			classes[count++] = all[i].hashed & ~fields_left_out(types);
	classes[count++] = 0;
	return count;
}

bool
pinion_rss_hashes(uint64_t types, uint32_t packet_type)
{
	uint32_t l4 = packet_type & RTE_PTYPE_L4_MASK;
	uint64_t present = (RTE_ETH_IS_IPV4_HDR(packet_type) ? PINION_HASH_IPV4 : 0) |
			   (RTE_ETH_IS_IPV6_HDR(packet_type) ? PINION_HASH_IPV6 : 0) |
			   (l4 == RTE_PTYPE_L4_TCP ? PINION_HASH_TCP : 0) |
			   (l4 == RTE_PTYPE_L4_UDP ? PINION_HASH_UDP : 0);
	uint64_t classes[PINION_TRAFFIC_CLASSES];
	const uint64_t *first = classes;

	pinion_rss_classes(types, classes);
	while (*first & ~present)
		first++;
	return *first != 0;
}
