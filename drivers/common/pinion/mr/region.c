/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The life of one MR: it is checked against the budget, created by the back end, added to the
 * lkey table, retired from the table, and destroyed.
 *
 * Invariants:
 * 1. An MR in the table is in the queues' PD, and never changes while there are readers.
 * 2. An MR is destroyed only once no burst can still have its lkey, and no uncompleted WQE
 *    carries it. So MRs may overlap, and a burst may take whichever lkey it finds first.
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include <rte_string_fns.h>

#include "device/cpu.h"
#include "device/log.h"
#include "mr/backend/fork.h"
#include "mr/epoch.h"
#include "mr/region.h"

/* A card completes its WQEs in microseconds, unless the link is stalled. */
#define RETIRE_NAPS 500
#define RETIRE_NAP_US 100

const char *
pinion_mr_owner_name(enum pinion_mr_owner owner)
{
	static const char *const names[] = {
		[PINION_MR_OWNER_POOL] = "pool",    [PINION_MR_OWNER_MAP] = "map",
		[PINION_MR_OWNER_HEAP] = "heap",    [PINION_MR_OWNER_QUEUE] = "queue",
		[PINION_MR_OWNER_NONE] = "retired",
	};

	return names[owner];
}

size_t
pinion_mr_page_size(uintptr_t address)
{
	const struct rte_memseg_list *list = rte_mem_virt2memseg_list((const void *)address);

	return RTE_MAX(list == NULL ? 0 : (size_t)list->page_sz, pinion_base_page_size());
}

struct pinion_reg_params
pinion_mr_default_params(const struct pinion_mr_cache *cache, uintptr_t start, size_t length)
{
	return (struct pinion_reg_params){
		.start = start,
		.length = length,
		.page_size = pinion_mr_page_size(start),
		.access = IBV_ACCESS_LOCAL_WRITE,
		.pd = cache->device->pd,
	};
}

struct pinion_mr_range
pinion_mr_region_range(const struct pinion_mr_region *region)
{
	return (struct pinion_mr_range){
		.start = region->reg.params.start,
		.end = pinion_mr_region_end(region),
		.lkey = rte_cpu_to_be_32(region->reg.lkey),
	};
}

void
pinion_mr_region_info(const struct pinion_mr_region *region, struct pinion_mr_info *info)
{
	*info = (struct pinion_mr_info){
		.params = region->reg.params,
		.lkey = region->reg.lkey,
		.rkey = region->reg.rkey,
		.owner = region->owner,
		.users = region->users,
	};
	rte_strscpy(info->name, region->name, sizeof(info->name));
}

/* The kernel counts base pages, and counts them again for each overlapping registration. */
static size_t
bytes_to_pin(const struct pinion_reg_params *params)
{
	size_t page_size = pinion_base_page_size();

	return RTE_ALIGN_CEIL(params->start % page_size + params->length, page_size);
}

static void
explain_failure(const struct pinion_mr_cache *cache, int error, char *text, size_t size)
{
	uint64_t pinned = cache->config.stats->pinned_bytes;
	struct rlimit limit = {.rlim_cur = RLIM_INFINITY};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (error == -EDQUOT)
		snprintf(text, size,
			 "mr_budget is %" PRIu64 " bytes, and %" PRIu64 " are pinned. Raise it",
			 cache->config.budget, pinned);
	else if ((error == -ENOMEM || error == -EPERM) && limit.rlim_cur != RLIM_INFINITY)
		snprintf(text, size,
			 "%s. RLIMIT_MEMLOCK is %" PRIu64
			 " bytes, and this port has pinned %" PRIu64
			 ". Raise it (ulimit -l), or grant CAP_IPC_LOCK",
			 strerror(-error), (uint64_t)limit.rlim_cur, pinned);
	else if (error == -ENOMEM)
		snprintf(text, size,
			 "%s. RLIMIT_MEMLOCK is unlimited, so the kernel or the card is out of "
			 "room, with %" PRIu64 " bytes pinned",
			 strerror(-error), pinned);
	else if (error == -ENOSPC)
		snprintf(text, size,
			 "the key table's %u entries are taken. Use fewer, larger ranges",
			 PINION_MR_TABLE_ENTRIES);
	else if (error == -EFAULT)
		snprintf(text, size, "%s. Every page must be mapped and writable",
			 strerror(-error));
	else
		snprintf(text, size, "%s", strerror(-error));
}

