/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "flow/engine/rss_context.h"
#include "flow/engine/rule.h"
#include "flow/parse/metadata.h"
#include "flow/parse/parse.h"
#include "flow/parse/pattern.h"
#include "flow/parse/reformats.h"
#include "flow/parse/rewrites.h"

static int
set_fate(struct pinion_parser *parser, enum pinion_fate fate)
{
	if (parser->has_fate)
		return pinion_refuse(parser, EINVAL,
				     "a rule may have one queue, rss, drop or jump action");
	parser->has_fate = true;
	parser->spec->fate = fate;
	return 0;
}

static int
parse_drop(struct pinion_parser *parser)
{
	return set_fate(parser, PINION_FATE_DROP);
}

static int
parse_jump(struct pinion_parser *parser)
{
	const struct rte_flow_action_jump *jump = parser->action->conf;

	if (jump->group <= parser->spec->group || jump->group > PINION_MAX_GROUP)
		return pinion_refuse(parser, EINVAL,
				     "its group must be above the rule's own, and at most %d",
				     PINION_MAX_GROUP);
	parser->spec->next_group = jump->group;
	return set_fate(parser, PINION_FATE_JUMP);
}

static int
receive_on(struct pinion_parser *parser, const uint16_t *queues, uint32_t count)
{
	const struct pinion_config *config = parser->engine->config;

	for (uint32_t i = 0; i < RTE_MAX(count, 1u); i++)
		if ((queues != NULL ? queues[i] : i) >= config->nb_rx_queues)
			return pinion_refuse(parser, EINVAL, "the port has no such Rx queue");
	pinion_rss_set_table(&parser->spec->rss, config, queues, count);
	return set_fate(parser, PINION_FATE_RECEIVE);
}

static int
parse_queue(struct pinion_parser *parser)
{
	const struct rte_flow_action_queue *queue = parser->action->conf;

	return receive_on(parser, &queue->index, 1);
}

static int
parse_rss(struct pinion_parser *parser)
{
	const struct rte_flow_action_rss *conf = parser->action->conf;
	const struct pinion_config *config = parser->engine->config;
	struct pinion_rss *rss = &parser->spec->rss;

	rss->symmetric = conf->func == RTE_ETH_HASH_FUNCTION_SYMMETRIC_TOEPLITZ;
	rss->inner = rss->reports_tunnels = conf->level == 2;
	if (conf->func != RTE_ETH_HASH_FUNCTION_DEFAULT &&
	    conf->func != RTE_ETH_HASH_FUNCTION_TOEPLITZ && !rss->symmetric)
		return pinion_refuse(parser, ENOTSUP,
				     "its func must be Toeplitz, symmetric or not");
	if (rss->symmetric && !config->device->caps.devx)
		return pinion_refuse(parser, ENOTSUP, "for a symmetric func " PINION_NEEDS_DEVX);
	if (conf->level > 2 || (rss->inner && !pinion_caps_parse_tunnels(&config->device->caps)))
		return pinion_refuse(parser, ENOTSUP, "on this card its level must be at most %d",
				     1 + pinion_caps_parse_tunnels(&config->device->caps));
	if (conf->types & ~(PINION_RSS_TYPES | PINION_RSS_SIDES))
		return pinion_refuse(parser, ENOTSUP, "its types must be of IP, TCP and UDP");
	if (conf->key_len != 0 && (conf->key == NULL || conf->key_len != PINION_RSS_KEY_LENGTH))
		return pinion_refuse(parser, ENOTSUP, "its key must have 40 bytes");
	if (conf->queue_num > config->limits.rx_queues ||
	    (conf->queue_num > 0 && conf->queue == NULL))
		return pinion_refuse(parser, EINVAL,
				     "its list of queues is missing, or longer than the RSS table");
	rss->types = conf->types | (conf->types & PINION_RSS_TYPES ? 0 : RTE_ETH_RSS_IP);
	pinion_rss_set_key(rss, conf->key_len != 0 ? conf->key : NULL);
	return conf->queue_num > 0 ? receive_on(parser, conf->queue, conf->queue_num) :
				     receive_on(parser, NULL, config->nb_rx_queues);
}

