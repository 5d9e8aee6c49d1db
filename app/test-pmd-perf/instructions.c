/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "instructions.h"
#include "report.h"

static bool has_counters;
static __thread int counter = -1;
static __thread uint64_t count_at_begin;

static int
open_counter(void)
{
	struct perf_event_attr event = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(event),
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.pinned = 1, /* never shared in time with other events */
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};

	return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static uint64_t
read_counter(void)
{
	uint64_t count;

	if (counter < 0)
		counter = open_counter();
	if (read(counter, &count, sizeof(count)) != sizeof(count))
		fail("cannot read the instruction counter. Is another profiler using it?");
	return count;
}

#ifdef __x86_64__

/* The stack pointer first steps over the red zone, where the compiler may keep data. */
#define CHANGE_FLAGS(change)                                                                       \
	__asm__ volatile("lea -128(%%rsp), %%rsp; pushfq;" change                                  \
			 ", (%%rsp); popfq; lea 128(%%rsp), %%rsp" ::                              \
				 : "memory", "cc")

static __thread volatile uint64_t traps;

static void
count_trap(int signal __rte_unused, siginfo_t *info __rte_unused, void *context)
{
	static __thread greg_t previous;
	greg_t address = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];

	/* A string instruction traps at each repetition, but a counter would count it once. */
	traps += address != previous;
	previous = address;
}

static bool
prepare_stepping(void)
{
	struct sigaction action = {.sa_sigaction = count_trap, .sa_flags = SA_SIGINFO | SA_NODEFER};

	return sigaction(SIGTRAP, &action, NULL) == 0;
}

static void
begin_stepping(void)
{
	traps = 0;
	CHANGE_FLAGS("orq $0x100");
}

static uint64_t
end_stepping(void)
{
	CHANGE_FLAGS("andq $~0x100");
	return traps;
}

#else

static bool
prepare_stepping(void)
{
	return false;
}

static void
begin_stepping(void)
{
}

static uint64_t
end_stepping(void)
{
	return 0;
}

#endif

const char *
instructions_init(void)
{
	counter = open_counter();
	has_counters = counter >= 0;
	if (has_counters)
		return "hardware counters";
	if (!prepare_stepping())
		fail("cannot open an instruction counter (%s). Pass --measure time",
		     strerror(errno));
	return "trap flag";
}

void
instructions_begin(void)
{
	if (has_counters)
		count_at_begin = read_counter();
	else
		begin_stepping();
}

uint64_t
instructions_end(void)
{
	return has_counters ? read_counter() - count_at_begin : end_stepping();
}
