/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <stdlib.h>
#include <sys/param.h>

#include <infiniband/verbs.h>

#include "card/core/violation.h"
#include "card/cx5/cq.h"
#include "card/cx5/flow/layouts.h"
#include "card/cx5/flow/loop_qp.h"
#include "card/cx5/limits.h"
#include "card/mkey.h"
#include "card/queue.h"
#include "card/steering/icm.h"

enum {
	SERVICE_RC = 0,
	LOG_SEGMENT_BYTES = 4,
	MAX_WQEBBS = 4,
	/* A write that lags is done in the second tick after its own. */
	LAG_TICKS = 2,
};

struct loop_qp {
	struct queue queue;
	LIST_ENTRY(loop_qp) link;
	struct uar *uar;
	const __be32 *dbrec;	  /* the word for sending */
	unsigned int next_opcode; /* of the command that may change its state */
	uint32_t remote_access;
};

union rdma_wqe {
	struct {
		struct mlx5_wqe_ctrl_seg control;
		struct mlx5_wqe_raddr_seg remote;
		struct mlx5_wqe_data_seg data;
	};
	uint8_t bytes[MAX_WQEBBS * MLX5_SEND_WQE_BB];
};

enum {
	INLINE_DATA_AT = offsetof(union rdma_wqe, data.lkey)
};

static void
release_qp(struct object *object)
{
	struct loop_qp *qp = (struct loop_qp *)object;

	if (qp->queue.linked)
		LIST_REMOVE(qp, link);
}

static bool
place(const struct command *command, struct pin *pin, uint32_t umem_id, uint64_t offset,
      size_t bytes)
{
	struct umem *umem = command_find(command, KIND_UMEM, umem_id);

	if (umem == NULL || !pin_view(pin, &umem->pin, offset, bytes) ||
	    pin->start % MIN(bytes, MLX5_SEND_WQE_BB) != 0)
		return false;
	object_hold(command->object, umem);
	return true;
}

/* The ring for receiving lies before the one for sending, and is never used. */
static bool
place_rings(const struct command *command, struct ring *ring)
{
	const uint8_t *in = command->in;
	uint64_t skipped = UINT64_C(1)
			   << (DEVX_GET(user_qp_in, in, log_rq_size) +
			       DEVX_GET(user_qp_in, in, log_rq_stride) + LOG_SEGMENT_BYTES);

	ring->size = 1U << DEVX_GET(user_qp_in, in, log_sq_size);
	return place(command, &ring->entries, DEVX_GET(user_qp_in, in, wq_umem_id),
		     DEVX_GET64(user_qp_in, in, wq_umem_offset) + skipped,
		     (size_t)ring->size * MLX5_SEND_WQE_BB) &&
	       place(command, &ring->dbrec, DEVX_GET(user_qp_in, in, dbr_umem_id),
		     DEVX_GET64(user_qp_in, in, dbr_addr), DBREC_BYTES);
}

enum firmware_status
cmd_create_loop_qp(struct command *command)
{
	const uint8_t *in = command->in;
	struct object *pd = command_find(command, KIND_PD, DEVX_GET(user_qp_in, in, pd));
	struct cq *cq = command_find(command, KIND_CQ, DEVX_GET(user_qp_in, in, cqn_snd));
	struct uar *uar = command_find(command, KIND_UAR, DEVX_GET(user_qp_in, in, uar_page));
	struct loop_qp *qp;

	if (DEVX_GET(user_qp_in, in, st) != SERVICE_RC || DEVX_GET(user_qp_in, in, no_sq) ||
	    !card_has(command->card, SIM_FEATURE_SOFTWARE_STEERING))
		return STATUS_BAD_PARAMETER;
	if (pd == NULL || cq == NULL || uar == NULL)
		return STATUS_BAD_RESOURCE;
	qp = object_create(command->context, KIND_LOOP_QP, sizeof(*qp), release_qp);
	command->object = &qp->queue.object;
	object_hold(command->object, pd);
	object_hold(command->object, cq);
	qp->queue.pd = pd;
	qp->queue.cq = cq;
	qp->uar = uar;
	qp->next_opcode = OP_RST2INIT_QP;
	if (!place_rings(command, &qp->queue.ring))
		return STATUS_BAD_PARAMETER;
	qp->dbrec = sim.host->map(&qp->queue.ring.dbrec, MLX5_SND_DBR * sizeof(*qp->dbrec));
	cq->uncounted = true;
	return STATUS_OK;
}

