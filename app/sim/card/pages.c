/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <string.h>

#include "card/core/util.h"
#include "card/pages.h"

enum {
	MAX_PAGE_SHIFT = 40
};

void
pin_make_list(struct card *card, struct pin *pin, uint64_t count)
{
	struct page_list *list = allocate(1, sizeof(*list) + count * sizeof(list->pages[0]));

	list->shift = PAGE_SHIFT;
	list->count = count;
	*pin = (struct pin){.cookie = (uintptr_t)list,
			    .account = &card->account.pinned_bytes,
			    .writable = true};
}

void
pin_load_pages(struct pin *pin, uint64_t first, const void *addresses, uint64_t count)
{
	struct page_list *list = (struct page_list *)pin->cookie;

	for (uint64_t i = 0; i < count && first + i < list->count; i++) {
		__be64 address;

		memcpy(&address, (const uint8_t *)addresses + i * sizeof(address), sizeof(address));
		list->pages[first + i] = be64toh(address) & -(uint64_t)PAGE_BYTES;
	}
}

bool
pin_set_range(struct pin *pin, unsigned int shift, uint64_t offset, uint64_t length)
{
	struct page_list *list = (struct page_list *)pin->cookie;

	if (shift < PAGE_SHIFT || shift > MAX_PAGE_SHIFT ||
	    (unsigned __int128)offset + length > (unsigned __int128)list->count << shift)
		return false;
	list->shift = shift;
	pin->start = offset;
	pin->length = length;
	return true;
}
