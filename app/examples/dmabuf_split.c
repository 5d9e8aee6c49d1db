/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Usage: example-dmabuf-split EAL-ARGUMENTS [-- DRM-NODE]
 * Receives each frame's header into an ordinary mbuf, and its payload into a dma-buf. It then sends
 * those chains again. doc/gpu-memory.md explains the steps.
 */

#include <sys/mman.h>
#include <unistd.h>

#include <rte_pmd_pinion.h>

#include "exporter.h"
#include "loopback.h"

#define SIZE ((size_t)BUFFERS * BUFFER_BYTES)

int
main(int argc, char **argv)
{
	const int used = rte_eal_init(argc, argv);
	const uint16_t port = 0;
	union rte_eth_rxseg segments[2] = {0};
	struct rte_mempool *headers, *payloads;
	struct rte_mbuf *frames[FRAMES];
	uint8_t *area, *device_view;
	int dmabuf;

	MUST(used >= 0 && rte_eth_dev_is_valid_port(port));
	dmabuf = export_dmabuf(used + 1 < argc ? argv[used + 1] : VGEM, SIZE);
	MUST(dmabuf >= 0);
	/* This is how a GPU's own code would see the memory. It serves to check the payloads. */
	device_view = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, dmabuf, 0);
	/* The mbufs name the dma-buf by these addresses, at which the processor can read nothing.
	 */
	area = mmap(NULL, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	MUST(device_view != MAP_FAILED && area != MAP_FAILED);
	MUST(rte_pmd_pinion_dmabuf_map(port, area, SIZE, dmabuf, 0) == 0);
	close(dmabuf);

	headers = rte_pktmbuf_pool_create("headers", BUFFERS, 0, 0, BUFFER_BYTES, SOCKET_ID_ANY);
	MUST(headers != NULL);
	payloads = pool_in(area);
	segments[0].split = (struct rte_eth_rxseg_split){.mp = headers, .length = HEADER_BYTES};
	segments[1].split = (struct rte_eth_rxseg_split){.mp = payloads};
	start_port(port, NULL,
		   &(struct rte_eth_rxconf){.rx_seg = segments,
					    .rx_nseg = RTE_DIM(segments),
					    .offloads = RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT |
							RTE_ETH_RX_OFFLOAD_SCATTER});

	make_frames(port, headers, frames);
	for (int round = 0; round < 2; round++) {
		loop_frames(port, frames);
		for (int i = 0; i < FRAMES; i++) {
			const struct rte_mbuf *payload = frames[i]->next;

			MUST(payload != NULL && payload->data_len == PAYLOAD_BYTES);
			MUST(is_payload_of(
				i, &device_view[rte_pktmbuf_mtod(payload, uint8_t *) - area]));
		}
		printf("%d payloads went from %s into the dma-buf\n", FRAMES,
		       round == 0 ? "host memory" : "the dma-buf");
	}

	rte_pktmbuf_free_bulk(frames, FRAMES);
	MUST(rte_eth_dev_stop(port) == 0 && rte_eth_dev_close(port) == 0);
	MUST(rte_pmd_pinion_dmabuf_unmap(port, area, SIZE) == 0);
	rte_mempool_free(payloads);
	rte_mempool_free(headers);
	return rte_eal_cleanup() != 0;
}
