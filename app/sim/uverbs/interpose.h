/* SPDX-License-Identifier: BSD-3-Clause */

/* The libc calls through which a program meets the cards, or changes memory under them. */
#ifndef SIM_UVERBS_INTERPOSE_H
#define SIM_UVERBS_INTERPOSE_H

#include <sys/stat.h>

/* Fortified code calls the first two, and code built before glibc 2.33 the others. */
int __open_2(const char *path, int flags);
int __open64_2(const char *path, int flags);
int __xstat(int version, const char *path, struct stat *status);
int __fxstat(int version, int fd, struct stat *status);

#endif /* SIM_UVERBS_INTERPOSE_H */
