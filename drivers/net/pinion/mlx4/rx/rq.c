/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_io.h>

#include "base/rss.h"
#include "device/log.h"
#include "mlx4/rx/rq.h"
#include "mlx4/rx/rxq.h"
#include "queue/burst/rx_ring.h"
#include "queue/rx_control.h"

_Static_assert(sizeof(struct mlx4_wqe_data_seg) == sizeof(struct mlx5_wqe_data_seg) &&
		       (int)MLX4_INVALID_LKEY == (int)MLX5_INVALID_LKEY,
	       "the shared refill writes the Rx WQEs of both generations");

static int
create(struct pinion_rxq *base)
{
	struct pinion_mlx4_rxq *rxq = pinion_mlx4_rxq(base);
	struct pinion_device *device = base->config->device;
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = base->size,
		.max_sge = base->segment_stride,
		.pd = device->pd.verbs,
	};
	struct mlx4dv_rwq ring = {0};
	int ret;

	ret = pinion_mlx4_cq_create(device, base->size, base->channel, &rxq->cq, &base->cq_object);
	if (ret < 0)
		return ret;
	attr.cq = base->cq_object;
	if (pinion_rxq_keeps_crc(base)) {
		attr.comp_mask = IBV_WQ_INIT_ATTR_FLAGS;
		attr.create_flags = IBV_WQ_FLAGS_SCATTER_FCS;
	}
	base->wq = ibv_create_wq(device->context, &attr);
	if (base->wq == NULL)
		return pinion_errno();
	ret = -mlx4dv_init_obj(&(struct mlx4dv_obj){.rwq = {base->wq, &ring}}, MLX4DV_OBJ_RWQ);
	if (ret < 0)
		return ret;
	if (ring.rq.wqe_cnt != base->size ||
	    1u << ring.rq.wqe_shift != base->segment_stride * sizeof(rxq->wqes[0]))
		return -ERANGE;
	rxq->wqes = RTE_PTR_ADD(ring.buf.buf, ring.rq.offset);
	rxq->db_record = ring.rdb;
	return 0;
}

static void
destroy(struct pinion_rxq *base)
{
	if (base->wq != NULL)
		ibv_destroy_wq(base->wq);
	if (base->cq_object != NULL)
		ibv_destroy_cq(base->cq_object);
}

static uint32_t
packet_type(uint32_t status)
{
	uint32_t type = RTE_PTYPE_L2_ETHER, fragment = PINION_STATUS_FRAGMENT;

	if (status & PINION_STATUS_IPV6) {
		type |= RTE_PTYPE_L3_IPV6_EXT_UNKNOWN;
		fragment |= PINION_STATUS_IPV6_FRAGMENT;
	} else if (status & (MLX4_CQE_STATUS_IPV4_PKT | PINION_STATUS_IPV4_OPTIONS | fragment)) {
		type |= RTE_PTYPE_L3_IPV4_EXT_UNKNOWN;
	} else {
		return type;
	}
	if (status & fragment)
		return type | RTE_PTYPE_L4_FRAG;
	if (status & PINION_STATUS_TCP)
		return type | RTE_PTYPE_L4_TCP;
	return type | (status & PINION_STATUS_UDP ? RTE_PTYPE_L4_UDP : RTE_PTYPE_L4_NONFRAG);
}

/* The card only vouches for good checksums. */
static uint64_t
checksum_flags(uint32_t status, uint64_t offloads)
{
	uint64_t flags = 0;

	if ((offloads & RTE_ETH_RX_OFFLOAD_IPV4_CKSUM) && (status & MLX4_CQE_STATUS_IP_HDR_CSUM_OK))
		flags |= RTE_MBUF_F_RX_IP_CKSUM_GOOD;
	if ((offloads & (RTE_ETH_RX_OFFLOAD_TCP_CKSUM | RTE_ETH_RX_OFFLOAD_UDP_CKSUM)) &&
	    (status & MLX4_CQE_STATUS_TCP_UDP_CSUM_OK))
		flags |= RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	return flags;
}

static void
prepare_fields(struct pinion_rxq *base)
{
	uint32_t status = 0;

	/* A running burst may be reading. Only the flags can differ, and they are one store. */
	do {
		struct pinion_rx_fields *fields =
			&pinion_mlx4_rxq(base)->fields[rx_kind_of(status)];
		uint64_t flags = base->segments[0].ol_flags |
				 checksum_flags(status, pinion_rxq_offloads(base));

		fields->packet_type = packet_type(status);
		fields->rearm_data = pinion_rxq_rearm_data(base);
		if (pinion_rss_hashes(base->config->rss_types, fields->packet_type))
			flags |= RTE_MBUF_F_RX_RSS_HASH;
		__atomic_store_n(&fields->ol_flags, flags, __ATOMIC_RELAXED);
		/* This counts through every combination of the mask's bits. */
		status = (status - PINION_STATUS_KIND) & PINION_STATUS_KIND;
	} while (status != 0);
}

