/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-3's completions, and the hash that they carry. */

#include <netinet/in.h>

#include "card/cx3/qp.h"

enum {
	INDEX_MASK = (1 << 24) - 1,
	/* In a completion's status, beside those that <infiniband/mlx4dv.h> names. */
	STATUS_IPV6_FRAGMENT = 1 << 12,
	STATUS_IPV4_FRAGMENT = 1 << 23,
	STATUS_IPV6 = 1 << 24,
	STATUS_IPV4_OPTIONS = 1 << 25,
	STATUS_TCP = 1 << 26,
	STATUS_UDP = 1 << 27,
};

union mlx4_completion {
	struct mlx4_cqe plain;
	struct mlx4_err_cqe error;
	uint64_t words[4];
};

_Static_assert(sizeof(union mlx4_completion) == 32, "a completion has 32 bytes");

static bool
has_room(struct completion_queue *cq)
{
	if (!ring_check(&cq->ring, &cq->object))
		return false;
	if (((cq->producer - cq->consumer) & INDEX_MASK) >= cq->ring.size)
		cq->consumer = ring_record(&cq->ring, 0);
	if (((cq->producer - cq->consumer) & INDEX_MASK) < cq->ring.size)
		return true;
	violation(&cq->object,
		  "overrun: completion %u has no room in %u entries; the doorbell record says %u",
		  cq->producer & INDEX_MASK, cq->ring.size, cq->consumer);
	return false;
}

static void
publish(const struct queue *queue, union mlx4_completion *cqe, uint16_t index, uint8_t opcode)
{
	const size_t last = ARRAY_SIZE(cqe->words) - 1;
	struct completion_queue *cq = queue->cq;
	size_t stride = cq->ring.entries.length / cq->ring.size;
	uintptr_t slot = cq->ring.entries.start + (cq->producer & (cq->ring.size - 1)) * stride;
	/* In an entry of 64 bytes, the completion is the second half. */
	volatile uint64_t *to = (uint64_t *)(slot + stride - sizeof(*cqe));

	cq->broken = cq->broken || !has_room(cq);
	if (cq->broken)
		return;
	cqe->plain.vlan_my_qpn = htobe32(queue->user_index);
	cqe->plain.wqe_index = htobe16(index);
	cqe->plain.owner_sr_opcode = opcode |
				     (queue->object.kind == KIND_SQ ? MLX4_CQE_IS_SEND_MASK : 0) |
				     (cq->producer & cq->ring.size ? MLX4_CQE_OWNER_MASK : 0);
	for (size_t i = 0; i < last; i++)
		to[i] = cqe->words[i];
	/* The last word holds the owner bit. */
	__atomic_store_n(&to[last], cqe->words[last], __ATOMIC_RELEASE);
	cq->producer++;
}

void
mlx4_complete_send(struct queue *sq, uint16_t index, uint8_t opcode)
{
	union mlx4_completion cqe = {.words = {0}};

	publish(sq, &cqe, index, opcode);
}

/* Both generations of cards give their syndromes the same numbers. */
void
mlx4_complete_in_error(struct queue *queue, uint16_t index, uint8_t syndrome)
{
	union mlx4_completion cqe = {.error.syndrome = syndrome};

	publish(queue, &cqe, index, MLX4_CQE_OPCODE_ERROR);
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
mlx4_complete_receive(struct queue *rq, const struct frame *frame, uint32_t length, uint32_t hash)
{
	uint32_t status = frame_status(frame);
	union mlx4_completion cqe = {.words = {0}};

	cqe.plain.immed_rss_invalid = htobe32(hash);
	cqe.plain.status = htobe32(status);
	cqe.plain.byte_cnt = htobe32(length);
	/* This is how the kernel's netdev tells a good TCP or UDP checksum. */
	cqe.plain.checksum = status & MLX4_CQE_STATUS_TCP_UDP_CSUM_OK ? UINT16_MAX : 0;
	publish(rq, &cqe, rq->consumer++, MLX4_RECV_OPCODE_SEND);
}

/* One hash QP serves both IP versions and both protocols. Its fields are the kernel's mask. */
uint32_t
mlx4_hash(const struct tir *tir, const struct frame *frame)
{
	unsigned int addresses = frame->ip_version == 4 ? CX3_HASH_IPV4 : CX3_HASH_IPV6;
	unsigned int ports = frame->protocol == IPPROTO_TCP ? CX3_HASH_TCP : CX3_HASH_UDP;
	unsigned int position = 0;
	uint32_t hash;

	if (frame->ip_version == 0 || !(tir->fields & addresses))
		return 0;
	hash = toeplitz_part(&tir->toeplitz, &position, frame->addresses, 2 * frame->address_bytes);
	if (frame->l4 != NULL && (tir->fields & ports))
		hash ^= toeplitz_part(&tir->toeplitz, &position, frame->l4, 2 * sizeof(__be16));
	return hash;
}
