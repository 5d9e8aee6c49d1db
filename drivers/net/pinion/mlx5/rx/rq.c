/* SPDX-License-Identifier: BSD-3-Clause */

/* The card's side of an Rx queue whose descriptors and completions the bursts handle themselves. */

#include <rte_io.h>

#include "device/log.h"
#include "port/port.h"
#include "queue/rxq.h"

_Static_assert(offsetof(struct mlx5_cqe64, byte_cnt) == 44 && sizeof(struct pinion_mini_cqe) == 8,
	       "the vector burst shuffles completions by position");
_Static_assert(offsetof(struct pinion_rxq, mbufs) + sizeof(void *) <= 64,
	       "what every burst needs must be in one cache line");

static int
create(struct pinion_rxq *rxq)
{
	struct pinion_device *device = rxq->port->device;
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = rxq->size,
		.max_sge = rxq->segment_stride,
		.pd = device->pd.verbs,
	};
	/* The packets of a compressed block share one timestamp. */
	bool compressed = device->caps.cqe_compression && rxq->port->devargs->rxq_cqe_comp_en &&
			  rxq->segment_count == 1 && !(rxq->extras & PINION_RX_TIMESTAMP);
	struct mlx5dv_rwq ring = {0};
	int ret;

	ret = pinion_cq_create(device, rxq->size, compressed, rxq->channel, &rxq->cq,
			       &rxq->cq_object);
	if (ret < 0)
		return ret;
	rxq->block_end = 0;
	rxq->strips = rxq->extras & PINION_RX_VLAN;
	if (rxq->strips) {
		attr.comp_mask = IBV_WQ_INIT_ATTR_FLAGS;
		attr.create_flags = IBV_WQ_FLAGS_CVLAN_STRIPPING;
	}
	attr.cq = rxq->cq_object;
	rxq->wq = ibv_create_wq(device->context, &attr);
	if (rxq->wq == NULL)
		return pinion_errno();
	ret = -mlx5dv_init_obj(&(struct mlx5dv_obj){.rwq = {rxq->wq, &ring}}, MLX5DV_OBJ_RWQ);
	if (ret < 0)
		return ret;
	/* MLX5_RWQ_SIGNATURE in the environment would widen the descriptors. */
	if (ring.wqe_cnt != rxq->size || ring.stride != rxq->segment_stride * sizeof(rxq->wqes[0]))
		return -ERANGE;
	rxq->wqes = ring.buf;
	rxq->record = ring.dbrec;
	return 0;
}

static void
destroy(struct pinion_rxq *rxq)
{
	if (rxq->wq != NULL)
		ibv_destroy_wq(rxq->wq);
	if (rxq->cq_object != NULL)
		ibv_destroy_cq(rxq->cq_object);
}

static int
run(struct pinion_rxq *rxq)
{
	int ret = pinion_rxq_set_wq_state(rxq, IBV_WQS_RDY);

	if (ret < 0)
		return ret;
	if (rxq->segment_count > 1)
		pinion_rx_write_chains(rxq);
	else
		pinion_rx_write_descriptors(rxq, 0, rxq->posted);
	/* A failure has been logged, and the packets are good either way. */
	pinion_rx_update_vlan_strip(rxq);
	pinion_rx_ring_doorbell(rxq);
	return 0;
}

static int
reset(struct pinion_rxq *rxq)
{
	/* Not from block_left: a process that was killed in a burst leaves that at any value. */
	uint32_t rest_of_block = rxq->block_end - rxq->cq.index;
	int ret = pinion_rxq_reset_wq(rxq);

	if (ret < 0)
		return ret;
	pinion_cq_discard(&rxq->cq,
			  rxq->block_left > 0 && rest_of_block <= rxq->size ? rest_of_block : 0);
	rxq->block_left = rxq->block_done = 0;
	*rxq->record = 0;
	rte_io_wmb();
	return 0;
}

/* ibv_req_notify_cq() would name libmlx5's consumer index, which never moves. */
static int
arm(struct pinion_rxq *rxq)
{
	enum {
		ARM_RECORD = 1,
		SEQUENCE_SHIFT = 28
	};
	uint32_t request = rxq->interrupts % 4 << SEQUENCE_SHIFT | MLX5_CQ_DB_REQ_NOT |
			   (rxq->cq.index & 0xffffff);
	struct mlx5dv_cq ring = {0};
	int ret = -mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {rxq->cq_object, &ring}},
				   MLX5DV_OBJ_CQ);

	if (ret < 0)
		return ret;
	rxq->cq.record[ARM_RECORD] = rte_cpu_to_be_32(request);
	/* The register may be write-combining: order it behind the record, and then flush it. */
	rte_wmb();
	rte_write64_relaxed(rte_cpu_to_be_64((uint64_t)request << 32 | ring.cqn),
			    RTE_PTR_ADD(ring.cq_uar, MLX5_CQ_DOORBELL));
	rte_wmb();
	return 0;
}

const struct pinion_rx_ring_ops pinion_rx_direct_ring = {
	.create = create,
	.destroy = destroy,
	.run = run,
	.reset = reset,
	.arm = arm,
	.error_text = pinion_cqe_error_text,
};
