/* SPDX-License-Identifier: BSD-3-Clause */

/* All that differs between DPDK releases. No other file may test DPDK's version. */
#ifndef PINION_COMPAT_H
#define PINION_COMPAT_H

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#include <rte_common.h>
#include <rte_lcore.h>
#include <rte_thread.h>
#include <rte_version.h>

/* The release that we are compiled against: 2211 for any 22.11.x. */
#define PINION_DPDK_RELEASE (RTE_VER_YEAR * 100 + RTE_VER_MONTH)

#if PINION_DPDK_RELEASE < 2211
#error "Pinion needs DPDK 22.11 or later. Point PKG_CONFIG_PATH at such a release."
#endif

/* The last release whose internals we have read. A later one gets DPDK's public calls. */
#define PINION_NEWEST_DPDK 2607
#define PINION_DPDK_IS_KNOWN (PINION_DPDK_RELEASE <= PINION_NEWEST_DPDK)

/* Whether a put into a mempool's cache only stores the object, and keeps no record of it. */
#if PINION_DPDK_IS_KNOWN && !defined(RTE_LIBRTE_MEMPOOL_DEBUG) &&                                  \
	!defined(RTE_LIBRTE_MEMPOOL_STATS) && !defined(RTE_ENABLE_TRACE_FP)
#define PINION_MEMPOOL_CACHE_IS_PLAIN 1
#else
#define PINION_MEMPOOL_CACHE_IS_PLAIN 0
#endif

/*
 * Whether an mbuf's refcnt tells if it is shared. In TRex's fork of DPDK, a constant mbuf keeps a
 * count of 1 there, and only rte_mbuf_refcnt_read() knows that it must never be freed.
 */
#ifdef TREX_PATCH
#define PINION_REFCNT_IS_PLAIN 0
#else
#define PINION_REFCNT_IS_PLAIN 1
#endif

/* How many objects a mempool's cache may hold. */
#if PINION_DPDK_RELEASE >= 2607
#define PINION_MEMPOOL_CACHE_LIMIT(cache) ((cache)->size)
#else
#define PINION_MEMPOOL_CACHE_LIMIT(cache) ((cache)->flushthresh)
#endif

/* The structure by which the PCI bus lists its drivers, and its link within an rte_pci_driver. */
#if PINION_DPDK_RELEASE >= 2607
#define PINION_PCI_LIST_ENTRY rte_driver
#define PINION_PCI_LIST_LINK driver.next
#else
#define PINION_PCI_LIST_ENTRY rte_pci_driver
#define PINION_PCI_LIST_LINK next
#endif

/*
 * pinion_thread_create() starts a thread that keeps off the cores of the lcores, and that
 * pthread_join() can wait for. What `run` returns is lost. Returns 0 or a negative errno.
 */
#if PINION_DPDK_RELEASE >= 2311
#define RTE_MAX_THREAD_NAME_LEN RTE_THREAD_NAME_SIZE

struct pinion_thread_start {
	void *(*run)(void *argument);
	void *argument;
};

static inline uint32_t
pinion_thread_run(void *allocated)
{
	struct pinion_thread_start start = *(struct pinion_thread_start *)allocated;

	free(allocated);
	start.run(start.argument);
	return 0;
}

static inline int
pinion_thread_create(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	struct pinion_thread_start *start = malloc(sizeof(*start));
	rte_thread_t created;
	int ret;

	if (start == NULL)
		return -ENOMEM;
	*start = (struct pinion_thread_start){run, argument};
	ret = rte_thread_create_control(&created, name, pinion_thread_run, start);
	if (ret != 0) {
		free(start);
		/* Failing to set the affinity gives a positive number. */
		return -abs(ret);
	}
	*thread = (pthread_t)created.opaque_id;
	return 0;
}
#else
static inline int
pinion_thread_create(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	return rte_ctrl_thread_create(thread, name, NULL, run, argument);
}
#endif

/* Defines `op` over list(dev, &count), which gives NULL, or types up to RTE_PTYPE_UNKNOWN. */
#if PINION_DPDK_RELEASE >= 2403
#define PINION_DEFINE_PTYPES_OP(op, list)                                                          \
	static const uint32_t *op(struct rte_eth_dev *dev, size_t *count)                          \
	{                                                                                          \
		return list(dev, count);                                                           \
	}
#else
#define PINION_DEFINE_PTYPES_OP(op, list)                                                          \
	static const uint32_t *op(struct rte_eth_dev *dev)                                         \
	{                                                                                          \
		return list(dev, &(size_t){0});                                                    \
	}
#endif

/*
 * Defines the statistics `op` over get(dev, stats, queues). `queues` has the q_ipackets and the
 * like, and is NULL if the caller wants none.
 */
#if PINION_DPDK_RELEASE >= 2511
typedef struct eth_queue_stats pinion_queue_stats_t;
#define PINION_DEFINE_STATS_OP(op, get)                                                            \
	static int op(struct rte_eth_dev *dev, struct rte_eth_stats *stats,                        \
		      pinion_queue_stats_t *queues)                                                \
	{                                                                                          \
		return get(dev, stats, queues);                                                    \
	}
#else
typedef struct rte_eth_stats pinion_queue_stats_t;
#define PINION_DEFINE_STATS_OP(op, get)                                                            \
	static int op(struct rte_eth_dev *dev, struct rte_eth_stats *stats)                        \
	{                                                                                          \
		return get(dev, stats, stats);                                                     \
	}
#endif

#if PINION_DPDK_RELEASE < 2303
#define rte_tel_data_add_dict_uint rte_tel_data_add_dict_u64
#endif

/* A field of modify_field, and which tag it names. Older programs give that as the level. */
#if PINION_DPDK_RELEASE >= 2403
typedef struct rte_flow_field_data pinion_field_data_t;
#else
typedef struct rte_flow_action_modify_data pinion_field_data_t;
#endif
#if PINION_DPDK_RELEASE >= 2307
#define PINION_TAG_INDEX(data) ((data)->tag_index != 0 ? (data)->tag_index : (data)->level)
#else
#define PINION_TAG_INDEX(data) ((data)->level)
#endif

/* What the rx_queue_count op returns. */
#if PINION_DPDK_RELEASE >= 2511
typedef int pinion_rx_count_t;
#else
typedef uint32_t pinion_rx_count_t;
#endif

#endif /* PINION_COMPAT_H */
