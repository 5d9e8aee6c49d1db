/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <stdlib.h>
#include <sys/param.h>

#include <infiniband/verbs.h>

#include "card/core/util.h"
#include "card/core/violation.h"
#include "card/cx5/cmd_objects.h"
#include "card/cx5/cq.h"
#include "card/cx5/flow/layouts.h"
#include "card/cx5/flow/memory.h"
#include "card/cx5/hca/keys.h"
#include "card/cx5/hca/layouts.h"
#include "card/cx5/limits.h"
#include "card/mkey.h"
#include "card/pages.h"

enum {
	MKEY_MODE_PHYSICAL = 0,
	PAGES_PER_OCTWORD = 2,
	MAX_MKEY_PAGES = 1 << 24,
	PAGE_WRITABLE = 2,
	SERVICE_UMR = 0xc,
	/* libmlx5's header names the other bits of a UMR's mask. */
	UMR_CHANGE_PAGE_SIZE = 1 << 1,
	UMR_CHANGE_PD = 1 << 7,
	UMR_CHANGE_LOCAL_READ = 1 << 17,
	UMR_CHANGE_ACCESS = UMR_CHANGE_LOCAL_READ | MLX5_WQE_UMR_CTRL_MKEY_MASK_ACCESS_LOCAL_WRITE,
	UMR_CHANGE_RANGE = MLX5_WQE_UMR_CTRL_MKEY_MASK_LEN | UMR_CHANGE_PAGE_SIZE |
			   MLX5_WQE_UMR_CTRL_MKEY_MASK_START_ADDR,
	UMR_NEEDS_FREE = 1 << 5,
	UMR_NEEDS_IN_USE = 1 << 6,
	/* A kernel pads the list of a UMR to a multiple of this. */
	UMR_PAGES_ALIGNMENT = 8,
};

struct umr_wqe {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_umr_ctrl_seg umr;
	uint8_t mkc[DEVX_ST_SZ_BYTES(mkc)];
	struct mlx5_wqe_data_seg list;
	uint8_t rest_of_wqebb[MLX5_SEND_WQE_BB - SEGMENT_BYTES];
};

enum firmware_status
cmd_create_umem(struct command *command)
{
	const uint8_t *pages = command->in + DEVX_ST_SZ_BYTES(create_umem_in);
	unsigned int shift = PAGE_SHIFT + DEVX_GET(create_umem_in, command->in, log_page_size);
	uint64_t count = DEVX_GET64(create_umem_in, command->in, num_of_mtt);
	uint64_t offset = DEVX_GET(create_umem_in, command->in, page_offset);
	struct umem *umem;
	struct pin pin;

	if (count == 0 || count > (command->in + command->in_length - pages) / sizeof(__be64))
		return STATUS_BAD_INPUT_LENGTH;
	pin_make_list(command->card, &pin, count);
	pin_load_pages(&pin, 0, pages, count);
	umem = umem_create(command->context, &pin);
	command->object = &umem->object;
	umem->page_sizes = UINT64_MAX;
	umem->writable = pages[sizeof(__be64) - 1] & PAGE_WRITABLE;
	return pin_set_range(&umem->pin, shift, offset, (count << shift) - offset) ?
		       STATUS_OK :
		       STATUS_BAD_PARAMETER;
}

static bool
set_range(struct mkey *mkey, const void *mkc)
{
	unsigned int shift = DEVX_GET(mkc, mkc, log_page_size);

	mkey->start = DEVX_GET64(mkc, mkc, start_addr);
	return pin_set_range(&mkey->pin, shift, mkey->start & ((UINT64_C(1) << shift) - 1),
			     DEVX_GET64(mkc, mkc, len));
}

static enum firmware_status
give_pages(struct command *command, struct mkey *mkey, const void *mkc)
{
	uint64_t room = (uint64_t)DEVX_GET(mkc, mkc, translations_octword_size) * PAGES_PER_OCTWORD;
	size_t list_at = DEVX_ST_SZ_BYTES(create_mkey_in);

	if (room > MAX_MKEY_PAGES || DEVX_GET(mkc, mkc, length64))
		return STATUS_BAD_PARAMETER;
	pin_make_list(command->card, &mkey->pin, room);
	pin_load_pages(&mkey->pin, 0, command->in + list_at,
		       (command->in_length - list_at) / sizeof(__be64));
	mkey->capacity = DEVX_GET(kernel_mkc, mkc, umr_en) ? room : 0;
	mkey->dead = DEVX_GET(mkc, mkc, free);
	if (mkey->dead)
		return STATUS_OK;
	command->card->account.verbs_registrations++;
	return set_range(mkey, mkc) ? STATUS_OK : STATUS_BAD_PARAMETER;
}

