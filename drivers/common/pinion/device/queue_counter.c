/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <rte_eal.h>

#include "device/log.h"
#include "device/prm.h"
#include "device/queue_counter.h"

static void
log_refusal(const struct pinion_device *device, int error)
{
	PINION_LOG(NOTICE, device->name,
		   "missed frames go uncounted: sysfs has no hw_counters, and a DevX counter "
		   "fails: %s",
		   strerror(error));
}

void
pinion_queue_counter_open(struct pinion_queue_counter *counter, const struct pinion_device *device)
{
	uint32_t in[DEVX_ST_SZ_DW(mbox_in)] = {0}, out[DEVX_ST_SZ_DW(create_out)] = {0};

	*counter = (struct pinion_queue_counter){0};
	if (!device->caps.devx) {
		log_refusal(device, EOPNOTSUPP);
		return;
	}
	DEVX_SET(mbox_in, in, opcode, PINION_CMD_ALLOC_Q_COUNTER);
	counter->object = mlx5dv_devx_obj_create(device->context, in, sizeof(in), out, sizeof(out));
	if (counter->object == NULL)
		log_refusal(device, errno);
	else
		counter->id = (uint8_t)DEVX_GET(create_out, out, number);
}

void
pinion_queue_counter_close(struct pinion_queue_counter *counter)
{
	if (counter->object != NULL)
		mlx5dv_devx_obj_destroy(counter->object);
	counter->object = NULL;
}

void
pinion_queue_counter_attach(const struct pinion_queue_counter *counter,
			    const struct pinion_device *device, struct ibv_wq *wq)
{
	uint32_t in[DEVX_ST_SZ_DW(modify_rq_in)] = {0}, out[DEVX_ST_SZ_DW(create_out)] = {0};
	int error;

	if (counter->object == NULL)
		return;
	DEVX_SET(modify_rq_in, in, opcode, PINION_CMD_MODIFY_RQ);
	DEVX_SET(modify_rq_in, in, rqn, wq->wq_num);
	DEVX_SET(modify_rq_in, in, rq_state, PINION_RQC_STATE_READY);
	DEVX_SET(modify_rq_in, in, ctx.state, PINION_RQC_STATE_READY);
	DEVX_SET64(modify_rq_in, in, modify_bitmask, PINION_MODIFY_RQ_COUNTER_SET_ID);
	DEVX_SET(modify_rq_in, in, ctx.counter_set_id, counter->id);
	error = mlx5dv_devx_wq_modify(wq, in, sizeof(in), out, sizeof(out));
	if (error != 0)
		log_refusal(device, error);
}

int
pinion_queue_counter_read(const struct pinion_queue_counter *counter, uint32_t *missed)
{
	uint32_t in[DEVX_ST_SZ_DW(query_q_counter_in)] = {0};
	uint32_t out[DEVX_ST_SZ_DW(query_q_counter_out)] = {0};
	int ret;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return -ENOTSUP;
	DEVX_SET(query_q_counter_in, in, head.opcode, PINION_CMD_QUERY_Q_COUNTER);
	DEVX_SET(query_q_counter_in, in, counter_set_id, counter->id);
	ret = -mlx5dv_devx_obj_query(counter->object, in, sizeof(in), out, sizeof(out));
	*missed = DEVX_GET(query_q_counter_out, out, out_of_buffer);
	return ret;
}
