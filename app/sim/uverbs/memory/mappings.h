/* SPDX-License-Identifier: BSD-3-Clause */

/* The process's memory map, as the kernel lists it. Reading it is slow. */
#ifndef SIM_MAPPINGS_H
#define SIM_MAPPINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct mapping {
	uintptr_t start;
	uintptr_t end;
	int protection;
	bool shared;
	/* Of its file. */
	uint64_t offset;
	dev_t device;
	ino_t inode;
};

/* The caller closes it. NULL without /proc. */
FILE *mappings_open(void);
/* In the order of their addresses. False after the last. */
bool mappings_next(FILE *maps, struct mapping *mapping);

#endif /* SIM_MAPPINGS_H */
