/* SPDX-License-Identifier: BSD-3-Clause */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_malloc.h>

#include "device/log.h"
#include "mlx5/rx/stride_buffers.h"
#include "queue/tx_control.h"

static LIST_HEAD(, pinion_stride_buffers) all_buffers = LIST_HEAD_INITIALIZER(all_buffers);
static pthread_mutex_t all_buffers_mutex = PTHREAD_MUTEX_INITIALIZER;

static void
destroy(struct pinion_stride_buffers *buffers)
{
	rte_mempool_free(buffers->mp);
	rte_free(buffers);
}

static int
register_buffers(struct pinion_stride_buffers *buffers, struct pinion_mr_cache *cache)
{
	struct pinion_rx_segment segment = {0};
	int ret = pinion_mr_pool_acquire(cache, buffers->mp, &buffers->pool);

	if (ret < 0)
		return ret;
	ret = pinion_mr_pool_start(cache, buffers->pool, &segment.ranges);
	if (ret < 0) {
		pinion_mr_pool_release(cache, buffers->pool);
		return ret;
	}
	segment.range_count = ret;
	for (uint32_t i = 0; i < buffers->count; i++) {
		struct pinion_stride_buffer *buffer = buffers->items[i];

		*buffer = (struct pinion_stride_buffer){
			.iova = rte_mempool_virt2iova(buffer) + sizeof(*buffer),
			.lkey = rx_lookup_lkey(&segment, (uintptr_t)buffer),
		};
		rte_mbuf_ext_refcnt_set(&buffer->shinfo, 1);
	}
	free(segment.ranges);
	return 0;
}

struct pinion_stride_buffers *
pinion_stride_buffers_create(const struct pinion_rxq *rxq, uint32_t count, uint32_t bytes)
{
	struct pinion_stride_buffers *buffers = pinion_queue_alloc(
		rxq->config->device, sizeof(*buffers) + count * sizeof(buffers->items[0]),
		SOCKET_ID_ANY);
	char name[RTE_MEMPOOL_NAMESIZE];

	if (buffers == NULL)
		return NULL;
	*buffers = (struct pinion_stride_buffers){.rxq = rxq, .may_attach = true, .count = count};
	snprintf(name, sizeof(name), "mprq_%" PRIxPTR, (uintptr_t)buffers);
	/* With a packet pool's private data, the cards that may send the frames register it ahead.
	 */
	buffers->mp = rte_mempool_create(name, count, sizeof(struct pinion_stride_buffer) + bytes,
					 0, sizeof(struct rte_pktmbuf_pool_private), NULL, NULL,
					 NULL, NULL, rxq->mp->socket_id, 0);
	if (buffers->mp == NULL ||
	    rte_mempool_get_bulk(buffers->mp, (void **)buffers->items, count) < 0 ||
	    register_buffers(buffers, rxq->config->cache) < 0) {
		destroy(buffers);
		return NULL;
	}
	pthread_mutex_lock(&all_buffers_mutex);
	LIST_INSERT_HEAD(&all_buffers, buffers, next);
	pthread_mutex_unlock(&all_buffers_mutex);
	return buffers;
}

void
pinion_stride_buffers_release(struct pinion_stride_buffers *buffers)
{
	struct pinion_mr_cache *cache = buffers->rxq->config->cache;

	pinion_mr_pool_stop(cache, buffers->pool);
	pinion_mr_pool_release(cache, buffers->pool);
	pthread_mutex_lock(&all_buffers_mutex);
	buffers->rxq = NULL;
	pthread_mutex_unlock(&all_buffers_mutex);
	pinion_stride_buffers_review();
}

/* Forgets the buffers that are free, so that a held mbuf costs each review one look. */
static bool
all_are_free(struct pinion_stride_buffers *buffers)
{
	while (buffers->count > 0 &&
	       pinion_stride_buffer_is_free(buffers->items[buffers->count - 1]))
		buffers->count--;
	return buffers->count == 0;
}

void
pinion_stride_buffers_review(void)
{
	struct pinion_stride_buffers *buffers, *next;
	bool fast_free;

	pthread_mutex_lock(&all_buffers_mutex);
	fast_free = !LIST_EMPTY(&all_buffers) && pinion_tx_any_fast_free();
	for (buffers = LIST_FIRST(&all_buffers); buffers != NULL; buffers = next) {
		const struct pinion_rxq *rxq = buffers->rxq;

		next = LIST_NEXT(buffers, next);
		if (rxq == NULL && all_are_free(buffers)) {
			LIST_REMOVE(buffers, next);
			destroy(buffers);
		} else if (rxq != NULL && fast_free && buffers->may_attach) {
			__atomic_store_n(&buffers->may_attach, false, __ATOMIC_RELAXED);
			PINION_LOG(NOTICE, rxq->config->name,
				   "multi-packet Rx queue %u copies every frame, as a port has "
				   "the Tx offload MBUF_FAST_FREE",
				   rxq->index);
		}
	}
	pthread_mutex_unlock(&all_buffers_mutex);
}
