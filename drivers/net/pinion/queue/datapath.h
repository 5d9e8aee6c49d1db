/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A data path: one way to drive a card's queues. Each has a folder, and one of these structures.
 *
 * The structure holds function pointers, so shared memory names it and its bursts by index.
 */
#ifndef PINION_QUEUE_DATAPATH_H
#define PINION_QUEUE_DATAPATH_H

#include <ethdev_driver.h>

#include "queue/rxq.h"
#include "queue/txq.h"

#ifdef RTE_ARCH_X86_64
#define PINION_VECTOR_NAME "Vector AVX2"
#elif defined(RTE_ARCH_ARM64)
#define PINION_VECTOR_NAME "Vector Neon"
#endif

/* What a port and its process offer, or ask for, when a burst is chosen. */
enum pinion_burst_condition {
	PINION_IF_VECTORS = 1 << 0,  /* the processor has AVX2 or NEON */
	PINION_IF_OFFLOADS = 1 << 1, /* packets may ask for checksums, TSO, a tag or metadata */
	PINION_IF_FAST_FREE = 1 << 2,
};

typedef uint16_t pinion_burst_fn(void *queue, struct rte_mbuf **packets, uint16_t count);
typedef uint16_t pinion_burst_with_uar_fn(struct pinion_txq *txq, struct rte_mbuf **packets,
					  uint16_t count, volatile uint64_t *uar);

struct pinion_burst {
	enum pinion_direction direction;
	unsigned int conditions; /* all of which must hold */
	const char *name;
	pinion_burst_fn *run;
	/* The same Tx burst for a secondary process, which has its own mapping of the UAR. */
	pinion_burst_with_uar_fn *run_with_uar;
};

/* A ring of WQEs or CQEs, for a dump. */
struct pinion_ring {
	const volatile void *entries;
	uint32_t count; /* a power of two */
	uint32_t bytes; /* of an entry */
	uint32_t stride;
	uint32_t next; /* for the driver to take or, in an SQ, to fill */
};

static inline struct pinion_ring
pinion_ring_of(const volatile void *entries, uint32_t count, size_t bytes, uint32_t next)
{
	return (struct pinion_ring){entries, count, (uint32_t)bytes, (uint32_t)bytes, next};
}

struct pinion_datapath {
	const char *name;
	/* Whether it can drive this card, and the devargs allow that. */
	bool (*fits)(const struct pinion_caps *caps, const struct pinion_devargs *devargs);
	/* Adjusts the limits, which come filled in with the card's. Logs a failure. */
	int (*open)(struct pinion_config *config);
	/*
	 * Whether all of a queue's state is in DPDK's heap, where a secondary can run its bursts.
	 */
	bool shares_queues;
	const struct pinion_rxq_ops *rx;
	const struct pinion_txq_ops *tx;
	/* In order of preference. Each direction ends with a burst that has no condition. */
	const struct pinion_burst *bursts;
	/* For a running queue. It is NULL if the rings are the provider's. */
	void (*find_rings)(enum pinion_direction direction, void *queue, struct pinion_ring *wqes,
			   struct pinion_ring *cqes);
};

/* Returns the first burst for the direction whose conditions all hold. */
static inline const struct pinion_burst *
pinion_burst_choose(const struct pinion_datapath *datapath, enum pinion_direction direction,
		    unsigned int conditions)
{
	const struct pinion_burst *burst = datapath->bursts;

	while (burst->direction != direction || (burst->conditions & ~conditions) != 0)
		burst++;
	return burst;
}

#endif /* PINION_QUEUE_DATAPATH_H */
