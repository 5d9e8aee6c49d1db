/* SPDX-License-Identifier: BSD-3-Clause */

/* An open card: its verbs context, the PD of its queues, and what it can do. */
#ifndef PINION_DEVICE_H
#define PINION_DEVICE_H

#include <stdbool.h>

#include <infiniband/verbs.h>

#include <rte_dev.h>

#include "device/caps.h"

struct pinion_pd {
	struct ibv_pd *verbs;	      /* NULL if only DevX knows it */
	struct mlx5dv_devx_obj *devx; /* NULL unless the DevX back end allocated it */
	uint32_t number;
};

struct pinion_device {
	char name[RTE_DEV_NAME_MAX_LEN];
	char ibdev_path[IBV_SYSFS_PATH_MAX];
	int socket;
	struct ibv_context *context;
	struct pinion_pd pd;
	struct pinion_caps caps;
	bool relaxed_ordering; /* whether the processor gains from it */
};

/*
 * Opens the verbs device of this name or, without one, that whose PCI address is the device's
 * name. Logs why it fails. The device must not move while it is open.
 */
int pinion_device_open(struct pinion_device *device, const char *name, const char *ibdev,
		       int socket);
void pinion_device_close(struct pinion_device *device);
/* Fills in the number of a verbs PD. */
int pinion_pd_from_verbs(struct ibv_pd *verbs, struct pinion_pd *pd);

#endif /* PINION_DEVICE_H */