static int
check_counter(const struct pinion_parser *parser, bool taken)
{
	return taken || parser->spec->shared_counter != NULL ?
		       pinion_refuse(parser, ENOTSUP,
				     "a rule has one counter. It serves one count and one age, or "
				     "else one indirect action") :
		       0;
}

static int
parse_count(struct pinion_parser *parser)
{
	int ret = check_counter(parser, parser->spec->counts);

	parser->spec->counts = true;
	return ret;
}

static int
parse_age(struct pinion_parser *parser)
{
	const struct rte_flow_action_age *age = parser->action->conf;
	int ret = check_counter(parser, parser->spec->age_timeout != 0);

	parser->spec->age_timeout = age->timeout;
	parser->spec->age_context = age->context;
	return ret == 0 && age->timeout == 0 ?
		       pinion_refuse(parser, EINVAL, "its timeout must be a second or more") :
		       ret;
}

static int
parse_handle(struct pinion_parser *parser)
{
	const struct rte_flow_action_handle *handle = parser->action->conf;
	struct pinion_rule_spec *spec = parser->spec;
	const struct pinion_rss *rss;
	int ret;

	if (handle->engine != parser->engine)
		return pinion_refuse(parser, EINVAL, "its handle is not one of this port's");
	if (handle->counter != NULL) {
		ret = check_counter(parser, spec->counts || spec->age_timeout != 0);
		spec->shared_counter = handle->counter;
		return ret;
	}
	if (spec->direction == PINION_TX)
		return pinion_refuse(parser, ENOTSUP, "RSS is only for ingress rules");
	/* The port may have been configured anew, unless a rule leads to the queues now. */
	rss = &handle->rss_context->rss;
	for (uint32_t i = 0; !handle->rss_context->queues_told && i < rss->size; i++)
		if (rss->table[i] >= parser->engine->config->nb_rx_queues)
			return pinion_refuse(parser, EINVAL,
					     "it names an Rx queue that is gone. Update it");
	spec->shared_rss = handle->rss_context;
	return set_fate(parser, PINION_FATE_RECEIVE);
}

enum {
	INGRESS = 1 << PINION_RX,
	EGRESS = 1 << PINION_TX,
	BOTH = INGRESS | EGRESS,
	CONF = 1 << 2,	   /* it needs a configuration */
	DEVX = 1 << 3,	   /* the verbs engine lacks it */
	NOT_ROOT = 1 << 4, /* the kernel lacks it */
};

/* clang-format off */
#define ACTION(TYPE, parse, traits) {RTE_FLOW_ACTION_TYPE_##TYPE, traits, parse}
static const struct action_kind {
	enum rte_flow_action_type type;
	unsigned int traits;
	int (*parse)(struct pinion_parser *parser);
} kinds[] = {
	ACTION(QUEUE,           parse_queue,               INGRESS | CONF),
	ACTION(RSS,             parse_rss,                 INGRESS | CONF),
	ACTION(DROP,            parse_drop,                BOTH),
	ACTION(JUMP,            parse_jump,                BOTH | CONF | DEVX),
	ACTION(MARK,            pinion_parse_mark,         INGRESS | CONF),
	ACTION(FLAG,            pinion_parse_mark,         INGRESS),
	ACTION(COUNT,           parse_count,               BOTH | DEVX),
	ACTION(AGE,             parse_age,                 BOTH | CONF | DEVX),
	ACTION(INDIRECT,        parse_handle,              BOTH | CONF),
	ACTION(SET_META,        pinion_parse_set_meta,     BOTH | CONF | DEVX),
	ACTION(SET_TAG,         pinion_parse_set_tag,      BOTH | CONF | DEVX),
	ACTION(MODIFY_FIELD,    pinion_parse_modify_field, BOTH | CONF | DEVX),
	ACTION(DEC_TTL,         pinion_parse_rewrite,      BOTH | DEVX),
	ACTION(OF_POP_VLAN,     pinion_parse_pop_vlan,     BOTH | DEVX | NOT_ROOT),
	ACTION(OF_PUSH_VLAN,    pinion_parse_push_vlan,    BOTH | CONF | DEVX | NOT_ROOT),
	ACTION(OF_SET_VLAN_VID, pinion_parse_set_vlan,     BOTH | CONF | DEVX | NOT_ROOT),
	ACTION(OF_SET_VLAN_PCP, pinion_parse_set_vlan,     BOTH | CONF | DEVX | NOT_ROOT),
	ACTION(VXLAN_DECAP,     pinion_parse_decap,        INGRESS | DEVX),
	ACTION(NVGRE_DECAP,     pinion_parse_decap,        INGRESS | DEVX),
	ACTION(RAW_DECAP,       pinion_parse_raw_decap,    BOTH | DEVX),
	ACTION(VXLAN_ENCAP,     pinion_parse_encap,        EGRESS | CONF | DEVX),
	ACTION(NVGRE_ENCAP,     pinion_parse_encap,        EGRESS | CONF | DEVX),
	ACTION(RAW_ENCAP,       pinion_parse_raw_encap,    BOTH | CONF | DEVX),
}, other_rewrites = ACTION(VOID, pinion_parse_rewrite, BOTH | CONF | DEVX);
/* clang-format on */

