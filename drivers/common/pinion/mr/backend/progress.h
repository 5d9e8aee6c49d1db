/* SPDX-License-Identifier: BSD-3-Clause */

/* Logs, once a second, how far a long registration has come. */
#ifndef PINION_PROGRESS_H
#define PINION_PROGRESS_H

#include <stddef.h>
#include <stdint.h>

/* A job is one or more MRs. The caller fills in the first four fields, and zeroes the rest. */
struct pinion_progress {
	const char *device;
	const char *owner;
	const char *name;
	size_t total; /* bytes */
	size_t done;
	uint64_t began; /* in TSC cycles */
	uint64_t seconds_logged;
};

/* These two stand around each call to the back end, which is to register so many bytes. */
void pinion_progress_enter(struct pinion_progress *progress, size_t bytes);
void pinion_progress_leave(struct pinion_progress *progress, size_t bytes);

#endif /* PINION_PROGRESS_H */
