/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx4/tx/sq.h"
#include "device/cpu.h"
#include "device/log.h"
#include "mlx4/tx/send.h"
#include "mlx4/tx/watch.h"
#include "mlx4/tx/wqe.h"

_Static_assert(PINION_TX_MIN_RING >= PINION_SQ_SPARE,
	       "an SQ of twice the ring's size must have a WQEBB for each packet");

static uint32_t
plan(struct pinion_txq *base)
{
	base->min_length = base->padded_length = PINION_MLX4_MIN_FRAME;
	base->max_chain = base->config->limits.tx_chain;
	return 2 * base->size;
}

static void
forget_wqes(struct pinion_mlx4_txq *txq)
{
	txq->base.signals = txq->cq.index;
	/* libmlx4 rewrites the first word of each WQEBB when the QP leaves RESET. */
	txq->stamped = 0;
	txq->holds_last = false;
}

static int
create(struct pinion_txq *base)
{
	struct pinion_mlx4_txq *txq = pinion_mlx4_txq(base);
	struct pinion_device *device = base->config->device;
	/*
	 * With one SGE, libmlx4 sets one WQEBB aside for each work request, and adds those that the
	 * card fetches ahead. The kernel makes no QP without an RQ.
	 */
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.cap = {.max_send_wr = base->wqe_mask + 1 - PINION_FETCHED_AHEAD,
			.max_send_sge = 1,
			.max_recv_wr = 1,
			.max_recv_sge = 1},
	};
	struct mlx4dv_qp ring = {.comp_mask = MLX4DV_QP_MASK_UAR_MMAP_OFFSET};
	int ret;

	/* The CQ cannot overrun even if every WQE completes, as they do after an error. */
	ret = pinion_mlx4_cq_create(device, attr.cap.max_send_wr, NULL, &txq->cq, &base->cq_object);
	if (ret < 0)
		return ret;
	attr.send_cq = attr.recv_cq = base->cq_object;
	base->qp = ibv_create_qp(device->pd.verbs, &attr);
	if (base->qp == NULL)
		return pinion_errno();
	ret = -mlx4dv_init_obj(&(struct mlx4dv_obj){.qp = {base->qp, &ring}}, MLX4DV_OBJ_QP);
	if (ret < 0)
		return ret;
	if (ring.sq.wqe_cnt != base->wqe_mask + 1 ||
	    1u << ring.sq.wqe_shift != sizeof(txq->wqebbs[0]))
		return -ERANGE;
	txq->wqebbs = RTE_PTR_ADD(ring.buf.buf, ring.sq.offset);
	txq->uar = ring.sdb;
	txq->doorbell = ring.doorbell_qpn;
	base->uar_offset = ring.uar_mmap_offset + (uintptr_t)ring.sdb % pinion_base_page_size();
	forget_wqes(txq);
	return 0;
}

static void
rewind_ring(struct pinion_txq *base)
{
	pinion_mlx4_cq_discard(&pinion_mlx4_txq(base)->cq);
	forget_wqes(pinion_mlx4_txq(base));
}

static void
poll_cq(struct pinion_txq *base)
{
	tx_poll_cq(pinion_mlx4_txq(base), 0);
}

const struct pinion_txq_ops pinion_mlx4_txq_ops = {
	.size = sizeof(struct pinion_mlx4_txq),
	.plan = plan,
	.create = create,
	.rewind = rewind_ring,
	.poll = poll_cq,
	.signal = pinion_mlx4_post_nop,
	.count_from = pinion_mlx4_tx_count_from,
	.progress = pinion_mlx4_tx_progress,
	.holds_lkey = pinion_mlx4_tx_holds_lkey,
	.error_text = pinion_cqe_error_text,
};
