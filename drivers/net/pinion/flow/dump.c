/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include "flow/dump.h"
#include "flow/engine/actions.h"
#include "flow/engine/counters.h"
#include "flow/engine/rss_context.h"
#include "flow/engine/tables.h"
#include "queue/rxq.h"

static void
print_destination(const struct pinion_rss *rss, FILE *file)
{
	bool named[PINION_MAX_QUEUES] = {false};

	if (rss->types != 0)
		fprintf(file, " rss=%#" PRIx64 "%s%s", rss->types, rss->inner ? ",inner" : "",
			rss->symmetric ? ",symmetric" : "");
	for (uint32_t i = 0; i < rss->size; i++) {
		if (!named[rss->table[i]])
			fprintf(file, "%s%u", i == 0 ? " queues=" : ",", rss->table[i]);
		named[rss->table[i]] = true;
	}
}

static void
print_actions(const struct pinion_rule *rule, FILE *file)
{
	if (rule->counter != NULL && rule->counter->counts)
		fputs(" count", file);
	if (rule->counter != NULL && rule->counter->age != NULL)
		fprintf(file, " age=%u", rule->counter->age->timeout);
	if (rule->tag == PINION_TAG_FLAG)
		fputs(" flag", file);
	else if (rule->tag != 0)
		fprintf(file, " mark=%u", rule->tag - 1);
	for (unsigned int i = 0; i < rule->action_count; i++)
		pinion_action_print(rule->actions[i], file);
	if (rule->fate == PINION_FATE_DROP)
		fputs(" drop", file);
	if (rule->fate == PINION_FATE_RECEIVE)
		print_destination(&rule->rss_context->rss, file);
}

void
pinion_dump_rule(const struct pinion_rule *rule, const char *owner, FILE *file)
{
	const struct pinion_table *table = pinion_rule_table(rule);

	fprintf(file, "%s %s group %u, by %s:", owner,
		table->domain->direction == PINION_RX ? "ingress" : "egress", table->group,
		rule->by_dr ? "mlx5dv_dr" : "verbs");
	print_actions(rule, file);
	PINION_FOREACH_PART(part, rule) {
		struct pinion_match match;

		pinion_part_match(part, &match);
		fprintf(file,
			"\n  priority %u.%u%s:", part->matcher->priority / PINION_RULE_PRIORITIES,
			part->matcher->priority % PINION_RULE_PRIORITIES,
			!part->wanted		? ", off the card" :
			part->installed == NULL ? ", waiting" :
						  "");
		pinion_match_print(&match, file);
	}
	fputc('\n', file);
}

void
pinion_dump_steering(const struct pinion_steering *steering, FILE *file)
{
	const struct pinion_rule *rule;

	for (enum pinion_direction direction = 0; direction < PINION_DIRECTIONS; direction++)
		TAILQ_FOREACH(rule, &steering->flows[direction].rules, next)
			pinion_dump_rule(rule, "rule", file);
	for (unsigned int i = 0; steering->vlan_rules != NULL && i < PINION_VLAN_RULES; i++)
		if (steering->vlan_rules[i] != NULL)
			pinion_dump_rule(steering->vlan_rules[i], "VLAN filter", file);
	for (unsigned int i = 0; i < PINION_FILTERS; i++)
		if (steering->filters[i].rule != NULL)
			pinion_dump_rule(steering->filters[i].rule, "filter", file);
	for (enum pinion_direction direction = 0; direction < PINION_DIRECTIONS; direction++)
		if (steering->engine.domains[direction].dr != NULL)
			mlx5dv_dump_dr_domain(file, steering->engine.domains[direction].dr);
}
