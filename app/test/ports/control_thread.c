/* SPDX-License-Identifier: BSD-3-Clause */

/* The control thread: how many there are, and how often one wakes. */

#include <ctype.h>
#include <glob.h>

#include <rte_cycles.h>

#include "frames.h"

/* Returns how many control threads there are, and adds up the times that they went to sleep. */
static unsigned int
control_threads(uint64_t *sleeps)
{
	unsigned int count = 0;
	glob_t found;

	*sleeps = 0;
	CHECK_OK(glob("/proc/self/task/*/status", 0, NULL, &found));
	for (size_t i = 0; i < found.gl_pathc; i++) {
		FILE *file = fopen(found.gl_pathv[i], "re");
		char line[256], digit;
		bool ours = false;
		uint64_t switches;

		while (file != NULL && fgets(line, sizeof(line), file) != NULL) {
			ours |= sscanf(line, "Name: pinion-%c", &digit) == 1 && isdigit(digit);
			if (ours &&
			    sscanf(line, "voluntary_ctxt_switches: %" SCNu64, &switches) == 1)
				*sleeps += switches;
		}
		count += ours;
		if (file != NULL)
			fclose(file);
	}
	globfree(&found);
	return count;
}

/* A busy machine only makes the thread wake less often. */
SCENARIO(idle_control_thread_backs_off, .arguments = {"32", "500"})
{
	const unsigned int rounds_of_backing_off = 50;
	const uint64_t began = rte_get_timer_cycles();
	uint64_t sleeps, elapsed_ms;
	struct port port;
	char devargs[32];

	snprintf(devargs, sizeof(devargs), "control_period_ms=%s", argument);
	port = port_open((struct port_options){.devargs = atoi(argument) == 32 ? NULL : devargs});
	rte_delay_us_sleep(600000);
	CHECK_EQUAL(control_threads(&sleeps), 1);
	elapsed_ms = (rte_get_timer_cycles() - began) * 1000 / rte_get_timer_hz();
	printf("%" PRIu64 " wake-ups in %" PRIu64 " ms\n", sleeps, elapsed_ms);
	CHECK(sleeps <= rounds_of_backing_off + elapsed_ms / atoi(argument));
	port_close(&port);
}

SCENARIO(ports_share_a_control_thread, .needs = "two-ports", .devargs = "port=0,port=1")
{
	struct port port = port_open((struct port_options){0});
	const uint16_t other = rte_eth_find_next(port.id + 1);
	uint64_t sleeps;

	CHECK_OK(rte_eth_dev_configure(other, 0, 1, &(struct rte_eth_conf){0}));
	CHECK_OK(rte_eth_tx_queue_setup(other, 0, 256, SOCKET_ID_ANY, NULL));
	CHECK_OK(rte_eth_dev_start(other));
	CHECK_EQUAL(control_threads(&sleeps), 1);
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK_EQUAL(control_threads(&sleeps), 1);
	CHECK_OK(rte_eth_dev_stop(other));
	WAIT_FOR(control_threads(&sleeps) == 0);
	CHECK_OK(rte_eth_dev_close(other));
	port_close(&port);
}
