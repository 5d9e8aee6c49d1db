/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Usage: memory-rules DEVICE [QUESTION]
 * Asks a verbs device how it treats memory, and prints each answer. It judges nothing, so the
 * kernel and the software card can be asked alike. Each question gets a process of its own.
 */

#include <fcntl.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "loop.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define PRIVATE (MAP_PRIVATE | MAP_ANONYMOUS)
#define SHARED (MAP_SHARED | MAP_ANONYMOUS)
#define WRITE IBV_ACCESS_LOCAL_WRITE
#define HUGEPAGE (2 * MIB)

#define QUESTION(name)                                                                             \
	static const char *name(void);                                                             \
	RTE_INIT(add_##name)                                                                       \
	{                                                                                          \
		CHECK(question_count < RTE_DIM(questions));                                        \
		questions[question_count++] = (struct question){#name, name};                      \
	}                                                                                          \
	static const char *name(void)

const struct sim_control *sim;

static struct question {
	const char *name;
	const char *(*ask)(void);
} questions[128];
static size_t question_count;
static struct ibv_pd *pd;
static uint64_t pinned_at_first;
static int file = -1;

void
fail_at(const char *source, int line, const char *format, ...)
{
	int error = errno;
	va_list arguments;

	fprintf(stderr, "FAILED at %s:%d, errno %d: ", basename(source), line, error);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	_exit(1);
}

static char *
map_at(void *start, size_t size, int protection, int flags)
{
	char *pages = mmap(start, size, protection, flags | (start == NULL ? 0 : MAP_FIXED),
			   flags & MAP_ANONYMOUS ? -1 : file, 0);

	CHECK(pages != MAP_FAILED);
	return pages;
}

static char *
pages(size_t count)
{
	return map_at(NULL, count * PAGE, READ_WRITE, PRIVATE);
}

static char *
file_pages(size_t count, int flags)
{
	file = memfd_create("pages", 0);
	CHECK(file >= 0 && ftruncate(file, count * PAGE) == 0);
	return map_at(NULL, count * PAGE, READ_WRITE, flags);
}

static char *
page_and_hole(void)
{
	char *start = pages(2);

	CHECK_OK(munmap(start + PAGE, PAGE));
	return start;
}

static const char *
result_of(const struct ibv_mr *mr)
{
	return mr != NULL ? "accepted" : strerrorname_np(errno);
}

static const char *
registering(void *start, size_t length, unsigned int access)
{
	return result_of(ibv_reg_mr(pd, start, length, access));
}

static struct ibv_mr *
registered(void *start, size_t length, unsigned int access)
{
	struct ibv_mr *mr = ibv_reg_mr(pd, start, length, access);

	CHECK(mr != NULL);
	return mr;
}

static uint64_t
pinned(void)
{
	struct sim_account account;

	sim->account(0, &account);
	return account.pinned_bytes;
}

static const char *
newly_pinned(void)
{
	static char text[32];

	snprintf(text, sizeof(text), "%" PRId64 " KiB",
		 (int64_t)(pinned() - pinned_at_first) / 1024);
	return text;
}

static void
allow(size_t bytes)
{
	sim->set_lock_limit(pinned_at_first + bytes);
}

/* What can be registered. */

QUESTION(no_bytes)
{
	return registering(pages(1), 0, WRITE);
}

QUESTION(a_hole)
{
	return registering(page_and_hole(), PAGE + 1, WRITE);
}

QUESTION(a_hole_to_read)
{
	return registering(page_and_hole(), PAGE + 1, 0);
}

QUESTION(read_only_pages)
{
	return registering(map_at(NULL, PAGE, PROT_READ, PRIVATE), PAGE, WRITE);
}

QUESTION(read_only_pages_to_read)
{
	return registering(map_at(NULL, PAGE, PROT_READ, PRIVATE), PAGE, 0);
}

QUESTION(read_only_shared_pages_to_read)
{
	return registering(map_at(NULL, PAGE, PROT_READ, SHARED), PAGE, 0);
}

QUESTION(write_only_pages)
{
	return registering(map_at(NULL, PAGE, PROT_WRITE, PRIVATE), PAGE, WRITE);
}

QUESTION(write_only_pages_to_read)
{
	return registering(map_at(NULL, PAGE, PROT_WRITE, PRIVATE), PAGE, 0);
}

QUESTION(inaccessible_pages)
{
	return registering(map_at(NULL, PAGE, PROT_NONE, PRIVATE), PAGE, WRITE);
}

QUESTION(inaccessible_pages_to_read)
{
	return registering(map_at(NULL, PAGE, PROT_NONE, PRIVATE), PAGE, 0);
}

QUESTION(past_the_end_of_a_file)
{
	char *start = file_pages(2, MAP_SHARED);

	CHECK_OK(ftruncate(file, PAGE));
	return registering(start, 2 * PAGE, WRITE);
}

QUESTION(a_range_that_wraps)
{
	return registering(pages(1), SIZE_MAX, WRITE);
}

QUESTION(more_than_2_to_the_32_pages)
{
	return registering(pages(1), PAGE << 32, WRITE);
}

QUESTION(kernel_addresses)
{
	return registering((void *)(UINTPTR_MAX << 40), PAGE, WRITE);
}

QUESTION(remote_write_alone)
{
	return registering(pages(1), PAGE, IBV_ACCESS_REMOTE_WRITE);
}

QUESTION(an_unknown_right)
{
	return registering(pages(1), PAGE, 1 << 15);
}

QUESTION(an_unknown_optional_right)
{
	return registering(pages(1), PAGE, IBV_ACCESS_OPTIONAL_FIRST << 3);
}

QUESTION(relaxed_ordering)
{
	return registering(pages(1), PAGE, WRITE | IBV_ACCESS_RELAXED_ORDERING);
}

QUESTION(paging_on_demand)
{
	return registering(pages(1), PAGE, IBV_ACCESS_ON_DEMAND);
}

QUESTION(another_offset_in_the_page)
{
	return result_of(ibv_reg_mr_iova(pd, pages(1), PAGE, 1, WRITE));
}

QUESTION(freeing_a_pd_with_keys)
{
	pd = ibv_alloc_pd(pd->context);
	registered(pages(1), PAGE, WRITE);
	return strerrorname_np(ibv_dealloc_pd(pd));
}

/* What is charged, and the limit. */

QUESTION(charge_across_a_page_edge)
{
	registered(pages(2) + PAGE - 1, 2, WRITE);
	return newly_pinned();
}

QUESTION(charge_for_overlapping_keys)
{
	char *start = pages(4);

	registered(start, 4 * PAGE, WRITE);
	registered(start, 2 * PAGE, 0);
	return newly_pinned();
}

QUESTION(charge_inside_a_hugepage)
{
	registered(map_at(NULL, HUGEPAGE, READ_WRITE, PRIVATE | MAP_HUGETLB), PAGE + 1, WRITE);
	return newly_pinned();
}

QUESTION(charge_after_a_failure)
{
	CHECK(ibv_reg_mr(pd, page_and_hole(), 2 * PAGE, WRITE) == NULL);
	return newly_pinned();
}

QUESTION(charge_after_munmap)
{
	CHECK_OK(munmap(registered(pages(2), 2 * PAGE, WRITE)->addr, 2 * PAGE));
	return newly_pinned();
}

QUESTION(charge_after_deregistering)
{
	CHECK_OK(ibv_dereg_mr(registered(pages(2), 2 * PAGE, WRITE)));
	return newly_pinned();
}

QUESTION(charge_after_closing)
{
	struct ibv_context *second = ibv_open_device(pd->context->device);

	CHECK(second != NULL);
	pd = ibv_alloc_pd(second);
	registered(pages(2), 2 * PAGE, WRITE);
	CHECK_OK(ibv_close_device(second));
	return newly_pinned();
}

QUESTION(up_to_the_limit)
{
	allow(2 * PAGE);
	return registering(pages(2), 2 * PAGE, WRITE);
}

QUESTION(a_byte_over_the_limit)
{
	allow(2 * PAGE - 1);
	return registering(pages(2), PAGE + 1, WRITE);
}

QUESTION(a_hole_over_the_limit)
{
	allow(PAGE);
	return registering(page_and_hole(), 2 * PAGE, WRITE);
}

QUESTION(over_the_limit_with_two_contexts)
{
	allow(2 * PAGE);
	registered(pages(2), 2 * PAGE, WRITE);
	pd = ibv_alloc_pd(ibv_open_device(pd->context->device));
	return registering(pages(1), PAGE, WRITE);
}

QUESTION(a_limit_of_zero)
{
	sim->set_lock_limit(0);
	return registering(pages(1), PAGE, WRITE);
}

QUESTION(a_limit_of_one_byte)
{
	sim->set_lock_limit(1);
	return registering(pages(1), PAGE, WRITE);
}

QUESTION(no_bytes_at_a_limit_of_zero)
{
	sim->set_lock_limit(0);
	return registering(pages(1), 0, WRITE);
}

/* What a key reaches once its pages have changed. */

/* A key on pages that are full of old bytes. */
static struct ibv_mr *
key_on(char *start, size_t length)
{
	return registered(memset(start, OLD_BYTE, length), length, WRITE);
}

/* Writes new bytes at the key's address, and says which the device sends from there. */
static const char *
sent_after_writing(const struct ibv_mr *mr)
{
	memset(mr->addr, NEW_BYTE, LOOP_FRAME);
	return loop_send(mr->addr, mr->lkey);
}

static const char *
sent_after_advice(char *start, int advice)
{
	struct ibv_mr *mr = key_on(start, PAGE);

	CHECK_OK(madvise(start, PAGE, advice));
	return sent_after_writing(mr);
}

/* The child keeps its share of the pages until this process ends. */
static const char *
sent_after_fork(const struct ibv_mr *mr)
{
	int ends[2];
	char byte;

	CHECK_OK(pipe(ends));
	if (fork() == 0)
		_exit(close(ends[1]) + read(ends[0], &byte, 1));
	return sent_after_writing(mr);
}

QUESTION(untouched_pages)
{
	return sent_after_writing(registered(pages(1), PAGE, 0));
}

QUESTION(untouched_private_file_pages)
{
	return sent_after_writing(registered(file_pages(1, MAP_PRIVATE), PAGE, 0));
}

QUESTION(sending_from_inaccessible_pages)
{
	char *start = memset(pages(1), NEW_BYTE, PAGE);
	const struct ibv_mr *mr;

	CHECK_OK(mprotect(start, PAGE, PROT_NONE));
	mr = ibv_reg_mr(pd, start, PAGE, 0);
	return mr != NULL ? loop_send(start, mr->lkey) : result_of(mr);
}

QUESTION(after_munmap)
{
	struct ibv_mr *mr = key_on(pages(1), PAGE);

	CHECK_OK(munmap(mr->addr, PAGE));
	return loop_send(mr->addr, mr->lkey);
}

QUESTION(after_mmap)
{
	struct ibv_mr *mr = key_on(pages(1), PAGE);

	map_at(mr->addr, PAGE, READ_WRITE, PRIVATE);
	return sent_after_writing(mr);
}

QUESTION(after_mmap_next_door)
{
	struct ibv_mr *mr = key_on(pages(2), 2 * PAGE);

	map_at((char *)mr->addr + PAGE, PAGE, READ_WRITE, PRIVATE);
	return sent_after_writing(mr);
}

QUESTION(after_mmap_of_a_hugepage)
{
	struct ibv_mr *mr = key_on(map_at(NULL, HUGEPAGE, READ_WRITE, PRIVATE | MAP_HUGETLB), PAGE);

	map_at(mr->addr, HUGEPAGE, READ_WRITE, PRIVATE | MAP_HUGETLB);
	return sent_after_writing(mr);
}

QUESTION(after_mmap_of_the_same_file)
{
	struct ibv_mr *mr = key_on(file_pages(1, MAP_SHARED), PAGE);

	map_at(mr->addr, PAGE, READ_WRITE, MAP_SHARED);
	return sent_after_writing(mr);
}

QUESTION(after_mremap_shrinks)
{
	struct ibv_mr *mr = key_on(pages(2), 2 * PAGE);

	CHECK(mremap(mr->addr, 2 * PAGE, PAGE, 0) == mr->addr);
	return sent_after_writing(mr);
}

QUESTION(after_mremap_takes_the_pages)
{
	struct ibv_mr *mr = key_on(pages(1), PAGE);

	CHECK(mremap(mr->addr, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL) != MAP_FAILED);
	return sent_after_writing(mr);
}

QUESTION(after_mprotect)
{
	struct ibv_mr *mr = key_on(pages(1), PAGE);

	memset(mr->addr, NEW_BYTE, PAGE);
	CHECK_OK(mprotect(mr->addr, PAGE, PROT_NONE));
	return loop_send(mr->addr, mr->lkey);
}

QUESTION(after_dontneed)
{
	return sent_after_advice(pages(1), MADV_DONTNEED);
}

QUESTION(after_dontneed_locked)
{
	return sent_after_advice(pages(1), MADV_DONTNEED_LOCKED);
}

QUESTION(after_dontneed_of_shared_pages)
{
	return sent_after_advice(map_at(NULL, PAGE, READ_WRITE, SHARED), MADV_DONTNEED);
}

QUESTION(after_dontneed_of_private_file_pages)
{
	struct ibv_mr *mr = registered(file_pages(1, MAP_PRIVATE), PAGE, 0);

	memset(mr->addr, OLD_BYTE, PAGE);
	CHECK_OK(madvise(mr->addr, PAGE, MADV_DONTNEED));
	return sent_after_writing(mr);
}

QUESTION(after_remove)
{
	return sent_after_advice(file_pages(1, MAP_SHARED), MADV_REMOVE);
}

QUESTION(after_pageout)
{
	return sent_after_advice(pages(1), MADV_PAGEOUT);
}

QUESTION(after_a_hole_is_punched)
{
	struct ibv_mr *mr = key_on(file_pages(1, MAP_SHARED), PAGE);

	CHECK_OK(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, PAGE));
	return sent_after_writing(mr);
}

QUESTION(after_a_hole_next_door)
{
	struct ibv_mr *mr = key_on(file_pages(2, MAP_SHARED), 2 * PAGE);

	CHECK_OK(fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 1, 2 * PAGE));
	return sent_after_writing(mr);
}

