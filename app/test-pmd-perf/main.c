/* SPDX-License-Identifier: BSD-3-Clause */

/* dpdk-test-pmd-perf: measures any poll-mode driver through the public ethdev and EAL calls. */

#include <stdlib.h>

#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>

#include "modes.h"
#include "ports.h"
#include "regions.h"
#include "report.h"
#include "sim_control.h"

int
main(int argc, char **argv)
{
	/* Ours are read first, so that a mistake is reported before any card is touched. */
	int eal_count = options_parse(argc, argv);

	regions_check_options();
	rte_openlog_stream(stderr);
	if (rte_eal_init(eal_count, argv) < 0)
		fail("EAL did not start: %s. Its reasons are above", rte_strerror(rte_errno));
	if (sim_control_find() != NULL)
		report_note("The card is software (pinion-sim): these are not hardware figures.");
	ports_open();
	if (options.mode == MODE_REGISTER)
		measure_registration();
	else if (options.mode == MODE_FOOTPRINT)
		measure_footprint();
	else
		measure_bursts();
	ports_close();
	report_print();
	rte_eal_cleanup();
	return EXIT_SUCCESS;
}
