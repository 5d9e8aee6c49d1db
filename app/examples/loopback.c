/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_cycles.h>

#include "loopback.h"

#define DESCRIPTORS 128
#define EXPERIMENTAL_TYPE 0x88b5
#define PATIENCE_SECONDS 10

struct rte_mempool *
pool_in(void *area)
{
	struct rte_pktmbuf_extmem memory = {area, RTE_BAD_IOVA, (size_t)BUFFERS * BUFFER_BYTES,
					    BUFFER_BYTES};
	struct rte_mempool *pool = rte_pktmbuf_pool_create_extbuf(
		"pinned", BUFFERS, 0, 0, BUFFER_BYTES, SOCKET_ID_ANY, &memory, 1);

	MUST(pool != NULL);
	return pool;
}

void
start_port(uint16_t port, struct rte_mempool *pool, const struct rte_eth_rxconf *rx)
{
	struct rte_eth_conf conf = {.lpbk_mode = 1,
				    .rxmode.offloads = rx->offloads,
				    .txmode.offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS};

	MUST(rte_eth_dev_configure(port, 1, 1, &conf) == 0);
	MUST(rte_eth_rx_queue_setup(port, 0, DESCRIPTORS, SOCKET_ID_ANY, rx, pool) == 0);
	MUST(rte_eth_tx_queue_setup(port, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL) == 0);
	MUST(rte_eth_dev_start(port) == 0);
}

void
make_frames(uint16_t port, struct rte_mempool *pool, struct rte_mbuf **frames)
{
	struct rte_ether_hdr ethernet = {.ether_type = RTE_BE16(EXPERIMENTAL_TYPE)};

	MUST(rte_eth_macaddr_get(port, &ethernet.dst_addr) == 0);
	ethernet.src_addr = ethernet.dst_addr;
	MUST(rte_pktmbuf_alloc_bulk(pool, frames, FRAMES) == 0);
	for (int i = 0; i < FRAMES; i++) {
		char *bytes = rte_pktmbuf_append(frames[i], HEADER_BYTES + PAYLOAD_BYTES);

		memset(bytes, i, HEADER_BYTES + PAYLOAD_BYTES);
		memcpy(bytes, &ethernet, sizeof(ethernet));
	}
}

void
loop_frames(uint16_t port, struct rte_mbuf **frames)
{
	uint64_t deadline = rte_get_timer_cycles() + PATIENCE_SECONDS * rte_get_timer_hz();
	uint16_t sent = 0, received = 0;

	while (received < FRAMES) {
		struct rte_mbuf *m;

		MUST(rte_get_timer_cycles() < deadline);
		sent += rte_eth_tx_burst(port, 0, frames + sent, FRAMES - sent);
		if (rte_eth_rx_burst(port, 0, &m, 1) == 0)
			continue;
		/* Broadcasts from the network arrive too. */
		if (received < sent && rte_pktmbuf_mtod(m, struct rte_ether_hdr *)->ether_type ==
					       RTE_BE16(EXPERIMENTAL_TYPE))
			frames[received++] = m;
		else
			rte_pktmbuf_free(m);
	}
}

bool
is_payload_of(uint8_t frame, const uint8_t *bytes)
{
	for (size_t i = 0; i < PAYLOAD_BYTES; i++)
		if (bytes[i] != frame)
			return false;
	return true;
}
