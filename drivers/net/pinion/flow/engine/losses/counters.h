/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Counts the frames that the port's own rules drop, with a flow counter for each cause. Rules work
 * without them, as on a card that has none.
 */
#ifndef PINION_FLOW_LOSSES_COUNTERS_H
#define PINION_FLOW_LOSSES_COUNTERS_H

#include "flow/engine/types.h"

typedef struct ibv_flow *pinion_flow_creator(void *argument, struct ibv_counters *counter);

/* Returns NULL unless the rule drops, has no counter of its own, and the card has one for it. */
const struct pinion_loss_counter *pinion_loss_counter_for(const struct pinion_rule_part *part);
/*
 * Has `create` make the plain verbs flow of a part. It passes a counter of verbs if the rule drops
 * and the card allows one, and otherwise NULL.
 */
struct ibv_flow *pinion_losses_create_flow(const struct pinion_rule_part *part,
					   pinion_flow_creator *create, void *argument);
/* For any flow of verbs or of a matcher. */
void pinion_losses_destroy_flow(const struct pinion_rule_part *part);
/* To the card, a miss in a group is a drop like any other. So a last rule counts them. */
void pinion_losses_watch_table(struct pinion_table *table);
void pinion_losses_forget_table(struct pinion_table *table);
bool pinion_losses_in_use(const struct pinion_engine *engine);
/* Any thread may call it. A secondary process gets what the primary last read. */
uint64_t pinion_losses_read(struct pinion_engine *engine, enum pinion_rule_loss cause);
/* No rule may be left. */
void pinion_losses_close(struct pinion_engine *engine);

#endif /* PINION_FLOW_LOSSES_COUNTERS_H */