static const struct action_kind *
kind_of(enum rte_flow_action_type type)
{
	for (size_t i = 0; i < RTE_DIM(kinds); i++)
		if (kinds[i].type == type)
			return &kinds[i];
	return pinion_is_rewrite(type) ? &other_rewrites : NULL;
}

static int
parse_action(struct pinion_parser *parser)
{
	const struct action_kind *kind = kind_of(parser->action->type);
	const struct pinion_rule_spec *spec = parser->spec;

	if (kind == NULL)
		return pinion_refuse(parser, ENOTSUP, "it is not supported");
	if (!(kind->traits & 1u << spec->direction))
		return pinion_refuse(parser, ENOTSUP, "it is only for %s rules",
				     spec->direction == PINION_RX ? "egress" : "ingress");
	if ((kind->traits & DEVX) && !pinion_parser_caps(parser)->devx)
		return pinion_refuse(parser, ENOTSUP, PINION_NEEDS_DEVX);
	if ((kind->traits & NOT_ROOT) && spec->group == PINION_ROOT_GROUP)
		return pinion_refuse(parser, ENOTSUP,
				     "group 0 has no VLAN actions. Jump to another group");
	if ((kind->traits & CONF) && parser->action->conf == NULL)
		return pinion_refuse(parser, EINVAL, "it has no configuration");
	return kind->parse(parser);
}

/* Which headers are hashed is known only once all actions are. */
static int
settle_rss_level(struct pinion_parser *parser, const struct rte_flow_action *fate)
{
	struct pinion_rule_spec *spec = parser->spec;
	const struct pinion_rss *rss =
		spec->shared_rss != NULL ? &spec->shared_rss->rss : &spec->rss;

	parser->action = fate;
	if (rss->inner && (spec->changes.decapsulates || !parser->tunnel))
		return pinion_refuse(
			parser, EINVAL,
			"level 2 needs a tunnel in the pattern, which the rule leaves on");
	/* As with in-tree mlx5, a rule for a tunnel makes its packets show their inner headers. */
	spec->rss.reports_tunnels = parser->tunnel && !spec->changes.decapsulates &&
				    pinion_caps_parse_tunnels(pinion_parser_caps(parser));
	spec->rss.tunnel_type = spec->rss.reports_tunnels ? parser->tunnel_type : 0;
	/* A rule that hashes nothing ranks by its outer headers, as one that drops or jumps does.
	 */
	if (rss->types != 0)
		spec->hashed_level = rss->inner ? PINION_INNER : pinion_parser_level(parser);
	return 0;
}

static int
parse_actions(struct pinion_parser *parser, const struct rte_flow_action *actions)
{
	const struct rte_flow_action *fate = NULL;
	bool any = false;

	for (const struct rte_flow_action *a = actions; a->type != RTE_FLOW_ACTION_TYPE_END; a++)
		parser->jumps |= a->type == RTE_FLOW_ACTION_TYPE_JUMP;
	for (parser->action = actions; parser->action->type != RTE_FLOW_ACTION_TYPE_END;
	     parser->action++) {
		int ret;

		if (parser->action->type == RTE_FLOW_ACTION_TYPE_VOID)
			continue;
		ret = parse_action(parser);
		if (ret < 0)
			return ret;
		if (parser->has_fate && fate == NULL)
			fate = parser->action;
		any = true;
	}
	if (parser->spec->direction == PINION_RX ? fate == NULL : !any)
		return rte_flow_error_set(
			parser->error, EINVAL, RTE_FLOW_ERROR_TYPE_ACTION, parser->action,
			parser->spec->direction == PINION_RX ?
				"an ingress rule needs a queue, rss, drop or jump action" :
				"the rule has no action");
	return parser->spec->fate == PINION_FATE_RECEIVE ? settle_rss_level(parser, fate) : 0;
}

