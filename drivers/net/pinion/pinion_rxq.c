/* SPDX-License-Identifier: BSD-3-Clause */

/* Sets up, starts, stops and recovers receive queues. */

#include <stdlib.h>
#include <string.h>

#include <rte_malloc.h>

#include "pinion_log.h"
#include "pinion_mempool.h"
#include "pinion_port.h"
#include "pinion_rx.h"

#define MBUF_OFFSET(member)                                                                        \
	(offsetof(struct rte_mbuf, member) - offsetof(struct rte_mbuf, data_off))
#define SAME_PLACE(ours, theirs) (offsetof(struct pinion_rx_fields, ours) == MBUF_OFFSET(theirs))

_Static_assert(SAME_PLACE(ol_flags, ol_flags) && SAME_PLACE(packet_type, packet_type) &&
		       SAME_PLACE(pkt_len, pkt_len) && SAME_PLACE(data_len, data_len) &&
		       SAME_PLACE(rss, hash.rss) && sizeof(struct pinion_rx_fields) == 32,
	       "struct pinion_rx_fields must mirror the mbuf");
_Static_assert(offsetof(struct mlx5_cqe64, byte_cnt) == 44 && sizeof(struct pinion_mini_cqe) == 8,
	       "the vector burst shuffles completions by position");
_Static_assert(offsetof(struct pinion_rxq, mbufs) + sizeof(void *) <= 64,
	       "what every burst needs must be in one cache line");

/* A completion's L4 types. The card has three for TCP, by what the segment acknowledges. */
enum {
	L4_NONE,
	L4_TCP,
	L4_UDP,
	L4_TCP_EMPTY_ACK,
	L4_TCP_ACK
};

static uint32_t
packet_type(unsigned int kind)
{
	unsigned int l3 = kind & 3, l4 = kind >> 2 & 7, fragment = kind >> 5;
	uint32_t type = RTE_PTYPE_L2_ETHER;

	if (l3 == MLX5_CQE_L3_HDR_TYPE_IPV4)
		type |= RTE_PTYPE_L3_IPV4_EXT_UNKNOWN;
	else if (l3 == MLX5_CQE_L3_HDR_TYPE_IPV6)
		type |= RTE_PTYPE_L3_IPV6_EXT_UNKNOWN;
	else
		return type;
	if (fragment)
		return type | RTE_PTYPE_L4_FRAG;
	if (l4 == L4_TCP || l4 == L4_TCP_EMPTY_ACK || l4 == L4_TCP_ACK)
		return type | RTE_PTYPE_L4_TCP;
	return type | (l4 == L4_UDP ? RTE_PTYPE_L4_UDP : RTE_PTYPE_L4_NONFRAG);
}

static void
prepare_fields(struct pinion_rxq *rxq)
{
	struct rte_mbuf model = {
		.data_off = rxq->headroom,
		.refcnt = 1,
		.nb_segs = 1,
		.port = rxq->port->data->port_id,
	};

	for (unsigned int kind = 0; kind < PINION_RX_KINDS; kind++) {
		struct pinion_rx_fields *fields = &rxq->fields[kind];

		*fields = (struct pinion_rx_fields){.packet_type = packet_type(kind)};
		memcpy(&fields->rearm_data,
		       RTE_PTR_ADD(&model, offsetof(struct rte_mbuf, data_off)),
		       sizeof(fields->rearm_data));
		if (pinion_mempool_is_pinned(rxq->mp))
			fields->ol_flags |= RTE_MBUF_F_EXTERNAL;
		if (pinion_steering_hashes(&rxq->port->steering, fields->packet_type))
			fields->ol_flags |= RTE_MBUF_F_RX_RSS_HASH;
	}
}

int
pinion_rxq_check_mtu(const struct pinion_rxq *rxq, uint16_t mtu)
{
	if (rxq->room >= PINION_FRAME_LENGTH(mtu))
		return 0;
	PINION_LOG(ERR, rxq->port->device.name,
		   "an MTU of %u needs %u bytes after the headroom of each mbuf, and those of Rx "
		   "queue %u have %u. Use larger mbufs",
		   mtu, PINION_FRAME_LENGTH(mtu), rxq->index, rxq->room);
	return -EINVAL;
}

int
pinion_rxq_create(struct pinion_port *port, uint16_t index, uint16_t descriptors, int socket,
		  struct rte_mempool *mp, struct pinion_rxq **created)
{
	uint32_t size = rte_align32pow2(descriptors);
	uint16_t data_room = rte_pktmbuf_data_room_size(mp);
	struct pinion_rxq *rxq;
	int ret;

