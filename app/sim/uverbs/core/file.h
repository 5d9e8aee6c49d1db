/* SPDX-License-Identifier: BSD-3-Clause */

/* An open device file, and the handles by which its user names objects. */
#ifndef SIM_UVERBS_CORE_FILE_H
#define SIM_UVERBS_CORE_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "card/core/device.h"
#include "card/core/id_table.h"
#include "card/core/object.h"
#include "card/core/util.h"

struct uverbs_driver;

enum {
	MAX_DESCRIPTORS = 16,
	/* All contexts share these, as they do the BAR. A virtual function's has as many pages. */
	UARS_PER_CARD = 256,
	/* This is where the kernel maps UARs. DPDK reads the mapping's type from the offset. */
	UAR_OFFSET = (9 << 8) * PAGE_BYTES,
};

struct descriptors {
	unsigned int count;
	int fds[MAX_DESCRIPTORS];
};

struct uverbs_file {
	struct context context;
	const struct uverbs_driver *driver;
	struct descriptors descriptors;	     /* the one that open() gave, and its copies */
	struct descriptors event_ends;	     /* our end of each async event descriptor */
	int event_user_fds[MAX_DESCRIPTORS]; /* the user's end of each of those */
	bool ready;			     /* GET_CONTEXT has succeeded */
	bool devx;
	struct id_table handles;
	uint8_t *uar_pages;
	bool uar_in_use[UARS_PER_CARD];
	LIST_HEAD(, dbrec_page) dbrec_pages;
	LIST_HEAD(, channel) channels;
	LIST_HEAD(, subscription) subscriptions;
	LIST_HEAD(, watch) watches;
};

/* Under this host, every context is the first member of a file. */
static inline struct uverbs_file *
file_of(const struct context *context)
{
	return (struct uverbs_file *)context;
}

/* Gives an object a handle. From then on it lives until handle_destroy(). */
void handle_assign(struct object *object);
/* Returns the object behind a handle, or NULL. */
void *handle_find(const struct uverbs_file *file, uint64_t handle);
/* Destroys an object that has a handle. */
void handle_destroy(struct object *object);
/* Hands an object's handle to a new object of the same kind, and destroys the old one. */
void handle_replace(struct object *old, struct object *new);

#endif /* SIM_UVERBS_CORE_FILE_H */