enum firmware_status
cmd_create_any_mkey(struct command *command)
{
	const void *mkc = DEVX_ADDR_OF(create_mkey_in, command->in, mkc);
	struct object *pd = command_find(command, KIND_PD, DEVX_GET(mkc, mkc, pd));
	uint32_t mode = DEVX_GET(mkc, mkc, access_mode_1_0);
	struct mkey *mkey;

	if (DEVX_GET(kernel_mkey_in, command->in, mkey_umem_valid) || mkey_is_pageless(command))
		return cmd_create_mkey(command);
	if (command->uid != 0 || mode > MKEY_MODE_PAGES || DEVX_GET(mkc, mkc, access_mode_4_2) ||
	    DEVX_GET(mkc, mkc, bsf_en))
		return STATUS_BAD_PARAMETER;
	if (pd == NULL)
		return STATUS_BAD_RESOURCE;
	mkey = mkey_create(command->context, pd, DEVX_GET(mkc, mkc, mkey_7_0));
	command->object = &mkey->object;
	mkey->access = mkc_access(mkc);
	mkey->unreadable = !DEVX_GET(mkc, mkc, lr);
	mkey->relaxed_read = DEVX_GET(mkc, mkc, relaxed_ordering_read);
	mkey->relaxed_write = DEVX_GET(mkc, mkc, relaxed_ordering_write);
	if (mode == MKEY_MODE_PAGES)
		return give_pages(command, mkey, mkc);
	mkey->pin = pin_physical(0, UINT64_MAX);
	pd->physical = true;
	return DEVX_GET(mkc, mkc, length64) ? STATUS_OK : STATUS_BAD_PARAMETER;
}

static void
release_qp(struct object *object)
{
	ring_release(&((struct queue *)object)->ring);
}

bool
is_umr_qp(const struct queue *sq)
{
	return sq->object.release == release_qp;
}

enum firmware_status
cmd_create_qp(struct command *command)
{
	struct cq *cq = command_find(command, KIND_CQ, DEVX_GET(qp_in, command->in, cqn_snd));
	struct queue *qp;

	/* The kernel's own QPs are for UMRs, as the card has no RDMA transport. */
	if (DEVX_GET(qp_in, command->in, st) != SERVICE_UMR)
		return STATUS_BAD_PARAMETER;
	if (cq == NULL)
		return STATUS_BAD_RESOURCE;
	qp = object_create(command->context, KIND_SQ, sizeof(*qp), release_qp);
	command->object = &qp->object;
	object_hold(&qp->object, cq);
	qp->cq = cq;
	qp->user_index = DEVX_GET(qp_in, command->in, user_index);
	qp->ring.size = 1U << DEVX_GET(qp_in, command->in, log_sq_size);
	qp->ring.dbrec = pin_physical(DEVX_GET64(qp_in, command->in, dbr_addr), DBREC_BYTES);
	return command_pin_ring(command, &qp->ring.entries, DEVX_ST_SZ_BYTES(qp_in),
				DEVX_GET(qp_in, command->in, log_page_size),
				DEVX_GET(qp_in, command->in, page_offset),
				(size_t)qp->ring.size * MLX5_SEND_WQE_BB) ?
		       STATUS_OK :
		       STATUS_BAD_PARAMETER;
}

static void
move_to_pd(struct object *holder, struct object **current, struct object *pd)
{
	if (*current != NULL)
		object_drop(holder, *current);
	*current = pd;
	object_hold(holder, pd);
}

enum firmware_status
cmd_modify_qp(struct command *command)
{
	struct queue *qp = (struct queue *)command->object;
	struct object *pd;

	if (!is_umr_qp(qp))
		return STATUS_BAD_RESOURCE;
	switch (DEVX_GET(mbox_in, command->in, opcode)) {
	case OP_RST2INIT_QP:
		/* Linux makes the QP without a PD, and names it only here. */
		pd = command_find(command, KIND_PD, DEVX_GET(qp_in, command->in, pd));
		if (pd == NULL)
			return STATUS_BAD_RESOURCE;
		move_to_pd(&qp->object, &qp->pd, pd);
		break;
	case OP_RTR2RTS_QP:
		if (qp->pd == NULL)
			return STATUS_BAD_STATE;
		qp->state = QUEUE_READY;
		break;
	case OP_2ERR_QP:
		qp->state = QUEUE_ERROR;
		break;
	case OP_2RST_QP:
		qp->state = QUEUE_RESET;
		qp->consumer = 0;
		break;
	default:
		break;
	}
	return STATUS_OK;
}

