/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Flow tables. A table has groups, each with one mask and one range of entry indexes. The matching
 * entry with the lowest index wins. A frame costs one hash lookup for each group.
 */
#ifndef SIM_CARD_STEERING_FLOW_TABLE_H
#define SIM_CARD_STEERING_FLOW_TABLE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/steering/match.h"

enum {
	MAX_FLOW_TAG = (1 << 24) - 1,
};

struct flow_table {
	struct object object;
	LIST_HEAD(, flow_group) groups; /* by rising indexes */
	struct flow_table *miss;	/* where unmatched frames go on, or NULL to drop them */
	uint64_t size;
	uint64_t first_ste; /* its address in ICM if software steering owns the table, or else 0 */
	uint32_t level;	    /* rises along every path, so no frame goes round in a circle */
	uint8_t type;
	bool follows_netdev; /* it stands behind tables of the netdev that nobody has made */
	bool splits_bond;    /* it sends the other port's frames on to that port's own tables */
};

struct flow_group {
	struct object object;
	LIST_ENTRY(flow_group) link;
	struct flow_table *table;
	uint64_t first;
	uint64_t last;
	union match mask;
	/* An entry keeps only those words of its value in which the mask has a bit. */
	uint8_t used_words[MATCH_WORDS];
	unsigned int word_count;
	/* Two hash tables, of `buckets` chains each. */
	struct flow_entry **by_value;
	struct flow_entry **by_index;
	uint32_t buckets;
	uint32_t entries;
};

/* An entry's destinations are the TIRs and tables that it holds. */
struct flow_entry {
	struct object object;
	struct flow_group *group;
	struct flow_entry *next_by_value;
	struct flow_entry *next_by_index;
	uint64_t index;
	uint32_t tag;
	struct flow_counter *counter;
	const struct modify_header *modify;
	const struct reformat *reformat;
	bool decaps;
	bool allows; /* a sent frame goes to the wire */
	/* A host that makes no tables for a netdev has these in place of destinations. */
	bool passes_on;	       /* the frame also goes where a miss would */
	bool leaves_to_netdev; /* it goes to the netdev, and to the tables behind that */
	void *owner;	       /* the host's own record of the entry */
	uint64_t value[];
};

struct flow_table *flow_table_create(struct context *context, uint32_t level, uint64_t size);
void flow_table_set_miss(struct flow_table *table, struct flow_table *miss);
/* Returns NULL unless the indexes lie inside the table, and belong to no other group. */
struct flow_group *flow_group_create(struct flow_table *table, uint64_t first, uint64_t last,
				     const union match *mask);
/* Makes an entry that drops, until it is made to hold a destination. */
struct flow_entry *flow_entry_create(struct flow_group *group, uint64_t index,
				     const union match *value);
/* These two return NULL if there is no such entry. */
struct flow_entry *flow_entry_at(const struct flow_table *table, uint64_t index);
struct flow_entry *flow_entry_matching(const struct flow_group *group, const union match *headers);

#endif /* SIM_CARD_STEERING_FLOW_TABLE_H */
