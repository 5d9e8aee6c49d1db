/* SPDX-License-Identifier: BSD-3-Clause */

/* The fence, against a membarrier() that interrupts only a fully registered process. */

#include <linux/membarrier.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mr/epoch.h"
#include "unit.h"

static bool registered;
static unsigned int own_interrupts, global_interrupts;

long
syscall(long number, ...)
{
	va_list arguments;
	int command;

	assert_int_equal(number, SYS_membarrier);
	va_start(arguments, number);
	command = va_arg(arguments, int);
	va_end(arguments);
	if (command == MEMBARRIER_CMD_REGISTER_GLOBAL_EXPEDITED) {
		/* Registering takes milliseconds, in which another thread may need a fence. */
		pinion_epoch_fence();
		registered = true;
	}
	global_interrupts += command == MEMBARRIER_CMD_GLOBAL_EXPEDITED;
	own_interrupts += command == MEMBARRIER_CMD_PRIVATE_EXPEDITED ||
			  (command == MEMBARRIER_CMD_GLOBAL_EXPEDITED && registered);
	return 0;
}

TEST(a_fence_reaches_its_own_process_while_another_attaches)
{
	assert_true(pinion_epoch_share(true));
	assert_int_equal(own_interrupts, 1);
	pinion_epoch_fence();
	assert_int_equal(own_interrupts, 2);
	assert_int_equal(global_interrupts, 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_fence_reaches_its_own_process_while_another_attaches),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
