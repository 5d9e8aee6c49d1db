/* SPDX-License-Identifier: BSD-3-Clause */

/* The actions that change header fields: modify_field, and the older ones that it generalises. */
#ifndef PINION_FLOW_REWRITES_H
#define PINION_FLOW_REWRITES_H

#include "flow/parse/parser.h"

int pinion_parse_modify_field(struct pinion_parser *parser);
/* Whether this is one of the older actions, such as set_ipv4_src or dec_ttl. */
bool pinion_is_rewrite(enum rte_flow_action_type type);
int pinion_parse_rewrite(struct pinion_parser *parser);

#endif /* PINION_FLOW_REWRITES_H */
