/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <netinet/in.h>

#include <infiniband/mlx4dv.h>

#include "card/core/bus.h"
#include "card/core/device.h"
#include "card/core/util.h"
#include "card/cq.h"
#include "card/cx3/cq.h"
#include "card/queue.h"
#include "card/receive.h"
#include "card/ring.h"
#include "net/frame.h"

enum {
	/* These are bits of a CQE's status, beside those that <infiniband/mlx4dv.h> names. */
	STATUS_IPV6_FRAGMENT = 1 << 12,
	STATUS_IPV4_FRAGMENT = 1 << 23,
	STATUS_IPV6 = 1 << 24,
	STATUS_IPV4_OPTIONS = 1 << 25,
	STATUS_TCP = 1 << 26,
	STATUS_UDP = 1 << 27,
};

union cx3_cqe {
	struct mlx4_cqe plain;
	struct mlx4_err_cqe error;
	uint64_t words[4];
};

_Static_assert(sizeof(union cx3_cqe) == 32, "a CQE has 32 bytes");

static bool
has_room(struct cq *cq, bool for_sq)
{
	if (!ring_check(&cq->ring, &cq->object))
		return false;
	if (((cq->producer - cq->consumer) & CQ_INDEX_MASK) >= cq->ring.size)
		cq_read_consumer(cq, for_sq);
	if (((cq->producer - cq->consumer) & CQ_INDEX_MASK) < cq->ring.size)
		return true;
	cq_report_overrun(cq, cq->producer & CQ_INDEX_MASK);
	return false;
}

static void
publish_cqe(struct queue *queue, union cx3_cqe *cqe, uint16_t index, uint8_t opcode)
{
	struct cq *cq = queue->cq;
	size_t stride = cq->ring.entries.length / cq->ring.size;
	size_t slot = cq->producer & (cq->ring.size - 1);

	cq->broken = cq->broken || !has_room(cq, queue->object.kind == KIND_SQ);
	if (cq->broken) {
		queue->state = QUEUE_ERROR;
		return;
	}
	cqe->plain.vlan_my_qpn = htobe32(queue->user_index);
	cqe->plain.wqe_index = htobe16(index);
	cqe->plain.owner_sr_opcode = opcode |
				     (queue->object.kind == KIND_SQ ? MLX4_CQE_IS_SEND_MASK : 0) |
				     (cq->producer & cq->ring.size ? MLX4_CQE_OWNER_MASK : 0);
	/* In an entry of 64 bytes, the CQE is the second half. */
	cq_store_cqe(cq, queue->object.kind == KIND_SQ ? BUS_TX_CQE : BUS_RX_CQE,
		     (slot + 1) * stride - sizeof(*cqe), cqe->words, ARRAY_SIZE(cqe->words));
	cq->producer++;
}

void
cx3_write_tx_cqe(struct queue *sq, uint16_t index, uint8_t opcode)
{
	union cx3_cqe cqe = {.words = {0}};

	publish_cqe(sq, &cqe, index, opcode);
}

void
cx3_write_error_cqe(struct queue *queue, uint16_t index, uint8_t opcode __attribute__((unused)),
		    uint8_t syndrome)
{
	union cx3_cqe cqe = {.error.syndrome = syndrome};

	publish_cqe(queue, &cqe, index, MLX4_CQE_OPCODE_ERROR);
}

static uint32_t
frame_status(const struct frame *frame)
{
	uint32_t status = 0;

	if (frame->ip_version == 4)
		status = MLX4_CQE_STATUS_IPV4_PKT | (frame->fragment ? STATUS_IPV4_FRAGMENT : 0) |
			 (frame->ip_options ? STATUS_IPV4_OPTIONS : 0);
	else if (frame->ip_version == 6)
		status = STATUS_IPV6 | (frame->fragment ? STATUS_IPV6_FRAGMENT : 0);
	if (frame->l4 != NULL)
		status |= frame->protocol == IPPROTO_TCP ? STATUS_TCP : STATUS_UDP;
	return status | (frame_l3_checksum_ok(frame) ? MLX4_CQE_STATUS_IP_HDR_CSUM_OK : 0) |
	       (frame_l4_checksum_ok(frame) ? MLX4_CQE_STATUS_TCP_UDP_CSUM_OK : 0);
}

void
cx3_write_rx_cqe(const struct delivery *delivery, uint16_t index)
{
	uint32_t status = frame_status(delivery->frame);
	union cx3_cqe cqe = {.words = {0}};

	cqe.plain.immed_rss_invalid = htobe32(delivery->hash);
	cqe.plain.status = htobe32(status);
	cqe.plain.byte_cnt = htobe32(delivery->length);
	/* This is how the kernel's netdev tells a good TCP or UDP checksum. */
	cqe.plain.checksum = status & MLX4_CQE_STATUS_TCP_UDP_CSUM_OK ? UINT16_MAX : 0;
	publish_cqe(delivery->rq, &cqe, index, MLX4_RECV_OPCODE_SEND);
}
