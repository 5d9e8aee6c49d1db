/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rte_bitops.h>
#include <rte_common.h>

#include "options.h"
#include "report.h"
#include "sim_control.h"

static const char help[] =
	"Usage: dpdk-test-pmd-perf EAL-ARGUMENTS [-- OPTIONS]\n"
	"Measures the driver of every port that EAL finds, in interleaved rounds.\n"
	"\n"
	"  --mode MODE       rx, tx (default), forward: the cost of a packet\n"
	"                    lookup: Tx from many regions, each with its own key\n"
	"                    register: the time to make memory ready for the card\n"
	"                    footprint: the memory that the driver takes for a port\n"
	"  --wire WIRE       where a port's frames arrive, to be checked: loop (default),\n"
	"                    pair (ports 0-1, 2-3, ...), internal (a loop inside the card,\n"
	"                    by lpbk_mode), or none: Rx takes what comes\n"
	"  --measure WHAT    both (default), time or instructions; under pinion-sim also\n"
	"                    bus: the PCIe bytes that the card's work would take\n"
	"  --rounds N        timed rounds (default 101; 5 for register)\n"
	"  --format FORMAT   table (default), json or csv\n"
	"\n"
	"Traffic:\n"
	"  --size BYTES      frame size without the CRC (default 64), or imix\n"
	"  --segments N      mbufs in each packet (default 1)\n"
	"  --burst LIST      packets in each burst (default 32)\n"
	"  --descriptors N   size of each ring (default 1024)\n"
	"  --queues N        queues in each direction (default 1)\n"
	"  --cores N         lcores that share the queues (default 1)\n"
	"  --offloads NAMES  any of fast-free, checksum, rss-hash, mark (by a flow rule),\n"
	"                    metadata (on Tx), and vxlan or udp-tunnel: checksums and\n"
	"                    types inside that tunnel, for a --size of 100 or more\n"
	"  --cold MB         read this much other memory before each timed burst\n"
	"  --compression N   pinion-sim only: most frames in a compressed completion\n"
	"                    (default 32; 0 for plain completions)\n"
	"\n"
	"Memory:\n"
	"  --pools N         tx: pools to send from (default 1)\n"
	"  --regions LIST    lookup: regions to send from (default 1,16,256)\n"
	"  --order ORDER     of pools or regions: turn (default), runs or random\n"
	"  --memory KIND     register: pools (default), maps, or pinned buffers\n"
	"  --count LIST      register: how many of them (default 10,100; for pinned\n"
	"                    buffers, 2 and 20 times what fills the Rx rings)\n"
	"Regions, maps or pinned buffers may take up to 8 GiB in all.\n"
	"\n"
	"A LIST such as 1,4,16-64 gives a row for each number.\n"
	"Exit status: 1 if a packet was lost or a call failed, 2 for a bad option.\n"
	"\n"
	"Examples:\n"
	"  Pinion beside in-tree mlx5, on software cards:\n"
	"    pinion-sim -- dpdk-test-pmd-perf --no-huge -m 512 -d librte_net_pinion.so \\\n"
	"        -a 0000:f0:00.0 -a 0000:f1:00.0,class=eth -- --mode rx --burst 4,32\n"
	"  Two real ports joined by a cable:\n"
	"    dpdk-test-pmd-perf -l 2,3 -a 08:00.0 -a 08:00.1 -- \\\n"
	"        --wire pair --mode forward --queues 2 --cores 2 --format json\n"
	"  No card at all:\n"
	"    dpdk-test-pmd-perf --no-huge -m 512 --no-pci --vdev net_ring0\n";

enum {
	DEFAULT_REGISTER_ROUNDS = 5,
	IN_TX = 1 << MODE_TX,
	IN_LOOKUP = 1 << MODE_LOOKUP,
	IN_REGISTER = 1 << MODE_REGISTER,
	IN_RECEIVING = 1 << MODE_RX | 1 << MODE_FORWARD,
	IN_TRAFFIC = IN_RECEIVING | IN_TX | IN_LOOKUP,
	IN_ALL = IN_TRAFFIC | IN_REGISTER | 1 << MODE_FOOTPRINT,
};

struct options options = {
	.mode = MODE_TX,
	.size = 64,
	.segments = 1,
	.bursts = {1, 32, {32}},
	.descriptors = 1024,
	.queues = 1,
	.cores = 1,
	.pools = 1,
	.regions = {3, 256, {1, 16, 256}},
	.compression = 32,
	.counts = {2, 100, {10, 100}},
	.rounds = 101,
};

