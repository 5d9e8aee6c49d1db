/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "device/log.h"
#include "flow/engine/actions.h"
#include "flow/engine/counters.h"
#include "flow/engine/dr.h"
#include "flow/engine/duplicates.h"
#include "flow/engine/losses/counters.h"
#include "flow/engine/rss_context.h"
#include "flow/engine/rule.h"
#include "flow/engine/tables.h"
#include "flow/engine/verbs.h"
#include "queue/queue.h"

void
pinion_engine_init(struct pinion_engine *engine, const struct pinion_config *config)
{
	*engine = (struct pinion_engine){
		.config = config,
		.domains = {{.engine = engine, .direction = PINION_RX},
			    {.engine = engine, .direction = PINION_TX}},
	};
	TAILQ_INIT(&engine->counters.aged);
}

void
pinion_engine_close(struct pinion_engine *engine)
{
	pinion_domain_close(&engine->domains[PINION_RX]);
	pinion_domain_close(&engine->domains[PINION_TX]);
	pinion_flow_counters_close(engine);
	pinion_losses_close(engine);
}

static const struct pinion_rss *
rss_of(const struct pinion_rule_spec *spec)
{
	return spec->shared_rss != NULL ? &spec->shared_rss->rss : &spec->rss;
}

bool
pinion_rule_keeps_its_priority(const struct pinion_rule_spec *spec)
{
	if (spec->group != PINION_ROOT_GROUP || !pinion_match_is_multicast(&spec->match))
		return true;
	/* Only a plain verbs flow has a way around it, and that takes no TIR of DevX. */
	return pinion_verbs_can_install(spec) && pinion_verbs_can_express(&spec->match) &&
	       spec->hashed_level == PINION_OUTER && !rss_of(spec)->symmetric;
}

static int
install_part(struct pinion_rule_part *part)
{
	return pinion_part_rule(part)->by_dr ? pinion_dr_install(part) : pinion_verbs_install(part);
}

static void
remove_part(struct pinion_rule_part *part)
{
	if (part->installed == NULL)
		return;
	if (pinion_part_rule(part)->by_dr)
		pinion_dr_remove(part);
	else
		pinion_losses_destroy_flow(part);
	part->installed = NULL;
}

/* The last part has the rule's own match. If that has an elder, the narrower parts wait too. */
static bool
is_duplicate(const struct pinion_rule *rule)
{
	const struct pinion_rule_part *part = pinion_first_part(rule);

	while (!part->last)
		part = pinion_next_part(part);
	return part->waits;
}

static int
install_due_parts(struct pinion_rule *rule)
{
	int ret = 0;

	if (is_duplicate(rule))
		return 0;
	PINION_FOREACH_PART(part, rule)
		if (ret == 0 && part->wanted && !part->waits && part->installed == NULL)
			ret = install_part(part);
	return ret;
}

int
pinion_rule_install(struct pinion_rule *rule)
{
	int ret;

	PINION_FOREACH_PART(part, rule)
		part->wanted = true;
	ret = install_due_parts(rule);
	if (ret < 0)
		pinion_rule_remove(rule);
	return ret;
}

void
pinion_rule_remove(struct pinion_rule *rule)
{
	PINION_FOREACH_PART(part, rule) {
		part->wanted = false;
		remove_part(part);
	}
}

/* Installs what has waited for the rule's parts. */
static void
hand_over(struct pinion_rule *rule)
{
	const struct pinion_table *table = pinion_rule_table(rule);
	struct pinion_rule *heirs[PINION_TRAFFIC_CLASSES];
	unsigned int count = 0;

	PINION_FOREACH_PART(part, rule) {
		const struct pinion_rule_part *heir =
			part->listed ? pinion_part_unlist(part) : NULL;

		if (heir != NULL)
			heirs[count++] = pinion_part_rule(heir);
	}
	/* Software steering can hold both for a moment, so that no frame falls between them. */
	if (table->group == PINION_ROOT_GROUP)
		pinion_rule_remove(rule);
	for (unsigned int i = 0; i < count; i++) {
		int ret = install_due_parts(heirs[i]);

		if (ret < 0)
			PINION_LOG(ERR, table->domain->engine->config->name,
				   "a duplicate flow rule cannot take the place of its elder: %s",
				   strerror(-ret));
	}
}