	/* Prefetching reads a little past the end of the ring. */
	rxq = pinion_queue_alloc(&port->device,
				 sizeof(*rxq) + (size + PINION_RX_AHEAD) * sizeof(rxq->mbufs[0]),
				 socket);
	if (rxq == NULL)
		return -ENOMEM;
	rxq->mbufs = (struct rte_mbuf **)(rxq + 1);
	rxq->port = port;
	rxq->index = index;
	rxq->size = size;
	rxq->batch = RTE_MIN(size / 4, (uint32_t)PINION_RX_REFILL);
	rxq->mp = mp;
	rxq->headroom = RTE_MIN(data_room, (uint16_t)RTE_PKTMBUF_HEADROOM);
	rxq->room = data_room - rxq->headroom;

	ret = pinion_rxq_check_mtu(rxq, port->data->mtu);
	if (ret == 0)
		ret = pinion_mr_pool_acquire(port->cache, mp, &rxq->pool);
	if (ret < 0) {
		rte_free(rxq);
		return ret;
	}
	*created = rxq;
	return 0;
}

void
pinion_rxq_destroy(struct pinion_rxq *rxq)
{
	pinion_mr_pool_release(rxq->port->cache, rxq->pool);
	rte_free(rxq);
}

static int
set_wq_state(struct pinion_rxq *rxq, enum ibv_wq_state state)
{
	return -ibv_modify_wq(
		rxq->wq, &(struct ibv_wq_attr){.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state});
}

static int
create_rings(struct pinion_rxq *rxq)
{
	struct pinion_device *device = &rxq->port->device;
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = rxq->size,
		.max_sge = 1,
		.pd = device->pd.verbs,
	};
	struct mlx5dv_rwq ring = {0};
	int ret;

	ret = pinion_cq_create(device, rxq->size,
			       device->caps.cqe_compression && rxq->port->devargs.rxq_cqe_comp_en,
			       &rxq->cq, &rxq->cq_object);
	if (ret < 0)
		return ret;
	attr.cq = rxq->cq_object;
	rxq->wq = ibv_create_wq(device->context, &attr);
	if (rxq->wq == NULL)
		return pinion_errno();
	ret = -mlx5dv_init_obj(&(struct mlx5dv_obj){.rwq = {rxq->wq, &ring}}, MLX5DV_OBJ_RWQ);
	if (ret < 0)
		return ret;
	/* MLX5_RWQ_SIGNATURE in the environment would widen the descriptors. */
	if (ring.wqe_cnt != rxq->size || ring.stride != sizeof(rxq->wqes[0]))
		return -ERANGE;
	rxq->wqes = ring.buf;
	rxq->record = ring.dbrec;
	return 0;
}

/* Refilling need not touch the mbufs if each has its buffer in the usual place. */
static uint32_t
common_data_offset(const struct pinion_rxq *rxq)
{
	uint32_t offset = sizeof(struct rte_mbuf) + rte_pktmbuf_priv_size(rxq->mp);

	if (rxq->window_count > 1 || pinion_mempool_is_pinned(rxq->mp))
		return 0;
	for (uint32_t i = 0; i < rxq->size; i++)
		if (rxq->mbufs[i]->buf_addr != RTE_PTR_ADD(rxq->mbufs[i], offset))
			return 0;
	return offset + rxq->headroom;
}

int
pinion_rxq_open(struct pinion_rxq *rxq)
{
	int ret = create_rings(rxq);

	if (ret == 0)
		return 0;
	pinion_rxq_close(rxq);
	return pinion_queue_refused(&rxq->port->device, "an Rx queue", ret);
}

/* Makes the card let go of the buffers, and passes over the completions that are left. */
static int
reset_ring(struct pinion_rxq *rxq)
{
	struct ibv_wq_attr from_error = {
		.attr_mask = IBV_WQ_ATTR_STATE | IBV_WQ_ATTR_CURR_STATE,
		.wq_state = IBV_WQS_RESET,
		.curr_wq_state = IBV_WQS_ERR,
	};
	int ret = set_wq_state(rxq, IBV_WQS_RESET);

	/* The kernel tells the firmware the state that it last set, and knows of no error since. */
	if (ret < 0 && ibv_modify_wq(rxq->wq, &from_error) != 0)
		return ret;
	pinion_cq_discard(&rxq->cq, rxq->block_left == 0 ?
					    0 :
					    rxq->block_done % PINION_RX_GROUP + rxq->block_left);
	rxq->block_left = rxq->block_done = 0;
	*rxq->record = 0;
	rte_io_wmb();
	return 0;
}

static void
release_pool(struct pinion_rxq *rxq)
{
	for (; rxq->taken != rxq->posted; rxq->taken++)
		rte_mbuf_raw_free(rxq->mbufs[rxq->taken & (rxq->size - 1)]);
	if (rxq->windows != NULL)
		pinion_mr_pool_stop(rxq->port->cache, rxq->pool);
	free(rxq->windows);
	rxq->windows = NULL;
	rxq->taken = rxq->posted = rxq->block_left = rxq->block_done = 0;
	rxq->recovery_attempts = 0;
}