static int
parse_attributes(const struct pinion_config *config, const struct rte_flow_attr *attr,
		 struct rte_flow_error *error)
{
	const bool root = attr->group == PINION_ROOT_GROUP;

	RTE_BUILD_BUG_ON(PINION_GROUP_PRIORITIES != 21845);
	if (attr->transfer)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_TRANSFER, attr,
					  "transfer rules are not supported");
	if (attr->ingress == attr->egress)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_INGRESS, attr,
					  "a rule must be either for ingress or for egress");
	if (attr->egress && !config->device->caps.devx)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_EGRESS, attr,
					  "attribute egress: " PINION_NEEDS_DEVX);
	if (!root && !config->device->caps.devx)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_GROUP, attr,
					  "attribute group: above 0 " PINION_NEEDS_DEVX);
	if (attr->group > PINION_MAX_GROUP)
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_GROUP, attr,
					  "attribute group: it must be 0 to 65535");
	if (attr->priority >= (root ? PINION_ROOT_PRIORITIES : PINION_GROUP_PRIORITIES))
		return rte_flow_error_set(error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ATTR_PRIORITY, attr,
					  "attribute priority: it must be 0 to 3 in group 0, and 0 "
					  "to 21844 in the others");
	return 0;
}

int
pinion_flow_parse(struct pinion_engine *engine, const struct rte_flow_attr *attr,
		  const struct rte_flow_item *pattern, const struct rte_flow_action *actions,
		  struct pinion_rule_spec *spec, struct rte_flow_error *error)
{
	struct pinion_parser parser = {.engine = engine, .spec = spec, .error = error};
	int ret;

	if (attr == NULL || pattern == NULL || actions == NULL)
		return pinion_flow_error(error, EINVAL,
					 "a rule needs attributes, a pattern and actions");
	ret = parse_attributes(engine->config, attr, error);
	if (ret < 0)
		return ret;
	*spec = (struct pinion_rule_spec){
		.direction = attr->egress ? PINION_TX : PINION_RX,
		.group = attr->group,
		.priority = attr->priority * PINION_RULE_PRIORITIES,
		.duplicates = engine->config->devargs->allow_duplicate_pattern ?
				      PINION_DUPLICATES_WAIT :
				      PINION_DUPLICATES_REFUSED,
	};
	ret = pinion_parse_pattern(&parser, pattern);
	if (ret == 0)
		ret = parse_actions(&parser, actions);
	if (ret == 0 && !pinion_rule_keeps_its_priority(spec))
		return rte_flow_error_set(
			error, ENOTSUP, RTE_FLOW_ERROR_TYPE_ITEM, pattern,
			"in group 0 the kernel would put this rule behind all others, for its "
			"multicast destination. Match that in another group, or keep to addresses, "
			"ports and the actions queue, rss, drop and mark");
	return ret;
}

int
pinion_flow_parse_indirect(struct pinion_engine *engine, const struct rte_flow_action *action,
			   struct pinion_rule_spec *spec, struct rte_flow_error *error)
{
	struct pinion_parser parser = {
		.engine = engine, .spec = spec, .error = error, .action = action};

	*spec = (struct pinion_rule_spec){.direction = PINION_RX};
	if (action->type != RTE_FLOW_ACTION_TYPE_COUNT &&
	    action->type != RTE_FLOW_ACTION_TYPE_AGE && action->type != RTE_FLOW_ACTION_TYPE_RSS)
		return pinion_refuse(&parser, ENOTSUP, "only count, age and rss can be indirect");
	if (!engine->config->device->caps.devx)
		return pinion_refuse(&parser, ENOTSUP, "to be indirect " PINION_NEEDS_DEVX);
	return parse_action(&parser);
}
