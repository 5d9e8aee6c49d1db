/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "device/log.h"
#include "flow/engine/actions.h"
#include "flow/engine/counters.h"
#include "flow/engine/dr.h"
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
}

bool
pinion_rule_keeps_its_priority(const struct pinion_rule_spec *spec)
{
	const struct pinion_rss *rss = spec->shared_rss ? &spec->shared_rss->rss : &spec->rss;

	if (spec->group != PINION_ROOT_GROUP || !pinion_match_is_multicast(&spec->match))
		return true;
	/* Only a plain verbs flow has a way around it, and that takes no TIR of DevX. */
	return pinion_verbs_can_install(spec) && pinion_verbs_can_express(&spec->match) &&
	       spec->hashed_level == PINION_OUTER && !rss->symmetric;
}

static int
install_part(struct pinion_rule_part *part)
{
	return part->rule->by_dr ? pinion_dr_install(part) : pinion_verbs_install(part);
}

static void
remove_part(struct pinion_rule_part *part)
{
	if (part->installed == NULL)
		return;
	if (part->rule->by_dr)
		pinion_dr_remove(part);
	else
		ibv_destroy_flow(part->flow);
	part->installed = NULL;
}

int
pinion_rule_install(struct pinion_rule *rule)
{
	int ret = 0;

	for (struct pinion_rule_part *part = rule->parts; part != NULL && ret == 0;
	     part = part->next)
		ret = part->waits ? 0 : install_part(part);
	if (ret < 0)
		pinion_rule_remove(rule);
	return ret;
}

void
pinion_rule_remove(struct pinion_rule *rule)
{
	for (struct pinion_rule_part *part = rule->parts; part != NULL; part = part->next)
		remove_part(part);
}

static int
compare_parts(const void *left, const void *right)
{
	const struct pinion_rule_part *a = left, *b = right;

	return memcmp(a->value, b->value, a->matcher->words * sizeof(a->value[0]));
}

/* The kernel would merge two equal parts and deliver each frame twice, so one at most is in. */
static int
list_part(struct pinion_rule_part *part, enum pinion_duplicates duplicates)
{
	struct pinion_rule_part **oldest = tsearch(part, &part->matcher->parts, compare_parts);

	if (oldest == NULL)
		return -ENOMEM;
	if (*oldest == part) {
		part->newer = part->older = part;
		return 0;
	}
	if (duplicates == PINION_DUPLICATES_REFUSED)
		return -EEXIST;
	insque(part, (*oldest)->older);
	part->waits = true;
	return 0;
}

static void
unlist_part(struct pinion_rule_part *part)
{
	const struct pinion_table *table = part->matcher->table;
	struct pinion_rule_part *heir = part->newer;
	int ret;

	if (heir == part) {
		tdelete(part, &part->matcher->parts, compare_parts);
		return;
	}
	remque(part);
	if (part->waits)
		return;
	*(struct pinion_rule_part **)tfind(part, &part->matcher->parts, compare_parts) = heir;
	heir->waits = false;
	if (part->installed == NULL)
		return;
	/* Software steering can hold both for a moment, so that no frame falls between them. */
	if (table->group == PINION_ROOT_GROUP)
		remove_part(part);
	ret = install_part(heir);
	if (ret < 0)
		PINION_LOG(ERR, table->domain->engine->config->name,
			   "a duplicate flow rule cannot take the place of its elder: %s",
			   strerror(-ret));
}

void
pinion_rule_destroy(struct pinion_rule *rule)
{
	if (rule == NULL)
		return;
	while (rule->parts != NULL) {
		struct pinion_rule_part *part = rule->parts;

		if (part->newer != NULL)
			unlist_part(part);
		remove_part(part);
		pinion_matcher_put(part->matcher);
		rule->parts = part->next;
		free(part);
	}
	pinion_actions_put(rule->actions, rule->action_count);
	pinion_flow_counter_put(rule->counter);
	pinion_rss_context_put(rule->rss_context);
	free(rule);
}

static int
add_part(struct pinion_rule *rule, struct pinion_table *table, const struct pinion_match *match,
	 uint16_t priority, uint16_t hashed)
{
	struct pinion_rule_part *part, **end = &rule->parts;
	struct pinion_matcher *matcher;
	int ret = pinion_matcher_get(table, priority, match->mask, &matcher);

	if (ret < 0)
		return ret;
	part = malloc(sizeof(*part) + matcher->words * sizeof(part->value[0]));
	if (part == NULL) {
		pinion_matcher_put(matcher);
		return -ENOMEM;
	}
	*part = (struct pinion_rule_part){.rule = rule, .matcher = matcher, .hashed = hashed};
	for (unsigned int i = 0, packed = 0; i < PINION_MATCH_WORDS; i++)
		if (match->mask[i] != 0)
			part->value[packed++] = match->value[i];
	while (*end != NULL)
		end = &(*end)->next;
	*end = part;
	return 0;
}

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
add_parts(struct pinion_rule *rule, struct pinion_table *table, const struct pinion_rule_spec *spec)
{
	const uint64_t types = rule->rss_context != NULL ? rule->rss_context->rss.types : 0;
	uint64_t classes[PINION_TRAFFIC_CLASSES];
	unsigned int count = pinion_rss_classes(types, classes);
	int ret = 0;

	if (table->domain->engine->config->device->caps.one_qp_hashes_all) {
		while (--count > 0)
			classes[0] |= classes[count];
		return add_part(rule, table, &spec->match, spec->priority, classes[0]);
	}
	for (unsigned int i = 0; i < count && ret == 0; i++) {
		struct pinion_match match = spec->match;

		if (!narrow(&match, spec->hashed_level, classes[i]))
			continue;
		ret = add_part(rule, table, &match,
			       spec->priority + breadth(&match, spec->hashed_level), classes[i]);
		/* This class takes all that the rule matches. */
		if (memcmp(&match, &spec->match, sizeof(match)) == 0)
			break;
	}
	return ret;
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
complete(struct pinion_rule *rule, struct pinion_table *table, const struct pinion_rule_spec *spec,
	 const char **culprit)
{
	struct pinion_engine *engine = table->domain->engine;
	int ret = get_rss_context(engine, spec, rule);

	*culprit = "the rule's pattern";
	if (ret == 0)
		ret = add_parts(rule, table, spec);
	for (struct pinion_rule_part *part = rule->parts; part != NULL && ret == 0;
	     part = part->next) {
		if (spec->duplicates != PINION_DUPLICATES_UNCHECKED)
			ret = list_part(part, spec->duplicates);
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
	struct pinion_action *actions[PINION_MAX_ACTIONS];
	struct pinion_rule *rule;
	int ret = by_dr ? pinion_table_open(table) : 0;

	if (ret == 0 && by_dr)
		ret = pinion_actions_get(table->domain, spec, actions, culprit);
	if (ret < 0)
		return ret;
	rule = malloc(sizeof(*rule) + ret * sizeof(struct pinion_action *));
	if (rule == NULL) {
		pinion_actions_put(actions, ret);
		return -ENOMEM;
	}
	*rule = (struct pinion_rule){.tag = spec->tag,
				     .fate = spec->fate,
				     .flow_type = spec->flow_type,
				     .by_dr = by_dr,
				     .action_count = ret};
	memcpy(rule->actions, actions, ret * sizeof(struct pinion_action *));
	ret = complete(rule, table, spec, culprit);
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
