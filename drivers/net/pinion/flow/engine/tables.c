/* SPDX-License-Identifier: BSD-3-Clause */

#include "flow/engine/tables.h"
#include "device/log.h"
#include "flow/engine/intern.h"
#include "flow/engine/losses/counters.h"
#include "mr/backend/fork.h"

static void *
create_domain(void *argument)
{
	const struct pinion_domain *domain = argument;
	struct ibv_context *context = domain->engine->config->device->context;
	const enum mlx5dv_dr_domain_type type = domain->direction == PINION_RX ?
							MLX5DV_DR_DOMAIN_TYPE_NIC_RX :
							MLX5DV_DR_DOMAIN_TYPE_NIC_TX;
	struct mlx5dv_dr_domain *dr = mlx5dv_dr_domain_create(context, type);

	/*
	 * libmlx5 takes a failed query for a card without software steering, and we would keep that
	 * domain for good. An empty sync tells, and such a domain is cheap to make again.
	 */
	if (dr == NULL || mlx5dv_dr_domain_sync(dr, 0) == 0)
		return dr;
	mlx5dv_dr_domain_destroy(dr);
	return mlx5dv_dr_domain_create(context, type);
}

static int
open_domain(struct pinion_domain *domain)
{
	if (domain->dr != NULL)
		return 0;
	/*
	 * libmlx5 registers doorbell records from malloc(). Fork protection would keep their pages
	 * from a child, with whatever else lies there.
	 */
	domain->dr = pinion_fork_call_unmarked(create_domain, domain);
	return domain->dr == NULL ? pinion_errno() : 0;
}

/* libmlx5 only posts its writes to steering memory, and the card caches what it has read there. */
int
pinion_domain_settle(struct pinion_domain *domain)
{
	const uint32_t both = MLX5DV_DR_DOMAIN_SYNC_FLAGS_SW | MLX5DV_DR_DOMAIN_SYNC_FLAGS_HW;

	if (domain->unsettled && mlx5dv_dr_domain_sync(domain->dr, both) != 0)
		return pinion_errno();
	domain->unsettled = false;
	return 0;
}

void
pinion_domain_close(struct pinion_domain *domain)
{
	pinion_domain_settle(domain);
	if (domain->dr != NULL)
		mlx5dv_dr_domain_destroy(domain->dr);
	domain->dr = NULL;
	domain->unsettled = false;
}

static int
compare_tables(const void *left, const void *right)
{
	const struct pinion_table *a = left, *b = right;

	return (int)a->group - (int)b->group;
}

struct pinion_table *
pinion_table_get(struct pinion_domain *domain, uint16_t group)
{
	const struct pinion_table wanted = {.domain = domain, .group = group};
	struct pinion_table *table =
		pinion_intern(&domain->tables, &wanted, sizeof(wanted), compare_tables);

	if (table != NULL)
		table->users++;
	return table;
}

int
pinion_table_open(struct pinion_table *table)
{
	int ret = open_domain(table->domain);

	if (ret < 0 || table->dr != NULL)
		return ret;
	table->dr = mlx5dv_dr_table_create(table->domain->dr, table->group);
	if (table->dr == NULL)
		return pinion_errno();
	pinion_losses_watch_table(table);
	return 0;
}

void
pinion_table_put(struct pinion_table *table)
{
	if (table == NULL || --table->users > 0)
		return;
	pinion_losses_forget_table(table);
	if (table->dr != NULL)
		mlx5dv_dr_table_destroy(table->dr);
	tdelete(table, &table->domain->tables, compare_tables);
	free(table);
}

static int
compare_matchers(const void *left, const void *right)
{
	const struct pinion_matcher *a = left, *b = right;

	return a->priority != b->priority ? a->priority - b->priority :
					    memcmp(a->mask, b->mask, sizeof(a->mask));
}

int
pinion_matcher_get(struct pinion_table *table, uint16_t priority, const rte_be32_t *mask,
		   struct pinion_matcher **matcher)
{
	struct pinion_matcher wanted = {.table = table, .priority = priority}, *found;

	memcpy(wanted.mask, mask, sizeof(wanted.mask));
	found = pinion_intern(&table->matchers, &wanted, sizeof(wanted), compare_matchers);
	if (found == NULL)
		return -ENOMEM;
	if (found->users++ == 0) {
		for (unsigned int i = 0; i < PINION_MATCH_WORDS; i++)
			if (mask[i] != 0)
				found->covered[found->words++] = i;
		table->users++;
		if (++table->matcher_count > PINION_MAX_MATCHERS &&
		    table->group != PINION_ROOT_GROUP) {
			pinion_matcher_put(found);
			return -E2BIG;
		}
	}
	*matcher = found;
	return 0;
}

void
pinion_matcher_put(struct pinion_matcher *matcher)
{
	struct pinion_table *table = matcher->table;

	if (--matcher->users > 0)
		return;
	if (matcher->kernel != NULL)
		mlx5dv_destroy_flow_matcher(matcher->kernel);
	if (matcher->dr != NULL)
		mlx5dv_dr_matcher_destroy(matcher->dr);
	tdelete(matcher, &table->matchers, compare_matchers);
	free(matcher);
	table->matcher_count--;
	pinion_table_put(table);
}

void
pinion_part_match(const struct pinion_rule_part *part, struct pinion_match *match)
{
	memcpy(match->mask, part->matcher->mask, sizeof(match->mask));
	memset(match->value, 0, sizeof(match->value));
	for (unsigned int i = 0; i < part->matcher->words; i++)
		match->value[part->matcher->covered[i]] = part->value[i];
}

void
pinion_part_match_for_table(const struct pinion_rule_part *part, struct pinion_match *match)
{
	const struct pinion_table *table = part->matcher->table;

	pinion_part_match(part, match);
	if (table->group == PINION_ROOT_GROUP)
		pinion_match_adapt_to_root(match, &table->domain->engine->config->device->caps,
					   table->domain->direction == PINION_RX);
}
