/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SIM_LAUNCHER_H
#define SIM_LAUNCHER_H

#include <stdbool.h>

#include "shared.h"

enum {
	EXIT_USAGE = 2,
	EXIT_VIOLATION = 70,
	EXIT_SETUP = 125,
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	EXIT_SIGNAL_BASE = 128,
};

/* Prints the message and errno's text, and exits with EXIT_SETUP. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* These two exit on failure, and leave the environment ready for the command. */
struct shared *make_private_files(unsigned int cards, bool real_root);
void make_netdevs(unsigned int cards);

void write_file(const char *folder, const char *name, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void prepend_to_variable(const char *name, const char *value);
/* Before the mount namespace changes: in a chroot, our own path is wrong afterwards. */
void find_library(void);

#endif /* SIM_LAUNCHER_H */
