/* SPDX-License-Identifier: BSD-3-Clause */

/* The functions of rte_pmd_pinion.h. */

#include <stdlib.h>
#include <string.h>

#include <rte_string_fns.h>

#include "port/port.h"
#include "rte_pmd_pinion.h"

static int
get_if(bool arguments_valid, uint16_t port_id, struct pinion_port **port)
{
	return arguments_valid ? pinion_port_get(port_id, port) : -EINVAL;
}

static int
put_and_return(const struct pinion_port *port, int ret)
{
	pinion_port_put(port);
	return ret;
}

int
rte_pmd_pinion_pool_register(uint16_t port_id, struct rte_mempool *mp)
{
	struct pinion_port *port;
	int ret = get_if(mp != NULL, port_id, &port);

	return ret < 0 ? ret :
			 put_and_return(port, pinion_mr_pool_register(port->config.cache, mp));
}

int
rte_pmd_pinion_pool_release(uint16_t port_id, struct rte_mempool *mp)
{
	struct pinion_port *port;
	int ret = get_if(mp != NULL, port_id, &port);

	return ret < 0 ? ret :
			 put_and_return(port, pinion_mr_pool_unregister(port->config.cache, mp));
}

int
rte_pmd_pinion_pool_grant(uint16_t port_id, struct rte_mempool *mp, uint32_t access)
{
	struct pinion_port *port;
	int ret = get_if(mp != NULL, port_id, &port);

	return ret < 0 ? ret :
			 put_and_return(port, pinion_mr_grant(port->config.cache, mp, access));
}

int
rte_pmd_pinion_mr_lookup(uint16_t port_id, const void *addr, size_t length, uint32_t *lkey)
{
	struct pinion_port *port;
	int ret = get_if(lkey != NULL, port_id, &port);

	if (ret < 0)
		return ret;
	return put_and_return(port,
			      pinion_mr_lookup(port->config.cache, (uintptr_t)addr, length, lkey));
}

static void
export_region(const struct pinion_mr_info *info, struct rte_pmd_pinion_mr *region)
{
	static const enum rte_pmd_pinion_mr_owner owners[] = {
		[PINION_MR_OWNER_POOL] = RTE_PMD_PINION_MR_POOL,
		[PINION_MR_OWNER_MAP] = RTE_PMD_PINION_MR_MAP,
		[PINION_MR_OWNER_HEAP] = RTE_PMD_PINION_MR_HEAP,
		[PINION_MR_OWNER_QUEUE] = RTE_PMD_PINION_MR_QUEUE,
		[PINION_MR_OWNER_GRANT] = RTE_PMD_PINION_MR_GRANT,
		[PINION_MR_OWNER_NONE] = RTE_PMD_PINION_MR_RETIRED,
	};
	static const enum rte_pmd_pinion_mr_owner mappings[] = {
		[PINION_MR_SOURCE_PAGES] = RTE_PMD_PINION_MR_MAP,
		[PINION_MR_SOURCE_DMABUF] = RTE_PMD_PINION_MR_DMABUF,
		[PINION_MR_SOURCE_APPLICATION] = RTE_PMD_PINION_MR_APPLICATION,
	};

	*region = (struct rte_pmd_pinion_mr){
		.addr = (void *)info->params.start,
		.length = info->params.length,
		.lkey = info->lkey,
		.rkey = info->rkey,
		.access = info->params.access,
		.pd_number = info->params.pd.number,
		.owner = info->owner == PINION_MR_OWNER_MAP ? mappings[info->source] :
							      owners[info->owner],
		.users = info->users,
	};
	rte_strscpy(region->name, info->name, sizeof(region->name));
}

int
rte_pmd_pinion_mr_query(uint16_t port_id, const void *addr, size_t length, uint32_t access,
			struct rte_pmd_pinion_mr *region)
{
	struct pinion_mr_info info;
	struct pinion_port *port;
	int ret = get_if(region != NULL, port_id, &port);

	if (ret == 0)
		ret = put_and_return(port, pinion_mr_query(port->config.cache, (uintptr_t)addr,
							   length, access, &info));
	if (ret == 0)
		export_region(&info, region);
	return ret;
}

int
rte_pmd_pinion_mr_list(uint16_t port_id, struct rte_pmd_pinion_mr *regions, unsigned int max)
{
	struct pinion_mr_info *infos;
	struct pinion_port *port;
	int ret = get_if(regions != NULL || max == 0, port_id, &port);

	if (ret < 0)
		return ret;
	ret = put_and_return(port, pinion_mr_list(port->config.cache, &infos));
	for (int i = 0; i < ret && (unsigned int)i < max; i++)
		export_region(&infos[i], &regions[i]);
	free(infos);
	return ret;
}

int
rte_pmd_pinion_dmabuf_map(uint16_t port_id, void *addr, size_t len, int fd, uint64_t offset)
{
	struct pinion_port *port;
	int ret = pinion_port_get(port_id, &port);

	if (ret < 0)
		return ret;
	return put_and_return(
		port, pinion_mr_map_dmabuf(port->config.cache, (uintptr_t)addr, len, fd, offset));
}

