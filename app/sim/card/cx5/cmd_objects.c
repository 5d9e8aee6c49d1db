/* SPDX-License-Identifier: BSD-3-Clause */

#include <netinet/in.h>
#include <sys/param.h>

#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/cq.h"
#include "card/cx5/cmd_objects.h"
#include "card/cx5/command.h"
#include "card/cx5/cq.h"
#include "card/cx5/flow/memory.h"
#include "card/cx5/layouts.h"
#include "card/cx5/limits.h"
#include "card/cx5/receive.h"
#include "card/mkey.h"
#include "card/queue.h"
#include "card/ring.h"
#include "card/rss.h"
#include "net/frame.h"
#include "net/lro.h"
#include "sim_control.h"

enum {
	RQT_CHANGE_LIST = 1,
	CQE_128_BYTES = 1,
	MAX_COUNTERS = 64,
	/* The QPs of verbs use this transport domain, which is the kernel's own. */
	VERBS_TRANSPORT_DOMAIN = 1,
};

static enum firmware_status
create_plain_object(struct command *command, enum kind kind)
{
	command->object = object_create(command->context, kind, sizeof(struct object), NULL);
	return STATUS_OK;
}

enum firmware_status
cmd_alloc_pd(struct command *command)
{
	return create_plain_object(command, KIND_PD);
}

enum firmware_status
cmd_alloc_transport_domain(struct command *command)
{
	return create_plain_object(command, KIND_TRANSPORT_DOMAIN);
}

enum firmware_status
cmd_create_tis(struct command *command)
{
	struct object *domain =
		command_find(command, KIND_TRANSPORT_DOMAIN,
			     DEVX_GET(create_tis_in, command->in, tisc.transport_domain));

	if (domain == NULL)
		return STATUS_BAD_RESOURCE;
	create_plain_object(command, KIND_TIS);
	object_hold(command->object, domain);
	return STATUS_OK;
}

enum firmware_status
cmd_query_tis(struct command *command)
{
	const struct object *object = command->object;

	DEVX_SET(query_tis_out, command->out, tisc.transport_domain,
		 object->kind == KIND_TIS ? object->held[0]->number : VERBS_TRANSPORT_DOMAIN);
	return STATUS_OK;
}

enum firmware_status
cmd_alloc_q_counter(struct command *command)
{
	if (command->card->numbers[KIND_COUNTER].used >= MAX_COUNTERS ||
	    !card_has(command->card, SIM_FEATURE_QUEUE_COUNTERS))
		return STATUS_OVER_LIMIT;
	command->object =
		object_create(command->context, KIND_COUNTER, sizeof(struct counter), NULL);
	return STATUS_OK;
}

enum firmware_status
cmd_query_q_counter(struct command *command)
{
	struct counter *counter = (struct counter *)command->object;

	DEVX_SET(query_q_counter_out, command->out, out_of_buffer, counter->out_of_buffer);
	if (DEVX_GET(query_q_counter_in, command->in, clear))
		counter->out_of_buffer = 0;
	return STATUS_OK;
}

/* An mkey finds a byte's place in its page from the byte's address, so the two must agree. */
static bool
translation_fits(const struct command *command, const struct umem *umem, const struct pin *pin)
{
	const void *mkc = DEVX_ADDR_OF(create_mkey_in, command->in, mkc);
	uint64_t page = UINT64_C(1) << DEVX_GET(mkc, mkc, log_page_size);
	uint64_t start = DEVX_GET64(mkc, mkc, start_addr);
	uint64_t actual = DEVX_GET(create_mkey_in, command->in, translations_octword_actual_size);
	uint64_t pages = howmany(start % page + pin->length, page);

	if (page < PAGE_BYTES || (start ^ pin->start) % page != 0 || start + pin->length < start)
		return false;
	/* The kernel gives a umem large pages only if it consists of whole ones. */
	if (page > PAGE_BYTES &&
	    (umem->page_sizes < page || (umem->pin.start | umem->pin.length) % page != 0 ||
	     sim.host->page_size(&umem->pin) < page))
		return false;
	return actual >= howmany(pages, TRANSLATIONS_PER_OCTWORD) &&
	       actual <= DEVX_GET(mkc, mkc, translations_octword_size);
}

