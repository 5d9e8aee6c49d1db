/* SPDX-License-Identifier: BSD-3-Clause */

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/mlx5dv.h>

#include "device/devx_tir.h"
#include "device/log.h"
#include "flow/engine/rss_context.h"
#include "flow/engine/tables.h"
#include "queue/rxq.h"

enum tir_offload {
	TIR_LRO = 1 << 0,
	TIR_TUNNELS = 1 << 1,
};

static int
options_of(const struct pinion_rss *rss)
{
	return rss->inner | rss->symmetric << 1 | rss->reports_tunnels << 2;
}

static int
compare_settings(const void *left, const void *right)
{
	const struct pinion_rss *a = left, *b = right;
	int order = memcmp(a->key, b->key, sizeof(a->key));

	if (order != 0)
		return order;
	if (a->types != b->types)
		return a->types < b->types ? -1 : 1;
	if (options_of(a) != options_of(b))
		return options_of(a) - options_of(b);
	if (a->tunnel_type != b->tunnel_type)
		return a->tunnel_type < b->tunnel_type ? -1 : 1;
	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	return memcmp(a->table, b->table, a->size * sizeof(a->table[0]));
}

static struct pinion_rss_context *
create(struct pinion_engine *engine, const struct pinion_rss *rss, bool indirect)
{
	struct pinion_rss_context *context = malloc(sizeof(*context));

	if (context == NULL)
		return NULL;
	*context = (struct pinion_rss_context){
		.engine = engine, .users = 1, .indirect = indirect, .rss = *rss};
	if (!indirect && tsearch(&context->rss, &engine->rss_settings, compare_settings) == NULL) {
		free(context);
		return NULL;
	}
	LIST_INSERT_HEAD(&engine->rss_contexts, context, next);
	return context;
}

struct pinion_rss_context *
pinion_rss_context_get(struct pinion_engine *engine, const struct pinion_rss *rss)
{
	struct pinion_rss **found = tfind(rss, &engine->rss_settings, compare_settings);
	struct pinion_rss_context *context;

	if (found == NULL)
		return create(engine, rss, false);
	context = container_of(*found, struct pinion_rss_context, rss);
	context->users++;
	return context;
}

/* An RQT cannot grow, so an indirect context's table is as large as any can be. */
static void
fill_largest_table(struct pinion_rss_context *context, const struct pinion_rss *rss)
{
	const uint32_t size = context->engine->config->limits.rx_queues;

	for (uint32_t i = 0; i < size; i++)
		context->rss.table[i] = rss->table[i % rss->size];
	context->rss.size = size;
}

struct pinion_rss_context *
pinion_rss_context_create_indirect(struct pinion_engine *engine, const struct pinion_rss *rss)
{
	struct pinion_rss_context *context = create(engine, rss, true);

	if (context != NULL)
		fill_largest_table(context, rss);
	return context;
}

void
pinion_rss_context_put(struct pinion_rss_context *context)
{
	if (context == NULL || --context->users > 0)
		return;
	pinion_rss_context_stop(context);
	if (!context->indirect)
		tdelete(&context->rss, &context->engine->rss_settings, compare_settings);
	LIST_REMOVE(context, next);
	free(context);
}

static struct pinion_rxq *
queue_at(const struct pinion_rss_context *context, uint32_t entry)
{
	return context->engine->config->rx_queues[context->rss.table[entry]];
}

static int
write_rqt(const struct pinion_rss_context *context, struct ibv_rwq_ind_table *rqt, uint32_t size)
{
	uint32_t numbers[PINION_RSS_TABLE_SIZE];

	if (rqt == NULL)
		return 0;
	for (uint32_t i = 0; i < size; i++) {
		const struct pinion_rxq *rxq = queue_at(context, i);

		numbers[i] = rxq->devx.rq.object != NULL ? rxq->devx.rq.number : rxq->wq->wq_num;
	}
	return pinion_devx_rqt_set(rqt, numbers, size);
}

