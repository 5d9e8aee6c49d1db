/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include <rte_jhash.h>

#include "flow/engine/duplicates.h"

/* rte_hash has a fixed size and key length, and a tree of tsearch() would double a rule's memory.
 */
#define FIRST_CHAINS 64u
#define PARTS_PER_CHAIN 2

static struct pinion_rule_part **
chain_of(const struct pinion_part_index *index, const struct pinion_rule_part *part)
{
	const uint32_t hash =
		rte_jhash_32b(part->value, part->matcher->words, (uintptr_t)part->matcher);

	return &index->chains[hash & (index->size - 1)];
}

static bool
are_equal(const struct pinion_rule_part *a, const struct pinion_rule_part *b)
{
	return a->matcher == b->matcher &&
	       memcmp(a->value, b->value, a->matcher->words * sizeof(a->value[0])) == 0;
}

/* Each chain is split in two, and keeps its order, so that equal parts stay in that of their age.
 */
static int
grow(struct pinion_part_index *index)
{
	const uint32_t half = index->size, size = RTE_MAX(2 * half, FIRST_CHAINS);
	struct pinion_rule_part **chains = realloc(index->chains, size * sizeof(void *));

	if (chains == NULL)
		return -ENOMEM;
	memset(chains + half, 0, (size - half) * sizeof(void *));
	index->chains = chains;
	index->size = size;
	for (uint32_t i = 0; i < half; i++) {
		struct pinion_rule_part *part = chains[i],
					**ends[] = {&chains[i], &chains[half + i]};

		for (; part != NULL; part = part->chained) {
			const bool moves = chain_of(index, part) != &chains[i];

			*ends[moves] = part;
			ends[moves] = &part->chained;
		}
		*ends[0] = *ends[1] = NULL;
	}
	return 0;
}

int
pinion_part_list(struct pinion_rule_part *part, enum pinion_duplicates duplicates)
{
	struct pinion_part_index *index = &part->matcher->table->domain->parts;
	struct pinion_rule_part **end;
	unsigned int equals = 0;

	if (index->count >= index->size * PARTS_PER_CHAIN && grow(index) < 0)
		return -ENOMEM;
	for (end = chain_of(index, part); *end != NULL; end = &(*end)->chained)
		equals += are_equal(*end, part);
	if (equals > 0 && duplicates == PINION_DUPLICATES_REFUSED)
		return -EEXIST;
	if (equals == PINION_MAX_DUPLICATES)
		return -EMLINK;
	*end = part;
	part->listed = true;
	part->waits = equals > 0;
	index->count++;
	return 0;
}

struct pinion_rule_part *
pinion_part_unlist(struct pinion_rule_part *part)
{
	struct pinion_part_index *index = &part->matcher->table->domain->parts;
	struct pinion_rule_part **link = chain_of(index, part), *heir = part->chained;

	while (*link != part)
		link = &(*link)->chained;
	*link = part->chained;
	if (--index->count == 0) {
		free(index->chains);
		*index = (struct pinion_part_index){0};
	}
	if (part->waits)
		return NULL;
	while (heir != NULL && !are_equal(heir, part))
		heir = heir->chained;
	if (heir != NULL)
		heir->waits = false;
	return heir;
}