static int
fill_ring(struct pinion_rxq *rxq)
{
	int ret;

	if (!pinion_rx_refill_any(rxq, 0, rxq->size)) {
		PINION_LOG(ERR, rxq->port->device.name,
			   "Rx queue %u needs %u mbufs, and pool %s has %u free. Enlarge the pool, "
			   "or use fewer descriptors",
			   rxq->index, rxq->size, rxq->mp->name, rte_mempool_avail_count(rxq->mp));
		return -ENOMEM;
	}
	rxq->posted = rxq->size;
	rxq->data_offset = common_data_offset(rxq);
	ret = set_wq_state(rxq, IBV_WQS_RDY);
	if (ret < 0)
		return pinion_queue_refused(&rxq->port->device, "an Rx queue", ret);
	pinion_rx_ring_doorbell(rxq);
	return 0;
}

int
pinion_rxq_start(struct pinion_rxq *rxq)
{
	struct pinion_port *port = rxq->port;
	int ret;

	ret = pinion_rxq_check_mtu(rxq, port->data->mtu);
	if (ret == 0)
		ret = pinion_mr_pool_start(port->cache, rxq->pool, &rxq->windows);
	if (ret < 0)
		return ret;
	rxq->window_count = ret;
	prepare_fields(rxq);
	ret = fill_ring(rxq);
	if (ret < 0)
		release_pool(rxq);
	return ret;
}

int
pinion_rxq_stop(struct pinion_rxq *rxq)
{
	int ret = reset_ring(rxq);

	if (ret == 0)
		release_pool(rxq);
	else
		PINION_LOG(ERR, rxq->port->device.name, "cannot stop Rx queue %u: %s", rxq->index,
			   strerror(-ret));
	return ret;
}

void
pinion_rxq_close(struct pinion_rxq *rxq)
{
	/* The card must be done with the buffers before anyone else gets them. */
	if (rxq->wq != NULL)
		ibv_destroy_wq(rxq->wq);
	if (rxq->cq_object != NULL)
		ibv_destroy_cq(rxq->cq_object);
	rxq->wq = NULL;
	rxq->cq_object = NULL;
	release_pool(rxq);
}

/* After a reset the card starts at slot 0. The same mbufs serve, as the pool may be empty. */
static void
move_mbufs_to_start(struct pinion_rxq *rxq)
{
	uint32_t count = rxq->posted - rxq->taken, first = rxq->taken & (rxq->size - 1);
	uint32_t before_wrap = RTE_MIN(count, rxq->size - first);

	memmove(&rxq->mbufs[count - before_wrap], &rxq->mbufs[first],
		before_wrap * sizeof(rxq->mbufs[0]));
	rxq->taken = 0;
	rxq->posted = count;
}

static void
log_first_frame_error(struct pinion_rxq *rxq)
{
	uint8_t syndrome = __atomic_load_n(&rxq->frame_syndrome, __ATOMIC_RELAXED);

	if (syndrome == 0 || rxq->frame_error_logged)
		return;
	PINION_LOG(NOTICE, rxq->port->device.name,
		   "Rx queue %u lost a frame to %s (%#x). From now on these are only counted",
		   rxq->index, pinion_cqe_error_text(syndrome), syndrome);
	rxq->frame_error_logged = true;
}

void
pinion_rxq_recover(struct pinion_rxq *rxq)
{
	int ret;

	log_first_frame_error(rxq);
	if (!pinion_queue_is(&rxq->state, PINION_QUEUE_FAILED))
		return;
	if (rxq->recovery_attempts++ == 0)
		PINION_LOG(WARNING, rxq->port->device.name, "Rx queue %u restarts after %s (%#x)",
			   rxq->index, pinion_cqe_error_text(rxq->syndrome), rxq->syndrome);
	ret = reset_ring(rxq);
	if (ret == 0)
		ret = set_wq_state(rxq, IBV_WQS_RDY);
	if (ret < 0) {
		if (rxq->recovery_attempts == 1)
			pinion_queue_restart_refused(&rxq->port->device, "Rx", rxq->index, ret);
		return;
	}
	move_mbufs_to_start(rxq);
	pinion_rx_write_descriptors(rxq, 0, rxq->posted);
	pinion_rx_ring_doorbell(rxq);

	rxq->recovery_attempts = 0;
	rxq->counters.total[PINION_RECOVERIES]++;
	pinion_queue_move(&rxq->state, PINION_QUEUE_FAILED, PINION_QUEUE_RUNNING);
}
