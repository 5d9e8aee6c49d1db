/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_io.h>

#include "device/log.h"
#include "mlx5/rx/mprq.h"
#include "mlx5/rx/offloads.h"
#include "mlx5/rx/rq.h"
#include "mlx5/rx/slow.h"
#include "queue/burst/rx_ring.h"
#include "queue/rx_control.h"

_Static_assert(offsetof(struct pinion_rxq, counters.total[PINION_BYTES + 1]) <= 64 &&
		       offsetof(struct pinion_mlx5_rxq, session_end) -
				       offsetof(struct pinion_mlx5_rxq, cq) <
			       64,
	       "what every burst needs must be in two cache lines");

static bool
pads(const struct pinion_config *config)
{
	return config->devargs->rxq_pkt_pad_en && config->device->caps.end_padding;
}

static int
create_rq(struct pinion_mlx5_rxq *rxq)
{
	struct pinion_rxq *base = &rxq->base;
	const struct pinion_device *device = base->config->device;
	const struct pinion_mprq *mprq = &rxq->mprq;
	const bool strided = mprq->buffers != NULL;
	struct ibv_wq_init_attr attr = {
		.wq_type = IBV_WQT_RQ,
		.max_wr = strided ? mprq->wqes : base->size,
		.max_sge = base->segment_stride,
		.pd = device->pd.verbs,
		.cq = base->cq_object,
		.create_flags = (base->strips ? IBV_WQ_FLAGS_CVLAN_STRIPPING : 0) |
				(pinion_rxq_keeps_crc(base) ? IBV_WQ_FLAGS_SCATTER_FCS : 0) |
				(pads(base->config) ? IBV_WQ_FLAGS_PCI_WRITE_END_PADDING : 0),
	};
	struct mlx5dv_wq_init_attr direct = {
		.comp_mask = strided ? MLX5DV_WQ_INIT_ATTR_MASK_STRIDING_RQ : 0,
		.striding_rq_attrs = {mprq->log_stride_size, mprq->log_strides, 0},
	};
	struct mlx5dv_rwq ring = {0};
	int ret;

	attr.comp_mask = attr.create_flags != 0 ? IBV_WQ_INIT_ATTR_FLAGS : 0;
	base->wq = mlx5dv_create_wq(device->context, &attr, &direct);
	if (base->wq == NULL)
		return pinion_errno();
	ret = -mlx5dv_init_obj(&(struct mlx5dv_obj){.rwq = {base->wq, &ring}}, MLX5DV_OBJ_RWQ);
	if (ret < 0)
		return ret;
	/* MLX5_RWQ_SIGNATURE in the environment would widen the WQEs. */
	if (ring.wqe_cnt != (strided ? mprq->wqes : base->size) ||
	    ring.stride != (base->segment_stride + strided) * sizeof(rxq->wqes[0]))
		return -ERANGE;
	rxq->wqes = ring.buf;
	rxq->db_record = ring.dbrec;
	return 0;
}

/* Returns NULL, or why the queue cannot have the mini-CQE format that the devarg names. */
static const char *
obstacle_to_format(const struct pinion_mlx5_rxq *rxq)
{
	const struct pinion_config *config = rxq->base.config;
	const struct pinion_caps *caps = &config->device->caps;

	if (config->devargs->rxq_cqe_comp_en == PINION_MINI_CQE_FLOW_TAG ?
		    !caps->mini_cqe_flow_tag :
		    !caps->mini_cqe_header_types)
		return "the card lacks that format, or DevX";
	if (pinion_rxq_offloads(&rxq->base) & RTE_ETH_RX_OFFLOAD_RSS_HASH)
		return "the RSS hash offload is on";
	if (config->rx_interrupts || rxq->mprq.buffers != NULL)
		return "it has interrupts, or is multi-packet";
	return NULL;
}

static uint8_t
choose_mini_cqe_format(const struct pinion_mlx5_rxq *rxq)
{
	const struct pinion_config *config = rxq->base.config;
	const char *obstacle;

	if (!pinion_devargs_want_devx_rqs(config->devargs))
		return PINION_MINI_CQE_HASH;
	obstacle = obstacle_to_format(rxq);
	if (obstacle == NULL)
		return config->devargs->rxq_cqe_comp_en;
	PINION_LOG(NOTICE, config->name, "Rx queue %u compresses as with rxq_cqe_comp_en=1: %s",
		   rxq->base.index, obstacle);
	return PINION_MINI_CQE_HASH;
}

static int
create_with_devx(struct pinion_mlx5_rxq *rxq)
{
	struct pinion_rxq *base = &rxq->base;
	struct pinion_device *device = base->config->device;
	struct ibv_wq_init_attr attr = {.max_wr = 1, .max_sge = 1, .pd = device->pd.verbs};
	int ret;

	base->cq_object = attr.cq = ibv_create_cq(device->context, 1, NULL, NULL, 0);
	base->wq = attr.cq == NULL ? NULL : ibv_create_wq(device->context, &attr);
	ret = base->wq == NULL ? pinion_errno() : pinion_rxq_set_wq_state(base, IBV_WQS_RDY);
	if (ret == 0)
		ret = pinion_devx_rq_create(
			device,
			&(struct pinion_devx_rq_params){base->size, base->segment_stride,
							rxq->mini_cqe_format, base->strips,
							pads(base->config),
							pinion_rxq_keeps_crc(base), base->wq},
			&base->devx);
	if (ret < 0)
		return ret;
	rxq->cq = (struct pinion_cq){base->devx.cq.entries, base->devx.cq.db_record, 0, base->size};
	for (uint32_t i = 0; i < base->size; i++)
		rxq->cq.cqes[i].op_own = PINION_CQE_EMPTY;
	rxq->wqes = base->devx.rq.entries;
	rxq->db_record = base->devx.rq.db_record;
	pinion_rxq_want_extras(base, PINION_RX_MINI_CQES);
	return 0;
}

