/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "card/core/util.h"
#include "card/core/violation.h"
#include "card/pages.h"
#include "pci/memory.h"

static struct memory_map current;
static unsigned int region_count;
static uint8_t *ram;

void
memory_set_map(const struct memory_map *map, unsigned int regions, int file)
{
	struct stat status;

	if (ram == NULL && regions != 0) {
		if (fstat(file, &status) == 0)
			ram = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file,
				   0);
		if (ram == NULL || ram == MAP_FAILED) {
			perror("pinion-sim: cannot map the guest's memory");
			abort();
		}
	}
	current = *map;
	region_count = regions;
}

/* Returns a pointer that holds up to the end of its 4 KiB page. */
static uint8_t *
locate(const struct pin *pin, uint64_t address)
{
	static alignas(PAGE_BYTES) uint8_t nowhere[PAGE_BYTES];
	const struct page_list *list = (const struct page_list *)pin->cookie;

	if (list != NULL)
		address = list->pages[address >> list->shift] +
			  (address & ((UINT64_C(1) << list->shift) - 1));
	for (unsigned int i = 0; i < region_count; i++) {
		if (address - current.address[i] < current.size[i])
			return ram + current.offset[i] + (address - current.address[i]);
	}
	card_violation(NULL, "DMA to 0x%" PRIx64 ", which is not memory", address);
	return nowhere + address % PAGE_BYTES;
}

static size_t
part_in_page(uintptr_t address, size_t length)
{
	return MIN(length, PAGE_BYTES - address % PAGE_BYTES);
}

bool
memory_dma_read(const struct pin *pin, uintptr_t from, void *to, size_t length)
{
	for (size_t done = 0, part; done < length; done += part) {
		part = part_in_page(from + done, length - done);
		memcpy((uint8_t *)to + done, locate(pin, from + done), part);
	}
	return true;
}

bool
memory_dma_write(const struct pin *pin, uintptr_t to, const void *from, size_t length)
{
	for (size_t done = 0, part; done < length; done += part) {
		part = part_in_page(to + done, length - done);
		memcpy(locate(pin, to + done), (const uint8_t *)from + done, part);
	}
	return true;
}

void *
memory_map(const struct pin *pin, size_t offset)
{
	return locate(pin, pin->start + offset);
}

void
memory_unpin(struct pin *pin)
{
	if (pin->account != NULL)
		free((void *)pin->cookie);
	*pin = (struct pin){0};
}

size_t
memory_page_size(const struct pin *pin)
{
	return (size_t)1 << ((const struct page_list *)pin->cookie)->shift;
}
