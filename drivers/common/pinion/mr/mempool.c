/* SPDX-License-Identifier: BSD-3-Clause */

/* Everything that relies on DPDK's lists of mempools, chunks and objects is kept in this file. */

#include <stdlib.h>

#include <rte_eal_memconfig.h>
#include <rte_mbuf.h>
#include <rte_tailq.h>

#include "mr/mempool.h"

static bool
has_mbuf_header(const struct rte_mempool *mp)
{
	return mp->private_data_size >= sizeof(struct rte_pktmbuf_pool_private) &&
	       mp->elt_size > sizeof(struct rte_mbuf);
}

bool
pinion_mempool_is_pinned(struct rte_mempool *mp)
{
	/* The private data of some other kind of pool must not pass for this flag. */
	return has_mbuf_header(mp) &&
	       rte_pktmbuf_priv_flags(mp) == RTE_PKTMBUF_POOL_F_PINNED_EXT_BUF &&
	       mp->elt_size >= sizeof(struct rte_mbuf) + rte_pktmbuf_priv_size(mp) +
				       sizeof(struct rte_mbuf_ext_shared_info);
}

bool
pinion_mempool_holds_packets(struct rte_mempool *mp)
{
	if (!has_mbuf_header(mp))
		return false;
	return pinion_mempool_is_pinned(mp) ||
	       mp->elt_size >= sizeof(struct rte_mbuf) + rte_pktmbuf_priv_size(mp) +
				       rte_pktmbuf_data_room_size(mp);
}

bool
pinion_mempool_is_shared(const struct rte_mempool *mp)
{
	const struct rte_mempool_memhdr *chunk;

	STAILQ_FOREACH(chunk, &mp->mem_list, next)
		if (rte_mem_virt2memseg_list(chunk->addr) == NULL)
			return false;
	return true;
}

static const struct rte_mbuf *
mbuf_of(const struct rte_mempool_objhdr *header)
{
	return (const void *)(header + 1);
}

bool
pinion_mempool_has_buffers(struct rte_mempool *mp)
{
	const struct rte_mbuf *last;

	if (!pinion_mempool_is_pinned(mp))
		return true;
	if (STAILQ_EMPTY(&mp->elt_list))
		return false;
	/* DPDK sets the mbufs up in the order of this list, and their shared info last. */
	last = mbuf_of(
		container_of(mp->elt_list.stqh_last, struct rte_mempool_objhdr, next.stqe_next));
	return __atomic_load_n(&last->shinfo, __ATOMIC_ACQUIRE) != NULL && last->pool == mp;
}

bool
pinion_mempool_is_finished(struct rte_mempool *mp)
{
	return mp->populated_size >= mp->size && pinion_mempool_has_buffers(mp);
}

int
pinion_mempool_each_buffer(struct rte_mempool *mp,
			   int (*visit)(uintptr_t start, size_t length, void *argument),
			   void *argument)
{
	const struct rte_mempool_memhdr *chunk;
	const struct rte_mempool_objhdr *header;
	int ret;

	if (pinion_mempool_is_pinned(mp)) {
		STAILQ_FOREACH(header, &mp->elt_list, next) {
			ret = visit((uintptr_t)mbuf_of(header)->buf_addr, mbuf_of(header)->buf_len,
				    argument);
			if (ret != 0)
				return ret;
		}
		return 0;
	}
	STAILQ_FOREACH(chunk, &mp->mem_list, next) {
		ret = visit((uintptr_t)chunk->addr, chunk->len, argument);
		if (ret != 0)
			return ret;
	}
	return 0;
}

static int
add_bytes(uintptr_t start, size_t length, void *extents)
{
	return pinion_extents_add(extents, start, length, 1);
}

static int
add_base_pages(uintptr_t start, size_t length, void *extents)
{
	return pinion_extents_add(extents, start, length, pinion_base_page_size());
}

int
pinion_mempool_exact_extents(struct rte_mempool *mp, struct pinion_extents *extents)
{
	int ret = pinion_mempool_each_buffer(mp, add_bytes, extents);

	pinion_extents_merge(extents);
	return ret;
}

int
pinion_mempool_extents(struct rte_mempool *mp, size_t (*page_size)(uintptr_t address),
		       struct pinion_extents *extents)
{
	int ret = pinion_mempool_each_buffer(mp, add_base_pages, extents);

	/* Merging comes first, since asking for the page size of each buffer would be slow. */
	pinion_extents_merge(extents);
	for (size_t i = 0; i < extents->count; i++) {
		struct pinion_extent *extent = &extents->items[i];

		extent->start = RTE_ALIGN_FLOOR(extent->start, page_size(extent->start));
		extent->end = RTE_ALIGN_CEIL(extent->end, page_size(extent->end - 1));
	}
	pinion_extents_merge(extents);
	return ret;
}

bool
pinion_mempool_overlaps(struct rte_mempool *mp, uintptr_t start, size_t length)
{
	struct pinion_extents exact = {0};
	bool overlaps = pinion_mempool_each_buffer(mp, add_bytes, &exact) < 0;

	for (size_t i = 0; i < exact.count; i++)
		overlaps |= exact.items[i].start < start + length && start < exact.items[i].end;
	free(exact.items);
	return overlaps;
}

void
pinion_mempool_walk(void (*visit)(struct rte_mempool *mp, void *argument), void *argument)
{
	struct rte_tailq_head *pools = rte_eal_tailq_lookup("RTE_MEMPOOL");
	struct rte_tailq_entry *entry;

	/* A release that lists its pools elsewhere leaves only the public call. */
	if (pools == NULL) {
		rte_mempool_walk(visit, argument);
		return;
	}
	/* rte_mempool_free() takes this lock, and not the one that rte_mempool_walk() holds. */
	rte_mcfg_tailq_read_lock();
	TAILQ_FOREACH(entry, &pools->tailq_head, next)
		visit(entry->data, argument);
	rte_mcfg_tailq_read_unlock();
}

struct search {
	const struct rte_mempool *hint; /* compared with the live pools, never dereferenced */
	void (*visit)(struct rte_mempool *mp, void *argument);
	void *argument;
	bool found;
};

static void
visit_if_wanted(struct rte_mempool *mp, void *argument)
{
	struct search *search = argument;

	if (mp != search->hint)
		return;
	search->found = true;
	search->visit(mp, search->argument);
}

bool
pinion_mempool_visit(const struct rte_mempool *hint,
		     void (*visit)(struct rte_mempool *mp, void *argument), void *argument)
{
	struct search search = {hint, visit, argument, false};

	pinion_mempool_walk(visit_if_wanted, &search);
	return search.found;
}
