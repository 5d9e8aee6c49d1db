/* SPDX-License-Identifier: BSD-3-Clause */

/* A guest's RAM, which the card reaches by physical addresses. */
#ifndef SIM_PCI_MEMORY_H
#define SIM_PCI_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "card/core/host.h"

enum {
	MAX_REGIONS = 8
};

/* Where parts of one file appear in the guest, as QEMU sends it. */
struct memory_map {
	uint64_t address[MAX_REGIONS];
	uint64_t size[MAX_REGIONS];
	uint64_t offset[MAX_REGIONS];
};

/* Takes a new map of so many regions. The file is the same each time. */
void memory_set_map(const struct memory_map *map, unsigned int regions, int file);

/* These are the host operations of the same names. */
bool memory_dma_read(const struct pin *pin, uintptr_t from, void *to, size_t length);
bool memory_dma_write(const struct pin *pin, uintptr_t to, const void *from, size_t length);
void *memory_map(const struct pin *pin, size_t offset);
void memory_unpin(struct pin *pin);
size_t memory_page_size(const struct pin *pin);

#endif /* SIM_PCI_MEMORY_H */
