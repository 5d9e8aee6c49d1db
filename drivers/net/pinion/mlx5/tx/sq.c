/* SPDX-License-Identifier: BSD-3-Clause */

/* The card's side of a send queue whose descriptors the bursts write themselves. */

#include "device/log.h"
#include "mlx5/tx/wqe.h"
#include "port/port.h"

/* The most inline bytes that fit a descriptor: alone, and before the longest chain. */
#define MAX_SEND_INLINE (PINION_WQE_SEGMENTS * PINION_SEGMENT - PINION_INLINE_OFFSET)
#define MAX_HEADER_INLINE (MAX_SEND_INLINE - PINION_TX_MAX_CHAIN * PINION_SEGMENT)
#define MAX_EMPW_INLINE (MAX_SEND_INLINE - 2 - sizeof(rte_be32_t))

_Static_assert(offsetof(struct pinion_txq, mbufs) + sizeof(void *) <= 64,
	       "the indices must be in one cache line");
_Static_assert(sizeof(struct mlx5_wqe_ctrl_seg) +
			       offsetof(struct mlx5_wqe_eth_seg, inline_hdr_start) ==
		       PINION_INLINE_OFFSET,
	       "inline bytes must start where rdma-core has them");

/* Inlining spends the processor's time to save the bus's, which pays only with many queues. */
static void
choose_descriptors(struct pinion_txq *txq)
{
	const struct pinion_port *port = txq->port;
	const struct pinion_devargs *devargs = port->devargs;
	bool inlines =
		port->data->nb_tx_queues >= devargs->txqs_min_inline && devargs->txq_inline_max > 0;
	uint64_t header = RTE_MAX(devargs->txq_inline_min, (uint64_t)port->device->caps.min_inline);

	txq->min_inline =
		header == 0 ? 0 : RTE_MIN(RTE_MAX(header, PINION_INLINE_HEADER), MAX_HEADER_INLINE);
	txq->min_length = header == 0 ? RTE_ETHER_HDR_LEN : PINION_INLINE_HEADER;
	txq->max_chain = PINION_TX_MAX_CHAIN;
	txq->send_inline = inlines ? RTE_MIN(devargs->txq_inline_max, MAX_SEND_INLINE) : 0;
	txq->empw_inline = inlines ? RTE_MIN(devargs->txq_inline_mpw, MAX_EMPW_INLINE) : 0;

	/* eMPW cannot inline a part of a packet. */
	if (!port->device->caps.empw || !devargs->txq_mpw_en || txq->min_inline > 0)
		txq->style =
			inlines || txq->min_inline > 0 ? PINION_TX_SEND_INLINE : PINION_TX_SEND;
	else
		txq->style = txq->empw_inline > 0 ? PINION_TX_EMPW_INLINE : PINION_TX_EMPW;
}

/* About enough for the queue's packets, if each has one mbuf and a descriptor of its own. */
static uint32_t
blocks_wanted(const struct pinion_txq *txq)
{
	uint32_t inlined = RTE_MAX(RTE_MAX(txq->send_inline, txq->empw_inline), txq->min_inline);
	uint32_t segments = tx_segments_for(PINION_INLINE_OFFSET + inlined) + 1;
	uint32_t blocks = txq->size * tx_blocks_for(segments);

	/* Rounded down, as few packets are of the longest kind, and a large ring is slow. */
	return RTE_MIN(rte_align32prevpow2(blocks), txq->port->limits.tx_ring);
}

static uint32_t
plan(struct pinion_txq *txq)
{
	choose_descriptors(txq);
	return blocks_wanted(txq);
}

static int
create(struct pinion_txq *txq)
{
	struct pinion_device *device = txq->port->device;
	/* With one segment and no inline data, libmlx5 sets one block aside for each request. */
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.cap = {.max_send_wr = txq->wqe_mask + 1, .max_send_sge = 1},
	};
	struct mlx5dv_qp ring = {.comp_mask = MLX5DV_QP_MASK_UAR_MMAP_OFFSET};
	int ret;

	/* Each descriptor has a packet, so even if all of them complete this cannot overrun. */
	ret = pinion_cq_create(device, txq->size, false, NULL, &txq->cq, &txq->cq_object);
	if (ret < 0)
		return ret;
	attr.send_cq = attr.recv_cq = txq->cq_object;
	txq->qp = ibv_create_qp(device->pd.verbs, &attr);
	if (txq->qp == NULL)
		return pinion_errno();
	ret = -mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {txq->qp, &ring}}, MLX5DV_OBJ_QP);
	if (ret < 0)
		return ret;
	if (ring.sq.wqe_cnt != txq->wqe_mask + 1)
		return -ERANGE;
	txq->wqes = ring.sq.buf;
	txq->record = &ring.dbrec[MLX5_SND_DBR];
	txq->doorbell = ring.bf.reg;
	txq->doorbell_place =
		ring.uar_mmap_offset + (uintptr_t)ring.bf.reg % pinion_base_page_size();
	txq->number = rte_cpu_to_be_64(txq->qp->qp_num << 8);
	return 0;
}

static void
rewind_ring(struct pinion_txq *txq)
{
	pinion_cq_discard(&txq->cq, 0);
	*txq->record = 0;
	rte_io_wmb();
}

const struct pinion_tx_ring_ops pinion_tx_direct_ring = {
	.plan = plan,
	.create = create,
	.rewind = rewind_ring,
	.progress = pinion_tx_progress,
	.holds_key = pinion_tx_holds_key,
	.error_text = pinion_cqe_error_text,
};
