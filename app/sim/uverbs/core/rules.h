/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The kernel's part of steering: it finds each rule a table, a group and an entry in the card's
 * flow tables, and chains the tables by their levels.
 */
#ifndef SIM_UVERBS_CORE_RULES_H
#define SIM_UVERBS_CORE_RULES_H

#include <stdbool.h>
#include <stdint.h>

#include "card/core/device.h"
#include "card/flow_table.h"
#include "card/match.h"
#include "card/rss.h"

enum {
	MAX_PRIORITY = 15,
	/* The kernel has two tables for each priority, and then one for multicast. */
	MULTICAST_TABLE = 2 * (MAX_PRIORITY + 1),
	LEFTOVERS_TABLE = 1 << 12, /* past a ConnectX-3's priorities too */
};

struct rule {
	union match mask;
	union match value;
	unsigned int table;
	struct tir *tir; /* NULL to drop */
	uint32_t tag;
	bool tagged;
	bool passes_on; /* the frame goes on to the next table as well */
};

/* Equal rules share one entry, which has the destinations of all. */
struct installed_rule {
	struct flow_entry *entry;
	struct tir *tir;
};

int rule_install(struct card *port, const struct rule *rule, struct installed_rule *installed);
/* Does nothing to a rule that is all zeros. */
void rule_remove(struct card *port, const struct installed_rule *installed);

#endif /* SIM_UVERBS_CORE_RULES_H */