enum firmware_status
cmd_create_mkey(struct command *command)
{
	const void *mkc = DEVX_ADDR_OF(create_mkey_in, command->in, mkc);
	struct object *pd = command_find(command, KIND_PD, DEVX_GET(mkc, mkc, pd));
	struct umem *umem = command_find(command, KIND_UMEM,
					 DEVX_GET(create_mkey_in, command->in, mkey_umem_id));
	bool relaxed_read = DEVX_GET(mkc, mkc, relaxed_ordering_read);
	bool relaxed_write = DEVX_GET(mkc, mkc, relaxed_ordering_write);
	uint32_t access = mkc_access(mkc);
	struct mkey *mkey;
	struct pin pin;

	if (mkey_is_pageless(command))
		return cmd_create_pageless_mkey(command);
	if (DEVX_GET(mkc, mkc, access_mode_1_0) != MKEY_MODE_PAGES ||
	    DEVX_GET(mkc, mkc, access_mode_4_2) || DEVX_GET(mkc, mkc, free) ||
	    DEVX_GET(mkc, mkc, length64) || DEVX_GET(mkc, mkc, bsf_en) ||
	    DEVX_GET(mkc, mkc, qpn) != MKEY_ANY_QP)
		return STATUS_BAD_PARAMETER;
	if (pd == NULL || umem == NULL)
		return STATUS_BAD_RESOURCE;
	if (!pin_view(&pin, &umem->pin, DEVX_GET64(create_mkey_in, command->in, mkey_umem_offset),
		      DEVX_GET64(mkc, mkc, len)) ||
	    pin.length == 0 || !translation_fits(command, umem, &pin) ||
	    ((access & ~IBV_ACCESS_REMOTE_READ) && !umem->writable) ||
	    (relaxed_read && !card_has(command->card, SIM_FEATURE_RELAXED_READ)) ||
	    (relaxed_write && !card_has(command->card, SIM_FEATURE_RELAXED_WRITE)))
		return STATUS_BAD_PARAMETER;
	mkey = mkey_create(command->context, pd, DEVX_GET(mkc, mkc, mkey_7_0));
	object_hold(&mkey->object, umem);
	mkey->pin = pin;
	mkey->start = DEVX_GET64(mkc, mkc, start_addr);
	mkey->access = access;
	mkey->unreadable = !DEVX_GET(mkc, mkc, lr);
	mkey->relaxed_read = relaxed_read;
	mkey->relaxed_write = relaxed_write;
	command->object = &mkey->object;
	return STATUS_OK;
}

/* Places a ring or a doorbell record of the new object in a umem. */
static bool
place_in_umem(struct command *command, struct pin *pin, uint32_t umem_id, uint64_t offset,
	      size_t bytes)
{
	struct umem *umem = command_find(command, KIND_UMEM, umem_id);

	if (umem == NULL || (command->object->kind == KIND_CQ && !umem->writable) ||
	    !pin_view(pin, &umem->pin, offset, bytes) || pin->start % MIN(bytes, 64) != 0)
		return false;
	object_hold(command->object, umem);
	return true;
}

