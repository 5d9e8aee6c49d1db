/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SIM_LAUNCHER_H
#define SIM_LAUNCHER_H

#include <pthread.h>
#include <stdbool.h>

#include "card/shared.h"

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
/* For bad arguments: prints the message, and exits with EXIT_USAGE. */
_Noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Capabilities by name. A mask is of enum sim_feature. */
void print_features(void);
uint32_t parse_features(char *list);
void check_features(uint32_t mask, bool connectx3);

/* These two exit on failure, and leave the environment ready for the command. */
struct shared *make_private_files(unsigned int cards, bool connectx3, uint32_t withheld,
				  bool real_root);
void make_netdevs(unsigned int cards);
/* Lets the command name network namespaces, without root and without leaving them behind. */
void make_private_run_folder(void);
/* Makes the Linux interface for a wire, and returns the descriptor that carries its frames. */
int make_tap(unsigned int index);

/* Joins each card to a Linux interface. A thread carries the frames, from start to stop. */
void kernel_wires_make(struct shared *shared);
void kernel_wires_start(void);
void kernel_wires_stop(void);

/* Before the mount namespace changes, so that the path means what it does to the user. */
void capture_open(const char *path);
void capture_start(struct shared *shared);
/* Writes what is left. False if the file is incomplete, which has been reported. */
bool capture_finish(void);

/* The thread takes no signals. */
pthread_t start_thread(void *(*body)(void *));
void write_file(const char *folder, const char *name, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void prepend_to_variable(const char *name, const char *value);
/* Before the mount namespace changes: in a chroot, our own path is wrong afterwards. */
void find_library(void);

#endif /* SIM_LAUNCHER_H */