static bool
load_pages(struct queue *qp, struct mkey *mkey, const struct umr_wqe *wqe)
{
	uint64_t count = (uint64_t)be16toh(wqe->umr.klm_octowords) * PAGES_PER_OCTWORD, first = 0;
	const uint8_t *high_offset = wqe->umr.rsvd1;
	__be64 *pages;
	bool loaded;

	if (count == 0)
		return true;
	if (wqe->umr.flags & MLX5_WQE_UMR_CTRL_FLAG_TRNSLATION_OFFSET)
		first = PAGES_PER_OCTWORD * ((uint64_t)load_be16(high_offset + 2) << 16 |
					     be16toh(wqe->umr.translation_offset));
	if ((wqe->umr.flags & MLX5_WQE_UMR_CTRL_FLAG_INLINE) ||
	    first + count > roundup(mkey->capacity, UMR_PAGES_ALIGNMENT))
		return false;
	pages = allocate(count, sizeof(*pages));
	loaded = mkey_read(qp, &wqe->list, pages, count * sizeof(*pages)) == 0;
	if (loaded)
		pin_load_pages(&mkey->pin, first, pages, count);
	free(pages);
	return loaded;
}

/* Changes those fields of an mkey that the UMR's mask names. Returns whether it could. */
static bool
execute_umr(struct queue *qp, const struct umr_wqe *wqe)
{
	const struct context *context = qp->object.context;
	struct mkey *mkey = object_by_number(context, KIND_MKEY, be32toh(wqe->control.imm) >> 8);
	struct object *pd = object_by_number(context, KIND_PD, DEVX_GET(mkc, wqe->mkc, pd));
	uint64_t changes = be64toh(wqe->umr.mkey_mask);

	if (mkey == NULL || mkey->capacity == 0 || ((changes & UMR_CHANGE_PD) && pd == NULL) ||
	    (wqe->umr.flags & (mkey->dead ? UMR_NEEDS_IN_USE : UMR_NEEDS_FREE)) ||
	    !load_pages(qp, mkey, wqe) ||
	    ((changes & UMR_CHANGE_RANGE) && !set_range(mkey, wqe->mkc)))
		return false;
	if (changes & UMR_CHANGE_PD)
		move_to_pd(&mkey->object, &mkey->pd, pd);
	if (changes & MLX5_WQE_UMR_CTRL_MKEY_MASK_MKEY) {
		mkey->lkey = mkey->object.number << 8 | DEVX_GET(mkc, wqe->mkc, mkey_7_0);
		mkey->object.label = mkey->lkey;
	}
	if (changes & UMR_CHANGE_ACCESS) {
		mkey->access = mkc_access(wqe->mkc);
		mkey->unreadable = !DEVX_GET(mkc, wqe->mkc, lr);
	}
	if (changes & MLX5_WQE_UMR_CTRL_MKEY_MASK_FREE) {
		bool is_free = DEVX_GET(mkc, wqe->mkc, free);

		if (mkey->dead && !is_free) {
			context->card->account.verbs_registrations++;
			mkey_note_reissue(mkey);
		}
		mkey->dead = is_free;
	}
	return true;
}

void
umr_serve(struct queue *qp)
{
	uint16_t producer = ring_read_dbrec(&qp->ring, MLX5_SND_DBR);

	while (qp->state != QUEUE_RESET && qp->consumer != producer) {
		uint16_t index = qp->consumer, posted = producer - index;
		uint8_t syndrome = 0, opcode;
		unsigned int wqebbs = 1;
		struct umr_wqe wqe = {0};

		for (size_t i = 0; i < wqebbs && i < sizeof(wqe) / MLX5_SEND_WQE_BB; i++) {
			raw_copy((uint8_t *)&wqe + i * MLX5_SEND_WQE_BB,
				 ring_at(&qp->ring,
					 ((index + i) & (qp->ring.size - 1)) * MLX5_SEND_WQE_BB),
				 MLX5_SEND_WQE_BB);
			wqebbs = howmany((uint8_t)be32toh(wqe.control.qpn_ds) * SEGMENT_BYTES,
					 MLX5_SEND_WQE_BB);
		}
		opcode = be32toh(wqe.control.opmod_idx_opcode);
		qp->consumer += MIN(MAX(wqebbs, 1), posted);
		if (qp->state == QUEUE_ERROR)
			syndrome = MLX5_CQE_SYNDROME_WR_FLUSH_ERR;
		else if (opcode != MLX5_OPCODE_UMR || !execute_umr(qp, &wqe))
			syndrome = MLX5_CQE_SYNDROME_MW_BIND_ERR;
		if (syndrome != 0) {
			qp->state = QUEUE_ERROR;
			queue_complete_in_error(qp, index, opcode, syndrome);
		} else if (wqe.control.fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE) {
			cx5_write_tx_cqe(qp, index, opcode);
		}
	}
	cq_raise_events(qp->object.context->card);
}
