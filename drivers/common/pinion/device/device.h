/* SPDX-License-Identifier: BSD-3-Clause */

/* An open card: its verbs context, the PD of its queues, and what it can do. */
#ifndef PINION_DEVICE_H
#define PINION_DEVICE_H

#include <net/if.h>
#include <stdbool.h>

#include <infiniband/verbs.h>

#include <rte_dev.h>

#include "device/caps.h"

struct pinion_pd {
	struct ibv_pd *verbs;	      /* NULL if only DevX knows it */
	struct mlx5dv_devx_obj *devx; /* NULL unless the DevX back end allocated it */
	uint32_t number;
};

/* The application's verbs context and PD, for a device to share. */
struct pinion_import {
	int cmd_fd;
	uint32_t pd_handle;
};

struct pinion_device {
	char name[RTE_DEV_NAME_MAX_LEN];
	char ibdev_path[IBV_SYSFS_PATH_MAX];
	char bond[IF_NAMESIZE]; /* the interface, if the device serves a whole bond; else empty */
	int socket;
	struct ibv_context *context;
	struct pinion_pd pd;
	struct mlx5dv_devx_event_channel *devx_events; /* NULL unless queues may be DevX's */
	struct pinion_caps caps;
	bool imported;	       /* the context and the PD are the application's */
	bool relaxed_ordering; /* whether the processor gains from it */
};

/*
 * Opens the verbs device that has this PCI address or, if that is empty, the one named by ibdev.
 * The name is for messages. Logs why it fails. The device must not move while it is open. An
 * import may be NULL, and its descriptor stays the caller's.
 */
int pinion_device_open(struct pinion_device *device, const char *name, const char *pci_address,
		       const char *ibdev, int socket, const struct pinion_import *import);
void pinion_device_close(struct pinion_device *device);
/*
 * Fails, with a message, unless the process can open so many more files. rdma-core and libc take
 * a file that they cannot open for one that is not there, so this must be asked beforehand.
 */
int pinion_need_descriptors(const char *name, unsigned int count);
/* Rings come from DPDK's heap: that puts them on hugepages, and on the card's NUMA node. */
void *pinion_ring_alloc(size_t size, void *device);
/* Fills in the number of a verbs PD. */
int pinion_pd_from_verbs(struct ibv_pd *verbs, struct pinion_pd *pd);

#endif /* PINION_DEVICE_H */
