/* SPDX-License-Identifier: BSD-3-Clause */

/* An open card: its verbs context, the PD of its queues, and what it can do. */
#ifndef PINION_DEVICE_H
#define PINION_DEVICE_H

#include <stdbool.h>

#include <infiniband/verbs.h>

#include <rte_dev.h>

/* By the provider in rdma-core that serves the device. */
enum pinion_device_kind {
	PINION_DEVICE_MLX5,	/* ConnectX-4 and later */
	PINION_DEVICE_MLX4,	/* ConnectX-3 */
	PINION_DEVICE_DATAGRAM, /* has no raw Ethernet queues, as Soft-RoCE */
};

struct pinion_pd {
	struct ibv_pd *verbs;	      /* NULL if only DevX knows it */
	struct mlx5dv_devx_obj *devx; /* NULL unless the DevX back end allocated it */
	uint32_t number;
};

struct pinion_caps {
	enum pinion_device_kind kind;
	uint8_t ports; /* that share the context; verbs numbers them from 1 */
	bool devx;
	bool flow_steering;
	bool checksums;
	bool vlan_strip;
	bool timestamps;
	bool empw;
	bool cqe_compression;
	/* What a DevX key may ask for. With verbs the kernel decides. */
	bool relaxed_read;
	bool relaxed_write;
	uint16_t min_inline; /* bytes of each frame that must be in its descriptor */
	uint32_t max_ring_size;
	uint32_t max_rss_table;
	uint32_t max_segments; /* of a verbs work request */
	uint32_t max_tso;      /* 0 without TSO */
	char firmware[sizeof(((struct ibv_device_attr *)NULL)->fw_ver)];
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
int pinion_device_query_caps(struct pinion_device *device);
/* Fills in the number of a verbs PD. */
int pinion_pd_from_verbs(struct ibv_pd *verbs, struct pinion_pd *pd);

#endif /* PINION_DEVICE_H */
