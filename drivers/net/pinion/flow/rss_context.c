/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include "device/log.h"
#include "port/port.h"
#include "queue/rxq.h"

/* In-tree mlx5's, so that flows keep their queues when an application changes driver. */
static const uint8_t default_key[PINION_RSS_KEY_LENGTH] =
	"\x2c\xc6\x81\xd1\x5b\xdb\xf4\xf7\xfc\xa2\x83\x19\xdb\x1a\x3e\x94\x6b\x9e\x38\xd9"
	"\x2c\x9c\x03\xd1\xad\x99\x44\xa7\xd9\x56\x3d\x59\x06\x3c\x25\xf3\xfc\x1f\xdc\x2a";

void
pinion_rss_set_key(struct pinion_rss *rss, const uint8_t *key)
{
	memcpy(rss->key, key != NULL ? key : default_key, sizeof(rss->key));
}

void
pinion_rss_set_table(struct pinion_rss *rss, const struct pinion_port *port, const uint16_t *queues,
		     uint32_t count)
{
	count = RTE_MAX(count, 1u);
	/* A ConnectX-3 takes only a run of queues, and a power of two of them. */
	if (port->device->caps.kind != PINION_DEVICE_MLX5)
		count = rte_align32prevpow2(count);
	/* Any other number of queues needs a large table to be fair. */
	rss->size = rte_is_power_of_2(count) ? count : port->limits.rx_queues;
	memset(rss->table, 0, sizeof(rss->table));
	for (uint32_t i = 0; i < rss->size; i++)
		rss->table[i] = queues != NULL ? queues[i % count] : i % count;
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
			classes[count++] = all[i].hashed;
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

static bool
are_equal(const struct pinion_rss *a, const struct pinion_rss *b)
{
	return a->types == b->types && a->size == b->size &&
	       memcmp(a->key, b->key, sizeof(a->key)) == 0 &&
	       memcmp(a->table, b->table, a->size * sizeof(a->table[0])) == 0;
}

struct pinion_spread *
pinion_spread_get(struct pinion_port *port, const struct pinion_rss *rss)
{
	struct pinion_spread *spread;

	LIST_FOREACH(spread, &port->steering.spreads, next)
		if (are_equal(&spread->rss, rss))
			break;
	if (spread == NULL) {
		spread = calloc(1, sizeof(*spread));
		if (spread == NULL)
			return NULL;
		spread->port = port;
		spread->rss = *rss;
		LIST_INSERT_HEAD(&port->steering.spreads, spread, next);
	}
	spread->users++;
	return spread;
}

struct pinion_spread *
pinion_spread_get_queue(struct pinion_port *port, uint16_t queue)
{
	return pinion_spread_get(port, &(struct pinion_rss){.size = 1, .table = {queue}});
}

void
pinion_spread_put(struct pinion_spread *spread)
{
	if (spread == NULL || --spread->users > 0)
		return;
	pinion_spread_stop(spread);
	LIST_REMOVE(spread, next);
	free(spread);
}

static struct ibv_rwq_ind_table *
create_table(const struct pinion_spread *spread, uint32_t size)
{
	struct pinion_rxq **queues = (struct pinion_rxq **)spread->port->data->rx_queues;
	struct ibv_wq *entries[PINION_RSS_TABLE_SIZE];
	struct ibv_rwq_ind_table_init_attr attr = {rte_log2_u32(size), entries, 0};

	for (uint32_t i = 0; i < size; i++)
		entries[i] = queues[spread->rss.table[i]]->wq;
	return ibv_create_rwq_ind_table(spread->port->device->context, &attr);
}

static int
create_target(struct pinion_spread *spread, uint64_t hashed, struct ibv_qp **qp)
{
	const struct pinion_port *port = spread->port;
	struct ibv_rwq_ind_table **table = hashed == 0 ? &spread->first_entry : &spread->table;
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = port->device->pd.verbs,
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, PINION_RSS_KEY_LENGTH, spread->rss.key,
				 hashed},
	};
	struct mlx5dv_qp_init_attr direct = {0};
	int ret;

	if (*table == NULL)
		*table = create_table(spread, hashed == 0 ? 1 : spread->rss.size);
	if (*table == NULL)
		return pinion_errno();
	attr.rwq_ind_tbl = *table;
	if (port->device->caps.kind == PINION_DEVICE_MLX5) {
		if (port->data->dev_conf.lpbk_mode != 0) {
			direct.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
			direct.create_flags = MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC |
					      MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC;
		}
		*qp = mlx5dv_create_qp(port->device->context, &attr, &direct);
		return *qp == NULL ? pinion_errno() : 0;
	}

	/* A ConnectX-3's work queues learn their port from this QP, and start with it. */
	*qp = ibv_create_qp_ex(port->device->context, &attr);
	if (*qp == NULL)
		return pinion_errno();
	ret = pinion_qp_activate(*qp, port->verbs_port, IBV_QPS_RTR);
	if (ret < 0) {
		ibv_destroy_qp(*qp);
		*qp = NULL;
	}
	return ret;
}

int
pinion_spread_target(struct pinion_spread *spread, uint64_t hashed, struct ibv_qp **qp)
{
	size_t i = 0;
	int ret = 0;

	while (spread->targets[i].qp != NULL && spread->targets[i].hashed != hashed)
		i++;
	spread->targets[i].hashed = hashed;
	if (spread->targets[i].qp == NULL)
		ret = create_target(spread, hashed, &spread->targets[i].qp);
	*qp = spread->targets[i].qp;
	return ret;
}

void
pinion_spread_stop(struct pinion_spread *spread)
{
	for (size_t i = 0; i < RTE_DIM(spread->targets); i++) {
		if (spread->targets[i].qp != NULL)
			ibv_destroy_qp(spread->targets[i].qp);
		spread->targets[i].qp = NULL;
	}
	if (spread->first_entry != NULL)
		ibv_destroy_rwq_ind_table(spread->first_entry);
	if (spread->table != NULL)
		ibv_destroy_rwq_ind_table(spread->table);
	spread->table = spread->first_entry = NULL;
}