enum firmware_status
cmd_create_cq(struct command *command)
{
	const void *cqc = DEVX_ADDR_OF(create_cq_in, command->in, cqc);
	uint32_t log_size = DEVX_GET(cqc, cqc, log_cq_size);
	bool compress = DEVX_GET(cqc, cqc, cqe_comp_en);
	unsigned int format = DEVX_GET(cqc, cqc, mini_cqe_res_format_ext) << 2 |
			      DEVX_GET(cqc, cqc, mini_cqe_res_format);
	bool wide = DEVX_GET(cqc, cqc, cqe_sz) == CQE_128_BYTES;
	const struct uar *uar = command_find(command, KIND_UAR, DEVX_GET(cqc, cqc, uar_page));
	struct cx5_cq *cq;

	if (log_size > LOG_MAX_CQ || DEVX_GET(cqc, cqc, cqe_sz) > CQE_128_BYTES ||
	    DEVX_GET(cqc, cqc, cc))
		return STATUS_BAD_PARAMETER;
	if (compress &&
	    (!card_compresses_cqes(command->card, wide) ||
	     !cx5_offers_format(command->card, format) || DEVX_GET(cqc, cqc, cqe_comp_layout)))
		return STATUS_BAD_PARAMETER;
	if (uar == NULL)
		return STATUS_BAD_RESOURCE;
	cq = cx5_cq_create(command->context, 1U << log_size, wide);
	command->object = &cq->base.object;
	cq->compress = compress;
	cq->format = compress ? format : MINI_HASH;
	cq->base.uar_page = uar->page;
	cq->ignore_overrun = DEVX_GET(cqc, cqc, oi);
	cq->base.events.eq_number = DEVX_GET(cqc, cqc, c_eqn);
	if (sim.host->physical && !DEVX_GET(create_cq_in, command->in, cq_umem_valid)) {
		cq->base.ring.dbrec = pin_physical(DEVX_GET64(cqc, cqc, dbr_addr), DBREC_BYTES);
		return command_pin_ring(
			       command, &cq->base.ring.entries, DEVX_ST_SZ_BYTES(create_cq_in),
			       DEVX_GET(cqc, cqc, log_page_size), DEVX_GET(cqc, cqc, page_offset),
			       sizeof(union cqe) << (log_size + wide)) ?
			       STATUS_OK :
			       STATUS_BAD_PARAMETER;
	}
	if (!place_in_umem(command, &cq->base.ring.entries,
			   DEVX_GET(create_cq_in, command->in, cq_umem_id),
			   DEVX_GET64(create_cq_in, command->in, cq_umem_offset),
			   sizeof(union cqe) << (log_size + wide)) ||
	    !place_in_umem(command, &cq->base.ring.dbrec, DEVX_GET(cqc, cqc, dbr_umem_id),
			   DEVX_GET64(cqc, cqc, dbr_addr), DBREC_BYTES))
		return STATUS_BAD_PARAMETER;
	return STATUS_OK;
}

static bool
place_queue(struct command *command, struct ring *ring, const void *wq)
{
	size_t bytes = (size_t)ring->size << DEVX_GET(wq, wq, log_wq_stride);

	if (sim.host->physical && !DEVX_GET(wq, wq, wq_umem_valid)) {
		ring->dbrec = pin_physical(DEVX_GET64(wq, wq, dbr_addr), DBREC_BYTES);
		return command_pin_ring(command, &ring->entries, DEVX_ST_SZ_BYTES(queue_in),
					DEVX_GET(wq, wq, log_wq_pg_sz),
					DEVX_GET(wq, wq, page_offset), bytes);
	}
	return place_in_umem(command, &ring->entries, DEVX_GET(wq, wq, wq_umem_id),
			     DEVX_GET64(wq, wq, wq_umem_offset), bytes) &&
	       place_in_umem(command, &ring->dbrec, DEVX_GET(wq, wq, dbr_umem_id),
			     DEVX_GET64(wq, wq, dbr_addr), DBREC_BYTES);
}

