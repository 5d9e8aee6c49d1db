/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
