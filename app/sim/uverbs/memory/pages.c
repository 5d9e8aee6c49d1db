/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Hardware keeps using the pages that it was given, whatever is mapped at their addresses later.
 * The software card can only follow addresses, so each page records the epoch at which it was
 * last replaced, and each pin has in its cookie the epoch at which it was made. DMA through an
 * older pin is stale.
 */

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "card/core/bus.h"
#include "card/core/host.h"
#include "card/core/util.h"
#include "uverbs/memory/mappings.h"
#include "uverbs/memory/pages.h"

enum {
	LEAF_BITS = 9,
	BRANCH_BITS = 13,
	ROOT_BITS = 48 - PAGE_SHIFT - LEAF_BITS - BRANCH_BITS,
	LEAF_PAGES = 1 << LEAF_BITS,
	BRANCH_LEAVES = 1 << BRANCH_BITS,
};

#define BRANCH_PAGES ((uintptr_t)LEAF_PAGES * BRANCH_LEAVES)
#define ALL_PAGES (BRANCH_PAGES << ROOT_BITS)
#define PAGEMAP_PRESENT_OR_SWAPPED (UINT64_C(3) << 62)
#define PAGEMAP_SHARED (UINT64_C(1) << 61)

struct page {
	uint32_t replaced_at;
	uint8_t denied; /* what mprotect took from the processor, as PROT_ bits */
	bool of_device;
};

struct branch {
	struct page *_Atomic leaves[BRANCH_LEAVES];
};

/* Nodes are added where pages are pinned and never freed, so a lookup needs no lock. */
static struct branch *_Atomic root[1 << ROOT_BITS];
static uint64_t pinned_bytes;

static bool any_of_device;
static uint32_t pages_epoch;
uint64_t pages_lock_limit = UINT64_MAX;

static uintptr_t
end_page(uintptr_t start, size_t length)
{
	uintptr_t end = start + length;

	return end < start ? ALL_PAGES : MIN(end / PAGE_BYTES + (end % PAGE_BYTES != 0), ALL_PAGES);
}

/* Returns the record of a page, which must have been pinned at some time. */
static struct page *
page_at(uintptr_t number)
{
	struct branch *branch = root[number / BRANCH_PAGES];

	return &branch->leaves[number / LEAF_PAGES % BRANCH_LEAVES][number % LEAF_PAGES];
}

/* Moves *number on to the next page before end that has a record. */
static struct page *
next_page(uintptr_t *number, uintptr_t end)
{
	while (*number < end) {
		struct branch *branch = root[*number / BRANCH_PAGES];

		if (branch == NULL)
			*number = (*number | (BRANCH_PAGES - 1)) + 1;
		else if (branch->leaves[*number / LEAF_PAGES % BRANCH_LEAVES] == NULL)
			*number = (*number | (LEAF_PAGES - 1)) + 1;
		else
			return page_at(*number);
	}
	return NULL;
}

static int
make_records(uintptr_t number, uintptr_t end)
{
	for (; number < end; number = (number | (LEAF_PAGES - 1)) + 1) {
		struct branch *_Atomic *branch = &root[number / BRANCH_PAGES];
		struct page *_Atomic *leaf;

		if (*branch == NULL)
			*branch = calloc(1, sizeof(struct branch));
		if (*branch == NULL)
			return -ENOMEM;
		leaf = &(*branch)->leaves[number / LEAF_PAGES % BRANCH_LEAVES];
		if (*leaf == NULL)
			*leaf = calloc(LEAF_PAGES, sizeof(struct page));
		if (*leaf == NULL)
			return -ENOMEM;
	}
	return 0;
}

/* Faults pages in as pinning does, so it fails for the same holes and protections. */
static bool
populate(uintptr_t start, size_t length)
{
	uintptr_t host_page = start & -(uintptr_t)getpagesize();
	const int advice = MADV_POPULATE_WRITE;

	length += start - host_page;
	if (syscall(SYS_madvise, host_page, length, advice) == 0)
		return true;
	/* Before Linux 5.14 the advice is unknown, and only holes can be found. */
	return syscall(SYS_madvise, host_page, 0, advice) != 0 &&
	       syscall(SYS_msync, host_page, length, MS_ASYNC) == 0;
}

