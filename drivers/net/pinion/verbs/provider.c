/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_common.h>

#include "verbs/provider.h"

/*
 * Each thread domain takes half a UAR page, which libmlx5 keeps until the context closes. A QP
 * without a domain needs a page too, so the domains must never take the card's last ones.
 */
#define QUEUES_WITH_A_DOMAIN 64

void
pinion_thread_domain_open(struct pinion_thread_domain *domain, const struct pinion_device *device,
			  uint16_t queue)
{
	struct ibv_parent_domain_init_attr attr = {.pd = device->pd.verbs};

	/* Only libmlx5 has thread domains. */
	if (queue < QUEUES_WITH_A_DOMAIN)
		attr.td = ibv_alloc_td(device->context, &(struct ibv_td_init_attr){0});
	domain->td = attr.td;
	domain->parent = attr.td == NULL ? NULL : ibv_alloc_parent_domain(device->context, &attr);
	domain->pd = domain->parent != NULL ? domain->parent : device->pd.verbs;
}

void
pinion_thread_domain_close(struct pinion_thread_domain *domain)
{
	if (domain->parent != NULL)
		ibv_dealloc_pd(domain->parent);
	if (domain->td != NULL)
		ibv_dealloc_td(domain->td);
	*domain = (struct pinion_thread_domain){0};
}

void
pinion_verbs_drain(struct ibv_cq *cq)
{
	struct ibv_wc completions[PINION_VERBS_BATCH];

	while (ibv_poll_cq(cq, RTE_DIM(completions), completions) > 0)
		continue;
}
