/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow/engine/dr.h"
#include "device/log.h"
#include "flow/engine/actions.h"
#include "flow/engine/counters.h"
#include "flow/engine/losses/counters.h"
#include "flow/engine/rss_context.h"
#include "flow/engine/tables.h"

int
pinion_dr_prepare(const struct pinion_rule_part *part)
{
	struct pinion_matcher *matcher = part->matcher;
	union pinion_match_parameters mask;
	struct pinion_match match;

	if (matcher->dr != NULL)
		return 0;
	pinion_part_match_for_table(part, &match);
	pinion_match_export(match.mask, &mask);
	matcher->dr = mlx5dv_dr_matcher_create(matcher->table->dr, matcher->priority,
					       pinion_match_sections(&match), &mask.dv);
	return matcher->dr == NULL ? pinion_errno() : 0;
}

static int
get_destination(const struct pinion_rule_part *part, struct mlx5dv_dr_action **action)
{
	struct pinion_tir *tir;
	int ret = pinion_rss_context_get_tir(pinion_part_rule(part)->rss_context, part->hashed,
					     true, &tir);

	if (ret < 0)
		return ret;
	if (tir->action == NULL)
		tir->action = tir->qp != NULL ? mlx5dv_dr_action_create_dest_ibv_qp(tir->qp) :
						mlx5dv_dr_action_create_dest_devx_tir(tir->devx);
	*action = tir->action;
	return *action == NULL ? pinion_errno() : 0;
}

int
pinion_dr_install(struct pinion_rule_part *part)
{
	const struct pinion_rule *rule = pinion_part_rule(part);
	const struct pinion_loss_counter *losses = pinion_loss_counter_for(part);
	struct mlx5dv_dr_action *actions[1 + PINION_MAX_ACTIONS + 1];
	union pinion_match_parameters value;
	struct pinion_match match;
	size_t count = 0;
	int ret;

	if (rule->counter != NULL)
		actions[count++] = rule->counter->action;
	else if (losses != NULL)
		actions[count++] = losses->action;
	for (unsigned int i = 0; i < rule->action_count; i++)
		actions[count++] = rule->actions[i]->dr;
	ret = rule->fate == PINION_FATE_RECEIVE ? get_destination(part, &actions[count++]) : 0;
	if (ret < 0)
		return ret;
	pinion_part_match_for_table(part, &match);
	pinion_match_export(match.value, &value);
	part->dr = mlx5dv_dr_rule_create(part->matcher->dr, &value.dv, count, actions);
	return part->dr == NULL ? pinion_errno() : 0;
}

void
pinion_dr_remove(struct pinion_rule_part *part)
{
	struct pinion_table *table = part->matcher->table;

	mlx5dv_dr_rule_destroy(part->dr);
	table->domain->unsettled |= table->group != PINION_ROOT_GROUP;
}