static enum firmware_status
create_queue(struct command *command, enum kind kind)
{
	const void *ctx = DEVX_ADDR_OF(queue_in, command->in, ctx);
	const void *wq = DEVX_ADDR_OF(queue_in, command->in, ctx.wq);
	struct cq *cq = command_find(command, KIND_CQ, DEVX_GET(queue_context, ctx, cqn));
	struct object *pd = command_find(command, KIND_PD, DEVX_GET(wq, wq, pd));
	uint32_t log_size = DEVX_GET(wq, wq, log_wq_sz);
	uint32_t type = DEVX_GET(wq, wq, wq_type);
	struct queue *queue;

	if (log_size > LOG_MAX_QUEUE ||
	    (type != WQ_CYCLIC && (type != WQ_CYCLIC_STRIDING || kind != KIND_RQ)) ||
	    DEVX_GET(queue_context, ctx, state) != QUEUE_RESET ||
	    DEVX_GET(queue_context, ctx, hairpin) || DEVX_GET(queue_context, ctx, real_time_ts))
		return STATUS_BAD_PARAMETER;
	/* Linux names no PD for the RQ that drops, which gets one without any mkey. */
	if (cq != NULL && command->trusted && DEVX_GET(wq, wq, pd) == 0)
		pd = object_create(command->context, KIND_PD, sizeof(*pd), NULL);
	if (cq == NULL || pd == NULL)
		return STATUS_BAD_RESOURCE;
	queue = queue_create(command->context, kind, pd, cq, 1U << log_size);
	command->object = &queue->object;
	queue->user_index = DEVX_GET(queue_context, ctx, user_index);
	if (!place_queue(command, &queue->ring, wq))
		return STATUS_BAD_PARAMETER;
	queue_attach(queue);
	return STATUS_OK;
}

enum firmware_status
cmd_create_sq(struct command *command)
{
	const void *ctx = DEVX_ADDR_OF(queue_in, command->in, ctx);
	const void *wq = DEVX_ADDR_OF(queue_in, command->in, ctx.wq);
	const struct uar *uar = command_find(command, KIND_UAR, DEVX_GET(wq, wq, uar_page));
	struct object *tis = command_find(command, KIND_TIS, DEVX_GET(sqc, ctx, tis_num_0));
	enum firmware_status status;
	struct queue *sq;

	/* The kernel grants a DevX context raw sending only with CAP_NET_RAW. */
	if (DEVX_GET(wq, wq, log_wq_stride) != MLX5_SEND_WQE_SHIFT ||
	    !card_has(command->card, SIM_FEATURE_NET_RAW))
		return STATUS_BAD_PARAMETER;
	/* Linux has SQs without a TIS, for NOPs that raise an interrupt. */
	if (uar == NULL || (tis == NULL && !command->trusted))
		return STATUS_BAD_RESOURCE;
	status = create_queue(command, KIND_SQ);
	if (status != STATUS_OK)
		return status;
	sq = (struct queue *)command->object;
	if (tis != NULL)
		object_hold(&sq->object, tis);
	if (tis != NULL && sim.host->physical)
		sq->send.domain = tis->held[0];
	sq->flush_in_error = DEVX_GET(sqc, ctx, flush_in_error_en);
	sq->send.uar_page = uar->page;
	command->card->account.uncached_sqs += uar->uncached;
	sq->send.allow_empw = (DEVX_GET(sqc, ctx, allow_multi_pkt_send_wqe) || sq->pd->physical) &&
			      card_has(command->card, SIM_FEATURE_EMPW);
	sq->send.allow_swp = DEVX_GET(sqc, ctx, allow_swp) &&
			     card_has(command->card, SIM_FEATURE_SOFTWARE_PARSER);
	return STATUS_OK;
}

static bool
counter_exists(const struct command *command, uint32_t number)
{
	return number == 0 || number == PORT_COUNTER ||
	       command_find(command, KIND_COUNTER, number) != NULL;
}