QUESTION(after_truncation)
{
	struct ibv_mr *mr = key_on(file_pages(1, MAP_SHARED), PAGE);

	CHECK_OK(ftruncate(file, 0) || ftruncate(file, PAGE));
	return sent_after_writing(mr);
}

QUESTION(after_fork)
{
	return sent_after_fork(key_on(pages(1), PAGE));
}

QUESTION(after_fork_with_a_hugepage)
{
	return sent_after_fork(
		key_on(map_at(NULL, HUGEPAGE, READ_WRITE, PRIVATE | MAP_HUGETLB), PAGE));
}

/* What a key does not allow. */

QUESTION(sending_the_last_byte)
{
	char *start = pages(1) + 1;

	return sent_after_writing(registered(start, LOOP_FRAME, 0));
}

QUESTION(sending_a_byte_more)
{
	return sent_after_writing(key_on(pages(1), LOOP_FRAME - 1));
}

QUESTION(sending_a_byte_before)
{
	struct ibv_mr *mr = key_on(pages(1) + 1, 2 * LOOP_FRAME);

	return loop_send((char *)mr->addr - 1, mr->lkey);
}

QUESTION(sending_with_another_pd)
{
	pd = ibv_alloc_pd(pd->context);
	return sent_after_writing(key_on(pages(1), PAGE));
}

