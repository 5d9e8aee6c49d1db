/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Declares a scenario together with what it needs. A program prints its declarations with --list,
 * from which the Python side works out where each one is played. doc/testing.md has an example.
 */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <stdbool.h>

/* Every field after `run` may be left out. Where one takes several words, spaces part them. */
struct scenario {
	const char *name;
	void (*run)(void);

	/* The capabilities that a target must have. targets.py defines them. */
	const char *needs;
	/* Which further targets and tests pick it. targets.py defines these too. */
	const char *tags;
	/* It is played with each of these kinds of EAL memory. The default is "no-huge". */
	const char *memory;
	/* It is played with each of these values of `argument`. */
	const char *arguments[4];

	/* Values for the pinion-sim options of these names. */
	const char *wire;
	const char *without;
	/* Devargs for every driver, and those without which in-tree mlx5 would fail. */
	const char *devargs;
	const char *mlx5_devargs;
	/* The self-test leaves it out unless the real port offers these, such as "tx:TCP_TSO". */
	const char *offloads;
	/* A regular expression for the one violation that the card must report. */
	const char *violation;

	/* It takes seconds, so the targets that play only "quick" ones leave it out. */
	bool slow;
	/* It is a part of other scenarios, and no test by itself. */
	bool unlisted;

	struct scenario *next;
};

/* Usage: SCENARIO(name, .needs = "direct tso", .tags = "tx") { ... } */
#define SCENARIO(function, ...)                                                                    \
	static void function(void);                                                                \
	static __attribute__((constructor)) void add_##function(void)                              \
	{                                                                                          \
		static struct scenario declared = {                                                \
			.name = #function, .run = function, __VA_ARGS__};                          \
                                                                                                   \
		scenario_add(&declared);                                                           \
	}                                                                                          \
	static void function(void)

void scenario_add(struct scenario *scenario);
/* Returns NULL if this program has none of that name. */
const struct scenario *scenario_find(const char *name);
/* If the command line is just --list, prints a line for each scenario and ends the program. */
void scenario_list_if_asked(int argc, char **argv);

#endif /* SCENARIO_H */