static int
write_rqts(const struct pinion_rss_context *context)
{
	int ret = write_rqt(context, context->rqt, context->rss.size);

	return ret < 0 ? ret : write_rqt(context, context->first_entry_rqt, 1);
}

/* Verbs can list only its own WQs, so the RQs that DevX has made are put in afterwards. */
static int
create_rqt(const struct pinion_rss_context *context, uint32_t size, struct ibv_rwq_ind_table **rqt)
{
	struct ibv_wq *entries[PINION_RSS_TABLE_SIZE];
	struct ibv_rwq_ind_table_init_attr attr = {rte_log2_u32(size), entries, 0};
	bool any_devx = false;
	int ret;

	for (uint32_t i = 0; i < size; i++) {
		entries[i] = queue_at(context, i)->wq;
		any_devx |= queue_at(context, i)->devx.rq.object != NULL;
	}
	*rqt = ibv_create_rwq_ind_table(context->engine->config->device->context, &attr);
	if (*rqt == NULL)
		return pinion_errno();
	ret = any_devx ? write_rqt(context, *rqt, size) : 0;
	if (ret < 0) {
		ibv_destroy_rwq_ind_table(*rqt);
		*rqt = NULL;
	}
	return ret;
}

static int
create_hash_qp(const struct pinion_config *config, const struct pinion_tir_params *params,
	       struct ibv_qp **qp)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = config->device->pd.verbs,
		.rwq_ind_tbl = params->rqt,
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, PINION_RSS_KEY_LENGTH, params->key,
				 params->hashed},
	};
	struct mlx5dv_qp_init_attr direct = {0};
	int ret;

	if (config->device->caps.tirs) {
		if (params->loopback)
			direct.create_flags |= MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC |
					       MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC;
		if (params->tunnel_offloads)
			direct.create_flags |= MLX5DV_QP_CREATE_TUNNEL_OFFLOADS;
		if (direct.create_flags != 0)
			direct.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
		*qp = mlx5dv_create_qp(config->device->context, &attr, &direct);
		return *qp == NULL ? pinion_errno() : 0;
	}

	/* A ConnectX-3's WQs learn their port from the hash QP, and start with it. */
	*qp = ibv_create_qp_ex(config->device->context, &attr);
	if (*qp == NULL)
		return pinion_errno();
	ret = pinion_qp_activate(*qp, config->verbs_port, IBV_QPS_RTR);
	if (ret < 0) {
		ibv_destroy_qp(*qp);
		*qp = NULL;
	}
	return ret;
}

static int
create_devx_tir(struct pinion_engine *engine, const struct pinion_tir_params *params,
		struct pinion_tir *tir)
{
	const struct pinion_device *device = engine->config->device;
	int ret = engine->knows_transport_domain ?
			  0 :
			  pinion_devx_transport_domain(device, &engine->transport_domain);

	engine->knows_transport_domain = ret == 0;
	/* The kernel turns the port's loopback on only while it has a hash QP that asks for it. */
	if (ret == 0 && params->loopback)
		ret = create_hash_qp(engine->config, params, &tir->loopback_qp);
	return ret < 0 ?
		       ret :
		       pinion_devx_tir_create(device, engine->transport_domain, params, &tir->devx);
}

static bool
reports_tunnels(const struct pinion_rss_context *context)
{
	return context->rss.reports_tunnels ||
	       pinion_config_reports_tunnels(context->engine->config);
}

/* Returns the longest frame that LRO may make for any of the context's queues, or 0 for no LRO. */
static uint32_t
lro_frame_of(const struct pinion_rss_context *context)
{
	const struct pinion_config *config = context->engine->config;
	/* An indirect context may come to lead to any queue. */
	const uint32_t count = context->indirect ? config->nb_rx_queues : context->rss.size;
	uint32_t longest = UINT32_MAX;

	/* The burst mends only outer headers. */
	if (reports_tunnels(context) && config->device->caps.lro_in_tunnels)
		return 0;
	for (uint32_t i = 0; i < count; i++)
		longest = RTE_MIN(longest,
				  (context->indirect ? config->rx_queues[i] : queue_at(context, i))
					  ->lro_frame);
	return longest >= PINION_MIN_LRO_FRAME ? longest : 0;
}

