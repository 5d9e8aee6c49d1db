/* SPDX-License-Identifier: BSD-3-Clause */

/* Memory from outside DPDK, on base pages, in equal regions with a gap after each. */
#ifndef REGIONS_H
#define REGIONS_H

#include "ports.h"

enum {
	SMALLEST_REGION = 64 * 1024,
	PINNED_BUFFER_BYTES = 2048,
};

struct regions {
	char *base;
	size_t bytes; /* of each */
	size_t stride;
	unsigned int count;
};

/* In --mode lookup, each region has a slot for each packet of a burst of each queue. */
size_t regions_slot_bytes(void);
size_t regions_lookup_bytes(void);
/* Exits if the options ask for more memory than a run may pin. */
void regions_check_options(void);
/* Makes the memory known to EAL, but to no card. */
struct regions regions_create(unsigned int count, size_t bytes);
void regions_destroy(const struct regions *regions);
/* One call of rte_dev_dma_map() for each region, which gives each its own key. */
void regions_map(const struct regions *regions, const struct port *port);
void regions_unmap(const struct regions *regions, const struct port *port);

static inline char *
region_start(const struct regions *regions, unsigned int index)
{
	return regions->base + index * regions->stride;
}

#endif /* REGIONS_H */