enum firmware_status
cmd_modify_loop_qp(struct command *command)
{
	struct loop_qp *qp = (struct loop_qp *)command->object;
	const uint8_t *in = command->in;
	uint32_t opcode = DEVX_GET(mbox_in, in, opcode);

	if (opcode != qp->next_opcode)
		return STATUS_BAD_STATE;
	if (opcode == OP_RST2INIT_QP) {
		qp->remote_access = (DEVX_GET(user_qp_in, in, rre) ? IBV_ACCESS_REMOTE_READ : 0) |
				    (DEVX_GET(user_qp_in, in, rwe) ? IBV_ACCESS_REMOTE_WRITE : 0);
		qp->next_opcode = OP_INIT2RTR_QP;
	} else if (opcode == OP_INIT2RTR_QP) {
		if (!DEVX_GET(user_qp_in, in, fl) ||
		    DEVX_GET(user_qp_in, in, remote_qpn) != qp->queue.object.number)
			return STATUS_BAD_PARAMETER;
		qp->next_opcode = OP_RTR2RTS_QP;
	} else {
		qp->next_opcode = 0;
		qp->queue.state = QUEUE_READY;
		qp->queue.linked = true;
		LIST_INSERT_HEAD(&command->card->loop_qps, qp, link);
	}
	return STATUS_OK;
}

struct uar *
loop_qp_uar(const struct object *qp)
{
	return ((const struct loop_qp *)qp)->uar;
}

/* These two move the data between the WQE's own side and a buffer. Each returns a syndrome. */
static uint8_t
read_local(struct loop_qp *qp, const union rdma_wqe *wqe, void *to, uint32_t length)
{
	if (!(be32toh(wqe->data.byte_count) & MLX5_INLINE_SEG))
		return mkey_read(&qp->queue, &wqe->data, to, length);
	raw_copy(to, wqe->bytes + INLINE_DATA_AT, length);
	return 0;
}

static uint8_t
write_local(struct loop_qp *qp, const union rdma_wqe *wqe, const void *from, uint32_t length)
{
	return mkey_write(&qp->queue, &wqe->data, from, length);
}

static uint8_t
copy_in_host(struct loop_qp *qp, const union rdma_wqe *wqe, bool writes, uint32_t length)
{
	const struct mlx5_wqe_data_seg remote = {.lkey = wqe->remote.rkey,
						 .addr = wqe->remote.raddr};
	uint8_t *bytes = allocate(1, length);
	uint8_t syndrome = writes ? read_local(qp, wqe, bytes, length) : 0;

	if (syndrome == 0 && (writes ? mkey_write(&qp->queue, &remote, bytes, length) :
				       mkey_read(&qp->queue, &remote, bytes, length)) != 0)
		syndrome = MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR;
	if (syndrome == 0 && !writes)
		syndrome = write_local(qp, wqe, bytes, length);
	free(bytes);
	return syndrome;
}

static uint8_t
copy(struct loop_qp *qp, const union rdma_wqe *wqe, bool writes, uint32_t length)
{
	const struct context *context = qp->queue.object.context;
	uint32_t rkey = be32toh(wqe->remote.rkey);
	const struct mkey *mkey = object_by_number(context, KIND_MKEY, rkey >> 8);
	uint32_t right = writes ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_REMOTE_READ;
	uint64_t offset = be64toh(wqe->remote.raddr);
	uint8_t *bytes = NULL;

	if (mkey == NULL || mkey->lkey != rkey || mkey->pd != qp->queue.pd ||
	    !(mkey->access & qp->remote_access & right))
		return MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR;
	if (length <= mkey->pin.length)
		return copy_in_host(qp, wqe, writes, length);
	if (mkey->window.lkey == 0 && offset <= mkey->window.length &&
	    length <= mkey->window.length - offset)
		bytes = icm_bytes(context->card, mkey->window.address + offset, length);
	if (bytes == NULL)
		return MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR;
	return writes ? read_local(qp, wqe, bytes, length) : write_local(qp, wqe, bytes, length);
}

static uint32_t
wqe_bytes(const struct mlx5_wqe_ctrl_seg *control)
{
	return (uint8_t)be32toh(control->qpn_ds) * SEGMENT_BYTES;
}

