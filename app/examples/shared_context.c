/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Usage: example-shared-context EAL-ARGUMENTS -- VERBS-DEVICE PCI-ADDRESS
 * Opens a card with verbs, and has a port use that context, its PD and an MR of this program's.
 * EAL must not probe the card by itself, so give it -a 0000:00:00.0. See doc/gpu-memory.md.
 */

#include <stdlib.h>
#include <unistd.h>

#include <infiniband/mlx5dv.h>

#include <rte_pmd_pinion.h>

#include "loopback.h"

#define SIZE ((size_t)BUFFERS * BUFFER_BYTES)
#define RIGHTS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ)

static struct ibv_context *
open_verbs_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	/* The port has DevX only if this context has. */
	for (size_t i = 0; list != NULL && list[i] != NULL; i++)
		if (strcmp(ibv_get_device_name(list[i]), name) == 0)
			context = mlx5dv_open_device(
				list[i],
				&(struct mlx5dv_context_attr){.flags = MLX5DV_CONTEXT_FLAGS_DEVX});
	MUST(context != NULL);
	ibv_free_device_list(list);
	return context;
}

int
main(int argc, char **argv)
{
	const int used = rte_eal_init(argc, argv);
	const uint16_t port = 0;
	void *area = aligned_alloc(getpagesize(), SIZE);
	struct rte_pmd_pinion_mr region;
	struct rte_mbuf *frames[FRAMES];
	struct ibv_context *context;
	struct rte_mempool *pool;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	char devargs[128];

	MUST(used >= 0 && argc - used == 3 && area != NULL);
	context = open_verbs_device(argv[used + 1]);
	pd = ibv_alloc_pd(context);
	MUST(pd != NULL);
	mr = ibv_reg_mr(pd, area, SIZE, RIGHTS);
	MUST(mr != NULL);

	/* The port closes the descriptor that it is given, so it gets a copy. */
	snprintf(devargs, sizeof(devargs), "%s,cmd_fd=%d,pd_handle=%u", argv[used + 2],
		 dup(context->cmd_fd), pd->handle);
	MUST(rte_dev_probe(devargs) == 0);
	MUST(rte_pmd_pinion_mr_attach(port, mr, area, RIGHTS) == 0);
	pool = pool_in(area);
	start_port(port, pool, &(struct rte_eth_rxconf){0});

	make_frames(port, pool, frames);
	loop_frames(port, frames);
	for (int i = 0; i < FRAMES; i++) {
		uint8_t *payload = rte_pktmbuf_mtod_offset(frames[i], uint8_t *, HEADER_BYTES);

		MUST(is_payload_of(i, payload));
		/* A peer of this program's own QPs could now read the payload, with this rkey. */
		MUST(rte_pmd_pinion_mr_query(port, payload, PAYLOAD_BYTES, IBV_ACCESS_REMOTE_READ,
					     &region) == 0);
		MUST(region.rkey == mr->rkey);
	}
	printf("%d frames went from and into this program's own MR\n", FRAMES);

	rte_pktmbuf_free_bulk(frames, FRAMES);
	MUST(rte_eth_dev_stop(port) == 0);
	MUST(rte_pmd_pinion_mr_detach(port, area, SIZE) == 0);
	MUST(rte_eth_dev_close(port) == 0);
	rte_mempool_free(pool);
	MUST(ibv_dereg_mr(mr) == 0 && ibv_dealloc_pd(pd) == 0 && ibv_close_device(context) == 0);
	printf("The MR, the PD and the context outlived the port\n");
	free(area);
	return rte_eal_cleanup() != 0;
}
