/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The kernel's part of steering: it finds each rule a table, a group and an entry in the card's
 * flow tables, and chains the tables by their levels. It sends the firmware commands that mlx5_core
 * does. A ConnectX-3's own commands for steering are not modelled, so it borrows these.
 */
#ifndef SIM_UVERBS_CORE_RULES_H
#define SIM_UVERBS_CORE_RULES_H

#include <stdbool.h>
#include <stdint.h>

#include "card/core/device.h"
#include "card/cx5/limits.h"
#include "card/rss.h"
#include "card/steering/flow_table.h"
#include "card/steering/match.h"

enum {
	MAX_PRIORITY = 15,
	/* The kernel has two tables for each priority, and then one for multicast. */
	MULTICAST_TABLE = 2 * (MAX_PRIORITY + 1),
	LEFTOVERS_TABLE,
};

struct rule {
	union match mask;
	union match value;
	unsigned int table;
	/* Unless the count is 0, its entry must have one of these indexes. The lowest one wins. */
	uint32_t first_index;
	uint32_t indexes;
	bool egress;
	/* A rule has one of these four at most. With none, it lets a sent frame go to the wire. */
	struct tir *tir;
	struct flow_table *next;
	bool drops;
	bool leaves_to_netdev;
	uint32_t tag;
	bool tagged;
	bool passes_on;	     /* the frame goes on to the next table as well */
	uint32_t counter_id; /* or 0 */
	uint32_t edits;	     /* the firmware's bits for a modify header, a reformat and a decap */
	uint32_t modify_header_id;
	uint32_t reformat_id;
};

/* Equal rules share one entry, which has the actions of all, and the first as its owner. */
struct installed_rule {
	struct rule rule;
	struct flow_group *group;
	uint64_t index;
	struct installed_rule *next_equal;
};

int rule_install(struct card *port, const struct rule *rule, struct installed_rule *installed);
/* Does nothing to a rule that is all zeros. */
void rule_remove(struct card *port, struct installed_rule *installed);

#endif /* SIM_UVERBS_CORE_RULES_H */