static uint8_t
execute(struct loop_qp *qp, const union rdma_wqe *wqe)
{
	uint32_t first = be32toh(wqe->control.opmod_idx_opcode), size = wqe_bytes(&wqe->control);
	uint32_t length = be32toh(wqe->data.byte_count) & ~MLX5_INLINE_SEG;
	bool is_inline = be32toh(wqe->data.byte_count) & MLX5_INLINE_SEG;
	bool writes = (uint8_t)first == MLX5_OPCODE_RDMA_WRITE;

	if ((writes || (uint8_t)first == MLX5_OPCODE_RDMA_READ) && length != 0 &&
	    first >> 8 == qp->queue.consumer &&
	    be32toh(wqe->control.qpn_ds) >> 8 == qp->queue.object.number &&
	    (is_inline ? writes && size <= sizeof(*wqe) && INLINE_DATA_AT + length <= size :
			 size == offsetof(union rdma_wqe, data) + sizeof(wqe->data)))
		return copy(qp, wqe, writes, length);
	violation(&qp->queue.object,
		  "malformed descriptor %u: it is no RDMA write or read of one data segment",
		  qp->queue.consumer);
	return MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR;
}

static const void *
wqebb_at(const struct queue *queue, uint16_t index)
{
	return ring_at(&queue->ring, (size_t)(index & (queue->ring.size - 1)) * MLX5_SEND_WQE_BB);
}

static unsigned int
wqebbs_at(const struct queue *queue, uint16_t index)
{
	unsigned int claimed = howmany(wqe_bytes(wqebb_at(queue, index)), MLX5_SEND_WQE_BB);

	return MIN(MAX(claimed, 1), (uint16_t)(queue->producer - index));
}

static void
process_wqe(struct loop_qp *qp)
{
	struct queue *queue = &qp->queue;
	uint16_t index = queue->consumer;
	unsigned int wqebbs = wqebbs_at(queue, index), fetched = 0;
	uint8_t syndrome, opcode;
	union rdma_wqe wqe;

	do
		raw_copy(wqe.bytes + fetched * MLX5_SEND_WQE_BB, wqebb_at(queue, index + fetched),
			 MLX5_SEND_WQE_BB);
	while (++fetched < MIN(wqebbs, MAX_WQEBBS));
	opcode = be32toh(wqe.control.opmod_idx_opcode);
	syndrome = queue->state == QUEUE_ERROR ? MLX5_CQE_SYNDROME_WR_FLUSH_ERR : execute(qp, &wqe);
	queue->consumer += wqebbs;
	if (syndrome != 0) {
		queue->state = QUEUE_ERROR;
		queue_complete_in_error(queue, index, opcode, syndrome);
	} else if (wqe.control.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) {
		cx5_write_tx_cqe(queue, index, opcode);
	}
}

/* Returns the index up to which to execute. A card that lags does only what a CQE vouches for. */
static uint16_t
due_index(const struct queue *queue)
{
	uint16_t due = queue->consumer;

	if (!queue->object.context->card->quirks.late_steering ||
	    sim.tick - queue->send.lag_tick >= LAG_TICKS)
		return queue->producer;
	for (uint16_t index = queue->consumer; index != queue->producer;) {
		const struct mlx5_wqe_ctrl_seg *control = wqebb_at(queue, index);

		index += wqebbs_at(queue, index);
		if (control->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE)
			due = index;
	}
	return due;
}

static bool
serve(struct loop_qp *qp, uint16_t producer)
{
	struct queue *queue = &qp->queue;
	uint16_t due;

	if (producer != queue->producer)
		queue->send.lag_tick = sim.tick;
	queue->producer = producer;
	if ((uint16_t)(producer - queue->consumer) > queue->ring.size) {
		violation(&queue->object, "ring overrun: posted up to block %u, done up to %u",
			  producer, queue->consumer);
		queue->state = QUEUE_ERROR;
		queue->consumer = producer;
	}
	due = due_index(queue);
	if (due == queue->consumer)
		return false;
	while (queue->consumer != due)
		process_wqe(qp);
	/* libmlx5 waits for these CQEs inside one call, so no step could bring them. */
	cq_catch_up(queue->cq, true);
	return true;
}

bool
loop_qps_serve(struct card *card)
{
	const uint32_t epoch = sim.host->memory_epoch();
	struct loop_qp *qp;
	bool moved = false;

	/* libmlx5 has 14 for each domain, so an idle one must cost next to nothing. */
	LIST_FOREACH(qp, &card->loop_qps, link) {
		struct ring *ring = &qp->queue.ring;
		uint16_t producer;

		if (ring->stale ||
		    (ring->checked_at != epoch && !ring_check(ring, &qp->queue.object)))
			continue;
		producer = be32toh(__atomic_load_n(qp->dbrec, __ATOMIC_ACQUIRE));
		if (producer != qp->queue.consumer)
			moved |= serve(qp, producer);
	}
	return moved;
}
