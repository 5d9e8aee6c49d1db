/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include "card/core/util.h"
#include "card/steering/flow_table.h"

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static void
release_table(struct object *object)
{
	struct card *card = object->context->card;

	if (card->root_table == (struct flow_table *)object)
		card->root_table = NULL;
	if (card->egress_table == (struct flow_table *)object)
		card->egress_table = NULL;
	if (card->uplink_acl == (struct flow_table *)object)
		card->uplink_acl = NULL;
}

struct flow_table *
flow_table_create(struct context *context, uint32_t level, uint64_t size)
{
	struct flow_table *table =
		object_create(context, KIND_FLOW_TABLE, sizeof(*table), release_table);

	table->level = level;
	table->size = size;
	return table;
}

void
flow_table_set_miss(struct flow_table *table, struct flow_table *miss)
{
	if (table->miss != NULL)
		object_drop(&table->object, table->miss);
	table->miss = miss;
	if (miss != NULL)
		object_hold(&table->object, miss);
}

static struct flow_entry **
value_chain(const struct flow_group *group, const uint64_t *value)
{
	uint64_t hash = 0;

	for (unsigned int i = 0; i < group->word_count; i++) {
		hash = (hash ^ value[i]) * GOLDEN_RATIO;
		hash ^= hash >> 32;
	}
	return &group->by_value[(hash * GOLDEN_RATIO >> 32) & (group->buckets - 1)];
}

static struct flow_entry **
index_chain(const struct flow_group *group, uint64_t index)
{
	return &group->by_index[index & (group->buckets - 1)];
}

static void
link_entry(struct flow_entry *entry)
{
	struct flow_entry **by_value = value_chain(entry->group, entry->value);
	struct flow_entry **by_index = index_chain(entry->group, entry->index);

	entry->next_by_value = *by_value;
	entry->next_by_index = *by_index;
	*by_value = *by_index = entry;
}

static void
rehash(struct flow_group *group, uint32_t buckets)
{
	struct flow_entry **old = group->by_index;
	uint32_t old_buckets = group->buckets;

	free(group->by_value);
	group->by_value = allocate(buckets, sizeof(*group->by_value));
	group->by_index = allocate(buckets, sizeof(*group->by_index));
	group->buckets = buckets;
	for (uint32_t i = 0; i < old_buckets; i++) {
		for (struct flow_entry *entry = old[i], *next; entry != NULL; entry = next) {
			next = entry->next_by_index;
			link_entry(entry);
		}
	}
	free(old);
}

static void
release_group(struct object *object)
{
	struct flow_group *group = (struct flow_group *)object;

	LIST_REMOVE(group, link);
	free(group->by_value);
	free(group->by_index);
}

struct flow_group *
flow_group_create(struct flow_table *table, uint64_t first, uint64_t last, const union match *mask)
{
	struct flow_group *group, *before = NULL;

	if (first > last || last >= table->size)
		return NULL;
	LIST_FOREACH(group, &table->groups, link) {
		if (group->first > last)
			break;
		if (group->last >= first)
			return NULL;
		before = group;
	}
	group = object_create(table->object.context, KIND_FLOW_GROUP, sizeof(*group),
			      release_group);
	object_hold(&group->object, table);
	group->table = table;
	group->first = first;
	group->last = last;
	group->mask = *mask;
	for (unsigned int i = 0; i < MATCH_WORDS; i++) {
		if (mask->words[i] != 0)
			group->used_words[group->word_count++] = i;
	}
	rehash(group, 1);
	if (before != NULL)
		LIST_INSERT_AFTER(before, group, link);
	else
		LIST_INSERT_HEAD(&table->groups, group, link);
	return group;
}

static void
apply_mask(const struct flow_group *group, const union match *match, uint64_t *value)
{
	for (unsigned int i = 0; i < group->word_count; i++) {
		unsigned int word = group->used_words[i];

		value[i] = match->words[word] & group->mask.words[word];
	}
}

static void
release_entry(struct object *object)
{
	struct flow_entry *entry = (struct flow_entry *)object, **at;

	for (at = value_chain(entry->group, entry->value); *at != entry;)
		at = &(*at)->next_by_value;
	*at = entry->next_by_value;
	for (at = index_chain(entry->group, entry->index); *at != entry;)
		at = &(*at)->next_by_index;
	*at = entry->next_by_index;
	entry->group->entries--;
}

struct flow_entry *
flow_entry_create(struct flow_group *group, uint64_t index, const union match *value)
{
	struct flow_entry *entry = object_create(
		group->object.context, KIND_FLOW_ENTRY,
		sizeof(*entry) + group->word_count * sizeof(entry->value[0]), release_entry);

	object_hold(&entry->object, group);
	entry->group = group;
	entry->index = index;
	apply_mask(group, value, entry->value);
	if (++group->entries > group->buckets)
		rehash(group, 2 * group->buckets);
	link_entry(entry);
	return entry;
}

struct flow_entry *
flow_entry_at(const struct flow_table *table, uint64_t index)
{
	const struct flow_group *group = LIST_FIRST(&table->groups);
	struct flow_entry *entry;

	while (group != NULL && group->last < index)
		group = LIST_NEXT(group, link);
	entry = group != NULL ? *index_chain(group, index) : NULL;
	while (entry != NULL && entry->index != index)
		entry = entry->next_by_index;
	return entry;
}

struct flow_entry *
flow_entry_matching(const struct flow_group *group, const union match *headers)
{
	struct flow_entry *entry, *best = NULL;
	uint64_t value[MATCH_WORDS];

	apply_mask(group, headers, value);
	for (entry = *value_chain(group, value); entry != NULL; entry = entry->next_by_value) {
		if ((best == NULL || entry->index < best->index) &&
		    memcmp(entry->value, value, group->word_count * sizeof(value[0])) == 0)
			best = entry;
	}
	return best;
}
