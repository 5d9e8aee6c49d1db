/* SPDX-License-Identifier: BSD-3-Clause */

/* Prints what came of a call, as one line that is the same under either kernel. */
#ifndef KERNEL_CALLS_H
#define KERNEL_CALLS_H

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For a call that returns an object, one that returns an errno, and any other value. */
#define MADE(call, ...) (errno = 0, tell_error((call) != NULL ? 0 : errno ?: ENODATA, __VA_ARGS__))
#define DONE(call, ...) tell_error(call, __VA_ARGS__)
#define VALUE(expression) printf("%s: %#llx\n", #expression, (unsigned long long)(expression))
/* Usage: for (EACH(name, 1, 2, 3)) use(*name); */
#define EACH(name, ...)                                                                            \
	const uint64_t *name = (const uint64_t[]){__VA_ARGS__, UINT64_MAX};                        \
	*name != UINT64_MAX;                                                                       \
	name++

static inline __attribute__((format(printf, 2, 3))) void
tell_error(int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	printf(": %s\n", error == 0 ? "ok" : strerrorname_np(abs(error)));
}

#endif /* KERNEL_CALLS_H */
