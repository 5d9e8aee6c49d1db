/* SPDX-License-Identifier: BSD-3-Clause */

#include <sys/mman.h>

#include "mr_hold.h"

static const void *wanted;
static bool held;
static FILE *log_file;

static void
hold_if_wanted(void *start, size_t length)
{
	if ((uintptr_t)__atomic_load_n(&wanted, __ATOMIC_SEQ_CST) - (uintptr_t)start >= length ||
	    __atomic_exchange_n(&held, true, __ATOMIC_SEQ_CST))
		return;
	for (int waited = 0; __atomic_load_n(&wanted, __ATOMIC_SEQ_CST) != NULL; waited++) {
		if (waited == 15000)
			FAIL("another thread has waited for this registration");
		usleep(1000);
	}
	__atomic_store_n(&held, false, __ATOMIC_SEQ_CST);
}

void
hold_registration_of(const void *address)
{
	__atomic_store_n(&wanted, address, __ATOMIC_SEQ_CST);
	__atomic_store_n(&before_registration, hold_if_wanted, __ATOMIC_SEQ_CST);
}

bool
registration_is_held(void)
{
	return __atomic_load_n(&held, __ATOMIC_SEQ_CST);
}

void
let_registration_go(void)
{
	__atomic_store_n(&wanted, NULL, __ATOMIC_SEQ_CST);
	WAIT_FOR(!registration_is_held());
}

char *
hold_control_thread(const struct port *port)
{
	char *block = rte_malloc(NULL, 8 * MIB, 0);

	CHECK(block != NULL);
	hold_registration_of(block + 4 * MIB);
	send_at(port->stream, block + 4 * MIB, LONG_FRAME);
	WAIT_FOR(registration_is_held());
	return block;
}

void
capture_log(void)
{
	log_file = fdopen(memfd_create("log", 0), "a");
	CHECK(log_file != NULL);
	CHECK_OK(rte_openlog_stream(log_file));
}

bool
log_has(const char *words)
{
	char text[8192] = "";

	CHECK(pread(fileno(log_file), text, sizeof(text) - 1, 0) >= 0);
	return strstr(text, words) != NULL;
}

void
release_log(void)
{
	CHECK_OK(rte_openlog_stream(stderr));
	fclose(log_file);
}
