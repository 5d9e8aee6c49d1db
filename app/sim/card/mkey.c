/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <inttypes.h>

#include <infiniband/verbs.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/core/violation.h"
#include "card/mkey.h"
#include "card/queue.h"

static void
release_mkey(struct object *object)
{
	sim.host->unpin(&((struct mkey *)object)->pin);
}

struct mkey *
mkey_create(struct context *context, struct object *pd, uint8_t variant)
{
	struct mkey *mkey = object_create(context, KIND_MKEY, sizeof(*mkey), release_mkey);

	mkey->lkey = mkey->object.number << 8 | variant;
	mkey->object.label = mkey->lkey;
	mkey->pd = pd;
	object_hold(&mkey->object, pd);
	return mkey;
}

void
mkey_note_reissue(struct mkey *mkey)
{
	static uint64_t reissues;
	struct card *card = mkey->object.context->card;
	struct queue *queue;

	mkey->reissue = ++reissues;
	LIST_FOREACH(queue, &card->sqs, link)
		queue_note_reissue(queue, mkey->reissue);
	LIST_FOREACH(queue, &card->rqs, link)
		queue_note_reissue(queue, mkey->reissue);
}

struct sim_key
mkey_describe(const struct mkey *mkey)
{
	return (struct sim_key){
		.start = mkey->start,
		.length = mkey->pin.length,
		.key = mkey->lkey,
		.pd_number = mkey->pd->number,
		.access = mkey->access & ~IBV_ACCESS_RELAXED_ORDERING,
		.relaxed_read = mkey->relaxed_read,
		.relaxed_write = mkey->relaxed_write,
		.devx = mkey->object.devx,
	};
}

static void
release_umem(struct object *object)
{
	sim.host->unpin(&((struct umem *)object)->pin);
}

struct umem *
umem_create(struct context *context, const struct pin *pin)
{
	struct umem *umem = object_create(context, KIND_UMEM, sizeof(*umem), release_umem);

	umem->pin = *pin;
	return umem;
}

/*
 * Returns the mkey and the host address for a data segment, or NULL if the lkey, the PD or the
 * range is wrong.
 */
static inline const struct mkey *
look_up_lkey(const struct queue *queue, const struct mlx5_wqe_data_seg *segment, uint32_t length,
	     uintptr_t *address)
{
	uint32_t lkey = be32toh(segment->lkey);
	const struct mkey *mkey = object_by_number(queue->object.context, KIND_MKEY, lkey >> 8);
	uint64_t offset;

	if (mkey == NULL || mkey->lkey != lkey || mkey->pd != queue->pd || mkey->dead)
		return NULL;
	offset = be64toh(segment->addr) - mkey->start;
	if (offset > mkey->pin.length || length > mkey->pin.length - offset)
		return NULL;
	*address = mkey->pin.start + offset;
	return mkey;
}

static uint8_t
report_stale_mkey(const struct queue *queue, const struct mkey *mkey, uintptr_t address,
		  uint32_t length)
{
	violation(&queue->object,
		  "descriptor %u uses stale key 0x%x: the pages under %u bytes at 0x%" PRIxPTR
		  " were replaced after they were registered",
		  queue->consumer, mkey->lkey, length, address);
	return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
}

/* Hardware would use the new MR in silence. */
static bool
outlived_its_mr(struct queue *queue, const struct mkey *mkey)
{
	if (STAILQ_EMPTY(&queue->postings) || queue_posted_before(queue) > mkey->reissue)
		return false;
	violation(&queue->object,
		  "descriptor %u uses stale key 0x%x: it was posted before that key was given to "
		  "another registration",
		  queue->consumer, mkey->lkey);
	return true;
}

uint8_t
mkey_read(struct queue *queue, const struct mlx5_wqe_data_seg *from, void *to, uint32_t length)
{
	uintptr_t address;
	const struct mkey *mkey = look_up_lkey(queue, from, length, &address);

	if (mkey == NULL || mkey->unreadable || outlived_its_mr(queue, mkey))
		return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
	if (!sim.host->dma_read(&mkey->pin, address, to, length))
		return report_stale_mkey(queue, mkey, address, length);
	return 0;
}

uint8_t
mkey_write(struct queue *queue, const struct mlx5_wqe_data_seg *to, const void *from,
	   uint32_t length)
{
	uintptr_t address;
	const struct mkey *mkey = look_up_lkey(queue, to, length, &address);

	if (mkey == NULL || !(mkey->access & IBV_ACCESS_LOCAL_WRITE) ||
	    outlived_its_mr(queue, mkey))
		return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
	if (!sim.host->dma_write(&mkey->pin, address, from, length))
		return report_stale_mkey(queue, mkey, address, length);
	return 0;
}
