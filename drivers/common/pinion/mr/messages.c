/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "device/log.h"
#include "mr/messages.h"

const char *
pinion_mr_owner_name(enum pinion_mr_owner owner, enum pinion_mr_source source)
{
	static const char *const names[] = {
		[PINION_MR_OWNER_POOL] = "pool",   [PINION_MR_OWNER_MAP] = "map",
		[PINION_MR_OWNER_HEAP] = "heap",   [PINION_MR_OWNER_QUEUE] = "queue",
		[PINION_MR_OWNER_GRANT] = "grant", [PINION_MR_OWNER_NONE] = "retired",
	};

	if (owner != PINION_MR_OWNER_MAP || source == PINION_MR_SOURCE_PAGES)
		return names[owner];
	return source == PINION_MR_SOURCE_DMABUF ? "dmabuf" : "application";
}

int
pinion_mr_check_access(const struct pinion_mr_cache *cache, uint32_t access)
{
	const uint32_t writes = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;

	if ((access & ~PINION_ACCESS_RIGHTS) == 0 && (access & writes) != IBV_ACCESS_REMOTE_WRITE)
		return 0;
	PINION_LOG(ERR, cache->device->name,
		   "access rights %#x are refused: there are local write, remote read, and "
		   "remote write together with local write",
		   access);
	return -EINVAL;
}

static void
explain_failure(const struct pinion_mr_cache *cache, bool dmabuf, int error, char *text,
		size_t size)
{
	uint64_t pinned = cache->config.stats->pinned_bytes;
	struct rlimit limit = {.rlim_cur = RLIM_INFINITY};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (error == -EDQUOT)
		snprintf(text, size,
			 "mr_budget is %" PRIu64 " bytes, and %" PRIu64 " are taken. Raise it",
			 cache->config.budget, pinned + cache->reserved_bytes);
	else if (error == -ENOSPC)
		snprintf(text, size,
			 "the key table's %u entries are taken. Use fewer, larger ranges",
			 PINION_MR_TABLE_ENTRIES);
	else if (dmabuf && error == -ENOTSUP)
		snprintf(
			text, size,
			"the kernel or the card cannot register a dma-buf. That takes a ConnectX-4 "
			"or later, and Linux 5.12, or 6.1 with mr_backend=devx");
	else if (dmabuf)
		snprintf(text, size, "%s. The dma-buf's exporter must let the card reach it",
			 strerror(-error));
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
	else if (error == -EFAULT)
		snprintf(text, size, "%s. Every page must be mapped and writable",
			 strerror(-error));
	else
		snprintf(text, size, "%s", strerror(-error));
}

int
pinion_mr_report_failure(struct pinion_mr_cache *cache, const struct pinion_mr_region *region,
			 int error)
{
	bool dmabuf = region->source == PINION_MR_SOURCE_DMABUF;
	char reason[192];

	/* That is how a kernel refuses a method or an attribute that it does not know. */
	if (dmabuf && error == -EPROTONOSUPPORT)
		error = -ENOTSUP;
	__atomic_fetch_add(&cache->config.stats->failures, 1, __ATOMIC_RELAXED);
	if (region->quiet)
		return error;
	explain_failure(cache, dmabuf, error, reason, sizeof(reason));
	PINION_LOG(ERR, cache->device->name,
		   "cannot register %zu bytes at %#" PRIxPTR " (%s%s%s): %s",
		   region->reg.params.length, region->reg.params.start,
		   pinion_mr_owner_name(region->owner, region->source),
		   region->name[0] == '\0' ? "" : " ", region->name, reason);
	return error;
}
