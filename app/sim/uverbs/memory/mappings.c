/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "uverbs/memory/mappings.h"

FILE *
mappings_open(void)
{
	return fopen("/proc/self/maps", "re");
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE NAME". */
static void
parse(char *at, struct mapping *mapping)
{
	unsigned int major;

	mapping->start = strtoul(at, &at, 16);
	mapping->end = strtoul(at + 1, &at, 16);
	mapping->protection = (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0);
	mapping->shared = at[4] == 's';
	mapping->offset = strtoull(at + 5, &at, 16);
	major = strtoul(at, &at, 16);
	mapping->device = makedev(major, strtoul(at + 1, &at, 16));
	mapping->inode = strtoull(at, NULL, 10);
}

bool
mappings_next(FILE *maps, struct mapping *mapping)
{
	size_t capacity = 0;
	char *line = NULL;
	bool found = getline(&line, &capacity, maps) > 0;

	if (found)
		parse(line, mapping);
	free(line);
	return found;
}
