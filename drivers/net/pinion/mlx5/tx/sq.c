/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/tx/sq.h"
#include "device/cpu.h"
#include "device/log.h"
#include "mlx5/tx/send.h"
#include "mlx5/tx/watch.h"
#include "mlx5/tx/wqe.h"

/*
 * These are the most inline bytes that fit a WQE: alone, before the longest chain, and under eMPW.
 */
#define MAX_SEND_INLINE (PINION_WQE_SEGMENTS * PINION_SEGMENT - PINION_INLINE_OFFSET)
#define MAX_HEADER_INLINE (MAX_SEND_INLINE - PINION_TX_MAX_CHAIN * PINION_SEGMENT)
#define MAX_EMPW_INLINE (MAX_SEND_INLINE - 2 - sizeof(rte_be32_t))

_Static_assert(sizeof(struct mlx5_wqe_ctrl_seg) +
			       offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start) ==
		       PINION_INLINE_OFFSET,
	       "inline bytes must start where rdma-core has them");

/* Inlining spends the processor's time to save the bus's, which pays only with many queues. */
static void
choose_wqe_style(struct pinion_mlx5_txq *txq)
{
	const struct pinion_config *config = txq->base.config;
	const struct pinion_devargs *devargs = config->devargs;
	bool inlines =
		config->nb_tx_queues >= devargs->txqs_min_inline && devargs->txq_inline_max > 0;
	uint64_t header =
		RTE_MAX(devargs->txq_inline_min, (uint64_t)config->device->caps.min_inline);

	txq->min_inline =
		header == 0 ? 0 : RTE_MIN(RTE_MAX(header, PINION_INLINE_HEADER), MAX_HEADER_INLINE);
	txq->base.min_length = header == 0 ? RTE_ETHER_HDR_LEN : PINION_INLINE_HEADER;
	txq->base.max_chain = PINION_TX_MAX_CHAIN;
	txq->send_inline = inlines ? RTE_MIN(devargs->txq_inline_max, MAX_SEND_INLINE) : 0;
	txq->empw_inline = inlines ? RTE_MIN(devargs->txq_inline_mpw, MAX_EMPW_INLINE) : 0;

	/* eMPW cannot inline a part of a packet. */
	if (!config->device->caps.empw || !devargs->txq_mpw_en || txq->min_inline > 0)
		txq->style = inlines || txq->min_inline > PINION_INLINE_HEADER ?
				     PINION_TX_SEND_INLINE :
			     txq->min_inline > 0 ? PINION_TX_SEND_HEADER :
						   PINION_TX_SEND;
	else
		txq->style = txq->empw_inline >= PINION_EMPW_MIN_INLINE ? PINION_TX_EMPW_INLINE :
									  PINION_TX_EMPW;
}

/*
 * Returns about enough WQEBBs for the queue's packets, if each has one mbuf and a WQE of its own.
 */
static uint32_t
plan(struct pinion_txq *base)
{
	struct pinion_mlx5_txq *txq = pinion_mlx5_txq(base);
	uint32_t inlined, wqebbs;

	choose_wqe_style(txq);
	inlined = RTE_MAX(RTE_MAX(txq->send_inline, txq->empw_inline), txq->min_inline);
	wqebbs = base->size * tx_wqebbs_for(tx_segments_for(PINION_INLINE_OFFSET + inlined) + 1);
	/* Round down, as few packets are of the longest kind, and a large SQ is slow. */
	return RTE_MIN(rte_align32prevpow2(wqebbs), txq->base.config->limits.tx_ring);
}

static uint32_t
flush_mask(uint64_t sq_db_nc, const struct mlx5dv_qp *ring)
{
	/* libmlx5 gives an uncached register no BlueFlame size, but nor some write-combining ones.
	 */
	if (sq_db_nc == PINION_DOORBELL_UNCACHED && ring->bf.size == 0)
		return 0;
	/* After a multiple of 64 packets, the application promises another burst. */
	return sq_db_nc == PINION_DOORBELL_FLUSHED_IF_SHORT ? 63 : UINT32_MAX;
}

