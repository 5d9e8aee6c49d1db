/* SPDX-License-Identifier: BSD-3-Clause */

/* The rules of a port, and all that they share. The port's steering mutex guards them. */
#ifndef PINION_FLOW_ENGINE_TYPES_H
#define PINION_FLOW_ENGINE_TYPES_H

#include <sys/queue.h>

#include "flow/engine/spec.h"

/* A hash table of the parts of the application's rules. */
struct pinion_part_index {
	struct pinion_rule_part **chains;
	uint32_t size; /* a power of two, or 0 */
	uint32_t count;
};

/* The rules of one direction. */
struct pinion_domain {
	struct pinion_engine *engine;
	enum pinion_direction direction;
	/* It costs pinned memory and QPs, so it waits for the first rule that needs it. */
	struct mlx5dv_dr_domain *dr;
	bool unsettled; /* the card may still be following a rule that is gone */
	void *tables;
	void *actions;
	struct pinion_part_index parts;
};

/* A group. */
struct pinion_table {
	struct pinion_domain *domain;
	uint32_t group;
	uint32_t users;
	uint32_t matcher_count;
	void *matchers;
	struct mlx5dv_dr_table *dr;
	/* The last rule, which counts what no other takes. */
	struct {
		struct mlx5dv_dr_action *drop;
		struct mlx5dv_dr_matcher *matcher;
		struct mlx5dv_dr_rule *rule;
	} miss;
};

/* A mask at one priority of a table. The card looks each up once, however many rules have it. */
struct pinion_matcher {
	struct pinion_table *table;
	uint32_t users;
	uint16_t priority;
	uint16_t words; /* of the mask that are not zero */
	struct mlx5dv_flow_matcher *kernel;
	struct mlx5dv_dr_matcher *dr;
	rte_be32_t mask[PINION_MATCH_WORDS];
	uint8_t covered[PINION_MATCH_WORDS]; /* where those words are */
};

/* A TIR hashes one fixed set of fields, so a rule has a part for each class of traffic. */
struct pinion_rule_part {
	struct pinion_rule_part *chained; /* in the domain's index */
	struct pinion_matcher *matcher;
	union {
		void *installed;
		struct ibv_flow *flow;
		struct mlx5dv_dr_rule *dr;
	};
	uint16_t offset; /* from the start of its rule */
	uint8_t hashed;	 /* IBV_RX_HASH_* */
	bool last : 1;
	bool listed : 1;
	bool wanted : 1;    /* on the card, unless it waits */
	bool waits : 1;	    /* for an older part with the same match to go */
	rte_be32_t value[]; /* only the words that the mask covers */
};

/* There may be millions of rules, so each is one allocation, in which its parts come last. */
struct pinion_rule {
	TAILQ_ENTRY(pinion_rule) next; /* for its owner */
	/* A verbs flow that drops has one too, as verbs attaches every flow to a QP. */
	struct pinion_rss_context *rss_context;
	struct pinion_flow_counter *counter;
	uint32_t tag;
	uint8_t fate;
	uint8_t flow_type;
	bool by_dr : 1; /* mlx5dv_dr installs it, and not verbs */
	bool filters_vlan : 1;
	uint8_t action_count;
	struct pinion_action *actions[];
};

static inline size_t
pinion_part_size(const struct pinion_matcher *matcher)
{
	return RTE_ALIGN_CEIL(offsetof(struct pinion_rule_part, value) +
				      matcher->words * sizeof(rte_be32_t),
			      _Alignof(struct pinion_rule_part));
}

static inline struct pinion_rule_part *
pinion_first_part(const struct pinion_rule *rule)
{
	return RTE_PTR_ADD(rule,
			   sizeof(*rule) + rule->action_count * sizeof(struct pinion_action *));
}

static inline struct pinion_rule_part *
pinion_next_part(const struct pinion_rule_part *part)
{
	return part->last ? NULL : RTE_PTR_ADD(part, pinion_part_size(part->matcher));
}

static inline struct pinion_rule *
pinion_part_rule(const struct pinion_rule_part *part)
{
	return RTE_PTR_SUB(part, part->offset);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `part`. */
#define PINION_FOREACH_PART(part, rule)                                                            \
	for (struct pinion_rule_part *part = pinion_first_part(rule); (part) != NULL;              \
	     (part) = pinion_next_part(part))
/* NOLINTEND(bugprone-macro-parentheses) */

/* An indirect action: an RSS context, or a counter that counts or ages. */
struct rte_flow_action_handle {
	LIST_ENTRY(rte_flow_action_handle) next; /* for its owner */
	struct pinion_engine *engine;
	struct pinion_rss_context *rss_context;
	struct pinion_flow_counter *counter;
};

struct pinion_flow_counters {
	LIST_HEAD(, pinion_counter_bulk) bulks;
	uint32_t bulk_count;
	/* A retired counter may have counted since its bulk was read, so it is not yet free. */
	SLIST_HEAD(, pinion_flow_counter) free, retired;
	uint32_t retired_count;

	uint32_t ageing_count;
	uint32_t ageing_turn;
	TAILQ_HEAD(, pinion_age) aged;
	uint32_t aged_count;
	bool newly_aged;
	bool event_outstanding; /* the application has not asked for the aged rules since */
};

enum pinion_rule_loss {
	PINION_LOSS_VLAN,
	PINION_LOSS_RX_RULE,
	PINION_LOSS_GROUP_MISS,
	PINION_LOSS_TX_RULE,
	PINION_RULE_LOSSES,
};

struct pinion_loss_counter {
	struct mlx5dv_devx_obj *object; /* NULL until a rule needs it */
	struct mlx5dv_dr_action *action;
	uint32_t id;
	uint64_t first_reading;
	uint64_t packets;
	/* A plain verbs flow can have only this kind. */
	struct ibv_counters *of_verbs;
	uint64_t verbs_packets;
};

struct pinion_engine {
	const struct pinion_config *config;
	struct pinion_domain domains[PINION_DIRECTIONS];
	LIST_HEAD(, pinion_rss_context) rss_contexts;
	void *rss_settings;
	struct pinion_flow_counters counters;
	struct pinion_loss_counter losses[PINION_RULE_LOSSES];
	bool loss_refusal_logged;
	/* These are asked of the card when a rule first needs them. */
	bool knows_transport_domain;
	uint32_t transport_domain;
	bool knows_registers;
	bool has_registers;
};

#endif /* PINION_FLOW_ENGINE_TYPES_H */