static int
create_tir(struct pinion_rss_context *context, struct pinion_tir *tir)
{
	const struct pinion_config *config = context->engine->config;
	const bool hashes = tir->hashed != 0;
	struct ibv_rwq_ind_table **rqt = hashes ? &context->rqt : &context->first_entry_rqt;
	int ret = *rqt != NULL ? 0 : create_rqt(context, hashes ? context->rss.size : 1, rqt);
	const struct pinion_tir_params params = {
		.rqt = *rqt,
		.key = context->rss.key,
		.hashed = tir->hashed | (hashes && context->rss.inner ? IBV_RX_HASH_INNER : 0),
		.symmetric = hashes && context->rss.symmetric,
		.tunnel_offloads = reports_tunnels(context),
		.loopback = config->loopback,
		.lro_frame = tir->lro ? context->lro_frame : 0,
		.lro_timeout = config->devargs->lro_timeout_usec,
	};

	if (ret < 0)
		return ret;
	return params.symmetric || tir->lro ? create_devx_tir(context->engine, &params, tir) :
					      create_hash_qp(config, &params, &tir->qp);
}

static void
destroy_tir(struct pinion_tir *tir)
{
	if (tir->action != NULL)
		mlx5dv_dr_action_destroy(tir->action);
	if (tir->devx != NULL)
		mlx5dv_devx_obj_destroy(tir->devx);
	if (tir->qp != NULL)
		ibv_destroy_qp(tir->qp);
	if (tir->loopback_qp != NULL)
		ibv_destroy_qp(tir->loopback_qp);
	free(tir);
}

static int
new_tir(struct pinion_rss_context *context, uint64_t hashed, bool lro, struct pinion_tir **created)
{
	struct pinion_tir *tir = malloc(sizeof(*tir));
	int ret;

	if (tir == NULL)
		return -ENOMEM;
	*tir = (struct pinion_tir){.hashed = hashed, .lro = lro};
	ret = create_tir(context, tir);
	if (ret < 0)
		destroy_tir(tir);
	else
		*created = tir;
	return ret;
}

static unsigned int
offloads_of(const struct pinion_rss_context *context, const struct pinion_tir *tir)
{
	return (tir->lro ? TIR_LRO : 0) | (reports_tunnels(context) ? TIR_TUNNELS : 0);
}

static uint32_t
entries_of(const struct pinion_rss_context *context, const struct pinion_tir *tir)
{
	return tir->hashed != 0 ? context->rss.size : 1;
}

/* Notes that the queues of the first entries now have these offloads. Returns if any lost one. */
static bool
note_offloads(const struct pinion_rss_context *context, uint32_t entries, unsigned int offloads)
{
	bool lost = false;

	for (uint32_t i = 0; i < entries; i++) {
		lost |= (queue_at(context, i)->tir_offloads & ~offloads) != 0;
		queue_at(context, i)->tir_offloads = offloads;
	}
	return lost;
}

/* Returns a TIR that has the offload, and leads to a queue that has lost it, or NULL. */
static const struct pinion_tir *
find_overruled(const struct pinion_rss_context *context, enum tir_offload offload)
{
	const struct pinion_tir *tir, *found = NULL;

	SLIST_FOREACH(tir, &context->tirs, next) {
		if (!(offloads_of(context, tir) & offload) || (found != NULL && found->hashed != 0))
			continue;
		for (uint32_t i = 0; i < entries_of(context, tir); i++)
			if (!(queue_at(context, i)->tir_offloads & offload))
				found = tir;
	}
	return found;
}

