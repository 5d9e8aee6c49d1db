/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow/parse/metadata.h"
#include "flow/engine/actions.h"
#include "queue/rxq.h"

/* A flow tag has 24 bits. In-tree mlx5 keeps the last 16 values for itself, and so do we. */
#define MAX_MARK 0xffffef
#define MARK_BITS 0xffffffu
/* This tells the mark 0 from none. */
#define IS_MARKED RTE_BIT32(24)

/* These three return NULL, or why the thing cannot be had. */
static const char *
lack_of_registers(const struct pinion_parser *parser)
{
	if (!pinion_parser_caps(parser)->devx)
		return PINION_NEEDS_DEVX;
	return pinion_engine_has_registers(parser->engine) ?
		       NULL :
		       "the firmware does not let rules use the card's C registers";
}

static const char *
lack_of_meta_copy(const struct pinion_parser *parser)
{
	return parser->engine->config->devargs->dv_xmeta_en == 0 ?
		       "dv_xmeta_en=0 keeps marks and meta from later groups" :
		       lack_of_registers(parser);
}

static const char *
lack_of_mark_copy(const struct pinion_parser *parser)
{
	return pinion_parser_caps(parser)->switchdev ?
		       "in switchdev mode the kernel has the register that would hold the mark" :
		       lack_of_meta_copy(parser);
}

static int
check_delivery(const struct pinion_parser *parser)
{
	return parser->engine->config->limits.rx_metadata ?
		       0 :
		       pinion_refuse(parser, ENOTSUP, "datapath=verbs carries no marks or meta");
}

int
pinion_meta_register(const struct pinion_parser *parser)
{
	if (check_delivery(parser) < 0)
		return -ENOTSUP;
	return parser->spec->direction == PINION_RX ? PINION_REWRITE_REG_B : PINION_REWRITE_REG_A;
}

int
pinion_tag_register(const struct pinion_parser *parser, uint32_t index)
{
	const char *lack = lack_of_registers(parser);

	if (lack != NULL)
		return pinion_refuse(parser, ENOTSUP, "%s", lack);
	if (index >= PINION_TAG_REGISTERS)
		return pinion_refuse(parser, EINVAL, "the tag's index must be 0 to %d",
				     PINION_TAG_REGISTERS - 1);
	return PINION_REWRITE_REG_C0 + 2 + (int)index;
}

static int
append(const struct pinion_parser *parser, struct pinion_rewrite rewrite)
{
	struct pinion_changes *changes = &parser->spec->changes;

	if (changes->rewrite_count == PINION_MAX_REWRITES)
		return pinion_refuse(parser, E2BIG,
				     "a rule can change at most %d fields of up to 32 bits",
				     PINION_MAX_REWRITES);
	changes->rewrites[changes->rewrite_count++] = rewrite;
	return 0;
}

int
pinion_add_rewrite(const struct pinion_parser *parser, struct pinion_rewrite rewrite)
{
	int ret = append(parser, rewrite);

	/* Only a later group could match the copy. */
	if (ret < 0 || rewrite.field != PINION_REWRITE_REG_B || !parser->jumps ||
	    lack_of_meta_copy(parser) != NULL)
		return ret;
	rewrite.field = PINION_REWRITE_REG_C0 + 1;
	return append(parser, rewrite);
}

/* A command sets one run of bits. */
static int
set_register(const struct pinion_parser *parser, int field, uint32_t value, uint32_t mask)
{
	int ret = field < 0 ? field : 0;

	if (ret == 0 && mask == 0)
		return pinion_refuse(parser, EINVAL, "its mask is zero");
	while (ret == 0 && mask != 0) {
		const unsigned int offset = rte_bsf32(mask);
		const unsigned int length = rte_bsf64(~(uint64_t)(mask >> offset));
		const uint32_t run = (RTE_BIT64(length) - 1) << offset;

		ret = pinion_add_rewrite(parser, (struct pinion_rewrite){
							 .operation = PINION_REWRITE_SET,
							 .field = field,
							 .offset = offset,
							 .length = length,
							 .value = (value & run) >> offset,
						 });
		mask &= ~run;
	}
	return ret;
}