static int
create(struct pinion_txq *base)
{
	struct pinion_mlx5_txq *txq = pinion_mlx5_txq(base);
	struct pinion_device *device = base->config->device;
	/* With one SGE and no inline data, libmlx5 sets one WQEBB aside for each work request. */
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.cap = {.max_send_wr = base->wqe_mask + 1, .max_send_sge = 1},
	};
	struct mlx5dv_qp ring = {.comp_mask = MLX5DV_QP_MASK_UAR_MMAP_OFFSET};
	int ret;

	/* The CQ cannot overrun even if every WQE completes, as they do after an error. */
	ret = pinion_cq_create(device, base->wqe_mask + 1, false, NULL, &txq->cq, &base->cq_object);
	if (ret < 0)
		return ret;
	attr.send_cq = attr.recv_cq = base->cq_object;
	base->qp = ibv_create_qp(device->pd.verbs, &attr);
	if (base->qp == NULL)
		return pinion_errno();
	ret = -mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {base->qp, &ring}}, MLX5DV_OBJ_QP);
	if (ret < 0)
		return ret;
	if (ring.sq.wqe_cnt != base->wqe_mask + 1)
		return -ERANGE;
	txq->wqes = ring.sq.buf;
	txq->db_record = &ring.dbrec[MLX5_SND_DBR];
	txq->uar = ring.bf.reg;
	base->uar_offset = ring.uar_mmap_offset + (uintptr_t)ring.bf.reg % pinion_base_page_size();
	txq->qp_number = rte_cpu_to_be_64(base->qp->qp_num << 8);
	txq->ethernet = (struct pinion_tx_ethernet){0};
	txq->short_flags = base->signals = 0;
	/* A burst may peek at this while the control thread replaces a broken CQ. */
	__atomic_store_n(&txq->short_packets, 0, __ATOMIC_RELAXED);
	txq->flush_mask = flush_mask(base->config->devargs->sq_db_nc, &ring);
	return 0;
}

static void
rewind_ring(struct pinion_txq *base)
{
	struct pinion_mlx5_txq *txq = pinion_mlx5_txq(base);

	pinion_cq_discard(&txq->cq, 0);
	base->signals = txq->cq.index;
	__atomic_store_n(&txq->short_packets, 0, __ATOMIC_RELAXED);
	*txq->db_record = 0;
	rte_io_wmb();
}

static void
poll_cq(struct pinion_txq *base)
{
	/* The caller has ended the queue's patience. */
	pinion_mlx5_txq(base)->short_packets = 0;
	tx_poll_cq(pinion_mlx5_txq(base), 0);
}

static void
name_mode(const struct pinion_txq *base, const char *burst, struct rte_eth_burst_mode *mode)
{
	static const char *const styles[] = {
		[PINION_TX_EMPW] = "eMPW",
		[PINION_TX_EMPW_INLINE] = "eMPW, inline",
		[PINION_TX_SEND] = "SEND",
		[PINION_TX_SEND_HEADER] = "SEND, inline",
		[PINION_TX_SEND_INLINE] = "SEND, inline",
	};
	uint8_t style = container_of(base, const struct pinion_mlx5_txq, base)->style;
	const char *variant = base->fast_free ? ", fast free" : "";

	snprintf(mode->info, sizeof(mode->info), "%s %s%s", burst, styles[style],
		 base->offload_flags != 0 ? ", offloads" : variant);
}

const struct pinion_txq_ops pinion_mlx5_txq_ops = {
	.size = sizeof(struct pinion_mlx5_txq),
	.plan = plan,
	.create = create,
	.rewind = rewind_ring,
	.poll = poll_cq,
	.signal = pinion_tx_post_nop,
	.count_from = pinion_tx_count_from,
	.progress = pinion_tx_progress,
	.holds_lkey = pinion_tx_holds_lkey,
	.error_text = pinion_cqe_error_text,
	.name_mode = name_mode,
};