static bool
set_strides(struct queue *rq, const void *wq)
{
	/* The count's logarithm is given as its distance from 9, in four bits with a sign. */
	int distance = ((int)DEVX_GET(wq, wq, log_wqe_num_of_strides) ^ 8) - 8;

	return !DEVX_GET(wq, wq, two_byte_shift_en) &&
	       cx5_set_strides(rq, LOG_MIN_STRIDES_IF_OLD + distance,
			       LOG_MIN_STRIDE_BYTES + DEVX_GET(wq, wq, log_wqe_stride_size));
}

enum firmware_status
cmd_create_rq(struct command *command)
{
	const void *ctx = DEVX_ADDR_OF(queue_in, command->in, ctx);
	const void *wq = DEVX_ADDR_OF(queue_in, command->in, ctx.wq);
	uint32_t stride = 1U << DEVX_GET(wq, wq, log_wq_stride);
	enum firmware_status status;
	struct queue *rq;

	if (stride < SEGMENT_BYTES || stride > MAX_RECEIVE_WQE_BYTES ||
	    DEVX_GET(rqc, ctx, mem_rq_type) ||
	    DEVX_GET(wq, wq, end_padding_mode) > card_has(command->card, SIM_FEATURE_END_PADDING) ||
	    (DEVX_GET(rqc, ctx, scatter_fcs) && !card_has(command->card, SIM_FEATURE_KEEP_FCS)) ||
	    (!DEVX_GET(rqc, ctx, vsd) && !card_has(command->card, SIM_FEATURE_VLAN_STRIP)))
		return STATUS_BAD_PARAMETER;
	if (!counter_exists(command, DEVX_GET(rqc, ctx, counter_set_id)))
		return STATUS_BAD_RESOURCE;
	status = create_queue(command, KIND_RQ);
	if (status != STATUS_OK)
		return status;
	rq = (struct queue *)command->object;
	rq->flush_in_error = DEVX_GET(rqc, ctx, flush_in_error_en);
	rq->receive.segments = stride / SEGMENT_BYTES;
	rq->receive.counter = DEVX_GET(rqc, ctx, counter_set_id);
	rq->receive.strip_vlan = !DEVX_GET(rqc, ctx, vsd);
	rq->receive.keep_fcs = DEVX_GET(rqc, ctx, scatter_fcs);
	rq->receive.pad_end = DEVX_GET(wq, wq, end_padding_mode);
	if (DEVX_GET(wq, wq, wq_type) == WQ_CYCLIC_STRIDING && !set_strides(rq, wq))
		return STATUS_BAD_PARAMETER;
	return STATUS_OK;
}

/* A kernel names the state that it last commanded, and so misses that a queue has failed. */
static bool
forgives_old_state(const struct command *command, enum queue_state named, enum queue_state to)
{
	const struct queue *queue = (const struct queue *)command->object;

	return (command->trusted || (sim.host->physical && !queue->object.devx)) &&
	       named == queue->commanded_state && to != QUEUE_READY &&
	       card_has(queue->object.context->card, SIM_FEATURE_LENIENT_RESET);
}

enum firmware_status
cmd_modify_queue(struct command *command)
{
	const void *ctx = DEVX_ADDR_OF(queue_in, command->in, ctx);
	struct queue *queue = (struct queue *)command->object;
	enum queue_state from = DEVX_GET(queue_in, command->in, current_state);
	enum queue_state to = DEVX_GET(queue_context, ctx, state);
	uint64_t changes = DEVX_GET64(queue_in, command->in, modify_bitmask), offered = 0;

	if (queue->object.kind == KIND_RQ)
		offered = RQ_CHANGE_COUNTER |
			  (card_has(command->card, SIM_FEATURE_VLAN_STRIP) ? RQ_CHANGE_VLAN : 0) |
			  (queue->pd->physical ? RQ_CHANGE_FCS : 0);
	if (from != queue->state && !forgives_old_state(command, from, to))
		return STATUS_BAD_STATE;
	if ((changes & ~offered) || !queue_change_is_legal(from, to))
		return STATUS_BAD_PARAMETER;
	if (changes & RQ_CHANGE_COUNTER) {
		if (!counter_exists(command, DEVX_GET(rqc, ctx, counter_set_id)))
			return STATUS_BAD_RESOURCE;
		queue->receive.counter = DEVX_GET(rqc, ctx, counter_set_id);
	}
	if (changes & RQ_CHANGE_FCS)
		queue->receive.keep_fcs = DEVX_GET(rqc, ctx, scatter_fcs);
	if (changes & RQ_CHANGE_VLAN)
		queue->receive.strip_vlan = !DEVX_GET(rqc, ctx, vsd);
	queue_set_state(queue, to);
	return STATUS_OK;
}

