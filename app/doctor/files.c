/* SPDX-License-Identifier: BSD-3-Clause */

#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "files.h"

#define FILE_BYTES 8192

/* The blocks form a list, so that none counts as leaked. */
void *
keep(size_t size)
{
	static void **blocks;
	void **block = calloc(1, sizeof(*block) + size);

	if (block == NULL) {
		perror("pinion-doctor");
		exit(2);
	}
	*block = blocks;
	blocks = block;
	return block + 1;
}

char *
text(const char *format, ...)
{
	char buffer[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(buffer, sizeof(buffer), format, arguments);
	va_end(arguments);
	return memcpy(keep(strlen(buffer) + 1), buffer, strlen(buffer) + 1);
}

bool
exists(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0;
}

char *
contents(const char *path)
{
	char buffer[FILE_BYTES];
	FILE *file = fopen(path, "re");
	size_t length = file == NULL ? 0 : fread(buffer, 1, sizeof(buffer), file);

	if (file != NULL)
		fclose(file);
	length -= length > 0 && buffer[length - 1] == '\n';
	return memcpy(keep(length + 1), buffer, length);
}

long long
number_in(const char *path)
{
	char *start = contents(path), *end;
	long long number = strtoll(start, &end, 0);

	return end == start ? -1 : number;
}

char *
resolved(const char *path)
{
	char buffer[PATH_MAX];

	return text("%s", realpath(path, buffer) ?: "");
}

const char *
last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash == NULL ? path : slash + 1;
}

char **
matches(const char *pattern)
{
	glob_t found = {0};
	size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
	char **paths = keep((count + 1) * sizeof(*paths));

	for (size_t i = 0; i < count; i++)
		paths[i] = text("%s", found.gl_pathv[i]);
	globfree(&found);
	return paths;
}

size_t
count_matches(const char *pattern)
{
	char **paths = matches(pattern);
	size_t count = 0;

	while (paths[count] != NULL)
		count++;
	return count;
}

const char *
verbs_sysfs(void)
{
	return getenv("SYSFS_PATH") ?: "/sys";
}

const char *
pci_sysfs(void)
{
	return getenv("SYSFS_PCI_DEVICES") ?: "/sys/bus/pci/devices";
}