void
pinion_rule_destroy(struct pinion_rule *rule)
{
	if (rule == NULL)
		return;
	hand_over(rule);
	pinion_rule_remove(rule);
	/* A part's size is its matcher's to tell. */
	for (struct pinion_rule_part *part = pinion_first_part(rule), *next; part != NULL;
	     part = next) {
		next = pinion_next_part(part);
		pinion_matcher_put(part->matcher);
	}
	pinion_actions_put(rule->actions, rule->action_count);
	pinion_flow_counter_put(rule->counter);
	pinion_rss_context_put(rule->rss_context);
	free(rule);
}

/* What a rule is made of, while its size is not yet known. */
struct draft {
	struct pinion_action *actions[PINION_MAX_ACTIONS];
	unsigned int action_count;
	unsigned int part_count;
	struct draft_part {
		struct pinion_match match;
		struct pinion_matcher *matcher;
		uint8_t hashed;
	} parts[PINION_TRAFFIC_CLASSES];
};

/* Narrows a match to a class of traffic. Returns false if none of that class matches. */
static bool
narrow(struct pinion_match *match, enum pinion_level level, uint64_t hashed)
{
	return (!(hashed & PINION_HASH_IPV4) ||
		pinion_match_ether_type(match, level, RTE_ETHER_TYPE_IPV4)) &&
	       (!(hashed & PINION_HASH_IPV6) ||
		pinion_match_ether_type(match, level, RTE_ETHER_TYPE_IPV6)) &&
	       (!(hashed & PINION_HASH_TCP) ||
		pinion_match_exactly(match, PINION_IP_PROTOCOL, level, IPPROTO_TCP)) &&
	       (!(hashed & PINION_HASH_UDP) ||
		pinion_match_exactly(match, PINION_IP_PROTOCOL, level, IPPROTO_UDP));
}

/* 0 if the match names a protocol, 1 if it names only what Ethernet carries, and else 2. */
static unsigned int
breadth(const struct pinion_match *match, enum pinion_level level)
{
	return (pinion_field_get(match->mask, PINION_IP_PROTOCOL, level) != UINT8_MAX) +
	       (pinion_field_get(match->mask, PINION_IP_VERSION, level) == 0 &&
		pinion_field_get(match->mask, PINION_ETHER_TYPE, level) != UINT16_MAX);
}

static int
draft_parts(struct draft *draft, struct pinion_table *table, const struct pinion_rule_spec *spec)
{
	const bool whole = table->domain->engine->config->device->caps.one_qp_hashes_all;
	uint64_t classes[PINION_TRAFFIC_CLASSES];
	unsigned int count = pinion_rss_classes(rss_of(spec)->types, classes);

	for (; whole && count > 1; count--)
		classes[0] |= classes[count - 1];
	for (unsigned int i = 0; i < count; i++) {
		struct draft_part *part = &draft->parts[draft->part_count];
		int ret;

		part->match = spec->match;
		part->hashed = classes[i];
		if (!whole && !narrow(&part->match, spec->hashed_level, classes[i]))
			continue;
		ret = pinion_matcher_get(
			table,
			spec->priority + (whole ? 0 : breadth(&part->match, spec->hashed_level)),
			part->match.mask, &part->matcher);
		if (ret < 0)
			return ret;
		draft->part_count++;
		/* This class takes all that the rule matches. */
		if (i + 1 < count && memcmp(&part->match, &spec->match, sizeof(spec->match)) == 0)
			break;
	}
	return 0;
}

/* The rule takes over the draft's references. */
static struct pinion_rule *
assemble(const struct draft *draft, const struct pinion_rule_spec *spec, bool by_dr)
{
	const size_t actions_size = draft->action_count * sizeof(struct pinion_action *);
	size_t offset = sizeof(struct pinion_rule) + actions_size, size = offset;
	struct pinion_rule *rule;

	for (unsigned int i = 0; i < draft->part_count; i++)
		size += pinion_part_size(draft->parts[i].matcher);
	rule = malloc(size);
	if (rule == NULL)
		return NULL;
	*rule = (struct pinion_rule){.tag = spec->tag,
				     .fate = spec->fate,
				     .flow_type = spec->flow_type,
				     .by_dr = by_dr,
				     .filters_vlan = spec->filters_vlan,
				     .action_count = draft->action_count};
	memcpy(rule->actions, draft->actions, actions_size);
	for (unsigned int i = 0; i < draft->part_count; i++) {
		const struct draft_part *from = &draft->parts[i];
		struct pinion_rule_part *part = RTE_PTR_ADD(rule, offset);

		*part = (struct pinion_rule_part){.matcher = from->matcher,
						  .offset = offset,
						  .hashed = from->hashed,
						  .last = i + 1 == draft->part_count};
		for (unsigned int word = 0; word < from->matcher->words; word++)
			part->value[word] = from->match.value[from->matcher->covered[word]];
		offset += pinion_part_size(from->matcher);
	}
	return rule;
}

