/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The domains, tables and matchers that rules share. Each gets its object in libmlx5 only when it
 * is opened. Functions return 0 or a negative errno.
 */
#ifndef PINION_FLOW_TABLES_H
#define PINION_FLOW_TABLES_H

#include "flow/engine/types.h"

/* A frame that misses tries a group's matchers one by one, and so does libmlx5 for a new one. */
#define PINION_MAX_MATCHERS 4096

/* Waits until the card has forgotten all removed rules, so that what they named may go. */
int pinion_domain_settle(struct pinion_domain *domain);
/* No rule may be left. */
void pinion_domain_close(struct pinion_domain *domain);

/* Returns NULL if memory is short. */
struct pinion_table *pinion_table_get(struct pinion_domain *domain, uint16_t group);
int pinion_table_open(struct pinion_table *table);
void pinion_table_put(struct pinion_table *table);

/* Fails with -E2BIG beyond PINION_MAX_MATCHERS. */
int pinion_matcher_get(struct pinion_table *table, uint16_t priority, const rte_be32_t *mask,
		       struct pinion_matcher **matcher);
void pinion_matcher_put(struct pinion_matcher *matcher);

/* These two give a part's match: as it was made, and as its table wants it. */
void pinion_part_match(const struct pinion_rule_part *part, struct pinion_match *match);
void pinion_part_match_for_table(const struct pinion_rule_part *part, struct pinion_match *match);

static inline struct pinion_table *
pinion_rule_table(const struct pinion_rule *rule)
{
	return pinion_first_part(rule)->matcher->table;
}

#endif /* PINION_FLOW_TABLES_H */
