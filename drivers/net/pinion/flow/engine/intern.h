/* SPDX-License-Identifier: BSD-3-Clause */

/* Equal records are stored once, in a tree of tsearch(), so a lookup stays cheap among millions. */
#ifndef PINION_FLOW_INTERN_H
#define PINION_FLOW_INTERN_H

#include <search.h>
#include <stdlib.h>
#include <string.h>

/* Returns the tree's equal of the record, which is a new copy if it had none, or NULL. */
static inline void *
pinion_intern(void **tree, const void *record, size_t size,
	      int (*compare)(const void *, const void *))
{
	void **found = tfind(record, tree, compare);
	void *copy;

	if (found != NULL)
		return *found;
	copy = malloc(size);
	if (copy != NULL && tsearch(memcpy(copy, record, size), tree, compare) != NULL)
		return copy;
	free(copy);
	return NULL;
}

#endif /* PINION_FLOW_INTERN_H */
