/* SPDX-License-Identifier: BSD-3-Clause */

#include <sys/mman.h>
#include <unistd.h>

#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_memory.h>

#include "frames.h"
#include "regions.h"
#include "report.h"

/* Mapping makes every page resident, so a slip in the options could take the whole machine. */
#define MOST_GIB 8

size_t
regions_slot_bytes(void)
{
	return RTE_ALIGN_CEIL(frames_largest(), RTE_CACHE_LINE_SIZE);
}

size_t
regions_lookup_bytes(void)
{
	return RTE_MAX(regions_slot_bytes() * options.queues * options.bursts.largest,
		       (size_t)SMALLEST_REGION);
}

static void
check_size(unsigned int count, size_t bytes, const char *remedy)
{
	double gib = (double)count * (double)bytes / (1 << 30);

	if (gib > MOST_GIB)
		fail_usage("%u times %zu bytes would pin %.1f GiB, and the limit is %d: lower %s",
			   count, bytes, gib, MOST_GIB, remedy);
}

void
regions_check_options(void)
{
	if (options.mode == MODE_LOOKUP)
		check_size(options.regions.largest, regions_lookup_bytes(),
			   "--regions, --burst, --queues or --size");
	else if (options.mode == MODE_REGISTER && options.memory != MEMORY_POOLS)
		check_size(options.counts.largest,
			   options.memory == MEMORY_MAPS ? SMALLEST_REGION : PINNED_BUFFER_BYTES,
			   "--count");
}

struct regions
regions_create(unsigned int count, size_t bytes)
{
	size_t page = getpagesize(), total;
	struct regions regions = {.bytes = RTE_ALIGN_CEIL(bytes, page), .count = count};

	/* The gap keeps a driver from joining neighbours under one key. */
	regions.stride = regions.bytes + page;
	total = count * regions.stride;
	regions.base = mmap(NULL, total, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (regions.base == MAP_FAILED)
		fail("cannot reserve %zu bytes for regions: %s", total, strerror(errno));
	madvise(regions.base, total, MADV_NOHUGEPAGE);
	if (rte_extmem_register(regions.base, total, NULL, 0, page) != 0)
		fail("EAL refuses %zu bytes of external memory: %s", total,
		     rte_strerror(rte_errno));
	return regions;
}

void
regions_destroy(const struct regions *regions)
{
	rte_extmem_unregister(regions->base, regions->count * regions->stride);
	munmap(regions->base, regions->count * regions->stride);
}

static void
change_mappings(const struct regions *regions, const struct port *port,
		int (*change)(struct rte_device *device, void *start, uint64_t iova, size_t length),
		const char *action)
{
	for (unsigned int i = 0; i < regions->count; i++) {
		char *start = region_start(regions, i);

		/* A device that does no DMA has nothing to map. */
		if (change(port->info.device, start, (uintptr_t)start, regions->bytes) != 0 &&
		    rte_errno != ENOTSUP)
			fail("port %s: cannot %s region %u of %u: %s", port->name, action, i + 1,
			     regions->count, rte_strerror(rte_errno));
	}
}

void
regions_map(const struct regions *regions, const struct port *port)
{
	change_mappings(regions, port, rte_dev_dma_map, "map");
}

void
regions_unmap(const struct regions *regions, const struct port *port)
{
	change_mappings(regions, port, rte_dev_dma_unmap, "unmap");
}