static int
unmap(uint16_t port_id, void *addr, size_t length, enum pinion_mr_source source)
{
	struct pinion_port *port;
	int ret = pinion_port_get(port_id, &port);

	/* Closing the port has unmapped everything. */
	if (ret < 0)
		return ret == -ENODEV ? 0 : ret;
	return put_and_return(port,
			      pinion_mr_unmap(port->config.cache, (uintptr_t)addr, length, source));
}

int
rte_pmd_pinion_dmabuf_unmap(uint16_t port_id, void *addr, size_t len)
{
	return unmap(port_id, addr, len, PINION_MR_SOURCE_DMABUF);
}

int
rte_pmd_pinion_mr_attach(uint16_t port_id, const struct ibv_mr *mr, void *addr, uint32_t access)
{
	struct pinion_port *port;
	int ret = get_if(mr != NULL, port_id, &port);

	if (ret < 0)
		return ret;
	return put_and_return(port,
			      pinion_mr_attach(port->config.cache, mr, (uintptr_t)addr, access));
}

int
rte_pmd_pinion_mr_detach(uint16_t port_id, void *addr, size_t length)
{
	return unmap(port_id, addr, length, PINION_MR_SOURCE_APPLICATION);
}

static int
reregister(struct pinion_port *port, void *addr, const struct rte_pmd_pinion_mr_change *given,
	   struct pinion_mr_info *info, bool *key_kept)
{
	struct pinion_extent range = {(uintptr_t)given->addr,
				      (uintptr_t)given->addr + given->length};
	struct pinion_pd pd = port->config.device->pd;
	struct pinion_mr_change change = {
		.range = given->flags & RTE_PMD_PINION_MR_CHANGE_RANGE ? &range : NULL,
		.access = given->flags & RTE_PMD_PINION_MR_CHANGE_ACCESS ? &given->access : NULL,
		.pd = given->flags & RTE_PMD_PINION_MR_CHANGE_PD ? &pd : NULL,
	};

	/* A PD of another provider has no number. The cache refuses it by its context. */
	if (change.pd != NULL && given->pd != NULL && given->pd->verbs != NULL)
		pinion_pd_from_verbs(given->pd->verbs, &pd);
	else if (change.pd != NULL && given->pd != NULL)
		pd = (struct pinion_pd){.number = given->pd->number};
	return pinion_mr_reregister(port->config.cache, (uintptr_t)addr, &change, info, key_kept);
}

int
rte_pmd_pinion_mr_reregister(uint16_t port_id, void *addr,
			     const struct rte_pmd_pinion_mr_change *change,
			     struct rte_pmd_pinion_mr *region, bool *key_kept)
{
	const uint32_t known = RTE_PMD_PINION_MR_CHANGE_RANGE | RTE_PMD_PINION_MR_CHANGE_ACCESS |
			       RTE_PMD_PINION_MR_CHANGE_PD;
	bool valid = change != NULL && (change->flags & ~known) == 0, kept = false;
	struct pinion_mr_info info = {0};
	struct pinion_port *port;
	int ret = pinion_port_get(port_id, &port);

	if (ret == 0) {
		/* A change of nothing still fills in the description of the mapping. */
		ret = put_and_return(
			port, reregister(port, addr,
					 valid ? change : &(struct rte_pmd_pinion_mr_change){0},
					 &info, &kept));
		ret = valid ? ret : -EINVAL;
	}
	if (region != NULL)
		export_region(&info, region);
	if (key_kept != NULL)
		*key_kept = kept;
	return ret;
}

int
rte_pmd_pinion_pd_alloc(uint16_t port_id, struct rte_pmd_pinion_pd *pd)
{
	struct pinion_port *port;
	struct pinion_pd made;
	int ret = get_if(pd != NULL, port_id, &port);

	if (ret == 0)
		ret = put_and_return(port, pinion_mr_alloc_pd(port->config.cache, &made));
	if (ret == 0)
		*pd = (struct rte_pmd_pinion_pd){made.verbs, made.number};
	return ret;
}

int
rte_pmd_pinion_pd_free(uint16_t port_id, const struct rte_pmd_pinion_pd *pd)
{
	struct pinion_port *port;
	int ret = get_if(pd != NULL, port_id, &port);

	return ret < 0 ? ret :
			 put_and_return(port, pinion_mr_free_pd(port->config.cache, pd->number));
}

int
rte_pmd_pinion_pd_get(uint16_t port_id, struct rte_pmd_pinion_pd *pd)
{
	struct pinion_port *port;
	int ret = get_if(pd != NULL, port_id, &port);

	if (ret < 0)
		return ret;
	*pd = (struct rte_pmd_pinion_pd){port->config.device->pd.verbs,
					 port->config.device->pd.number};
	return put_and_return(port, 0);
}

int
rte_pmd_pinion_context_get(uint16_t port_id, struct ibv_context **context)
{
	struct pinion_port *port;
	int ret = get_if(context != NULL, port_id, &port);

	if (ret < 0)
		return ret;
	*context = port->config.device->context;
	return put_and_return(port, 0);
}
