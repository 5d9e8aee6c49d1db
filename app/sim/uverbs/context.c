/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <rdma/mlx5-abi.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/engine.h"
#include "sim_control.h"
#include "uverbs/context.h"
#include "uverbs/core/driver.h"
#include "uverbs/core/events.h"
#include "uverbs/core/file.h"
#include "uverbs/core/netdev.h"

enum {
	FD_BUCKETS = 4096,
	UAR_BYTES = UARS_PER_CARD * PAGE_BYTES,
	CLOCK_OFFSET = (MLX5_IB_MMAP_CORE_CLOCK << 8) * PAGE_BYTES,
	/* We map the file from the clock's page to the last UAR. */
	MAPPED_BYTES = UAR_OFFSET + UAR_BYTES - CLOCK_OFFSET,
};

/* These counts let close() and fstat() pass over other descriptors without the lock. */
static atomic_uint contexts_in_bucket[FD_BUCKETS];

bool
context_may_own(int fd)
{
	return fd >= 0 && contexts_in_bucket[fd % FD_BUCKETS] != 0;
}

struct context *
context_by_fd(int fd)
{
	struct context *context;

	for (unsigned int i = 0; i < sim.card_count; i++) {
		LIST_FOREACH(context, &sim.cards[i].contexts, link) {
			const struct descriptors *descriptors = &file_of(context)->descriptors;

			for (unsigned int k = 0; k < descriptors->count; k++) {
				if (descriptors->fds[k] == fd)
					return context;
			}
		}
	}
	return NULL;
}

int
context_add_descriptor(struct context *context, int fd)
{
	struct descriptors *descriptors = &file_of(context)->descriptors;

	if (descriptors->count == MAX_DESCRIPTORS)
		return -EMFILE;
	descriptors->fds[descriptors->count++] = fd;
	contexts_in_bucket[fd % FD_BUCKETS]++;
	return fd;
}

int
context_open(struct card *card, const struct uverbs_driver *driver, int flags)
{
	struct uverbs_file *file;
	struct context *context;
	uint8_t *pages = MAP_FAILED;
	int error = card->removed ? -ENXIO : engine_start();
	int fd;

	if (error != 0)
		return error;
	fd = memfd_create("uverbs", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	if (fd < 0)
		return -errno;
	if (ftruncate(fd, UAR_OFFSET + UAR_BYTES) == 0)
		pages = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			     CLOCK_OFFSET);
	if (pages == MAP_FAILED) {
		close(fd);
		return -ENOMEM;
	}
	file = allocate(1, sizeof(*file));
	file->driver = driver;
	file->uar_pages = pages + (UAR_OFFSET - CLOCK_OFFSET);
	context = &file->context;
	context->card = card;
	context->clock = (__be64 *)pages;
	clock_update(context);
	/* The link is read first, so that its earlier changes raise no event in this context. */
	for (unsigned int i = 0; i < sim.card_count; i++) {
		if (sim.cards[i].function == card)
			netdev_read(&sim.cards[i]);
	}
	LIST_INSERT_HEAD(&card->contexts, context, link);
	context_add_descriptor(context, fd);
	card->account.contexts++;
	engine_wake();
	return fd;
}

/* Destroys a context's objects, and returns how many there were, without the UARs. */
static unsigned int
destroy_all_objects(struct context *context)
{
	const struct uverbs_file *file = file_of(context);
	unsigned int destroyed = 0;

	while (file->handles.used != 0) {
		for (uint32_t handle = 0; handle < file->handles.size; handle++) {
			struct object *object = file->handles.slots[handle];

			if (object != NULL && object->users == 0) {
				destroyed += object->kind != KIND_UAR;
				events_withdraw(object);
				handle_destroy(object);
			}
		}
	}
	return destroyed;
}

void
context_close(struct context *context)
{
	struct sim_account *account = &context->card->account;
	struct uverbs_file *file = file_of(context);

	context->closing = true;
	account->reclaimed_objects += destroy_all_objects(context);
	events_free_channels(context);
	account->contexts--;
	for (unsigned int i = 0; i < file->descriptors.count; i++)
		contexts_in_bucket[file->descriptors.fds[i] % FD_BUCKETS]--;
	LIST_REMOVE(context, link);
	for (unsigned int i = 0; i < file->event_ends.count; i++)
		close(file->event_ends.fds[i]);
	munmap(context->clock, MAPPED_BYTES);
	free(file->handles.slots);
	free(file);
}

void
context_drop_descriptor(struct context *context, int fd)
{
	struct descriptors *descriptors = &file_of(context)->descriptors;
	unsigned int i = 0;

	while (descriptors->fds[i] != fd)
		i++;
	descriptors->fds[i] = descriptors->fds[--descriptors->count];
	contexts_in_bucket[fd % FD_BUCKETS]--;
	if (descriptors->count == 0)
		context_close(context);
}

void
card_remove(struct card *card)
{
	struct context *context;

	if (card->removed)
		return;
	card->removed = true;
	LIST_FOREACH(context, &card->contexts, link) {
		context->closing = true;
		destroy_all_objects(context);
	}
	events_broadcast(card, IBV_EVENT_DEVICE_FATAL, 0);
}
