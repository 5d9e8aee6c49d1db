/* SPDX-License-Identifier: BSD-3-Clause */

/* What the parts of the rte_flow parser share, and how they refuse a rule. */
#ifndef PINION_FLOW_PARSER_H
#define PINION_FLOW_PARSER_H

#include <rte_flow.h>

#include "flow/engine/types.h"

#define PINION_NEEDS_DEVX "it needs DevX, which this kernel or firmware does not offer"

struct pinion_parser {
	struct pinion_engine *engine;
	struct pinion_rule_spec *spec;
	struct rte_flow_error *error;
	/* The one that is being read. A refusal names it. */
	const struct rte_flow_item *item;
	const struct rte_flow_action *action;

	bool tunnel;	      /* the pattern has one */
	uint32_t tunnel_type; /* its RTE_PTYPE_TUNNEL_* */
	bool jumps;	      /* some action does, perhaps a later one */
	bool has_fate;
	bool frame_used; /* an action has read or changed the frame */
	bool vid_rewritten;
};

/* These set the error, with a message that lasts, and return the negative code. */
__rte_format_printf(3, 4) int pinion_flow_error(struct rte_flow_error *error, int code,
						const char *format, ...);
__rte_format_printf(3, 4) int pinion_refuse(const struct pinion_parser *parser, int code,
					    const char *format, ...);

static inline const struct pinion_caps *
pinion_parser_caps(const struct pinion_parser *parser)
{
	return &parser->engine->config->device->caps;
}

/* After a decapsulation, the headers that the pattern calls inner are the frame's own. */
static inline enum pinion_level
pinion_parser_level(const struct pinion_parser *parser)
{
	return parser->spec->changes.decapsulates ? PINION_INNER : PINION_OUTER;
}

#endif /* PINION_FLOW_PARSER_H */