static int
create(struct pinion_rxq *base)
{
	struct pinion_mlx5_rxq *rxq = pinion_mlx5_rxq(base);
	struct pinion_device *device = base->config->device;
	/* The packets of a compression session would share one timestamp, and one LRO state. */
	bool compressed = device->caps.cqe_compression && base->config->devargs->rxq_cqe_comp_en &&
			  !(base->extras & (PINION_RX_TIMESTAMP | PINION_RX_LRO));
	int ret;

	rxq->session_end = rxq->session_left = rxq->session_done = 0;
	memset(&rxq->title_cqe, 0, sizeof(rxq->title_cqe));
	base->strips = base->extras & PINION_RX_VLAN;
	pinion_mprq_open(rxq);
	rxq->mini_cqe_format = compressed ? choose_mini_cqe_format(rxq) : PINION_MINI_CQE_HASH;
	if (rxq->mini_cqe_format != PINION_MINI_CQE_HASH)
		return create_with_devx(rxq);
	ret = pinion_cq_create(device, base->size, compressed, base->channel, &rxq->cq,
			       &base->cq_object);
	return ret < 0 ? ret : create_rq(rxq);
}

static void
destroy(struct pinion_rxq *base)
{
	pinion_devx_rq_destroy(&base->devx);
	__atomic_fetch_and(&base->extras, ~PINION_RX_MINI_CQES, __ATOMIC_SEQ_CST);
	if (base->wq != NULL)
		ibv_destroy_wq(base->wq);
	if (base->cq_object != NULL)
		ibv_destroy_cq(base->cq_object);
	pinion_mprq_close(pinion_mlx5_rxq(base));
}

static int
run(struct pinion_rxq *base)
{
	struct pinion_mlx5_rxq *rxq = pinion_mlx5_rxq(base);
	int ret = base->devx.rq.object != NULL ? pinion_devx_rq_run(&base->devx) :
						 pinion_rxq_set_wq_state(base, IBV_WQS_RDY);

	if (ret < 0)
		return ret;
	if (rxq->mprq.buffers != NULL)
		pinion_mprq_rewind(rxq);
	else
		pinion_rx_write_ring(base, rxq->wqes);
	/* A failure has been logged, and the packets are good either way. */
	pinion_rxq_update_vlan_strip(base);
	pinion_rx_ring_doorbell(rxq, rxq->mprq.buffers != NULL ? rxq->mprq.wqes : base->posted);
	return 0;
}

static int
reset(struct pinion_rxq *base)
{
	struct pinion_mlx5_rxq *rxq = pinion_mlx5_rxq(base);
	int ret = base->devx.rq.object != NULL ? pinion_devx_rq_reset(&base->devx) :
						 pinion_rxq_reset_wq(base);

	if (ret < 0)
		return ret;
	pinion_rx_discard(base);
	*rxq->db_record = 0;
	rte_io_wmb();
	return 0;
}

/* ibv_req_notify_cq() would name libmlx5's consumer index, which never moves. */
static int
arm(struct pinion_rxq *base)
{
	struct pinion_mlx5_rxq *rxq = pinion_mlx5_rxq(base);
	enum {
		ARM_RECORD = 1,
		SEQUENCE_SHIFT = 28
	};
	uint32_t request = base->interrupts % 4 << SEQUENCE_SHIFT | MLX5_CQ_DB_REQ_NOT |
			   (rxq->cq.index & 0xffffff);
	struct mlx5dv_cq ring = {0};
	int ret = -mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {base->cq_object, &ring}},
				   MLX5DV_OBJ_CQ);

	if (ret < 0)
		return ret;
	rxq->cq.db_record[ARM_RECORD] = rte_cpu_to_be_32(request);
	/*
	 * The UAR may be write-combining: order the doorbell behind its record, and then flush it.
	 */
	rte_wmb();
	rte_write64_relaxed(rte_cpu_to_be_64((uint64_t)request << 32 | ring.cqn),
			    RTE_PTR_ADD(ring.cq_uar, MLX5_CQ_DOORBELL));
	rte_wmb();
	return 0;
}

const struct pinion_rxq_ops pinion_mlx5_rxq_ops = {
	.size = sizeof(struct pinion_mlx5_rxq),
	.create = create,
	.destroy = destroy,
	.prepare_fields = pinion_rx_prepare_fields,
	.run = run,
	.reset = reset,
	.discard = pinion_rx_discard,
	.arm = arm,
	.error_text = pinion_cqe_error_text,
	.queue_count = pinion_rx_count_ready,
	.descriptor_status = pinion_rx_descriptor_status,
};