static int
remind_of(struct pinion_rss_context *context, enum tir_offload offload)
{
	const struct pinion_tir *overruled = find_overruled(context, offload);
	struct pinion_tir *tir;
	int ret;

	if (overruled == NULL)
		return 0;
	ret = new_tir(context, overruled->hashed, context->lro_frame != 0, &tir);
	if (ret < 0)
		return ret;
	note_offloads(context, entries_of(context, tir), offloads_of(context, tir));
	if (context->reminder != NULL)
		destroy_tir(context->reminder);
	context->reminder = tir;
	return 0;
}

/*
 * The card applies LRO and the tunnel offloads to RQs, and the TIR that was made last wins. Ours
 * cannot all agree, as a hash QP cannot ask for LRO. So whenever one has taken an offload from a
 * queue, another TIR is made just to give it back.
 */
static int
remind_queues(const struct pinion_engine *engine)
{
	struct pinion_rss_context *context;
	int ret = 0;

	LIST_FOREACH(context, &engine->rss_contexts, next)
		ret = ret ?: remind_of(context, TIR_LRO);
	LIST_FOREACH(context, &engine->rss_contexts, next)
		ret = ret ?: remind_of(context, TIR_TUNNELS);
	return ret;
}

int
pinion_rss_context_get_tir(struct pinion_rss_context *context, uint64_t hashed, bool may_merge,
			   struct pinion_tir **found)
{
	struct pinion_tir *tir;
	bool lro;
	int ret;

	if (SLIST_EMPTY(&context->tirs))
		context->lro_frame = lro_frame_of(context);
	lro = may_merge && context->lro_frame != 0;
	SLIST_FOREACH(tir, &context->tirs, next) {
		if (tir->hashed == hashed && tir->lro == lro) {
			*found = tir;
			return 0;
		}
	}
	ret = new_tir(context, hashed, lro, &tir);
	if (ret < 0)
		return ret;
	SLIST_INSERT_HEAD(&context->tirs, tir, next);
	*found = tir;
	return note_offloads(context, entries_of(context, tir), offloads_of(context, tir)) ?
		       remind_queues(context->engine) :
		       0;
}

int
pinion_rss_contexts_follow_queues(const struct pinion_engine *engine)
{
	const struct pinion_rss_context *context;
	int ret = 0;

	LIST_FOREACH(context, &engine->rss_contexts, next)
		ret = write_rqts(context) ?: ret;
	return ret ?: remind_queues(engine);
}

/* Nothing says whose offloads an RQ gets when it joins an RQT, so they count as lost. */
static int
move_to_table(const struct pinion_rss_context *context)
{
	int ret = write_rqts(context);

	if (SLIST_EMPTY(&context->tirs))
		return ret;
	note_offloads(context, context->rss.size, 0);
	return ret ?: remind_queues(context->engine);
}

int
pinion_rss_context_set_table(struct pinion_rss_context *context, const struct pinion_rss *rss)
{
	const struct pinion_rss before = context->rss;
	int ret;

	fill_largest_table(context, rss);
	ret = move_to_table(context);
	if (ret < 0) {
		context->rss = before;
		move_to_table(context);
	}
	return ret;
}

void
pinion_rss_context_stop(struct pinion_rss_context *context)
{
	while (!SLIST_EMPTY(&context->tirs)) {
		struct pinion_tir *tir = SLIST_FIRST(&context->tirs);

		/* Software steering names a TIR by its address, which the firmware does not know.
		 */
		if (tir->action != NULL)
			pinion_domain_settle(&context->engine->domains[PINION_RX]);
		SLIST_REMOVE_HEAD(&context->tirs, next);
		destroy_tir(tir);
	}
	if (context->reminder != NULL)
		destroy_tir(context->reminder);
	context->reminder = NULL;
	if (context->first_entry_rqt != NULL)
		ibv_destroy_rwq_ind_table(context->first_entry_rqt);
	if (context->rqt != NULL)
		ibv_destroy_rwq_ind_table(context->rqt);
	context->rqt = context->first_entry_rqt = NULL;
	context->queues_told = false;
}
