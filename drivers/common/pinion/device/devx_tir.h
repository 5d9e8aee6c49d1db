/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A TIR made through DevX, for what a hash QP of verbs cannot ask for. Functions return 0 or a
 * negative errno, and log nothing.
 */
#ifndef PINION_DEVX_TIR_H
#define PINION_DEVX_TIR_H

#include "device/device.h"

/* A TIR's limit on what LRO joins counts such units, in eight bits, and may leave headers out. */
#define PINION_LRO_UNIT 256u
#define PINION_MIN_LRO_FRAME (2 * PINION_LRO_UNIT)
#define PINION_MAX_LRO_FRAME (UINT8_MAX * PINION_LRO_UNIT)

struct pinion_tir_params {
	struct ibv_rwq_ind_table *rqt;
	uint8_t *key;	 /* of 40 bytes */
	uint64_t hashed; /* IBV_RX_HASH_* */
	bool symmetric;
	bool tunnel_offloads;
	bool loopback;
	uint32_t lro_frame;   /* the longest that LRO may make, or 0 for no LRO */
	uint32_t lro_timeout; /* in microseconds; the card may take less */
};

/*
 * Finds the context's transport domain. A TIR in another one would take the port's own frames for a
 * stranger's, and so receive them.
 */
int pinion_devx_transport_domain(const struct pinion_device *device, uint32_t *number);
int pinion_devx_tir_create(const struct pinion_device *device, uint32_t transport_domain,
			   const struct pinion_tir_params *params, struct mlx5dv_devx_obj **tir);

#endif /* PINION_DEVX_TIR_H */
