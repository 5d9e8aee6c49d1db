/* SPDX-License-Identifier: BSD-3-Clause */

/* Pinned memory, and DMA to and from it. Callers hold the lock unless told otherwise. */
#ifndef SIM_PAGES_H
#define SIM_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

enum {
	PAGE_SHIFT = 12,
	PAGE_BYTES = 1 << PAGE_SHIFT,
};

/* A range, and the moment at which the card learnt its pages. */
struct pin {
	uintptr_t start;
	size_t length;
	uint32_t epoch;
	/* The account that pays for it. NULL for a view of another pin. */
	uint64_t *account;
	bool writable;
};

/* Rises whenever pages are replaced that may have been pinned. */
extern uint32_t pages_epoch;
extern uint64_t pages_lock_limit;

/* libc's own memcpy. A sanitizer's would take DMA for an access by the program. */
extern void *(*raw_copy)(void *to, const void *from, size_t length);

int pin_pages(struct pin *pin, uint64_t *account, uintptr_t start, size_t length, bool writable);
void unpin_pages(struct pin *pin);
/* False, and an empty view, if the range does not lie inside the whole. */
bool pin_view(struct pin *view, const struct pin *whole, uint64_t offset, uint64_t length);
bool pin_is_stale(const struct pin *pin);

/* False, with the bytes not all moved, if a page has been replaced since it was pinned. */
bool dma_read(const struct pin *pin, uintptr_t from, void *to, size_t length);
bool dma_write(const struct pin *pin, uintptr_t to, const void *from, size_t length);

/* These two are slow: they read the process's memory map. */
size_t backing_page_size(uintptr_t start, size_t length);
bool in_one_read_only_mapping(uintptr_t start, size_t length);

/* Whether changes to this range have to be reported below. Needs no lock. */
bool pages_watched(const void *start, size_t length);
void pages_replaced(const void *start, size_t length);
/* The file has lost its pages between these offsets, wherever they are mapped. */
void pages_cut_from_file(const struct stat *file, uint64_t first, uint64_t end, bool copies_too);
void pages_protected(const void *start, size_t length, int protection);
/* To be called before the pages go. Shared ones will come back, so they are spared. */
void pages_discarding(const void *start, size_t length);

#endif /* SIM_PAGES_H */
