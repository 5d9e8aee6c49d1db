/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "card/core/util.h"
#include "uverbs/memory/mappings.h"

FILE *
mappings_open(void)
{
	return fopen("/proc/self/maps", "re");
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE NAME". */
static void
parse_mapping(char *at, struct mapping *mapping)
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
		parse_mapping(line, mapping);
	free(line);
	return found;
}

size_t
backing_page_size(uintptr_t start, size_t length)
{
	static const char label[] = "KernelPageSize:";
	FILE *maps = fopen("/proc/self/smaps", "re");
	size_t smallest = SIZE_MAX, capacity = 0;
	bool overlaps = false;
	char *line = NULL;

	while (maps != NULL && getline(&line, &capacity, maps) > 0) {
		char *rest;
		uintptr_t first = strtoul(line, &rest, 16);

		if (*rest == '-') {
			if (first >= start + length)
				break;
			overlaps = strtoul(rest + 1, NULL, 16) > start;
		} else if (overlaps && strncmp(line, label, strlen(label)) == 0) {
			smallest = MIN(smallest, strtoul(line + strlen(label), NULL, 10) * 1024);
		}
	}
	free(line);
	if (maps != NULL)
		fclose(maps);
	return smallest == SIZE_MAX ? PAGE_BYTES : smallest;
}

bool
in_one_read_only_mapping(uintptr_t start, size_t length)
{
	FILE *maps = mappings_open();
	struct mapping mapping;
	bool found = false;

	if (maps == NULL)
		return false;
	while (!found && mappings_next(maps, &mapping))
		found = mapping.start <= start && start + length <= mapping.end &&
			mapping.protection == PROT_READ;
	fclose(maps);
	return found;
}
