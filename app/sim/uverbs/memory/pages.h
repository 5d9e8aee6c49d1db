/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Pinned memory of this process, and DMA to and from it. Callers hold the lock, except where
 * noted.
 */
#ifndef SIM_UVERBS_MEMORY_PAGES_H
#define SIM_UVERBS_MEMORY_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

#include "card/core/host.h"

extern uint64_t pages_lock_limit;

/* Pins a range by the kernel's rules, and charges it to `account` and to the lock limit. */
int pin_pages(struct pin *pin, uint64_t *account, uintptr_t start, size_t length, bool writable);
void unpin_pages(struct pin *pin);
bool pin_is_stale(const struct pin *pin);
bool dma_read(const struct pin *pin, uintptr_t from, void *to, size_t length);
bool dma_write(const struct pin *pin, uintptr_t to, const void *from, size_t length);
/* Returns whether changes to this range have to be reported below. It needs no lock. */
bool pages_are_watched(const void *start, size_t length);
void pages_replaced(const void *start, size_t length);
/* Notes a new mapping, and watches it. A device's memory cannot be pinned by its address. */
int pages_renew(uintptr_t start, size_t length, bool of_device);
/* Notes that a file has lost its pages between these offsets, wherever they are mapped. */
void pages_cut_from_file(const struct stat *file, uint64_t first, uint64_t end, bool copies_too);
void pages_protected(const void *start, size_t length, int protection);
/* Call this before the pages go. Shared ones will come back, so they do not become stale. */
void pages_discarding(const void *start, size_t length);
/* Returns a number that rises whenever pages are replaced that may have been pinned. */
uint32_t pages_current_epoch(void);

#endif /* SIM_UVERBS_MEMORY_PAGES_H */