/*
 * Linux 6.1 pins for writing even when the device will only read, and then forces its way. That
 * gets past any protection of private pages, but not past that of shared ones.
 */
static bool
pin_can_be_forced(uintptr_t start, uintptr_t end)
{
	FILE *maps = mappings_open();
	struct mapping mapping;

	if (maps == NULL)
		return false;
	while (start < end && mappings_next(maps, &mapping) && mapping.start <= start) {
		size_t length = MIN(end, mapping.end) - start;

		if (mapping.end <= start)
			continue;
		if (mapping.protection & PROT_WRITE ? !populate(start, length) : mapping.shared)
			break;
		if (make_records(start / PAGE_BYTES, end_page(start, length)) != 0)
			break;
		pages_protected((void *)start, length, mapping.protection);
		start += length;
	}
	fclose(maps);
	return start == end;
}

static uint64_t
charged_bytes(uintptr_t start, size_t length)
{
	return roundup(start + length, PAGE_BYTES) - start / PAGE_BYTES * PAGE_BYTES;
}

static bool
has_device_pages(uintptr_t start, size_t length)
{
	uintptr_t end = end_page(start, length);
	const struct page *page;

	for (uintptr_t at = start / PAGE_BYTES; any_of_device && (page = next_page(&at, end)); at++)
		if (page->of_device)
			return true;
	return false;
}

int
pin_pages(struct pin *pin, uint64_t *account, uintptr_t start, size_t length, bool writable)
{
	uint64_t bytes = charged_bytes(start, length);
	int error;

	if (start + length < start || start + length > UINTPTR_MAX - PAGE_BYTES)
		return -EINVAL;
	if (pages_lock_limit == 0)
		return -EPERM;
	if (length == 0 || bytes / PAGE_BYTES > UINT32_MAX)
		return -EINVAL;
	if (pinned_bytes + bytes > pages_lock_limit)
		return -ENOMEM;
	if (end_page(start, length) == ALL_PAGES || has_device_pages(start, length))
		return -EFAULT;
	if (!populate(start, length) && (writable || !pin_can_be_forced(start, start + length)))
		return -EFAULT;
	error = make_records(start / PAGE_BYTES, end_page(start, length));
	if (error != 0)
		return error;
	*pin = (struct pin){start, length, pages_epoch, account, writable};
	*account += bytes;
	pinned_bytes += bytes;
	return 0;
}

void
unpin_pages(struct pin *pin)
{
	if (pin->account != NULL) {
		*pin->account -= charged_bytes(pin->start, pin->length);
		pinned_bytes -= charged_bytes(pin->start, pin->length);
	}
	*pin = (struct pin){0};
}

/* Returns the PROT_ bits that some page of the range lacks, or -1 if one has been replaced. */
static inline int
denied_protections(const struct pin *pin, uintptr_t start, size_t length)
{
	uintptr_t last = (start + length - 1) / PAGE_BYTES;
	int denied = 0;

	for (uintptr_t number = start / PAGE_BYTES; number <= last; number++) {
		const struct page *page = page_at(number);

		if (page->replaced_at > pin->cookie)
			return -1;
		denied |= page->denied;
	}
	return denied;
}

bool
pin_is_stale(const struct pin *pin)
{
	return denied_protections(pin, pin->start, pin->length) < 0;
}

/* mprotect binds only the processor, so DMA goes through a debugger's view of memory. */
static bool
copy_past_protection(uintptr_t address, void *buffer, size_t length, bool write)
{
	int fd = open("/proc/thread-self/mem", O_RDWR | O_CLOEXEC);
	long moved = syscall(write ? SYS_pwrite64 : SYS_pread64, fd, buffer, length, address);

	if (fd >= 0)
		close(fd);
	if (moved == (long)length)
		return true;
	/* The kernel will not force a write to shared pages, so each is opened for a moment. */
	for (size_t done = 0, part; done < length; done += part) {
		uintptr_t number = (address + done) / PAGE_BYTES;
		uint8_t *memory = (uint8_t *)address + done;

		part = MIN(length - done, PAGE_BYTES - (address + done) % PAGE_BYTES);
		if (syscall(SYS_mprotect, number * PAGE_BYTES, PAGE_BYTES,
			    write ? PROT_READ | PROT_WRITE : PROT_READ) != 0)
			return false;
		if (write)
			raw_copy(memory, (uint8_t *)buffer + done, part);
		else
			raw_copy((uint8_t *)buffer + done, memory, part);
		syscall(SYS_mprotect, number * PAGE_BYTES, PAGE_BYTES,
			(PROT_READ | PROT_WRITE) & ~page_at(number)->denied);
	}
	return true;
}

