/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <rte_malloc.h>

#include "device/log.h"
#include "queue/queue.h"

int
pinion_cq_create(struct pinion_device *device, uint32_t size, bool compressed,
		 struct ibv_comp_channel *channel, struct pinion_cq *cq, struct ibv_cq **object)
{
	/* libmlx5 adds one entry, and then rounds up. */
	struct ibv_cq_init_attr_ex attr = {.cqe = size - 1, .channel = channel};
	/* In-tree mlx5 may have changed the default size through the environment. */
	struct mlx5dv_cq_init_attr direct = {
		.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
		.cqe_size = sizeof(struct mlx5_cqe64),
	};
	struct mlx5dv_cq ring = {0};
	struct ibv_cq_ex *created;
	int ret;

	if (compressed) {
		direct.comp_mask |= MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE;
		direct.cqe_comp_res_format = MLX5DV_CQE_RES_FORMAT_HASH;
	}
	created = mlx5dv_create_cq(device->context, &attr, &direct);
	if (created == NULL)
		return pinion_errno();
	*object = ibv_cq_ex_to_cq(created);
	ret = -mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {*object, &ring}}, MLX5DV_OBJ_CQ);
	*cq = (struct pinion_cq){.cqes = ring.buf, .record = ring.dbrec, .size = size};
	return ret == 0 && ring.cqe_cnt != size ? -ERANGE : ret;
}

void
pinion_cq_discard(struct pinion_cq *cq, uint32_t block_slots)
{
	for (;;) {
		const volatile struct mlx5_cqe64 *cqe;

		for (; block_slots > 0; block_slots--)
			pinion_cq_at(cq, cq->index++)->op_own = PINION_CQE_EMPTY;
		cqe = pinion_cq_at(cq, cq->index);
		if (!pinion_cq_has(cq, cq->index, cqe->op_own))
			break;
		block_slots = (cqe->op_own & PINION_CQE_FORMAT) == PINION_CQE_COMPRESSED ?
				      rte_be_to_cpu_32(cqe->byte_cnt) :
				      1;
	}
	pinion_cq_release(cq);
}

const char *
pinion_cqe_error_text(uint8_t syndrome)
{
	switch (syndrome) {
	case MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR:
		return "length error: the frame does not fit its descriptor or the port";
	case MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR:
		return "operation error: the card rejects a descriptor";
	case MLX5_CQE_SYNDROME_LOCAL_PROT_ERR:
		return "protection error: a buffer is outside its key";
	case MLX5_CQE_SYNDROME_WR_FLUSH_ERR:
		return "flush: the queue was in error already";
	case MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR:
		return "access error: a key lacks the right";
	default:
		return "an error that Ethernet queues should not have";
	}
}

int
pinion_qp_activate(struct ibv_qp *qp, uint8_t verbs_port, enum ibv_qp_state goal)
{
	struct ibv_qp_attr attr = {.port_num = verbs_port, .qkey = PINION_QKEY};
	bool datagrams = qp->qp_type == IBV_QPT_UD;
	int ret = 0;

	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= goal && ret == 0; attr.qp_state++) {
		int mask = IBV_QP_STATE;

		if (attr.qp_state == IBV_QPS_INIT)
			mask |= IBV_QP_PORT | (datagrams ? IBV_QP_PKEY_INDEX | IBV_QP_QKEY : 0);
		if (attr.qp_state == IBV_QPS_RTS && datagrams)
			mask |= IBV_QP_SQ_PSN;
		ret = -ibv_modify_qp(qp, &attr, mask);
	}
	return ret;
}

int
pinion_qp_reset(struct ibv_qp *qp)
{
	struct ibv_qp_attr reset = {.qp_state = IBV_QPS_RESET}, queried;
	struct ibv_qp_init_attr created;

	if (ibv_modify_qp(qp, &reset, IBV_QP_STATE) == 0)
		return 0;
	/* The kernel tells the firmware the state that it last saw, and a query refreshes that. */
	ibv_query_qp(qp, &queried, IBV_QP_STATE, &created);
	return -ibv_modify_qp(qp, &reset, IBV_QP_STATE);
}

int
pinion_queue_refused(const struct pinion_device *device, const char *what, int error)
{
	const char *remedy = "";

	if (error == -EPERM)
		remedy = ". Run as root, or grant CAP_NET_RAW";
	else if (error == -EOPNOTSUPP && device->caps.kind == PINION_DEVICE_MLX4 &&
		 !device->caps.flow_steering)
		remedy = ". Load mlx4_core with log_num_mgm_entry_size=-1";
	else if (error == -ENOMEM)
		remedy = ". Rings need room in DPDK's heap and under RLIMIT_MEMLOCK (ulimit -l)";
	PINION_LOG(ERR, device->name, "cannot create %s: %s%s", what, strerror(-error), remedy);
	return error;
}

void
pinion_queue_restart_refused(const struct pinion_device *device, const char *direction,
			     uint16_t index, int error)
{
	PINION_LOG(ERR, device->name,
		   "the card refuses to restart %s queue %u: %s. Pinion keeps trying; if that does "
		   "not help, stop and start the port",
		   direction, index, strerror(-error));
}

void *
pinion_queue_alloc(const struct pinion_device *device, size_t size, int socket)
{
	void *memory = rte_zmalloc_socket("pinion_queue", size, RTE_CACHE_LINE_SIZE, socket);

	if (memory == NULL)
		PINION_LOG(
			ERR, device->name,
			"DPDK's heap lacks %zu bytes on socket %d for a queue. Give it more memory",
			size, socket);
	return memory;
}
