/* SPDX-License-Identifier: BSD-3-Clause */

/* Reads sysfs and the like. All results last until the program ends, which is soon. */
#ifndef DOCTOR_FILES_H
#define DOCTOR_FILES_H

#include <stdbool.h>
#include <stddef.h>

void *keep(size_t size);
__attribute__((format(printf, 1, 2))) char *text(const char *format, ...);

bool exists(const char *path);
/* Returns the start of a file, less a last newline. It is empty if the file cannot be read. */
char *contents(const char *path);
/* Returns the number that a file starts with, or -1. */
long long number_in(const char *path);
/* Returns the true path, or an empty one. */
char *resolved(const char *path);
const char *last_part(const char *path);
/* Returns the paths that match a pattern, sorted, and then NULL. */
char **matches(const char *pattern);
size_t count_matches(const char *pattern);

/* These heed the variables by which rdma-core and DPDK are sent to another sysfs. */
const char *verbs_sysfs(void);
const char *pci_sysfs(void);

#endif /* DOCTOR_FILES_H */