enum firmware_status
cmd_query_rq(struct command *command)
{
	void *ctx = DEVX_ADDR_OF(queue_in, command->out, ctx);
	const struct queue *rq = (struct queue *)command->object;
	/* The kernel names its counter only when it first makes a WQ ready. */
	bool has_counter = rq->object.devx || rq->commanded_state != QUEUE_RESET;

	DEVX_SET(queue_context, ctx, state, rq->state);
	DEVX_SET(rqc, ctx, counter_set_id, has_counter ? rq->receive.counter : 0);
	return STATUS_OK;
}

static enum firmware_status
fill_rqt(struct command *command)
{
	const uint8_t *entries = command->in + DEVX_ST_SZ_BYTES(rqt_in);
	const void *rqtc = DEVX_ADDR_OF(rqt_in, command->in, rqtc);
	struct rqt *rqt = (struct rqt *)command->object;
	struct queue *queues[1 << LOG_MAX_RQT];
	uint32_t size = DEVX_GET(rqtc, rqtc, rqt_actual_size);

	if (size == 0 || !powerof2(size) || size > rqt->capacity)
		return STATUS_BAD_PARAMETER;
	if (command->in_length < DEVX_ST_SZ_BYTES(rqt_in) + size * DEVX_ST_SZ_BYTES(rqt_entry))
		return STATUS_BAD_INPUT_LENGTH;
	for (uint32_t i = 0; i < size; i++) {
		queues[i] = command_find(
			command, KIND_RQ,
			DEVX_GET(rqt_entry, entries + i * DEVX_ST_SZ_BYTES(rqt_entry), rq_num));
		if (queues[i] == NULL || !queues[i]->object.published)
			return STATUS_BAD_RESOURCE;
	}
	rqt_fill(rqt, queues, size);
	return STATUS_OK;
}

enum firmware_status
cmd_create_rqt(struct command *command)
{
	const void *rqtc = DEVX_ADDR_OF(rqt_in, command->in, rqtc);
	uint32_t capacity = DEVX_GET(rqtc, rqtc, rqt_max_size);

	if (capacity == 0 || capacity > 1 << LOG_MAX_RQT)
		return STATUS_BAD_PARAMETER;
	command->object = &rqt_create(command->context, capacity)->object;
	return fill_rqt(command);
}

enum firmware_status
cmd_modify_rqt(struct command *command)
{
	return DEVX_GET64(rqt_in, command->in, modify_bitmask) == RQT_CHANGE_LIST ?
		       fill_rqt(command) :
		       STATUS_BAD_PARAMETER;
}

