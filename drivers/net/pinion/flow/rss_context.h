/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An RSS context: the card's objects for one RSS setting. They are an RQT, which lists the RQs, and
 * a TIR for each set of hashed fields. Verbs calls them an indirection table and a hash QP.
 */
#ifndef PINION_FLOW_RSS_CONTEXT_H
#define PINION_FLOW_RSS_CONTEXT_H

#include "flow/types.h"

/* The objects are made as rules need them. */
struct pinion_rss_context {
	LIST_ENTRY(pinion_rss_context) next;
	struct pinion_steering *steering;
	const struct pinion_config *config;
	unsigned int users;
	struct pinion_rss rss;
	struct ibv_rwq_ind_table *rqt;
	/* The kernel lets a TIR that hashes nothing have an RQT of one entry only. */
	struct ibv_rwq_ind_table *first_entry_rqt;
	struct {
		uint64_t hashed;
		struct ibv_qp *qp;
	} tirs[PINION_TRAFFIC_CLASSES];
};

/* Equal settings share a context. Returns NULL if memory is short. */
struct pinion_rss_context *pinion_rss_context_get(struct pinion_steering *steering,
						  const struct pinion_rss *rss);
/* Returns a context that sends every frame to one queue, without a hash. */
struct pinion_rss_context *pinion_rss_context_get_for_queue(struct pinion_steering *steering,
							    uint16_t queue);
void pinion_rss_context_put(struct pinion_rss_context *context);
/* Finds or creates the TIR that hashes these fields. The Rx queues must be open. */
int pinion_rss_context_get_tir(struct pinion_rss_context *context, uint64_t hashed,
			       struct ibv_qp **qp);
/* Destroys the card's objects, once no rule is installed on them. */
void pinion_rss_context_stop(struct pinion_rss_context *context);

#endif /* PINION_FLOW_RSS_CONTEXT_H */
