/* SPDX-License-Identifier: BSD-3-Clause */

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/mlx5dv.h>

#include "device/log.h"
#include "flow/rss_context.h"
#include "queue/rxq.h"

static int
compare_settings(const void *left, const void *right)
{
	const struct pinion_rss *a = left, *b = right;
	int order = memcmp(a->key, b->key, sizeof(a->key));

	if (order != 0)
		return order;
	if (a->types != b->types)
		return a->types < b->types ? -1 : 1;
	if (a->size != b->size)
		return a->size < b->size ? -1 : 1;
	return memcmp(a->table, b->table, a->size * sizeof(a->table[0]));
}

struct pinion_rss_context *
pinion_rss_context_get(struct pinion_steering *steering, const struct pinion_rss *rss)
{
	struct pinion_rss **found = tfind(rss, &steering->rss_settings, compare_settings);
	struct pinion_rss_context *context;

	if (found != NULL) {
		context = container_of(*found, struct pinion_rss_context, rss);
		context->users++;
		return context;
	}
	context = malloc(sizeof(*context));
	if (context == NULL)
		return NULL;
	*context = (struct pinion_rss_context){
		.steering = steering, .config = steering->config, .users = 1, .rss = *rss};
	if (tsearch(&context->rss, &steering->rss_settings, compare_settings) == NULL) {
		free(context);
		return NULL;
	}
	LIST_INSERT_HEAD(&steering->rss_contexts, context, next);
	return context;
}

struct pinion_rss_context *
pinion_rss_context_get_for_queue(struct pinion_steering *steering, uint16_t queue)
{
	return pinion_rss_context_get(steering, &(struct pinion_rss){.size = 1, .table = {queue}});
}

void
pinion_rss_context_put(struct pinion_rss_context *context)
{
	if (context == NULL || --context->users > 0)
		return;
	pinion_rss_context_stop(context);
	tdelete(&context->rss, &context->steering->rss_settings, compare_settings);
	LIST_REMOVE(context, next);
	free(context);
}

/* Verbs can list only its own WQs, so the RQs that DevX has made are put in afterwards. */
static int
create_rqt(const struct pinion_rss_context *context, uint32_t size, struct ibv_rwq_ind_table **rqt)
{
	struct ibv_wq *entries[PINION_RSS_TABLE_SIZE];
	struct ibv_rwq_ind_table_init_attr attr = {rte_log2_u32(size), entries, 0};
	uint32_t numbers[PINION_RSS_TABLE_SIZE];
	bool any_devx = false;
	int ret;

	for (uint32_t i = 0; i < size; i++) {
		const struct pinion_rxq *rxq = context->config->rx_queues[context->rss.table[i]];
		bool devx = rxq->devx.rq.object != NULL;

		entries[i] = rxq->wq;
		numbers[i] = devx ? rxq->devx.rq.number : rxq->wq->wq_num;
		any_devx |= devx;
	}
	*rqt = ibv_create_rwq_ind_table(context->config->device->context, &attr);
	if (*rqt == NULL)
		return pinion_errno();
	ret = any_devx ? pinion_devx_rqt_set(*rqt, numbers, size) : 0;
	if (ret < 0) {
		ibv_destroy_rwq_ind_table(*rqt);
		*rqt = NULL;
	}
	return ret;
}

static int
create_tir(struct pinion_rss_context *context, uint64_t hashed, struct ibv_qp **qp)
{
	const struct pinion_config *config = context->config;
	struct ibv_rwq_ind_table **rqt = hashed == 0 ? &context->first_entry_rqt : &context->rqt;
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = config->device->pd.verbs,
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, PINION_RSS_KEY_LENGTH, context->rss.key,
				 hashed},
	};
	struct mlx5dv_qp_init_attr direct = {0};
	int ret = *rqt != NULL ? 0 : create_rqt(context, hashed == 0 ? 1 : context->rss.size, rqt);

	if (ret < 0)
		return ret;
	attr.rwq_ind_tbl = *rqt;
	if (config->device->caps.tirs) {
		if (config->loopback) {
			direct.comp_mask = MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS;
			direct.create_flags = MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC |
					      MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC;
		}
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

int
pinion_rss_context_get_tir(struct pinion_rss_context *context, uint64_t hashed, struct ibv_qp **qp)
{
	size_t i = 0;
	int ret = 0;

	while (context->tirs[i].qp != NULL && context->tirs[i].hashed != hashed)
		i++;
	context->tirs[i].hashed = hashed;
	if (context->tirs[i].qp == NULL)
		ret = create_tir(context, hashed, &context->tirs[i].qp);
	*qp = context->tirs[i].qp;
	return ret;
}

void
pinion_rss_context_stop(struct pinion_rss_context *context)
{
	for (size_t i = 0; i < RTE_DIM(context->tirs); i++) {
		if (context->tirs[i].qp != NULL)
			ibv_destroy_qp(context->tirs[i].qp);
		context->tirs[i].qp = NULL;
	}
	if (context->first_entry_rqt != NULL)
		ibv_destroy_rwq_ind_table(context->first_entry_rqt);
	if (context->rqt != NULL)
		ibv_destroy_rwq_ind_table(context->rqt);
	context->rqt = context->first_entry_rqt = NULL;
}