static int
run(struct pinion_rxq *base)
{
	struct pinion_mlx4_rxq *rxq = pinion_mlx4_rxq(base);
	int ret = pinion_rxq_set_wq_state(base, IBV_WQS_RDY);

	if (ret < 0)
		return ret;
	pinion_rx_write_ring(base, rxq->wqes);
	rx_ring_doorbell(rxq);
	return 0;
}

static void
discard(struct pinion_rxq *base)
{
	struct pinion_mlx4_cq *cq = &pinion_mlx4_rxq(base)->cq;
	const volatile struct mlx4_cqe *cqe;
	uint32_t unread = 0;

	for (; (cqe = cq_peek(cq, cq->index)) != NULL; cq->index++) {
		if (cqe_is_error(cqe))
			pinion_rxq_lose_to(
				base, ((const volatile struct mlx4_err_cqe *)cqe)->syndrome, 1);
		else
			unread++;
	}
	pinion_rxq_lose(base, PINION_UNREAD_FRAMES, unread);
	cq_release(cq);
}

/* libmlx4 zeroes the RQ's doorbell record. */
static int
reset(struct pinion_rxq *base)
{
	int ret = pinion_rxq_reset_wq(base);

	if (ret == 0)
		discard(base);
	return ret;
}

/* ibv_req_notify_cq() would name libmlx4's consumer index, which never moves. */
static int
arm(struct pinion_rxq *base)
{
	enum {
		SEQUENCE_SHIFT = 28
	};
	uint32_t index = pinion_mlx4_rxq(base)->cq.index & 0xffffff, request;
	struct mlx4dv_cq ring = {.comp_mask = MLX4DV_CQ_MASK_UAR};
	int ret = -mlx4dv_init_obj(&(struct mlx4dv_obj){.cq = {base->cq_object, &ring}},
				   MLX4DV_OBJ_CQ);

	if (ret < 0)
		return ret;
	request = (uint32_t)ring.arm_sn % 4 << SEQUENCE_SHIFT | MLX4_CQ_DB_REQ_NOT;
	*(volatile rte_be32_t *)ring.arm_db = rte_cpu_to_be_32(request | index);
	/* This call orders the doorbell behind its record. */
	rte_write64(rte_cpu_to_be_64((uint64_t)(request | ring.cqn) << 32 | index),
		    RTE_PTR_ADD(ring.cq_uar, MLX4_CQ_DOORBELL));
	return 0;
}

/* To ethdev, a WQE with several data segments is so many descriptors. */
static uint32_t
descriptors_in_a_wqe(const struct pinion_mlx4_rxq *rxq)
{
	return rxq->base.mbufs_asked / rxq->base.size;
}

PINION_BESIDE_BURSTS static pinion_rx_count_t
count_ready(void *queue)
{
	const struct pinion_mlx4_rxq *rxq = queue;
	uint32_t count = 0;

	if (!pinion_queue_is(&rxq->base.state, PINION_QUEUE_RUNNING))
		return 0;
	while (count < rxq->base.posted - rxq->base.taken &&
	       cq_peek(&rxq->cq, rxq->cq.index + count) != NULL)
		count++;
	return (pinion_rx_count_t)(count * descriptors_in_a_wqe(rxq));
}

static int
descriptor_status(void *queue, uint16_t offset)
{
	const struct pinion_mlx4_rxq *rxq = queue;

	if (offset >= rxq->base.mbufs_asked)
		return -EINVAL;
	if (!pinion_queue_is(&rxq->base.state, PINION_QUEUE_RUNNING))
		return RTE_ETH_RX_DESC_UNAVAIL;
	offset /= descriptors_in_a_wqe(rxq);
	if (offset >= rxq->base.posted - rxq->base.taken)
		return RTE_ETH_RX_DESC_UNAVAIL;
	return cq_peek(&rxq->cq, rxq->cq.index + offset) != NULL ? RTE_ETH_RX_DESC_DONE :
								   RTE_ETH_RX_DESC_AVAIL;
}

const struct pinion_rxq_ops pinion_mlx4_rxq_ops = {
	.size = sizeof(struct pinion_mlx4_rxq),
	.create = create,
	.destroy = destroy,
	.prepare_fields = prepare_fields,
	.run = run,
	.reset = reset,
	.discard = discard,
	.arm = arm,
	.error_text = pinion_cqe_error_text,
	.queue_count = count_ready,
	.descriptor_status = descriptor_status,
};
