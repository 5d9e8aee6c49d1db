/* SPDX-License-Identifier: BSD-3-Clause */

/* How the launcher reports errors and exits, and how it starts its threads. */
#ifndef SIM_LAUNCHER_PROCESS_H
#define SIM_LAUNCHER_PROCESS_H

#include <pthread.h>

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
/* Prints a message about bad arguments, and exits with EXIT_USAGE. */
_Noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Becomes the command, or exits with the status that a shell would. */
_Noreturn void run_command(char **command);
/* Turns what wait() says of a process into an exit status. */
int exit_status_of(int wait_status);
/* Starts a thread that takes no signals. */
pthread_t start_thread(void *(*body)(void *), void *argument);

#endif /* SIM_LAUNCHER_PROCESS_H */
