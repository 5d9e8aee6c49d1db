/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include "device/log.h"
#include "mr/application/pd.h"

struct pinion_mr_pd {
	TAILQ_ENTRY(pinion_mr_pd) next;
	struct pinion_pd pd;
};

int
pinion_mr_alloc_pd(struct pinion_mr_cache *cache, struct pinion_pd *pd)
{
	struct pinion_mr_pd *record = calloc(1, sizeof(*record));
	int ret;

	ret = record == NULL ? -ENOMEM :
			       cache->config.backend->alloc_pd(cache->device, &record->pd);
	if (ret < 0) {
		PINION_LOG(ERR, cache->device->name, "cannot allocate a protection domain: %s",
			   strerror(-ret));
		free(record);
		return ret;
	}
	*pd = record->pd;
	pthread_mutex_lock(&cache->mutex);
	TAILQ_INSERT_HEAD(&cache->pds, record, next);
	pthread_mutex_unlock(&cache->mutex);
	return 0;
}

static int
free_pd(struct pinion_mr_cache *cache, uint32_t number)
{
	const struct pinion_mr_region *region;
	struct pinion_mr_pd *record;
	int ret;

	TAILQ_FOREACH(record, &cache->pds, next)
		if (record->pd.number == number)
			break;
	if (record == NULL)
		return -ENOENT;
	TAILQ_FOREACH(region, &cache->regions, next)
		if (region->reg.params.pd.number == number)
			return -EBUSY;
	TAILQ_FOREACH(region, &cache->planned, next)
		if (region->reg.params.pd.number == number)
			return -EBUSY;
	ret = cache->config.backend->free_pd(&record->pd);
	if (ret == 0) {
		TAILQ_REMOVE(&cache->pds, record, next);
		free(record);
	}
	return ret;
}

int
pinion_mr_free_pd(struct pinion_mr_cache *cache, uint32_t number)
{
	int ret;

	pthread_mutex_lock(&cache->mutex);
	ret = free_pd(cache, number);
	pthread_mutex_unlock(&cache->mutex);
	if (ret < 0)
		PINION_LOG(ERR, cache->device->name, "cannot free PD %u: %s", number,
			   ret == -ENOENT ? "this port did not allocate it" :
			   ret == -EBUSY  ? "a mapping or a queue is still in it" :
					    strerror(-ret));
	return ret;
}

void
pinion_mr_pds_clear(struct pinion_mr_cache *cache)
{
	struct pinion_mr_pd *record, *following;

	RTE_TAILQ_FOREACH_SAFE(record, &cache->pds, next, following) {
		cache->config.backend->free_pd(&record->pd);
		free(record);
	}
}