int
pinion_parse_mark(struct pinion_parser *parser)
{
	const struct rte_flow_action_mark *mark = parser->action->conf;

	if (check_delivery(parser) < 0)
		return -ENOTSUP;
	if (parser->spec->tag != 0)
		return pinion_refuse(parser, EINVAL, "a rule may have one mark or flag action");
	if (parser->action->type == RTE_FLOW_ACTION_TYPE_FLAG) {
		parser->spec->tag = PINION_TAG_FLAG;
		return 0;
	}
	if (mark->id > MAX_MARK)
		return pinion_refuse(parser, EINVAL, "its id must be at most %#x", MAX_MARK);
	parser->spec->tag = mark->id + 1;
	if (!parser->jumps || lack_of_mark_copy(parser) != NULL)
		return 0;
	return set_register(parser, PINION_REWRITE_REG_C0, IS_MARKED | mark->id, UINT32_MAX);
}

int
pinion_parse_set_meta(struct pinion_parser *parser)
{
	const struct rte_flow_action_set_meta *meta = parser->action->conf;

	return set_register(parser, pinion_meta_register(parser), meta->data, meta->mask);
}

int
pinion_parse_set_tag(struct pinion_parser *parser)
{
	const struct rte_flow_action_set_tag *tag = parser->action->conf;

	return set_register(parser, pinion_tag_register(parser, tag->index), tag->data, tag->mask);
}

/* Each of the three items starts with its 32 bits. */
static uint32_t
word_of(const void *item, uint32_t otherwise)
{
	return item != NULL ? *(const uint32_t *)item : otherwise;
}

static int
match_register(const struct pinion_parser *parser, enum pinion_field field, uint32_t value,
	       uint32_t mask)
{
	return pinion_match_masked(&parser->spec->match, field, PINION_OUTER, value, mask) ?
		       0 :
		       pinion_refuse(parser, EINVAL, "it contradicts an item before it");
}

int
pinion_parse_metadata_item(struct pinion_parser *parser)
{
	const struct rte_flow_item *item = parser->item;
	const bool ingress = parser->spec->direction == PINION_RX;
	const uint32_t value = word_of(item->spec, 0), mask = word_of(item->mask, UINT32_MAX);
	const uint32_t last = word_of(item->last, 0) & mask;
	const char *lack;
	int ret;

	if (item->spec == NULL)
		return pinion_refuse(parser, EINVAL, "it needs a value");
	if (last != 0 && last != (value & mask))
		return pinion_refuse(parser, ENOTSUP, "it cannot have a range. Use a mask");
	if (item->type != RTE_FLOW_ITEM_TYPE_TAG && check_delivery(parser) < 0)
		return -ENOTSUP;
	if (item->type == RTE_FLOW_ITEM_TYPE_META && !ingress)
		return match_register(parser, PINION_REG_A, value, mask);
	if (parser->spec->group == PINION_ROOT_GROUP)
		return pinion_refuse(parser, ENOTSUP,
				     "no rule can have set it before group 0. Match it in a group "
				     "that such a rule jumps to");
	if (item->type == RTE_FLOW_ITEM_TYPE_TAG) {
		const uint8_t index = ((const struct rte_flow_item_tag *)item->spec)->index;

		ret = pinion_tag_register(parser, index);
		return ret < 0 ? ret : match_register(parser, PINION_REG_C2 + index, value, mask);
	}
	if (!ingress)
		return pinion_refuse(parser, ENOTSUP, "only ingress rules have marks");
	lack = item->type == RTE_FLOW_ITEM_TYPE_META ? lack_of_meta_copy(parser) :
						       lack_of_mark_copy(parser);
	if (lack != NULL)
		return pinion_refuse(parser, ENOTSUP, "%s", lack);
	if (item->type == RTE_FLOW_ITEM_TYPE_META)
		return match_register(parser, PINION_REG_C1, value, mask);
	if (value & mask & ~MARK_BITS)
		return pinion_refuse(parser, EINVAL, "its id must be at most %#x", MAX_MARK);
	return match_register(parser, PINION_REG_C0, IS_MARKED | value,
			      IS_MARKED | (mask & MARK_BITS));
}
