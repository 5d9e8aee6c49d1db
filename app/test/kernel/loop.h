/* SPDX-License-Identifier: BSD-3-Clause */

/* A queue pair that sends to itself: raw packets on a ConnectX, and datagrams on Soft-RoCE. */
#ifndef LOOP_H
#define LOOP_H

#include <infiniband/verbs.h>

#include "../ports/rig.h"

#define LOOP_FRAME ((size_t)200)
#define OLD_BYTE 0x02
#define NEW_BYTE 0x04

struct ibv_pd *loop_open(const char *device_name);
/* In place of the loop's own buffer. */
void loop_receive_into(struct ibv_mr *mr);
/* Says what came of it: "old bytes", "new bytes", "other bytes", "send error", "receive error". */
const char *loop_send(const void *frame, uint32_t key);

#endif /* LOOP_H */
