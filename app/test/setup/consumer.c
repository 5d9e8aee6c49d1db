/* SPDX-License-Identifier: BSD-3-Clause */

/* An application that is built from an installation's pkg-config flags. It needs a looped wire. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_ethdev.h>
#include <rte_pmd_pinion.h>

#define FRAME_LENGTH 200
#define PATIENCE_SECONDS 60

#define REQUIRE(condition)                                                                         \
	do {                                                                                       \
		if (!(condition))                                                                  \
			rte_exit(EXIT_FAILURE, "not true: %s\n", #condition);                      \
	} while (0)

int
main(int argc, char **argv)
{
	static const struct rte_eth_conf plain;
	struct rte_mbuf *packet, *received[32];
	uint8_t frame[FRAME_LENGTH];
	struct rte_eth_dev_info info;
	struct rte_mempool *pool;
	uint64_t deadline;
	uint32_t key;

	REQUIRE(rte_eal_init(argc, argv) >= 0);
	pool = rte_pktmbuf_pool_create("pool", 1023, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, 0);
	REQUIRE(pool != NULL);
	REQUIRE(rte_eth_dev_info_get(0, &info) == 0);
	REQUIRE(rte_eth_dev_configure(0, 1, 1, &plain) == 0);
	REQUIRE(rte_eth_rx_queue_setup(0, 0, 128, 0, NULL, pool) == 0);
	REQUIRE(rte_eth_tx_queue_setup(0, 0, 128, 0, NULL) == 0);
	REQUIRE(rte_eth_dev_start(0) == 0);

	packet = rte_pktmbuf_alloc(pool);
	REQUIRE(packet != NULL);
	for (size_t i = 0; i < sizeof(frame); i++)
		frame[i] = i < RTE_ETHER_ADDR_LEN ? 0xff : i;
	memcpy(rte_pktmbuf_mtod(packet, void *), frame, sizeof(frame));
	packet->pkt_len = packet->data_len = sizeof(frame);
	REQUIRE(rte_pmd_pinion_mr_lookup(0, packet->buf_addr, packet->buf_len, &key) == 0);
	REQUIRE(rte_eth_tx_burst(0, 0, &packet, 1) == 1);

	deadline = rte_get_timer_cycles() + PATIENCE_SECONDS * rte_get_timer_hz();
	while (rte_eth_rx_burst(0, 0, received, RTE_DIM(received)) == 0)
		REQUIRE(rte_get_timer_cycles() < deadline);
	REQUIRE(received[0]->pkt_len == sizeof(frame));
	REQUIRE(memcmp(rte_pktmbuf_mtod(received[0], void *), frame, sizeof(frame)) == 0);
	printf("the frame came back through %s\n", info.driver_name);

	REQUIRE(rte_eth_dev_stop(0) == 0);
	REQUIRE(rte_eth_dev_close(0) == 0);
	return rte_eal_cleanup();
}