static int
get_rss_context(struct pinion_engine *engine, const struct pinion_rule_spec *spec,
		struct pinion_rule *rule)
{
	if (spec->shared_rss != NULL) {
		rule->rss_context = spec->shared_rss;
		rule->rss_context->users++;
	} else if (spec->fate == PINION_FATE_RECEIVE) {
		rule->rss_context = pinion_rss_context_get(engine, &spec->rss);
	} else if (!rule->by_dr) {
		rule->rss_context = pinion_rss_context_get(engine, &(struct pinion_rss){.size = 1});
	} else {
		return 0;
	}
	return rule->rss_context == NULL ? -ENOMEM : 0;
}

static int
get_counter(struct pinion_engine *engine, const struct pinion_rule_spec *spec,
	    struct pinion_rule *rule)
{
	if (spec->shared_counter != NULL) {
		rule->counter = spec->shared_counter;
		rule->counter->users++;
	} else if (spec->counts || spec->age_timeout != 0) {
		return pinion_flow_counter_get(engine, spec->counts, spec->age_timeout,
					       spec->age_context != NULL ? spec->age_context : rule,
					       &rule->counter);
	}
	return 0;
}

static int
complete(struct pinion_engine *engine, const struct pinion_rule_spec *spec,
	 struct pinion_rule *rule, const char **culprit)
{
	int ret = get_rss_context(engine, spec, rule);

	PINION_FOREACH_PART(part, rule) {
		if (ret == 0 && spec->duplicates != PINION_DUPLICATES_UNCHECKED)
			ret = pinion_part_list(part, spec->duplicates);
		if (ret == 0 && rule->by_dr)
			ret = pinion_dr_prepare(part);
	}
	if (ret < 0)
		return ret;
	*culprit = "a counter for the rule's count or age action";
	return get_counter(engine, spec, rule);
}

static int
create_in(struct pinion_table *table, const struct pinion_rule_spec *spec,
	  struct pinion_rule **created, const char **culprit)
{
	const bool by_dr = !pinion_verbs_can_install(spec);
	struct pinion_rule *rule;
	struct draft draft;
	int ret = by_dr ? pinion_table_open(table) : 0;

	if (ret == 0 && by_dr)
		ret = pinion_actions_get(table->domain, spec, draft.actions, culprit);
	if (ret < 0)
		return ret;
	*culprit = "the rule's pattern";
	draft.action_count = ret;
	draft.part_count = 0;
	ret = draft_parts(&draft, table, spec);
	rule = ret == 0 ? assemble(&draft, spec, by_dr) : NULL;
	if (rule == NULL) {
		while (draft.part_count > 0)
			pinion_matcher_put(draft.parts[--draft.part_count].matcher);
		pinion_actions_put(draft.actions, draft.action_count);
		return ret < 0 ? ret : -ENOMEM;
	}
	ret = complete(table->domain->engine, spec, rule, culprit);
	if (ret < 0)
		pinion_rule_destroy(rule);
	else
		*created = rule;
	return ret;
}

int
pinion_rule_create(struct pinion_engine *engine, const struct pinion_rule_spec *spec,
		   struct pinion_rule **created, const char **culprit)
{
	struct pinion_table *table =
		pinion_table_get(&engine->domains[spec->direction], spec->group);
	int ret;

	*culprit = "the rule's group";
	ret = table == NULL ? -ENOMEM : create_in(table, spec, created, culprit);
	pinion_table_put(table);
	return ret;
}

int
pinion_rule_add(struct pinion_engine *engine, const struct pinion_rule_spec *spec,
		struct pinion_rule **added)
{
	struct pinion_rule *rule = NULL;
	const char *culprit;
	int ret = pinion_rule_create(engine, spec, &rule, &culprit);

	if (ret == 0)
		ret = pinion_rule_install(rule);
	if (ret == 0) {
		*added = rule;
		return 0;
	}
	pinion_rule_destroy(rule);
	return pinion_log_create_failure(engine->config->device, "a steering rule", ret);
}
