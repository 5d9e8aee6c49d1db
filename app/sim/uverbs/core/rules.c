/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "card/receive.h"
#include "net/wire.h"
#include "uverbs/core/rules.h"

/* Each group has so many indexes, behind those of all older groups, so the oldest mask wins. */
#define GROUP_INDEXES (UINT64_C(1) << 32)

/* The tables belong to the kernel, as all contexts on a port share them. */
static struct context kernel_contexts[MAX_PORTS];

static struct flow_table *
table_before(const struct card *port, uint32_t level)
{
	struct flow_table *before = NULL;

	for (struct flow_table *table = port->root_table; table != NULL && table->level < level;
	     table = table->miss)
		before = table;
	return before;
}

static void
chain_behind(struct card *port, struct flow_table *before, struct flow_table *table)
{
	if (before != NULL)
		flow_table_set_miss(before, table);
	else
		port->root_table = table;
}

static struct flow_table *
find_or_add_table(struct card *port, uint32_t level)
{
	struct flow_table *before = table_before(port, level), *table;
	struct flow_table *next = before != NULL ? before->miss : port->root_table;

	if (next != NULL && next->level == level)
		return next;
	kernel_contexts[port->index].card = port;
	table = flow_table_create(&kernel_contexts[port->index], level, UINT64_MAX);
	table->object.published = true;
	table->follows_netdev = level == LEFTOVERS_TABLE;
	flow_table_set_miss(table, next);
	chain_behind(port, before, table);
	return table;
}

static struct flow_group *
find_or_add_group(struct flow_table *table, const union match *mask)
{
	struct flow_group *group;
	uint64_t first = 0;

	LIST_FOREACH(group, &table->groups, link) {
		if (memcmp(group->mask.words, mask->words, sizeof(mask->words)) == 0)
			return group;
		first = group->last + 1;
	}
	return flow_group_create(table, first, first + GROUP_INDEXES - 1, mask);
}

/* An entry holds its group, and then the TIR of each of its rules. */
static int
check_sharing(const struct flow_entry *entry, const struct rule *rule)
{
	if ((entry->object.held_count == 1) != (rule->tir == NULL) ||
	    (rule->tagged && entry->tag != rule->tag))
		return -EEXIST;
	return entry->object.users == MAX_DESTINATIONS ? -ENOSPC : 0;
}

int
rule_install(struct card *port, const struct rule *rule, struct installed_rule *installed)
{
	static uint32_t serial;
	struct flow_group *group;
	struct flow_entry *entry;
	int error;

	if (!match_fits_mask(&rule->value, &rule->mask))
		return -EINVAL;
	if (!match_is_modelled(&rule->mask))
		return -EOPNOTSUPP;
	/* Frames that arrived before the port's first rule are not for it. */
	if (port->root_table == NULL && !sim.paused)
		receive_round(port, UINT_MAX, false);
	if (port->root_table == NULL && !wire_listen(&port->port->inbound))
		return -EBUSY;
	group = find_or_add_group(find_or_add_table(port, rule->table), &rule->mask);
	entry = flow_entry_matching(group, &rule->value);
	error = entry != NULL ? check_sharing(entry, rule) : 0;
	if (error != 0)
		return error;
	if (entry == NULL) {
		entry = flow_entry_create(group, group->first + serial++, &rule->value);
		entry->tag = rule->tag;
		entry->passes_on = rule->passes_on;
	}
	entry->object.users++;
	if (rule->tir != NULL)
		object_hold(&entry->object, rule->tir);
	*installed = (struct installed_rule){entry, rule->tir};
	return 0;
}

void
rule_remove(struct card *port, const struct installed_rule *installed)
{
	struct flow_table *table;

	if (installed->entry == NULL)
		return;
	table = installed->entry->group->table;
	if (installed->tir != NULL)
		object_drop(&installed->entry->object, installed->tir);
	/* The group goes with its last entry. */
	object_put(installed->entry);
	if (!LIST_EMPTY(&table->groups))
		return;
	chain_behind(port, table_before(port, table->level), table->miss);
	object_destroy(&table->object);
	if (port->root_table == NULL)
		wire_stop_listening(&port->port->inbound);
}
