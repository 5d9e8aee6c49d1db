/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Marks, meta and tags: the items that match them, and the actions that set them. They travel with
 * a frame from group to group in the card's registers.
 *
 *   mark  the flow tag, which the CQE shows but no rule can match, and so C0 too
 *   meta  on ingress B, of which the same holds, and so C1 too; on egress A, which the WQE fills
 *   tags  C2 to C5
 */
#ifndef PINION_FLOW_METADATA_H
#define PINION_FLOW_METADATA_H

#include "flow/parse/parser.h"

#define PINION_TAG_REGISTERS 4

int pinion_parse_metadata_item(struct pinion_parser *parser);
/* Reads mark or flag. */
int pinion_parse_mark(struct pinion_parser *parser);
int pinion_parse_set_meta(struct pinion_parser *parser);
int pinion_parse_set_tag(struct pinion_parser *parser);

/* These return the register as a modify-header field, or refuse the rule. */
int pinion_meta_register(const struct pinion_parser *parser);
int pinion_tag_register(const struct pinion_parser *parser, uint32_t index);
/* Appends to the rule's modify-header list, or refuses the rule. */
int pinion_add_rewrite(const struct pinion_parser *parser, struct pinion_rewrite rewrite);

#endif /* PINION_FLOW_METADATA_H */
