/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include <rte_malloc.h>

#include "device/cpu.h"
#include "device/devx_rq.h"
#include "device/log.h"
#include "device/prm.h"

/* A ring's doorbell record follows its entries, in the same umem. */
#define RECORD_BYTES 64

static int
allocate_ring(struct pinion_device *device, size_t bytes, struct pinion_devx_ring *ring)
{
	size_t size = RTE_ALIGN_CEIL(bytes + RECORD_BYTES, pinion_base_page_size());

	ring->entries = pinion_ring_alloc(size, device);
	if (ring->entries == NULL)
		return -ENOMEM;
	memset(ring->entries, 0, size);
	ring->db_record = RTE_PTR_ADD(ring->entries, bytes);
	ring->umem =
		mlx5dv_devx_umem_reg(device->context, ring->entries, size, IBV_ACCESS_LOCAL_WRITE);
	return ring->umem == NULL ? pinion_errno() : 0;
}

/* The firmware counts page sizes from 4 KiB. */
static uint32_t
log_page_size(void)
{
	return rte_log2_u32(pinion_base_page_size() / RTE_PGSIZE_4K);
}

static int
create_object(struct pinion_device *device, const void *in, size_t length, uint16_t fatal_event,
	      uintptr_t cookie, struct pinion_devx_ring *ring)
{
	uint32_t out[DEVX_ST_SZ_DW(create_out)] = {0};

	ring->object = mlx5dv_devx_obj_create(device->context, in, length, out, sizeof(out));
	if (ring->object == NULL)
		return pinion_errno();
	ring->number = DEVX_GET(create_out, out, number);
	return -mlx5dv_devx_subscribe_devx_event(device->devx_events, ring->object,
						 sizeof(fatal_event), &fatal_event, cookie);
}

static int
create_cq(struct pinion_device *device, const struct pinion_devx_rq_params *params,
	  struct pinion_devx_rq *queue)
{
	const size_t bytes = params->size * sizeof(struct mlx5_cqe64);
	uint32_t in[DEVX_ST_SZ_DW(create_cq_in)] = {0}, eqn;
	void *cqc = DEVX_ADDR_OF(create_cq_in, in, cqc);
	int ret = allocate_ring(device, bytes, &queue->cq);

	/* The CQ is never armed, but must name an EQ and a UAR all the same. */
	if (ret == 0)
		ret = -mlx5dv_devx_query_eqn(device->context, 0, &eqn);
	if (ret < 0)
		return ret;
	queue->uar = mlx5dv_devx_alloc_uar(device->context, MLX5DV_UAR_ALLOC_TYPE_NC);
	if (queue->uar == NULL)
		return pinion_errno();
	DEVX_SET(create_cq_in, in, head.opcode, PINION_CMD_CREATE_CQ);
	DEVX_SET(create_cq_in, in, cq_umem_id, queue->cq.umem->umem_id);
	DEVX_SET(create_cq_in, in, cq_umem_valid, 1);
	DEVX_SET(cqc, cqc, dbr_umem_id, queue->cq.umem->umem_id);
	DEVX_SET(cqc, cqc, dbr_umem_valid, 1);
	DEVX_SET64(cqc, cqc, dbr_addr, bytes);
	DEVX_SET(cqc, cqc, log_cq_size, rte_log2_u32(params->size));
	DEVX_SET(cqc, cqc, log_page_size, log_page_size());
	DEVX_SET(cqc, cqc, uar_page, queue->uar->page_id);
	DEVX_SET(cqc, cqc, c_eqn, eqn);
	DEVX_SET(cqc, cqc, cqe_comp_en, 1);
	DEVX_SET(cqc, cqc, mini_cqe_res_format, params->mini_cqe_format % 4);
	DEVX_SET(cqc, cqc, mini_cqe_res_format_ext, params->mini_cqe_format / 4);
	return create_object(device, in, sizeof(in), PINION_EVENT_CQ_ERROR,
			     (uintptr_t)params->stand_in->cq + PINION_COOKIE_CQ_ERROR, &queue->cq);
}

/* Returns the number of the queue counter that the kernel, or the port, has given this WQ. */
static int
counter_of(struct ibv_wq *wq)
{
	uint32_t in[DEVX_ST_SZ_DW(query_rq_in)] = {0}, out[DEVX_ST_SZ_DW(query_rq_out)] = {0};
	int ret;

	DEVX_SET(query_rq_in, in, opcode, PINION_CMD_QUERY_RQ);
	DEVX_SET(query_rq_in, in, rqn, wq->wq_num);
	ret = -mlx5dv_devx_wq_query(wq, in, sizeof(in), out, sizeof(out));
	return ret < 0 ? ret : (int)DEVX_GET(query_rq_out, out, ctx.counter_set_id);
}

static int
create_rq(struct pinion_device *device, const struct pinion_devx_rq_params *params,
	  struct pinion_devx_rq *queue)
{
	const size_t stride = params->segments * sizeof(struct mlx5_wqe_data_seg);
	uint32_t in[DEVX_ST_SZ_DW(create_rq_in)] = {0};
	void *rqc = DEVX_ADDR_OF(create_rq_in, in, ctx), *wq = DEVX_ADDR_OF(rqc, rqc, wq);
	int counter = counter_of(params->stand_in);
	int ret = counter < 0 ? counter : allocate_ring(device, params->size * stride, &queue->rq);

