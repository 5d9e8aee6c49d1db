/* SPDX-License-Identifier: BSD-3-Clause */

/* The process's memory map, as the kernel lists it. Reading it is slow. */
#ifndef SIM_UVERBS_MEMORY_MAPPINGS_H
#define SIM_UVERBS_MEMORY_MAPPINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct mapping {
	uintptr_t start;
	uintptr_t end;
	int protection;
	bool shared;
	/* The rest describes the mapped file. */
	uint64_t offset;
	dev_t device;
	ino_t inode;
};

/* Opens the map for the caller to close. Returns NULL without /proc. */
FILE *mappings_open(void);
/* Reads the next mapping, in the order of their addresses. Returns false after the last. */
bool mappings_next(FILE *maps, struct mapping *mapping);
/* Returns the size of the smallest page under a range. */
size_t backing_page_size(uintptr_t start, size_t length);
bool in_one_read_only_mapping(uintptr_t start, size_t length);

#endif /* SIM_UVERBS_MEMORY_MAPPINGS_H */
