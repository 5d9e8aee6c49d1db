/* SPDX-License-Identifier: BSD-3-Clause */

/* The actions of mlx5dv_dr, other than counters and TIRs. Rules that ask for the same share one. */
#ifndef PINION_FLOW_ACTIONS_H
#define PINION_FLOW_ACTIONS_H

#include "flow/engine/types.h"

/* A reformat, two pops, the rewrites, two pushes, a tag, and a drop or a jump. */
#define PINION_MAX_ACTIONS 8

struct pinion_action {
	struct pinion_domain *domain;
	struct mlx5dv_dr_action *dr;
	struct pinion_table *target; /* of a jump */
	uint32_t users;
	/* The rest tells actions apart. */
	uint16_t size;
	uint8_t type;
	bool root;
	uint64_t data[];
};

/*
 * Lists the rule's actions in the card's order, and returns how many there are. If it returns a
 * negative errno, the culprit names the action, and nothing is held.
 */
int pinion_actions_get(struct pinion_domain *domain, const struct pinion_rule_spec *spec,
		       struct pinion_action *actions[PINION_MAX_ACTIONS], const char **culprit);
void pinion_actions_put(struct pinion_action *const *actions, unsigned int count);
bool pinion_rule_decapsulates(const struct pinion_rule *rule);
/* Whether rules can set and match the C registers. */
bool pinion_engine_has_registers(struct pinion_engine *engine);
void pinion_action_print(const struct pinion_action *action, FILE *file);

#endif /* PINION_FLOW_ACTIONS_H */
