/* SPDX-License-Identifier: BSD-3-Clause */

/* DPDK trace points, which --trace=pmd.net.pinion turns on. A packet that is not lost meets none.
 */
#ifndef PINION_TRACE_POINTS_H
#define PINION_TRACE_POINTS_H

#include <rte_trace_point.h>

/* clang-format off */
RTE_TRACE_POINT(pinion_trace_port_start,
	RTE_TRACE_POINT_ARGS(uint16_t port_id, int result),
	rte_trace_point_emit_u16(port_id);
	rte_trace_point_emit_int(result);
)

RTE_TRACE_POINT(pinion_trace_port_stop,
	RTE_TRACE_POINT_ARGS(uint16_t port_id),
	rte_trace_point_emit_u16(port_id);
)

RTE_TRACE_POINT(pinion_trace_queue_restart,
	RTE_TRACE_POINT_ARGS(uint16_t port_id, const char *direction, uint16_t queue),
	rte_trace_point_emit_u16(port_id);
	rte_trace_point_emit_string(direction);
	rte_trace_point_emit_u16(queue);
)

RTE_TRACE_POINT(pinion_trace_loss,
	RTE_TRACE_POINT_ARGS(uint16_t port_id, uint16_t queue, const char *counter, uint32_t packets),
	rte_trace_point_emit_u16(port_id);
	rte_trace_point_emit_u16(queue);
	rte_trace_point_emit_string(counter);
	rte_trace_point_emit_u32(packets);
)

RTE_TRACE_POINT(pinion_trace_mr_register,
	RTE_TRACE_POINT_ARGS(const char *device, uint32_t lkey, uint64_t start, uint64_t length,
			     const char *owner),
	rte_trace_point_emit_string(device);
	rte_trace_point_emit_u32(lkey);
	rte_trace_point_emit_u64(start);
	rte_trace_point_emit_u64(length);
	rte_trace_point_emit_string(owner);
)

RTE_TRACE_POINT(pinion_trace_mr_release,
	RTE_TRACE_POINT_ARGS(const char *device, uint32_t lkey),
	rte_trace_point_emit_string(device);
	rte_trace_point_emit_u32(lkey);
)
/* clang-format on */

/* A thread's first event takes a buffer from DPDK's heap, which a memory event holds locked. */
#define PINION_TRACE_NEEDS_NO_HEAP (RTE_PER_LCORE(trace_mem) != NULL)

#endif /* PINION_TRACE_POINTS_H */
