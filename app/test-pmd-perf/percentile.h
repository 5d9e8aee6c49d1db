/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef PERCENTILE_H
#define PERCENTILE_H

#include <stdlib.h>

static inline int
compare_samples(const void *left, const void *right)
{
	float a = *(const float *)left, b = *(const float *)right;

	return (a > b) - (a < b);
}

static inline void
sort_samples(float *samples, size_t count)
{
	qsort(samples, count, sizeof(*samples), compare_samples);
}

/* The sample nearest to that rank. */
static inline double
percentile(const float *sorted, size_t count, double percent)
{
	return sorted[(size_t)((double)(count - 1) * percent + 50) / 100];
}

#endif /* PERCENTILE_H */
