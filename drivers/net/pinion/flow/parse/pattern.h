/* SPDX-License-Identifier: BSD-3-Clause */

/* Turns a pattern of rte_flow into a match. */
#ifndef PINION_FLOW_PATTERN_H
#define PINION_FLOW_PATTERN_H

#include "flow/parse/parser.h"

int pinion_parse_pattern(struct pinion_parser *parser, const struct rte_flow_item *items);

#endif /* PINION_FLOW_PATTERN_H */