/* Linux's netdev may ask for the XOR hash, which is not modelled, and gets Toeplitz. */
bool
tirc_read_hash(const struct command *command, struct tir *tir, const void *tirc)
{
	const void *outer = DEVX_ADDR_OF(tirc, tirc, outer_selector);
	const void *inner = DEVX_ADDR_OF(tirc, tirc, inner_selector);
	bool is_inner = DEVX_GET(hash_selector, inner, selected_fields) != 0;
	const void *selector = is_inner ? inner : outer;
	uint32_t fields = DEVX_GET(hash_selector, selector, selected_fields);
	uint32_t function = DEVX_GET(tirc, tirc, rx_hash_fn);

	if (function > HASH_TOEPLITZ || (function == HASH_XOR && !command->trusted) ||
	    (fields & ~(HASH_IP | HASH_PORTS | HASH_SPI)) ||
	    (is_inner &&
	     (!tir->offloads.tunnels || DEVX_GET(hash_selector, outer, selected_fields) != 0)))
		return false;
	tir->fields = function != HASH_NONE ? fields : 0;
	tir->hashes_inner = is_inner;
	tir->symmetric = DEVX_GET(tirc, tirc, rx_hash_symmetric);
	tir->ip_version = DEVX_GET(hash_selector, selector, l3_prot_type) ? 6 : 4;
	tir->protocol = DEVX_GET(hash_selector, selector, l4_prot_type) ? IPPROTO_UDP : IPPROTO_TCP;
	toeplitz_init(&tir->toeplitz, DEVX_ADDR_OF(tirc, tirc, rx_hash_toeplitz_key));
	return true;
}

bool
tirc_read_lro(const struct command *command, struct tir *tir, const void *tirc)
{
	unsigned int versions = DEVX_GET(tirc, tirc, lro_enable_mask);
	uint32_t bytes = DEVX_GET(tirc, tirc, lro_max_msg_sz) * LRO_SIZE_UNIT;
	uint32_t timeout = DEVX_GET(tirc, tirc, lro_timeout_period_usecs);

	if (versions != 0) {
		if (!card_has(command->card, SIM_FEATURE_LRO | SIM_FEATURE_CHECKSUM) ||
		    (versions & ~(LRO_IPV4 | LRO_IPV6)) || bytes == 0 || timeout == 0)
			return false;
		command->card->account.lro_timeout_us = timeout;
	}
	tir->offloads.lro_versions = versions;
	tir->offloads.lro_bytes = bytes;
	tir_pass_offloads_on(tir);
	return true;
}

enum firmware_status
cmd_create_tir(struct command *command)
{
	const void *tirc = DEVX_ADDR_OF(create_tir_in, command->in, tirc);
	struct object *domain = command_find(command, KIND_TRANSPORT_DOMAIN,
					     DEVX_GET(tirc, tirc, transport_domain));
	bool indirect = DEVX_GET(tirc, tirc, disp_type);
	struct object *target =
		indirect ? command_find(command, KIND_RQT, DEVX_GET(tirc, tirc, indirect_table)) :
			   command_find(command, KIND_RQ, DEVX_GET(tirc, tirc, inline_rqn));
	struct tir *tir;

	if (DEVX_GET(tirc, tirc, tunneled_offload_en) &&
	    !card_has(command->card, SIM_FEATURE_TUNNELS))
		return STATUS_BAD_PARAMETER;
	/* DPDK makes the TIR of its drop queue in domain 0, before it has learnt its own. */
	if ((domain == NULL && DEVX_GET(tirc, tirc, transport_domain) > VERBS_TRANSPORT_DOMAIN) ||
	    target == NULL || !(target->published || command->trusted))
		return STATUS_BAD_RESOURCE;
	tir = object_create(command->context, KIND_TIR, sizeof(*tir), NULL);
	command->object = &tir->object;
	if (domain != NULL)
		object_hold(&tir->object, domain);
	object_hold(&tir->object, target);
	if (indirect)
		tir->rqt = (struct rqt *)target;
	else
		tir->rq = (struct queue *)target;
	tir->self_loopback = DEVX_GET(tirc, tirc, self_lb_en);
	tir->domain = sim.host->physical ? domain : NULL;
	reply_with_icm_address(command, ICM_TIRS);
	tir->offloads.tunnels = DEVX_GET(tirc, tirc, tunneled_offload_en);
	return tirc_read_lro(command, tir, tirc) && tirc_read_hash(command, tir, tirc) ?
		       STATUS_OK :
		       STATUS_BAD_PARAMETER;
}
