/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/queue.h"
#include "card/rss.h"

static void
release_rqt(struct object *object)
{
	free(((struct rqt *)object)->queues);
}

struct rqt *
rqt_create(struct context *context, uint32_t capacity)
{
	struct rqt *rqt = object_create(context, KIND_RQT, sizeof(*rqt), release_rqt);

	rqt->capacity = capacity;
	rqt->queues = allocate(capacity, sizeof(*rqt->queues));
	return rqt;
}

void
rqt_fill(struct rqt *rqt, struct queue *const *queues, uint32_t size)
{
	for (uint32_t i = 0; i < rqt->size; i++)
		object_drop(&rqt->object, rqt->queues[i]);
	rqt->size = size;
	for (uint32_t i = 0; i < size; i++) {
		rqt->queues[i] = queues[i];
		object_hold(&rqt->object, queues[i]);
	}
}

void
tir_pass_offloads_on(const struct tir *tir)
{
	if (tir->rq != NULL)
		tir->rq->receive.last_tir = tir->offloads;
	for (uint32_t i = 0; tir->rqt != NULL && i < tir->rqt->size; i++)
		tir->rqt->queues[i]->receive.last_tir = tir->offloads;
}

const struct tir_offloads *
tir_offloads_in(const struct tir *tir, const struct queue *rq)
{
	return tir->object.context->card->function->quirks.last_tir_wins ? &rq->receive.last_tir :
									   &tir->offloads;
}
