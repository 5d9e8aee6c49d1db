/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launcher/process.h"

_Noreturn void
fail(const char *format, ...)
{
	const char *reason = strerror(errno);
	va_list arguments;

	fputs("pinion-sim: ", stderr);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fprintf(stderr, ": %s\n", reason);
	exit(EXIT_SETUP);
}

_Noreturn void
refuse(const char *format, ...)
{
	va_list arguments;

	fputs("pinion-sim: ", stderr);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputs("\nTry 'pinion-sim --help'.\n", stderr);
	exit(EXIT_USAGE);
}

_Noreturn void
run_command(char **command)
{
	int error;

	execvp(command[0], command);
	error = errno;
	fprintf(stderr, "pinion-sim: cannot run '%s': %s\n", command[0], strerror(error));
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

int
exit_status_of(int wait_status)
{
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) :
					EXIT_SIGNAL_BASE + WTERMSIG(wait_status);
}

pthread_t
start_thread(void *(*body)(void *), void *argument)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	errno = pthread_create(&thread, NULL, body, argument);
	if (errno != 0)
		fail("cannot start a thread");
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return thread;
}
