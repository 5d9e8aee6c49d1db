/* SPDX-License-Identifier: BSD-3-Clause */

/* Mkeys, and the check of each DMA against the mkey that its lkey names. */
#ifndef SIM_CARD_MKEY_H
#define SIM_CARD_MKEY_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/mlx5dv.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/queue.h"

/* Memory that the host has pinned for DevX objects to refer to. */
struct umem {
	struct object object;
	struct pin pin;
	uint64_t page_sizes; /* a mask of the page sizes that the caller allowed */
	bool writable;
};

/* What an mkey without pages stands for: a range of another mkey, or of ICM if the lkey is 0. */
struct mkey_window {
	uint32_t lkey;
	uint64_t address;
	uint64_t length;
};

struct mkey {
	struct object object;
	struct object *pd;
	struct pin pin;
	struct mkey_window window;
	uint64_t start;	 /* the address that WQEs use for the first byte */
	uint32_t lkey;	 /* the mkey's number, and its variant in the low byte */
	uint32_t access; /* IBV_ACCESS_* */
	bool unreadable;
	bool dead; /* free for a UMR, or after a failed re-registration on a ConnectX-3 */
	bool relaxed_read;
	bool relaxed_write;
	uint64_t reissue;    /* counts from 1 if an earlier MR had the same lkey, and else is 0 */
	uint8_t cache_order; /* for a host that keeps freed mkeys by their size */
	uint64_t capacity;   /* translations that it can hold, or 0 until that is needed */
};

struct mkey *mkey_create(struct context *context, struct object *pd, uint8_t variant);
/* Notes that the mkey has an earlier MR's lkey, which no WQE that is posted by now may use. */
void mkey_note_reissue(struct mkey *mkey);
/* Returns what the control interface tells of an mkey. */
struct sim_key mkey_describe(const struct mkey *mkey);
/* Makes a umem, which takes the pin over. */
struct umem *umem_create(struct context *context, const struct pin *pin);
/* Gathers from a data segment. Returns 0, or the syndrome for an error CQE. */
uint8_t mkey_read(struct queue *queue, const struct mlx5_wqe_data_seg *from, void *to,
		  uint32_t length);
/* Scatters to a data segment. Returns 0, or the syndrome for an error CQE. */
uint8_t mkey_write(struct queue *queue, const struct mlx5_wqe_data_seg *to, const void *from,
		   uint32_t length);

#endif /* SIM_CARD_MKEY_H */
