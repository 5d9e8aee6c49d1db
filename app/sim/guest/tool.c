/* SPDX-License-Identifier: BSD-3-Clause */

/* pinion-sim-control: what a test's shell script in the guest can do to the cards. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "guest/client.h"

int
main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int words;
		struct control_request request;
	} actions[] = {
		{"reset", 2, {.call = CONTROL_RESET}},
		{"pull-cable", 3, {CONTROL_SET_CABLE, .arguments = {false}}},
		{"plug-cable", 3, {CONTROL_SET_CABLE, .arguments = {true}}},
		{"fail-firmware", 3, {.call = CONTROL_FAIL_FIRMWARE}},
	};

	for (size_t i = 0; i < sizeof(actions) / sizeof(actions[0]); i++) {
		struct control_request request = actions[i].request;

		if (argc != actions[i].words || strcmp(argv[1], actions[i].name) != 0)
			continue;
		request.card = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
		control_call(request, NULL, 0, NULL);
		return 0;
	}
	fputs("Usage: pinion-sim-control reset | pull-cable CARD | plug-cable CARD | "
	      "fail-firmware CARD\n",
	      stderr);
	return 2;
}
