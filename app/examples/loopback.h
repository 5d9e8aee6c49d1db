/* SPDX-License-Identifier: BSD-3-Clause */

/* What both examples need: a port whose frames turn round inside the card, so it needs no cable. */
#ifndef LOOPBACK_H
#define LOOPBACK_H

#include <rte_ethdev.h>

#define FRAMES 32
#define HEADER_BYTES 42
#define PAYLOAD_BYTES 1000
#define BUFFERS 1024u
#define BUFFER_BYTES 2048u

/* Ends the program unless the call succeeds. */
#define MUST(condition) ((condition) ? (void)0 : rte_exit(1, "failed: %s\n", #condition))

/* Returns a pool of BUFFERS mbufs whose buffers lie in this area. */
struct rte_mempool *pool_in(void *area);
/* Starts one queue each way. Either the pool is NULL, or the configuration has no segments. */
void start_port(uint16_t port, struct rte_mempool *pool, const struct rte_eth_rxconf *rx);
/* Makes FRAMES frames for the port's own address. Each byte of frame i's payload is i. */
void make_frames(uint16_t port, struct rte_mempool *pool, struct rte_mbuf **frames);
/* Sends the frames, and puts in their place the ones that come back. */
void loop_frames(uint16_t port, struct rte_mbuf **frames);
bool is_payload_of(uint8_t frame, const uint8_t *bytes);

#endif /* LOOPBACK_H */