QUESTION(sending_with_a_dead_key)
{
	struct ibv_mr *mr = key_on(pages(1), PAGE), copy = *mr;

	CHECK_OK(ibv_dereg_mr(mr));
	key_on(copy.addr, PAGE);
	return sent_after_writing(&copy);
}

QUESTION(receiving_without_the_right)
{
	loop_receive_into(registered(pages(1), PAGE, 0));
	return sent_after_writing(key_on(pages(1), PAGE));
}

QUESTION(reregistering)
{
	struct ibv_mr *mr = key_on(pages(1), PAGE);

	if (ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, pages(1), PAGE, 0) != 0)
		return strerrorname_np(errno);
	return sent_after_writing(mr);
}

int
main(int argc, char **argv)
{
	int failures = 0;

	CHECK(argc == 2 || argc == 3);
	sim = sim_control_find() != NULL ? sim_control_find() : &real_card;
	/* The providers are then loaded once, and not in each child. */
	CHECK(ibv_get_device_list(NULL) != NULL);
	for (size_t i = 0; i < question_count; i++) {
		int status;

		if (argc == 3 && strcmp(argv[2], questions[i].name) != 0)
			continue;
		if (fork() == 0) {
			pd = loop_open(argv[1]);
			pinned_at_first = pinned();
			printf("%s: %s\n", questions[i].name, questions[i].ask());
			exit(0);
		}
		CHECK(wait(&status) > 0);
		failures += status != 0;
	}
	return failures > 0;
}
