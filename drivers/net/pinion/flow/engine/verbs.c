/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>
#include <string.h>

#include "device/log.h"
#include "flow/engine/losses/counters.h"
#include "flow/engine/rss_context.h"
#include "flow/engine/tables.h"
#include "flow/engine/verbs.h"

bool
pinion_verbs_can_install(const struct pinion_rule_spec *spec)
{
	const struct pinion_changes *changes = &spec->changes;

	return spec->direction == PINION_RX && spec->group == PINION_ROOT_GROUP &&
	       spec->fate != PINION_FATE_JUMP && !spec->counts && spec->age_timeout == 0 &&
	       spec->shared_counter == NULL && !changes->decapsulates &&
	       changes->rewrite_count == 0;
}

static uint32_t
outer(const rte_be32_t *words, enum pinion_field field)
{
	return pinion_field_get(words, field, PINION_OUTER);
}

static bool
verbs_has(enum pinion_field field)
{
	switch (field) {
	case PINION_SMAC:
	case PINION_DMAC:
	case PINION_ETHER_TYPE:
	case PINION_FIRST_TCI:
	case PINION_FIRST_CVLAN:
	case PINION_IP_VERSION:
	case PINION_IP_PROTOCOL:
	case PINION_TRAFFIC_CLASS:
	case PINION_SRC_IPV4:
	case PINION_DST_IPV4:
	case PINION_SRC_IPV6:
	case PINION_DST_IPV6:
	case PINION_TCP_SPORT:
	case PINION_TCP_DPORT:
	case PINION_UDP_SPORT:
	case PINION_UDP_DPORT:
		return true;
	default:
		return false;
	}
}

bool
pinion_verbs_can_express(const struct pinion_match *match)
{
	/* Verbs asks for a tag exactly if some bit of it is masked. */
	const bool tagged = outer(match->mask, PINION_FIRST_TCI) != 0;

	for (unsigned int i = PINION_MATCH_SECTION_WORDS; i < PINION_MATCH_WORDS; i++)
		if (match->mask[i] != 0)
			return false;
	for (enum pinion_field field = PINION_NO_FIELD + 1; field < PINION_FIELDS; field++)
		if (!verbs_has(field) && outer(match->mask, field) != 0)
			return false;
	return outer(match->mask, PINION_FIRST_CVLAN) == tagged &&
	       outer(match->value, PINION_FIRST_CVLAN) == tagged;
}

/* A verbs flow is its attributes followed by its specifications, without padding. */
struct verbs_flow {
	struct ibv_flow_attr attr;
	uint8_t specs[sizeof(struct ibv_flow_spec) * 5];
	struct ibv_qp *qp;
};

static void *
add_spec(struct verbs_flow *flow, enum ibv_flow_spec_type type, uint16_t size)
{
	struct ibv_flow_spec_action_drop *header = RTE_PTR_ADD(flow, flow->attr.size);

	header->type = type;
	header->size = size;
	flow->attr.size += size;
	flow->attr.num_of_specs++;
	return header;
}

static void
copy_field(void *value, void *mask, size_t size, const struct pinion_match *match,
	   enum pinion_field field)
{
	memcpy(value, pinion_field_address(match->value, field, PINION_OUTER), size);
	memcpy(mask, pinion_field_address(match->mask, field, PINION_OUTER), size);
}

#define COPY(spec, member, match, field)                                                           \
	copy_field(&(spec)->val.member, &(spec)->mask.member, sizeof((spec)->val.member), match,   \
		   field)

static void
add_ip(struct verbs_flow *flow, const struct pinion_match *match)
{
	if (pinion_match_is(match, PINION_ETHER_TYPE, PINION_OUTER, RTE_ETHER_TYPE_IPV4)) {
		struct ibv_flow_spec_ipv4_ext *ip =
			add_spec(flow, IBV_FLOW_SPEC_IPV4_EXT, sizeof(*ip));

		COPY(ip, src_ip, match, PINION_SRC_IPV4);
		COPY(ip, dst_ip, match, PINION_DST_IPV4);
		COPY(ip, proto, match, PINION_IP_PROTOCOL);
		COPY(ip, tos, match, PINION_TRAFFIC_CLASS);
	} else if (pinion_match_is(match, PINION_ETHER_TYPE, PINION_OUTER, RTE_ETHER_TYPE_IPV6)) {
		struct ibv_flow_spec_ipv6 *ip = add_spec(flow, IBV_FLOW_SPEC_IPV6, sizeof(*ip));

		COPY(ip, src_ip, match, PINION_SRC_IPV6);
		COPY(ip, dst_ip, match, PINION_DST_IPV6);
		COPY(ip, next_hdr, match, PINION_IP_PROTOCOL);
		COPY(ip, traffic_class, match, PINION_TRAFFIC_CLASS);
	}
}

static void
add_match(struct verbs_flow *flow, const struct pinion_match *match)
{
	const bool tcp = pinion_match_is(match, PINION_IP_PROTOCOL, PINION_OUTER, IPPROTO_TCP);
	struct ibv_flow_spec_eth *ethernet = add_spec(flow, IBV_FLOW_SPEC_ETH, sizeof(*ethernet));

	COPY(ethernet, dst_mac, match, PINION_DMAC);
	COPY(ethernet, src_mac, match, PINION_SMAC);
	COPY(ethernet, ether_type, match, PINION_ETHER_TYPE);
	COPY(ethernet, vlan_tag, match, PINION_FIRST_TCI);
	add_ip(flow, match);
	if (tcp || pinion_match_is(match, PINION_IP_PROTOCOL, PINION_OUTER, IPPROTO_UDP)) {
		struct ibv_flow_spec_tcp_udp *ports =
			add_spec(flow, tcp ? IBV_FLOW_SPEC_TCP : IBV_FLOW_SPEC_UDP, sizeof(*ports));

		COPY(ports, src_port, match, tcp ? PINION_TCP_SPORT : PINION_UDP_SPORT);
		COPY(ports, dst_port, match, tcp ? PINION_TCP_DPORT : PINION_UDP_DPORT);
	}
}

