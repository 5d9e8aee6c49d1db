/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Flow tables. A table has groups, each with one mask and one range of entry indexes. The matching
 * entry with the lowest index wins. A frame costs one hash lookup for each group.
 */
#ifndef SIM_CARD_FLOW_TABLE_H
#define SIM_CARD_FLOW_TABLE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/match.h"
#include "card/rss.h"
#include "net/frame.h"

enum {
	MAX_DESTINATIONS = 32,
	MAX_FLOW_TAG = (1 << 24) - 1,
};

struct flow_table {
	struct object object;
	LIST_HEAD(, flow_group) groups; /* by rising indexes */
	struct flow_table *miss;	/* where unmatched frames go on, or NULL to drop them */
	uint64_t size;
	uint32_t level; /* rises along every path, so no frame goes round in a circle */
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

/* An entry's actions are the objects that it holds: TIRs, tables, counters and setters. */
struct flow_entry {
	struct object object;
	struct flow_group *group;
	struct flow_entry *next_by_value;
	struct flow_entry *next_by_index;
	uint64_t index;
	uint32_t tag;
	bool passes_on; /* the frame also goes where a miss would */
	uint64_t value[];
};

struct flow_counter {
	struct object object;
	uint64_t packets;
	uint64_t bytes;
};

/* An action of the uplink's ACL. The rules behind the switch match on what it sets. */
struct register_setter {
	struct object object;
	uint32_t register_c0;
};

/* All that the tables do with one frame. */
struct verdict {
	unsigned int count;
	struct {
		const struct tir *tir;
		uint32_t tag;
	} to[MAX_DESTINATIONS];
	unsigned int counted;
	struct flow_counter *counters[MAX_DESTINATIONS];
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
/* Takes a frame that came in by this port through the tables. No TIR is named twice. */
void flow_steer(const struct card *port, const struct frame *frame, struct verdict *verdict);
/* Counts the frame. Call it once, as a frame that waits for a WQE is steered again. */
void flow_count(const struct verdict *verdict, const struct frame *frame);

#endif /* SIM_CARD_FLOW_TABLE_H */
