/* SPDX-License-Identifier: BSD-3-Clause */

/* With this first, the points describe their fields in place of writing them. */
#include <rte_trace_point_register.h>

#include "device/trace/points.h"

RTE_TRACE_POINT_REGISTER(pinion_trace_port_start, pmd.net.pinion.port.start)
RTE_TRACE_POINT_REGISTER(pinion_trace_port_stop, pmd.net.pinion.port.stop)
RTE_TRACE_POINT_REGISTER(pinion_trace_queue_restart, pmd.net.pinion.queue.restart)
RTE_TRACE_POINT_REGISTER(pinion_trace_loss, pmd.net.pinion.queue.loss)
RTE_TRACE_POINT_REGISTER(pinion_trace_mr_register, pmd.net.pinion.mr.register)
RTE_TRACE_POINT_REGISTER(pinion_trace_mr_release, pmd.net.pinion.mr.release)
