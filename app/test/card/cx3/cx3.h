/* SPDX-License-Identifier: BSD-3-Clause */

/* The rig on a ConnectX-3. The scenarios run with one card, so its ports are 0 and 1. */
#ifndef CX3_H
#define CX3_H

#include <infiniband/mlx4dv.h>

#include "../rig.h"

/* As rig_up(), on the first port, with the default rule for all frames. */
void cx3_up(void);
struct ibv_flow *flow_on(struct ibv_qp *qp, uint8_t port, enum ibv_flow_attr_type type);
enum ibv_qp_state qp_state(struct ibv_qp *qp);
/* Writes an IPv4 frame of FRAME bytes, without checksums, for address 02:00:00:00:00:01. */
void make_ipv4(uint8_t *frame, uint8_t protocol);

#endif /* CX3_H */
