/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <infiniband/mlx5dv.h>

#include <rte_malloc.h>

#include "device/log.h"
#include "device/trace/points.h"
#include "queue/queue.h"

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
	/*
	 * The kernel tells the firmware the QP state that it last saw, and a query refreshes that.
	 */
	ibv_query_qp(qp, &queried, IBV_QP_STATE, &created);
	return -ibv_modify_qp(qp, &reset, IBV_QP_STATE);
}

int
pinion_log_create_failure(const struct pinion_device *device, const char *what, int error)
{
	const char *remedy = "";

	if (error == -EPERM)
		remedy = ". Run as root, or grant CAP_NET_RAW";
	else if (error == -EOPNOTSUPP && device->caps.needs_steering_option)
		remedy = ". Load mlx4_core with log_num_mgm_entry_size=-1";
	else if (error == -ENOMEM)
		remedy = ". Rings need room in DPDK's heap and under RLIMIT_MEMLOCK (ulimit -l), "
			 "and a doorbell page, which all users of the card draw on";
	PINION_LOG(ERR, device->name, "cannot create %s: %s%s", what, strerror(-error), remedy);
	return error;
}

void
pinion_log_restart_failure(const struct pinion_device *device, const char *direction,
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

const char *
pinion_cqe_error_text(unsigned int syndrome)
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

const char *
pinion_loss_name(enum pinion_direction direction, enum pinion_counter counter)
{
	static const char *const names[PINION_DIRECTIONS][PINION_COUNTERS] = {
		[PINION_RX][PINION_LONG_FRAMES] = "rx_too_long_dropped",
		[PINION_RX][PINION_FAILED_FRAMES] = "rx_failed_dropped",
		[PINION_RX][PINION_UNREAD_FRAMES] = "rx_unread_dropped",
		[PINION_TX][PINION_BAD_PACKETS] = "tx_invalid_dropped",
		[PINION_TX][PINION_NO_LKEY_PACKETS] = "tx_no_key_dropped",
		[PINION_TX][PINION_UNREADABLE_PACKETS] = "tx_unreadable_dropped",
		[PINION_TX][PINION_LOST_PACKETS] = "tx_failed_dropped",
	};

	return names[direction][counter];
}

void
pinion_count_loss(struct pinion_counters *counters, const struct pinion_config *config,
		  enum pinion_direction direction, uint16_t index, enum pinion_counter cause,
		  uint32_t packets)
{
	if (packets == 0)
		return;
	counters->total[cause] += packets;
	pinion_trace_loss(config->port_id, index, pinion_loss_name(direction, cause), packets);
}