	if (ret < 0)
		return ret;
	DEVX_SET(create_rq_in, in, head.opcode, PINION_CMD_CREATE_RQ);
	DEVX_SET(rqc, rqc, vsd, !params->strips);
	DEVX_SET(rqc, rqc, scatter_fcs, params->keeps_crc);
	DEVX_SET(rqc, rqc, flush_in_error_en, 1);
	DEVX_SET(rqc, rqc, cqn, queue->cq.number);
	DEVX_SET(rqc, rqc, counter_set_id, counter);
	DEVX_SET(wq, wq, wq_type, PINION_WQ_TYPE_CYCLIC);
	DEVX_SET(wq, wq, end_padding_mode, params->pads);
	DEVX_SET(wq, wq, pd, device->pd.number);
	DEVX_SET(wq, wq, log_wq_stride, rte_log2_u32(stride));
	DEVX_SET(wq, wq, log_wq_pg_sz, log_page_size());
	DEVX_SET(wq, wq, log_wq_sz, rte_log2_u32(params->size));
	DEVX_SET(wq, wq, wq_umem_id, queue->rq.umem->umem_id);
	DEVX_SET(wq, wq, wq_umem_valid, 1);
	DEVX_SET(wq, wq, dbr_umem_id, queue->rq.umem->umem_id);
	DEVX_SET(wq, wq, dbr_umem_valid, 1);
	DEVX_SET64(wq, wq, dbr_addr, params->size * stride);
	return create_object(device, in, sizeof(in), PINION_EVENT_WQ_CATAS_ERROR,
			     (uintptr_t)params->stand_in->cq, &queue->rq);
}

int
pinion_devx_rq_create(struct pinion_device *device, const struct pinion_devx_rq_params *params,
		      struct pinion_devx_rq *queue)
{
	int ret = create_cq(device, params, queue);

	return ret < 0 ? ret : create_rq(device, params, queue);
}

static void
destroy_ring(const struct pinion_devx_ring *ring)
{
	if (ring->object != NULL)
		mlx5dv_devx_obj_destroy(ring->object);
	if (ring->umem != NULL)
		mlx5dv_devx_umem_dereg(ring->umem);
	rte_free(ring->entries);
}

void
pinion_devx_rq_destroy(struct pinion_devx_rq *queue)
{
	destroy_ring(&queue->rq);
	destroy_ring(&queue->cq);
	if (queue->uar != NULL)
		mlx5dv_devx_free_uar(queue->uar);
	*queue = (struct pinion_devx_rq){0};
}

static int
modify(const struct pinion_devx_rq *queue, uint32_t from, uint32_t to, uint64_t changes,
       bool strips)
{
	uint32_t in[DEVX_ST_SZ_DW(modify_rq_in)] = {0}, out[DEVX_ST_SZ_DW(create_out)] = {0};

	DEVX_SET(modify_rq_in, in, opcode, PINION_CMD_MODIFY_RQ);
	DEVX_SET(modify_rq_in, in, rqn, queue->rq.number);
	DEVX_SET(modify_rq_in, in, rq_state, from);
	DEVX_SET(modify_rq_in, in, ctx.state, to);
	DEVX_SET64(modify_rq_in, in, modify_bitmask, changes);
	DEVX_SET(modify_rq_in, in, ctx.vsd, changes != 0 && !strips);
	return -mlx5dv_devx_obj_modify(queue->rq.object, in, sizeof(in), out, sizeof(out));
}

int
pinion_devx_rq_run(struct pinion_devx_rq *queue)
{
	int ret = modify(queue, PINION_RQC_STATE_RESET, PINION_RQC_STATE_READY, 0, false);

	queue->ready = ret == 0;
	return ret;
}

int
pinion_devx_rq_reset(struct pinion_devx_rq *queue)
{
	int ret = !queue->ready ?
			  0 :
			  modify(queue, PINION_RQC_STATE_READY, PINION_RQC_STATE_RESET, 0, false);

	/* The command must name the present state, and the RQ enters that of error by itself. */
	if (ret < 0 && modify(queue, PINION_RQC_STATE_ERROR, PINION_RQC_STATE_RESET, 0, false) < 0)
		return ret;
	queue->ready = false;
	return 0;
}

int
pinion_devx_rq_set_stripping(struct pinion_devx_rq *queue, bool strips)
{
	return modify(queue, PINION_RQC_STATE_READY, PINION_RQC_STATE_READY, PINION_MODIFY_RQ_VSD,
		      strips);
}

int
pinion_devx_rqt_set(struct ibv_rwq_ind_table *rqt, const uint32_t *numbers, uint32_t count)
{
	const size_t length = DEVX_ST_SZ_BYTES(modify_rqt_in) + count * sizeof(rte_be32_t);
	uint32_t *in = calloc(1, length), out[DEVX_ST_SZ_DW(create_out)] = {0};
	int ret;

	if (in == NULL)
		return -ENOMEM;
	DEVX_SET(modify_rqt_in, in, opcode, PINION_CMD_MODIFY_RQT);
	DEVX_SET(modify_rqt_in, in, rqtn, rqt->ind_tbl_num);
	DEVX_SET64(modify_rqt_in, in, modify_bitmask, PINION_MODIFY_RQT_RQN_LIST);
	DEVX_SET(modify_rqt_in, in, rqt_max_size, count);
	DEVX_SET(modify_rqt_in, in, rqt_actual_size, count);
	for (uint32_t i = 0; i < count; i++)
		in[DEVX_ST_SZ_DW(modify_rqt_in) + i] = rte_cpu_to_be_32(numbers[i]);
	ret = -mlx5dv_devx_ind_tbl_modify(rqt, in, length, out, sizeof(out));
	free(in);
	return ret;
}