static int
report_failure(struct pinion_mr_cache *cache, const struct pinion_mr_region *region,
	       const struct pinion_reg_params *params, int error)
{
	char reason[192];

	pinion_mr_stat_add(&cache->config.stats->failures, 1);
	if (cache->quiet)
		return error;
	explain_failure(cache, error, reason, sizeof(reason));
	PINION_LOG(ERR, cache->device->name,
		   "cannot register %zu bytes at %#" PRIxPTR " (%s%s%s): %s", params->length,
		   params->start, pinion_mr_owner_name(region->owner),
		   region->name[0] == '\0' ? "" : " ", region->name, reason);
	return error;
}

/*
 * Waits until every burst that began before this call has ended, and then lets the table reuse its
 * removed entries. Returns false if some burst did not end in time.
 */
static bool
wait_for_grace_period(struct pinion_mr_cache *cache)
{
	const struct pinion_mr_reader *reader;

	if (!LIST_EMPTY(&cache->readers))
		pinion_epoch_fence();
	LIST_FOREACH(reader, &cache->readers, next)
		if (!pinion_epoch_wait(reader->epoch))
			return false;
	pinion_mr_table_recycle(cache->table);
	return true;
}

/* A queue's own buffer needs no lookup, and an lkey of another PD is of no use to our queues. */
static int
add_to_table(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	struct pinion_mr_range range = pinion_mr_region_range(region);
	int ret;

	if (region->owner == PINION_MR_OWNER_QUEUE ||
	    region->reg.params.pd.number != cache->device->pd.number)
		return 0;
	ret = pinion_mr_table_insert(cache->table, &range);
	if (ret < 0 && wait_for_grace_period(cache))
		ret = pinion_mr_table_insert(cache->table, &range);
	region->in_table = ret == 0;
	return ret;
}

static void
remove_from_table(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	struct pinion_mr_range range = pinion_mr_region_range(region);

	if (region->in_table)
		pinion_mr_table_remove(cache->table, &range);
	region->in_table = false;
}

static void
set_pinned_bytes(struct pinion_mr_cache *cache, struct pinion_mr_region *region, size_t bytes)
{
	pinion_mr_stat_add(&cache->config.stats->pinned_bytes, bytes - region->pinned_bytes);
	region->pinned_bytes = bytes;
}

static bool
fits_budget(const struct pinion_mr_cache *cache, size_t more, size_t fewer)
{
	return more <= cache->config.budget - (cache->config.stats->pinned_bytes - fewer);
}

int
pinion_mr_region_create(struct pinion_mr_cache *cache, enum pinion_mr_owner owner, const char *name,
			const struct pinion_reg_params *params, struct pinion_mr_region *donor,
			struct pinion_mr_region **created)
{
	const struct pinion_reg_backend *backend = cache->config.backend;
	bool shared = donor != NULL && backend->can_share != NULL &&
		      backend->can_share(&donor->reg, params);
	struct pinion_mr_region *region = calloc(1, sizeof(*region));
	int ret = -EDQUOT;

	if (region == NULL)
		return -ENOMEM;
	region->owner = owner;
	region->users = 1;
	region->reg.params = *params;
	rte_strscpy(region->name, name, sizeof(region->name));

	if (shared || fits_budget(cache, bytes_to_pin(params), 0))
		ret = backend->create(cache->device, &region->reg, shared ? &donor->reg : NULL);
	if (ret == 0) {
		ret = add_to_table(cache, region);
		if (ret < 0)
			backend->destroy(&region->reg);
	}
	if (ret < 0) {
		report_failure(cache, region, params, ret);
		free(region);
		return ret;
	}
	pinion_fork_unmark(params->start, params->length);
	if (shared)
		set_pinned_bytes(cache, donor, 0);
	set_pinned_bytes(cache, region, bytes_to_pin(params));
	pinion_mr_stat_add(&cache->config.stats->regions, 1);
	TAILQ_INSERT_TAIL(&cache->regions, region, next);
	*created = region;
	return 0;
}