static struct ibv_flow *
create_with_counter(void *described, struct ibv_counters *counter)
{
	const struct ibv_flow_spec_counter_action count = {IBV_FLOW_SPEC_ACTION_COUNT,
							   sizeof(count), counter};
	struct verbs_flow flow = *(const struct verbs_flow *)described;

	/* Its place may not be aligned for a pointer. */
	if (counter != NULL)
		memcpy(add_spec(&flow, count.type, count.size), &count, sizeof(count));
	return ibv_create_flow(flow.qp, &flow.attr);
}

static struct ibv_flow *
create_plain_flow(const struct pinion_rule_part *part, const struct pinion_match *match,
		  struct ibv_qp *qp)
{
	const struct pinion_rule *rule = pinion_part_rule(part);
	const struct pinion_config *config = rule->rss_context->engine->config;
	struct verbs_flow flow = {
		.attr = {.type = rule->flow_type,
			 .size = sizeof(flow.attr),
			 .port = config->verbs_port},
		.qp = qp,
	};

	if (rule->flow_type != IBV_FLOW_ATTR_NORMAL)
		return ibv_create_flow(qp, &flow.attr);
	flow.attr.priority = part->matcher->priority;
	/*
	 * If the first specification has a multicast address, mlx5_ib ignores the priority and puts
	 * the flow behind all others. So the first is an empty one, which the second overwrites.
	 */
	if (config->device->caps.flow_tables && pinion_match_is_multicast(match))
		add_spec(&flow, IBV_FLOW_SPEC_ETH, sizeof(struct ibv_flow_spec_eth));
	add_match(&flow, match);
	if (rule->fate == PINION_FATE_DROP) {
		add_spec(&flow, IBV_FLOW_SPEC_ACTION_DROP,
			 sizeof(struct ibv_flow_spec_action_drop));
	} else if (rule->tag != 0) {
		struct ibv_flow_spec_action_tag *tag =
			add_spec(&flow, IBV_FLOW_SPEC_ACTION_TAG, sizeof(*tag));

		tag->tag_id = rule->tag;
	}
	return pinion_losses_create_flow(part, create_with_counter, &flow);
}

static struct ibv_flow *
create_with_matcher(const struct pinion_rule_part *part, const struct pinion_match *match,
		    const struct pinion_tir *tir, const struct pinion_loss_counter *losses)
{
	const struct pinion_rule *rule = pinion_part_rule(part);
	struct pinion_matcher *matcher = part->matcher;
	union pinion_match_parameters bits;
	struct mlx5dv_flow_matcher_attr attr = {
		.type = IBV_FLOW_ATTR_NORMAL,
		.priority = matcher->priority,
		.match_criteria_enable = pinion_match_sections(match),
		.match_mask = &bits.dv,
	};
	struct mlx5dv_flow_action_attr actions[] = {
		{.type = MLX5DV_FLOW_ACTION_DEST_IBV_QP, .qp = tir->qp},
		{.type = MLX5DV_FLOW_ACTION_TAG, .tag_value = rule->tag},
	};

	if (rule->fate == PINION_FATE_DROP)
		actions[0].type = MLX5DV_FLOW_ACTION_DROP;
	else if (tir->qp == NULL)
		actions[0] = (struct mlx5dv_flow_action_attr){.type = MLX5DV_FLOW_ACTION_DEST_DEVX,
							      .obj = tir->devx};
	if (losses != NULL)
		actions[1] = (struct mlx5dv_flow_action_attr){
			.type = MLX5DV_FLOW_ACTION_COUNTERS_DEVX, .obj = losses->object};
	pinion_match_export(match->mask, &bits);
	if (matcher->kernel == NULL)
		matcher->kernel = mlx5dv_create_flow_matcher(
			rule->rss_context->engine->config->device->context, &attr);
	if (matcher->kernel == NULL)
		return NULL;
	pinion_match_export(match->value, &bits);
	return mlx5dv_create_flow(
		matcher->kernel, &bits.dv,
		(rule->fate == PINION_FATE_DROP ? losses != NULL : rule->tag != 0) ? 2 : 1,
		actions);
}

int
pinion_verbs_install(struct pinion_rule_part *part)
{
	const struct pinion_loss_counter *losses;
	struct pinion_match match;
	struct pinion_tir *tir;
	bool plain, may_merge;
	int ret;

	pinion_part_match(part, &match);
	plain = pinion_verbs_can_express(&match);
	/* LRO needs a matcher, which would cost a multicast rule its priority. */
	may_merge = pinion_part_rule(part)->fate == PINION_FATE_RECEIVE &&
		    !pinion_match_is_multicast(&match);
	ret = pinion_rss_context_get_tir(pinion_part_rule(part)->rss_context, part->hashed,
					 may_merge, &tir);
	if (ret < 0)
		return ret;
	plain = plain && tir->qp != NULL;
	/* So does a counter of DevX. */
	losses = plain && pinion_match_is_multicast(&match) ? NULL : pinion_loss_counter_for(part);
	pinion_part_match_for_table(part, &match);
	if (!plain || losses != NULL)
		part->flow = create_with_matcher(part, &match, tir, losses);
	/* Before Linux 5.8, only a plain flow can drop. */
	if (plain && (losses == NULL || (part->flow == NULL && errno == EPROTONOSUPPORT)))
		part->flow = create_plain_flow(part, &match, tir->qp);
	return part->flow == NULL ? pinion_errno() : 0;
}