bool
dma_read(const struct pin *pin, uintptr_t from, void *to, size_t length)
{
	int denied = denied_protections(pin, from, length);

	if (denied < 0)
		return false;
	if (denied & PROT_READ)
		return copy_past_protection(from, to, length, false);
	raw_copy(to, (const void *)from, length);
	return true;
}

bool
dma_write(const struct pin *pin, uintptr_t to, const void *from, size_t length)
{
	int denied = denied_protections(pin, to, length);

	if (denied < 0)
		return false;
	if (denied & PROT_WRITE)
		return copy_past_protection(to, (void *)from, length, true);
	raw_copy((void *)to, from, length);
	bus_evict((void *)to, length);
	return true;
}

bool
pages_are_watched(const void *start, size_t length)
{
	uintptr_t number = (uintptr_t)start / PAGE_BYTES;

	return next_page(&number, end_page((uintptr_t)start, length)) != NULL;
}

void
pages_replaced(const void *start, size_t length)
{
	uintptr_t end = end_page((uintptr_t)start, length);
	struct page *page;

	pages_epoch++;
	for (uintptr_t at = (uintptr_t)start / PAGE_BYTES; (page = next_page(&at, end)); at++)
		*page = (struct page){.replaced_at = pages_epoch};
}

int
pages_renew(uintptr_t start, size_t length, bool of_device)
{
	uintptr_t end = end_page(start, length);
	int error = make_records(start / PAGE_BYTES, end);

	if (error != 0)
		return error;
	pages_replaced((void *)start, length);
	any_of_device |= of_device;
	for (uintptr_t at = start / PAGE_BYTES; at < end; at++)
		page_at(at)->of_device = of_device;
	return 0;
}

void
pages_cut_from_file(const struct stat *file, uint64_t first, uint64_t end, bool copies_too)
{
	FILE *maps = mappings_open();
	struct mapping mapping;

	if (maps == NULL)
		return;
	while (mappings_next(maps, &mapping)) {
		uint64_t from = MAX(first, mapping.offset);
		uint64_t to = MIN(end, mapping.offset + (mapping.end - mapping.start));

		if (mapping.device == file->st_dev && mapping.inode == file->st_ino && from < to &&
		    (mapping.shared || copies_too))
			pages_replaced((void *)(mapping.start + (from - mapping.offset)),
				       to - from);
	}
	fclose(maps);
}

void
pages_protected(const void *start, size_t length, int protection)
{
	uintptr_t end = end_page((uintptr_t)start, length);
	struct page *page;

	for (uintptr_t at = (uintptr_t)start / PAGE_BYTES; (page = next_page(&at, end)); at++)
		page->denied = (PROT_READ | PROT_WRITE) & ~protection;
}

void
pages_discarding(const void *start, size_t length)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
	uintptr_t end = end_page((uintptr_t)start, length);
	size_t host_page = getpagesize();
	struct page *page;

	if (pagemap < 0)
		return;
	pages_epoch++;
	for (uintptr_t at = (uintptr_t)start / PAGE_BYTES; (page = next_page(&at, end)); at++) {
		uint64_t entry;

		if (pread(pagemap, &entry, sizeof(entry),
			  at * PAGE_BYTES / host_page * sizeof(entry)) == sizeof(entry) &&
		    (entry & PAGEMAP_PRESENT_OR_SWAPPED) && !(entry & PAGEMAP_SHARED))
			page->replaced_at = pages_epoch;
	}
	close(pagemap);
}

uint32_t
pages_current_epoch(void)
{
	return pages_epoch;
}