int
pinion_mr_region_modify(struct pinion_mr_cache *cache, struct pinion_mr_region *region,
			const struct pinion_reg_params *params, bool *broken)
{
	int ret;

	if (!fits_budget(cache, bytes_to_pin(params), region->pinned_bytes))
		return report_failure(cache, region, params, -EDQUOT);
	remove_from_table(cache, region);
	ret = cache->config.backend->modify(cache->device, &region->reg, params, broken);
	if (ret == 0)
		pinion_fork_unmark(params->start, params->length);
	set_pinned_bytes(cache, region, bytes_to_pin(&region->reg.params));
	if (!*broken && add_to_table(cache, region) < 0) {
		*broken = true;
		ret = -ENOSPC;
	}
	/* The caller replaces a broken MR, and that attempt reports its own failure. */
	return ret < 0 && !*broken ? report_failure(cache, region, params, ret) : ret;
}

void
pinion_mr_region_destroy(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	struct pinion_mr_regions *list =
		region->owner == PINION_MR_OWNER_NONE ? &cache->retired : &cache->regions;
	int ret;

	remove_from_table(cache, region);
	ret = cache->config.backend->destroy(&region->reg);
	/* EIO means that the card was removed, and its MRs went with it. */
	if (ret < 0 && ret != -EIO)
		PINION_LOG(
			WARNING, cache->device->name,
			"cannot destroy key %#x: %s. Its pages stay pinned until the port closes",
			region->reg.lkey, strerror(-ret));
	set_pinned_bytes(cache, region, 0);
	pinion_mr_stat_add(&cache->config.stats->regions, -1);
	TAILQ_REMOVE(list, region, next);
	free(region);
}

void
pinion_mr_region_retire(struct pinion_mr_cache *cache, struct pinion_mr_region *region)
{
	remove_from_table(cache, region);
	region->owner = PINION_MR_OWNER_NONE;
	region->users = 0;
	TAILQ_REMOVE(&cache->regions, region, next);
	TAILQ_INSERT_TAIL(&cache->retired, region, next);
}

/* Whether any reader has an uncompleted WQE that may carry the lkey of this region. */
static bool
wqes_carry_lkey(const struct pinion_mr_cache *cache, const struct pinion_mr_region *region)
{
	const struct pinion_mr_reader *reader;

	LIST_FOREACH(reader, &cache->readers, next)
		if (reader->holds(reader, rte_cpu_to_be_32(region->reg.lkey)))
			return true;
	return false;
}

void
pinion_mr_destroy_retired(struct pinion_mr_cache *cache)
{
	struct pinion_mr_region *region, *following;
	unsigned int naps = 0;

	if (TAILQ_EMPTY(&cache->retired) || !wait_for_grace_period(cache))
		return;
	RTE_TAILQ_FOREACH_SAFE(region, &cache->retired, next, following) {
		bool held;

		while ((held = wqes_carry_lkey(cache, region)) && !region->overdue &&
		       naps++ < RETIRE_NAPS)
			usleep(RETIRE_NAP_US);
		if (held)
			region->overdue = true;
		else
			pinion_mr_region_destroy(cache, region);
	}
}

int
pinion_mr_lookup(struct pinion_mr_cache *cache, uintptr_t start, size_t length, uint32_t *lkey)
{
	const struct pinion_mr_range *range;

	if (start + length <= start)
		return -EINVAL;
	pthread_mutex_lock(&cache->mutex);
	range = pinion_mr_table_lookup(cache->table, start, length);
	if (range != NULL)
		*lkey = rte_be_to_cpu_32(range->lkey);
	pthread_mutex_unlock(&cache->mutex);
	return range == NULL ? -ENOENT : 0;
}
