/* SPDX-License-Identifier: BSD-3-Clause */

/* Small helpers that the card and its hosts share. */
#ifndef SIM_CARD_CORE_UTIL_H
#define SIM_CARD_CORE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

enum {
	PAGE_SHIFT = 12,
	PAGE_BYTES = 1 << PAGE_SHIFT,
};

/*
 * The copy for DMA. A host inside a sanitized program points it at libc's own memcpy, as a
 * sanitizer's would take DMA for an access by the program.
 */
extern void *(*raw_copy)(void *to, const void *from, size_t length);

/* Returns zeroed memory or aborts, as a test can learn nothing from a card that has run out. */
void *allocate(size_t count, size_t size);
uint64_t nanoseconds(void);
bool all_zero(const void *bytes, size_t length);
uint32_t next_power_of_two(uint32_t number);

#endif /* SIM_CARD_CORE_UTIL_H */
