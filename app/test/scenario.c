/* SPDX-License-Identifier: BSD-3-Clause */

/* The scenarios of one program, in the order of their declarations. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scenario.h"

static struct scenario *first, **last = &first;

void
scenario_add(struct scenario *scenario)
{
	*last = scenario;
	last = &scenario->next;
}

const struct scenario *
scenario_find(const char *name)
{
	const struct scenario *scenario = first;

	while (scenario != NULL && strcmp(scenario->name, name) != 0)
		scenario = scenario->next;
	return scenario;
}

static void
print_field(const char *key, const char *value)
{
	if (value != NULL)
		printf("\t%s=%s", key, value);
}

/* scenario.py reads this line: the name, and then each field after a tab. */
static void
print_declaration(const struct scenario *scenario)
{
	printf("%s", scenario->name);
	print_field("needs", scenario->needs);
	print_field("tags", scenario->tags);
	print_field("memory", scenario->memory);
	for (size_t i = 0; i < sizeof(scenario->arguments) / sizeof(scenario->arguments[0]); i++)
		print_field("argument", scenario->arguments[i]);
	print_field("wire", scenario->wire);
	print_field("without", scenario->without);
	print_field("devargs", scenario->devargs);
	print_field("mlx5_devargs", scenario->mlx5_devargs);
	print_field("offloads", scenario->offloads);
	print_field("violation", scenario->violation);
	print_field("slow", scenario->slow ? "yes" : NULL);
	printf("\n");
}

void
scenario_list_if_asked(int argc, char **argv)
{
	if (argc != 2 || strcmp(argv[1], "--list") != 0)
		return;
	for (const struct scenario *scenario = first; scenario != NULL; scenario = scenario->next) {
		if (!scenario->unlisted)
			print_declaration(scenario);
	}
	exit(0);
}
