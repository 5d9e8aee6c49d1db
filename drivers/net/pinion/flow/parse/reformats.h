/* SPDX-License-Identifier: BSD-3-Clause */

/* The actions that add or remove headers: VLAN tags, and tunnels. */
#ifndef PINION_FLOW_REFORMATS_H
#define PINION_FLOW_REFORMATS_H

#include "flow/parse/parser.h"

int pinion_parse_pop_vlan(struct pinion_parser *parser);
int pinion_parse_push_vlan(struct pinion_parser *parser);
/* Reads of_set_vlan_vid or of_set_vlan_pcp. */
int pinion_parse_set_vlan(struct pinion_parser *parser);
/* These two read the actions for VXLAN and NVGRE. */
int pinion_parse_decap(struct pinion_parser *parser);
int pinion_parse_encap(struct pinion_parser *parser);
/* Also takes a raw_encap that follows, as the two are one reformat for the card. */
int pinion_parse_raw_decap(struct pinion_parser *parser);
int pinion_parse_raw_encap(struct pinion_parser *parser);

#endif /* PINION_FLOW_REFORMATS_H */