struct option_rule {
	const char *name;
	unsigned int modes;
	unsigned int *value;
	struct list *list;
	/* Numbers are taken if max is set. A word stands for its index, or for that bit. */
	unsigned int min, max;
	const char *const *words;
	bool words_are_bits;
	bool given;
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const mode_names[] = {"rx",	     "tx",	  "forward", "lookup",
					 "register", "footprint", NULL};
static const char *const memory_names[] = {"pools", "maps", "pinned", NULL};

static struct option_rule rules[] = {
	{"--mode", IN_ALL, &options.mode, .words = mode_names},
	{"--wire", IN_TRAFFIC, &options.wire, .words = WORDS("loop", "pair", "none", "internal")},
	{"--measure", IN_TRAFFIC, &options.measure,
	 .words = WORDS("both", "time", "instructions", "bus")},
	{"--rounds", IN_TRAFFIC | IN_REGISTER, &options.rounds, .min = 1, .max = 100000},
	{"--format", IN_ALL, &options.format, .words = WORDS("table", "json", "csv")},
	{"--size", IN_TRAFFIC, &options.size, .min = 60, .max = 9014, .words = WORDS("imix")},
	{"--segments", IN_RECEIVING | IN_TX, &options.segments, .min = 1, .max = 16},
	{"--burst", IN_TRAFFIC, .list = &options.bursts, .min = 1, .max = MAX_BURST},
	{"--descriptors", IN_ALL, &options.descriptors, .min = 64, .max = 32768},
	{"--queues", IN_ALL, &options.queues, .min = 1, .max = MAX_QUEUES},
	{"--cores", IN_TRAFFIC, &options.cores, .min = 1, .max = MAX_QUEUES},
	{"--offloads", IN_TRAFFIC, &options.offloads,
	 .words = WORDS("fast-free", "checksum", "rss-hash", "mark", "metadata", "vxlan",
			"udp-tunnel"),
	 .words_are_bits = true},
	{"--cold", IN_TRAFFIC, &options.cold_megabytes, .min = 1, .max = 4096},
	{"--compression", IN_RECEIVING, &options.compression, .min = 0, .max = 64},
	{"--pools", IN_TX, &options.pools, .min = 1, .max = MAX_POOLS},
	{"--regions", IN_LOOKUP, .list = &options.regions, .min = 1, .max = 65536},
	{"--order", IN_TX | IN_LOOKUP, &options.order, .words = WORDS("turn", "runs", "random")},
	{"--memory", IN_REGISTER, &options.memory, .words = memory_names},
	{"--count", IN_REGISTER, .list = &options.counts, .min = 1, .max = 10000000},
};

static bool
equals(const char *word, const char *text, size_t length)
{
	return strlen(word) == length && strncmp(word, text, length) == 0;
}

static struct option_rule *
find_rule(const char *argument)
{
	for (size_t i = 0; i < RTE_DIM(rules); i++)
		if (equals(rules[i].name, argument, strcspn(argument, "=")))
			return &rules[i];
	return NULL;
}

static __rte_noreturn void
reject_value(const struct option_rule *rule, const char *text)
{
	char accepted[160] = "";
	int used = 0;

	if (rule->max != 0)
		used = snprintf(accepted, sizeof(accepted), "%s from %u to %u",
				rule->list != NULL ? "a list of numbers" : "a number", rule->min,
				rule->max);
	for (const char *const *word = rule->words; word != NULL && *word != NULL; word++) {
		const char *separator = word[1] == NULL ? " or " : ", ";

		used += snprintf(accepted + used, sizeof(accepted) - used, "%s%s",
				 used == 0 ? "" : separator, *word);
	}
	fail_usage("bad value '%s' for %s, which accepts %s", text, rule->name, accepted);
}

static bool
take_number(const struct option_rule *rule, const char **text, unsigned int *number)
{
	unsigned long long value;
	char *end;

	if (rule->max == 0 || !isdigit((unsigned char)**text))
		return false;
	value = strtoull(*text, &end, 10);
	*text = end;
	*number = value;
	return value >= rule->min && value <= rule->max;
}

static bool
take_word(const struct option_rule *rule, const char **text, unsigned int *index)
{
	size_t length = strcspn(*text, ",");

	for (unsigned int i = 0; rule->words != NULL && rule->words[i] != NULL; i++) {
		if (equals(rule->words[i], *text, length)) {
			*text += length;
			*index = i;
			return true;
		}
	}
	return false;
}

static bool
take_character(const char **text, char character)
{
	if (**text != character)
		return false;
	++*text;
	return true;
}

static bool
take_list(const struct option_rule *rule, const char **text)
{
	struct list *list = rule->list;
	unsigned int first, last;

	*list = (struct list){0};
	do {
		if (!take_number(rule, text, &first))
			return false;
		last = first;
		if (take_character(text, '-') && (!take_number(rule, text, &last) || last < first))
			return false;
		if (last - first >= MAX_LIST - list->length)
			fail_usage("%s lists more than %d numbers", rule->name, MAX_LIST);
		while (first <= last)
			list->items[list->length++] = first++;
		list->largest = RTE_MAX(list->largest, last);
	} while (take_character(text, ','));
	return true;
}

static bool
take_value(const struct option_rule *rule, const char **text)
{
	unsigned int bit;

	if (rule->list != NULL)
		return take_list(rule, text);
	if (!rule->words_are_bits)
		return take_word(rule, text, rule->value) || take_number(rule, text, rule->value);
	do {
		if (!take_word(rule, text, &bit))
			return false;
		*rule->value |= 1U << bit;
	} while (take_character(text, ','));
	return true;
}

static void
check_combination(void)
{
	unsigned int buffers_per_burst = options.bursts.largest * rte_align32pow2(options.segments);

	for (size_t i = 0; i < RTE_DIM(rules); i++)
		if (rules[i].given && !(rules[i].modes & 1U << options.mode))
			fail_usage("%s has no meaning in --mode %s", rules[i].name,
				   options_mode_name());
	if (options.cores > options.queues)
		fail_usage("--cores %u needs a queue for each core: add --queues %u", options.cores,
			   options.cores);
	if ((options.offloads & OFFLOAD_FAST_FREE) && options.pools > 1)
		fail_usage("the fast-free offload allows one pool, not --pools %u", options.pools);
	if ((options.offloads & OFFLOAD_TUNNELS) == OFFLOAD_TUNNELS)
		fail_usage("--offloads takes vxlan or udp-tunnel, but not both");
	if ((options.offloads & OFFLOAD_TUNNELS) && options.size < SHORTEST_TUNNEL_FRAME)
		fail_usage("a tunnel needs a --size of at least %d", SHORTEST_TUNNEL_FRAME);
	if (!rte_is_power_of_2(options.descriptors))
		fail_usage("--descriptors %u is not a power of two", options.descriptors);
	if (buffers_per_burst > options.descriptors / 2)
		fail_usage("a burst takes %u descriptors, over half the ring: raise --descriptors",
			   buffers_per_burst);
	if (find_rule("--compression")->given && sim_control_find() == NULL)
		fail_usage("--compression shapes the software card, so it needs pinion-sim");
	if (options.measure == MEASURE_BUS &&
	    (sim_control_find() == NULL || options.wire == WIRE_INTERNAL))
		fail_usage("--measure bus steps the software card, so it needs pinion-sim and "
			   "another --wire than internal");
}

int
options_parse(int argc, char **argv)
{
	int eal_count = 1;

	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
			fputs(help, stdout);
			exit(EXIT_SUCCESS);
		}
	}
	for (; eal_count < argc && strcmp(argv[eal_count], "--") != 0; eal_count++)
		if (find_rule(argv[eal_count]) != NULL)
			fail_usage("%s is not EAL's, so it belongs after --", argv[eal_count]);
	for (int i = eal_count + 1; i < argc; i++) {
		struct option_rule *rule = find_rule(argv[i]);
		const char *text = strchr(argv[i], '='), *rest;

		if (rule == NULL)
			fail_usage("unknown option '%s'", argv[i]);
		if (text == NULL && i + 1 == argc)
			fail_usage("%s needs a value", rule->name);
		rest = text = text != NULL ? text + 1 : argv[++i];
		if (!take_value(rule, &rest) || *rest != '\0')
			reject_value(rule, text);
		rule->given = true;
	}
	check_combination();
	if (options.mode == MODE_REGISTER && !find_rule("--rounds")->given)
		options.rounds = DEFAULT_REGISTER_ROUNDS;
	if (options.memory == MEMORY_PINNED && !find_rule("--count")->given) {
		unsigned int rings = options.queues * options.descriptors;

		options.counts = (struct list){2, 20 * rings, {2 * rings, 20 * rings}};
	}
	return eal_count;
}

const char *
options_mode_name(void)
{
	return mode_names[options.mode];
}

const char *
options_memory_name(void)
{
	return memory_names[options.memory];
}
