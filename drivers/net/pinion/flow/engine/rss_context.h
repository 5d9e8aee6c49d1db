/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An RSS context: the card's objects for one RSS setting. They are an RQT, which lists the RQs, and
 * a TIR for each set of hashed fields. Verbs calls them an indirection table and a hash QP.
 */
#ifndef PINION_FLOW_RSS_CONTEXT_H
#define PINION_FLOW_RSS_CONTEXT_H

#include "flow/engine/types.h"

/* It is a hash QP, unless it needs what only DevX can ask for. */
struct pinion_tir {
	SLIST_ENTRY(pinion_tir) next;
	uint64_t hashed;
	bool lro;
	struct ibv_qp *qp;
	struct mlx5dv_devx_obj *devx;
	struct ibv_qp *loopback_qp;	 /* beside a TIR of DevX; no rule leads to it */
	struct mlx5dv_dr_action *action; /* once a rule of mlx5dv_dr has led here */
};

/* The objects are made as rules need them. */
struct pinion_rss_context {
	LIST_ENTRY(pinion_rss_context) next;
	struct pinion_engine *engine;
	unsigned int users;
	bool indirect;	    /* it is an indirect action's own, and its queues may change */
	bool queues_told;   /* that an application's rule leads to them */
	uint32_t lro_frame; /* the limit of its TIRs that have LRO */
	struct pinion_rss rss;
	struct ibv_rwq_ind_table *rqt;
	/* The kernel lets a TIR that hashes nothing have an RQT of one entry only. */
	struct ibv_rwq_ind_table *first_entry_rqt;
	SLIST_HEAD(, pinion_tir) tirs;
	struct pinion_tir *reminder; /* no rule leads here; see remind_queues() */
};

/* Equal settings share a context, except for indirect ones. Both return NULL if memory is short. */
struct pinion_rss_context *pinion_rss_context_get(struct pinion_engine *engine,
						  const struct pinion_rss *rss);
struct pinion_rss_context *pinion_rss_context_create_indirect(struct pinion_engine *engine,
							      const struct pinion_rss *rss);
void pinion_rss_context_put(struct pinion_rss_context *context);
/*
 * Finds or creates the TIR that hashes these fields, and has LRO if it may and its queues want it.
 * The Rx queues must be open.
 */
int pinion_rss_context_get_tir(struct pinion_rss_context *context, uint64_t hashed, bool may_merge,
			       struct pinion_tir **tir);
/* Gives an indirect context the table of this setting, under traffic. A failure changes nothing. */
int pinion_rss_context_set_table(struct pinion_rss_context *context, const struct pinion_rss *rss);
/* Puts the RQs that the queues have now into every RQT, under traffic. That needs DevX. */
int pinion_rss_contexts_follow_queues(const struct pinion_engine *engine);
/* Destroys the card's objects, once no rule is installed on them. */
void pinion_rss_context_stop(struct pinion_rss_context *context);

#endif /* PINION_FLOW_RSS_CONTEXT_H */
