/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An RQ and its CQ, made through DevX, for the mini-CQE formats that verbs cannot ask for. A small
 * verbs WQ stands in for it where verbs needs one, so that steering stays as it is. Functions
 * return 0 or a negative errno, and log nothing.
 */
#ifndef PINION_DEVX_RQ_H
#define PINION_DEVX_RQ_H

#include <rte_byteorder.h>

#include "device/device.h"

/* This is added to the cookie of an event that has broken the CQ, and not only stopped the RQ. */
#define PINION_COOKIE_CQ_ERROR 1u

struct pinion_devx_ring {
	void *entries;
	volatile rte_be32_t *db_record;
	struct mlx5dv_devx_umem *umem;
	struct mlx5dv_devx_obj *object;
	uint32_t number;
};

struct pinion_devx_rq {
	struct pinion_devx_ring cq;
	struct pinion_devx_ring rq; /* its object is NULL unless the queue is of this kind */
	struct mlx5dv_devx_uar *uar;
	bool ready;
};

struct pinion_devx_rq_params {
	uint32_t size;	   /* of both rings */
	uint32_t segments; /* in a WQE */
	uint8_t mini_cqe_format;
	bool strips;
	bool pads;
	bool keeps_crc;
	/* It must be ready. The RQ takes over its queue counter, and its CQ is the events' cookie.
	 */
	struct ibv_wq *stand_in;
};

/* The CQEs are left for the caller to invalidate. Destroying also undoes a creation that failed. */
int pinion_devx_rq_create(struct pinion_device *device, const struct pinion_devx_rq_params *params,
			  struct pinion_devx_rq *queue);
void pinion_devx_rq_destroy(struct pinion_devx_rq *queue);
int pinion_devx_rq_run(struct pinion_devx_rq *queue);
int pinion_devx_rq_reset(struct pinion_devx_rq *queue);
/* The RQ must be ready. */
int pinion_devx_rq_set_stripping(struct pinion_devx_rq *queue, bool strips);
/* Replaces all entries of an RQT that verbs has made, with these RQ numbers. */
int pinion_devx_rqt_set(struct ibv_rwq_ind_table *rqt, const uint32_t *numbers, uint32_t count);

#endif /* PINION_DEVX_RQ_H */
