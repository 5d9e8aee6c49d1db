/* SPDX-License-Identifier: BSD-3-Clause */

/* An open card: its verbs context, the PD of its queues, and what it can do. */
#ifndef PINION_DEVICE_H
#define PINION_DEVICE_H

#include <stdbool.h>

#include <infiniband/verbs.h>

#include <rte_dev.h>

/* The verbs port of a ConnectX-4 or later, which has one per PCI function. */
#define PINION_VERBS_PORT 1

struct pinion_pd {
	struct ibv_pd *verbs;	      /* NULL if only DevX knows it */
	struct mlx5dv_devx_obj *devx; /* NULL unless the DevX back end allocated it */
	uint32_t number;
};

struct pinion_caps {
	bool devx;
	bool empw;
	bool cqe_compression;
	/* What a DevX key may ask for. With verbs the kernel decides. */
	bool relaxed_read;
	bool relaxed_write;
	uint16_t min_inline; /* bytes of each frame that must be in its descriptor */
	uint32_t max_ring_size;
	uint32_t max_rss_table;
};

struct pinion_device {
	char name[RTE_DEV_NAME_MAX_LEN];
	int socket;
	struct ibv_context *context;
	struct pinion_pd pd;
	struct pinion_caps caps;
	bool relaxed_ordering; /* whether the processor gains from it */
};

/* Logs why it fails. The device must not move while it is open. */
int pinion_device_open(struct pinion_device *device, const char *pci_address, int socket);
void pinion_device_close(struct pinion_device *device);
int pinion_device_query_caps(struct pinion_device *device);
/* Fills in the number of a verbs PD. */
int pinion_pd_from_verbs(struct ibv_pd *verbs, struct pinion_pd *pd);

#endif /* PINION_DEVICE_H */
