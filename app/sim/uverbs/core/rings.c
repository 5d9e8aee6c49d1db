/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/ring.h"
#include "uverbs/core/driver.h"
#include "uverbs/core/file.h"
#include "uverbs/core/rings.h"
#include "uverbs/memory/pages.h"

/*
 * The kernel pins a page of doorbell records once for all the queues of a context, which hold it.
 */
struct dbrec_page {
	struct object object;
	LIST_ENTRY(dbrec_page) link;
	struct pin pin;
};

static void
release_dbrec_page(struct object *object)
{
	struct dbrec_page *page = (struct dbrec_page *)object;

	unpin_pages(&page->pin);
	LIST_REMOVE(page, link);
}

static int
pin_dbrec(struct ring *ring, struct object *owner, uint64_t dbrec)
{
	struct context *context = owner->context;
	struct uverbs_file *file = file_of(context);
	uintptr_t start = dbrec - dbrec % PAGE_BYTES;
	struct dbrec_page *page;

	if (dbrec % file->driver->dbrec_alignment != 0)
		return -EINVAL;
	LIST_FOREACH(page, &file->dbrec_pages, link) {
		if (page->pin.start == start)
			break;
	}
	if (page == NULL) {
		struct pin pin;
		int error = pin_pages(&pin, &context->card->account.pinned_bytes, start, PAGE_BYTES,
				      false);

		if (error != 0)
			return error;
		page = object_create(context, KIND_DBREC_PAGE, sizeof(*page), release_dbrec_page);
		page->pin = pin;
		LIST_INSERT_HEAD(&file->dbrec_pages, page, link);
	}
	object_hold(owner, page);
	pin_view(&ring->dbrec, &page->pin, dbrec - start,
		 MIN(DBREC_BYTES, start + PAGE_BYTES - dbrec));
	return 0;
}

int
ring_pin(struct ring *ring, struct object *owner, uint64_t entries, size_t bytes, uint64_t dbrec)
{
	int error;

	/* A queue's firmware context gives the ring's offset in its page in units of 64 bytes. */
	if (entries % 64 != 0)
		return -EINVAL;
	error = pin_pages(&ring->entries, &owner->context->card->account.pinned_bytes, entries,
			  bytes, true);
	return error != 0 ? error : pin_dbrec(ring, owner, dbrec);
}
