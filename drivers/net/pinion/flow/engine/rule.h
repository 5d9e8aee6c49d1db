/* SPDX-License-Identifier: BSD-3-Clause */

/* A steering rule, and how it gets onto the card. Functions return 0 or a negative errno. */
#ifndef PINION_FLOW_RULE_H
#define PINION_FLOW_RULE_H

#include "flow/engine/types.h"

void pinion_engine_init(struct pinion_engine *engine, const struct pinion_config *config);
/* No rule or indirect action may be left. */
void pinion_engine_close(struct pinion_engine *engine);

/* False for the rules that the kernel would put behind all others. */
bool pinion_rule_keeps_its_priority(const struct pinion_rule_spec *spec);
/*
 * Gets all that the rule needs except its TIRs, which need open queues, and installs nothing.
 * After a failure the culprit names what could not be had.
 */
int pinion_rule_create(struct pinion_engine *engine, const struct pinion_rule_spec *spec,
		       struct pinion_rule **created, const char **culprit);
/* The rule may be NULL, or still installed. */
void pinion_rule_destroy(struct pinion_rule *rule);
/* Leaves nothing behind if it fails, and logs nothing. */
int pinion_rule_install(struct pinion_rule *rule);
void pinion_rule_remove(struct pinion_rule *rule);
/* Creates and installs. Logs a failure. */
int pinion_rule_add(struct pinion_engine *engine, const struct pinion_rule_spec *spec,
		    struct pinion_rule **added);

#endif /* PINION_FLOW_RULE_H */
