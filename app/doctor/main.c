/* SPDX-License-Identifier: BSD-3-Clause */

/* pinion-doctor says whether a Pinion port can start on this host, and if not, what to do. */

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "card.h"
#include "files.h"
#include "host.h"
#include "report.h"
#include "software.h"

#define EXIT_USAGE 2

static const char usage[] =
	"Usage: pinion-doctor [--json] [--plugin FILE] [--program FILE] [PCI-ADDRESS...]\n"
	"Checks this host for Pinion, and gives the cure for each finding. It changes nothing.\n"
	"Run it as the user, and in the container, that the DPDK program will have.\n"
	"\n"
	"  --json          print the findings as JSON\n"
	"  --plugin FILE   the plugin or its folder, as after EAL's -d (default " PLUGIN ")\n"
	"  --program FILE  also check that this program's DPDK suits the plugin\n"
	"  --version       print Pinion's version\n"
	"\n"
	"Without an address it checks every ConnectX. The exit status is 0 if a port can start on\n"
	"each card that is named, or else on any one; 1 if not; and 2 for a bad argument.\n";

static __attribute__((noreturn)) void
refuse(const char *word, const char *reason)
{
	fprintf(stderr, "pinion-doctor: '%s' %s. Try --help.\n", word, reason);
	exit(EXIT_USAGE);
}

/* As for EAL, the domain and leading zeros may be left out, and letters may be capitals. */
static const char *
full_address(const char *word)
{
	static const char signs[] = "::.";
	static const unsigned long limits[] = {0xffffffff, 0xff, 0x1f, 7};
	unsigned long parts[4] = {0};
	const char *at = word;
	char *end;

	for (size_t i = strchr(word, ':') == strrchr(word, ':'); i < 4; i++, at = end + 1) {
		parts[i] = strtoul(at, &end, 16);
		if (end == at || *end != signs[i] || parts[i] > limits[i])
			refuse(word, "is no PCI address, such as 0000:08:00.0");
	}
	return text("%04lx:%02lx:%02lx.%lx", parts[0], parts[1], parts[2], parts[3]);
}

static bool
card_is_ready(const char *function)
{
	report_subject(last_part(function));
	check_card(function);
	return !report_has_error(last_part(function));
}

static bool
any_card_is_ready(void)
{
	bool found = false, ready = false;

	for (char **function = matches(text("%s/*", pci_sysfs())); *function != NULL; function++) {
		if (!is_connectx(*function))
			continue;
		found = true;
		ready |= card_is_ready(*function);
	}
	if (!found)
		report(ERROR, "no-card",
		       "Pass a card into this machine, mount sysfs in this container, or try "
		       "pinion-sim.",
		       "%s shows no ConnectX card", pci_sysfs());
	return ready;
}

int
main(int argc, char **argv)
{
	static const struct option options[] = {
		{"json", no_argument, NULL, 'j'},	   {"plugin", required_argument, NULL, 'd'},
		{"program", required_argument, NULL, 'p'}, {"version", no_argument, NULL, 'v'},
		{"help", no_argument, NULL, 'h'},	   {0},
	};
	const char *plugin = PLUGIN, *program = NULL;
	bool json = false, ready = true;
	int option;

	while ((option = getopt_long(argc, argv, "h", options, NULL)) != -1) {
		if (option == '?')
			return EXIT_USAGE;
		if (option == 'h' || option == 'v')
			return fputs(option == 'h' ? usage : "pinion-doctor " PINION_VERSION "\n",
				     stdout) < 0;
		json |= option == 'j';
		plugin = option == 'd' ? optarg : plugin;
		program = option == 'p' ? optarg : program;
	}
	/* The loader would take these for the end of the name. */
	if (plugin[0] == '\0' || strpbrk(plugin, " :") != NULL)
		refuse(plugin, "is empty, or has a space or a colon, and so cannot be checked");
	/* EAL loads every plugin of a folder. */
	if (exists(text("%s/.", plugin)))
		plugin = text("%s/" PLUGIN, plugin);
	if (program != NULL && access(program, R_OK) < 0)
		refuse(program, "cannot be read. Give the program's path");
	for (int i = optind; i < argc; i++)
		full_address(argv[i]);

	check_software(plugin, program == NULL ? NULL : resolved(program));
	check_host();
	if (optind == argc)
		ready = any_card_is_ready();
	for (int i = optind; i < argc; i++)
		ready &= card_is_ready(text("%s/%s", pci_sysfs(), full_address(argv[i])));
	ready &= !report_has_error(NULL);
	report_print(json, ready);
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
