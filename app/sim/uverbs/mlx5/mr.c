/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/cx5/layouts.h"
#include "card/mkey.h"
#include "sim_control.h"
#include "uverbs/core/call.h"
#include "uverbs/core/file.h"
#include "uverbs/core/mr.h"
#include "uverbs/memory/dmabuf.h"
#include "uverbs/memory/mappings.h"
#include "uverbs/memory/pages.h"
#include "uverbs/mlx5/commands.h"
#include "uverbs/mlx5/mr.h"

enum {
	/* A UMR can change these rights. On a ConnectX-5 it cannot change relaxed ordering. */
	CHANGEABLE_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
			    IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
	UMEM_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
		      IBV_ACCESS_RELAXED_ORDERING,
	/* The kernel caches mkeys for each power of two of translations between these. */
	SMALLEST_CACHED_MKEY = 4,
	LARGEST_CACHED_ORDER = 18,
	LARGEST_CACHED_MKEY = 1 << LARGEST_CACHED_ORDER,
	HUGEPAGE_BYTES = 2 << 20,
};

struct freed_lkey {
	SLIST_ENTRY(freed_lkey) link;
	uint32_t lkey;
};

static SLIST_HEAD(freed_lkeys, freed_lkey) cache[MAX_CARDS][LARGEST_CACHED_ORDER + 1];

static struct freed_lkeys *
cache_of(const struct mkey *mkey)
{
	return &cache[mkey->object.context->card->index][mkey->cache_order];
}

static void
release_to_cache(struct object *object)
{
	struct mkey *mkey = (struct mkey *)object;
	struct freed_lkey *freed = allocate(1, sizeof(*freed));

	freed->lkey = mkey->lkey;
	SLIST_INSERT_HEAD(cache_of(mkey), freed, link);
	unpin_any(&mkey->pin);
}

static void
choose_lkey(struct mkey *mkey)
{
	/* To look the pages up would slow each registration, so alignment stands for their size. */
	uint64_t page = (mkey->start | mkey->pin.length) % HUGEPAGE_BYTES == 0 ? HUGEPAGE_BYTES :
										 PAGE_BYTES;
	uint64_t pages = howmany(mkey->start % page + mkey->pin.length, page);
	struct freed_lkey *freed;

	if (mkey->relaxed_read || mkey->relaxed_write || pages > LARGEST_CACHED_MKEY)
		return;
	mkey->cache_order = __builtin_ctz(next_power_of_two(MAX(pages, SMALLEST_CACHED_MKEY)));
	mkey->object.release = release_to_cache;
	freed = SLIST_FIRST(cache_of(mkey));
	if (freed == NULL)
		return;
	SLIST_REMOVE_HEAD(cache_of(mkey), link);
	/* The card may have given the number to another mkey meanwhile. */
	if (object_renumber(&mkey->object, freed->lkey >> 8)) {
		mkey->lkey = mkey->object.label = freed->lkey;
		mkey_note_reissue(mkey);
	}
	free(freed);
}

struct mkey *
mlx5_create_mkey(struct object *pd, const struct pin *pin, uint64_t start, uint32_t access)
{
	const uint64_t pages = howmany(start % PAGE_BYTES + pin->length, PAGE_BYTES);
	const uint32_t octwords = howmany(pages, TRANSLATIONS_PER_OCTWORD);
	uint32_t in[DEVX_ST_SZ_DW(create_mkey_in)] = {0};
	void *mkc = DEVX_ADDR_OF(create_mkey_in, in, mkc);
	struct mkey *mkey;

	DEVX_SET(mkc, mkc, access_mode_1_0, MKEY_MODE_PAGES);
	DEVX_SET(mkc, mkc, lr, 1);
	DEVX_SET(mkc, mkc, qpn, MKEY_ANY_QP);
	DEVX_SET(mkc, mkc, mkey_7_0, ++pd->context->card->mkey_variant);
	DEVX_SET(mkc, mkc, pd, pd->number);
	DEVX_SET64(mkc, mkc, start_addr, start);
	DEVX_SET64(mkc, mkc, len, pin->length);
	DEVX_SET(mkc, mkc, log_page_size, PAGE_SHIFT);
	DEVX_SET(mkc, mkc, translations_octword_size, octwords);
	DEVX_SET(create_mkey_in, in, translations_octword_actual_size, octwords);
	mkey = mlx5_create_with_pages(pd->context, in, sizeof(in), pin);
	/* Linux gives a cached mkey its rights with a UMR. */
	mr_set_access(mkey, access);
	choose_lkey(mkey);
	return mkey;
}

int
mlx5_pin_mr(struct card *card, struct pin *pin, uint64_t start, uint64_t length, uint32_t access)
{
	return pin_pages(pin, &card->account.pinned_bytes, start, length, access & WRITING_ACCESS);
}

static bool
access_changes_in_place(const struct card *card, uint32_t from, uint32_t to)
{
	uint32_t changeable = CHANGEABLE_ACCESS;

	if (!card_has(card, SIM_FEATURE_RELAXED_READ) && !card_has(card, SIM_FEATURE_RELAXED_WRITE))
		changeable |= IBV_ACCESS_RELAXED_ORDERING;
	return ((from ^ to) & ~changeable) == 0;
}

/* Ordinary pages are taken never to be neighbours in physical memory. */
static uint64_t
count_translations(const struct pin *pin, uint64_t start)
{
	size_t page = backing_page_size(pin->start, pin->length);

	while ((pin->start ^ start) % page != 0)
		page /= 2;
	return howmany(start % page + pin->length, page);
}

/* Only an mkey from the kernel's cache can be loaded with other pages. */
static bool
has_room_for(struct mkey *mkey, const struct pin *pin, uint64_t start)
{
	if (mkey->relaxed_read || mkey->relaxed_write)
		return false;
	if (mkey->capacity == 0) {
		uint64_t needed = count_translations(&mkey->pin, mkey->start);

		mkey->capacity = SMALLEST_CACHED_MKEY;
		while (mkey->capacity < needed)
			mkey->capacity *= 2;
	}
	return mkey->capacity <= LARGEST_CACHED_MKEY &&
	       count_translations(pin, start) <= mkey->capacity;
}

int
mlx5_reregister_mr(struct mkey **mr, const struct ib_uverbs_rereg_mr *request, struct object *pd,
		   uint32_t access)
{
	struct card *card = pd->context->card;
	struct mkey *mkey = *mr;
	bool survives = access_changes_in_place(card, mkey->access, access);
	struct pin pin;
	uint64_t start;
	int error;

	if (request->flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		start = request->hca_va;
		if (!mr_may_start_at(start, request->start, request->length))
			return -EINVAL;
		/* For a moment both ranges count against the lock limit. */
		error = mlx5_pin_mr(card, &pin, request->start, request->length, access);
		if (error != 0)
			return error;
		survives = survives && has_room_for(mkey, &pin, start);
		unpin_any(&mkey->pin);
	} else {
		/* The pages stay those of the first registration, even under a new mkey. */
		start = mkey->start;
		pin = mkey->pin;
		mkey->pin = (struct pin){0};
	}
	if (survives) {
		mr_move_to_pd(mkey, pd);
		mkey->pin = pin;
		mkey->start = start;
		mr_set_access(mkey, access);
	} else {
		*mr = mlx5_create_mkey(pd, &pin, start, access);
		handle_replace(&mkey->object, &(*mr)->object);
	}
	return 0;
}

int
mlx5_register_dmabuf(struct call *call)
{
	struct object *pd = call_object(call, UVERBS_ATTR_REG_DMABUF_MR_PD_HANDLE, KIND_PD);
	uint64_t offset = call_number(call, UVERBS_ATTR_REG_DMABUF_MR_OFFSET);
	uint64_t length = call_number(call, UVERBS_ATTR_REG_DMABUF_MR_LENGTH);
	uint64_t iova = call_number(call, UVERBS_ATTR_REG_DMABUF_MR_IOVA);
	int fd = (int)call_number(call, UVERBS_ATTR_REG_DMABUF_MR_FD);
	uint64_t access = call_optional_number(call, UVERBS_ATTR_REG_DMABUF_MR_ACCESS_FLAGS);
	struct mkey *mkey;
	struct pin pin;
	int error;

	if (call->error != 0)
		return call->error;
	if (!mr_may_start_at(iova, offset, length) ||
	    (access & ~(UMEM_ACCESS | IBV_ACCESS_REMOTE_ATOMIC)) || mr_check_access(access) != 0)
		return -EINVAL;
	error = dmabuf_pin(&pin, fd, offset, length, access & WRITING_ACCESS);
	if (error != 0)
		return error;
	mkey = mlx5_create_mkey(pd, &pin, iova, access);
	call->card->account.verbs_registrations++;
	call_reply_u32(call, UVERBS_ATTR_REG_DMABUF_MR_RESP_LKEY, mkey->lkey);
	call_reply_u32(call, UVERBS_ATTR_REG_DMABUF_MR_RESP_RKEY, mkey->lkey);
	call_reply_object(call, UVERBS_ATTR_REG_DMABUF_MR_HANDLE, &mkey->object);
	return 0;
}

int
mlx5_query_pd(struct call *call)
{
	const struct object *pd = call_object(call, MLX5_IB_ATTR_QUERY_PD_HANDLE, KIND_PD);

	if (pd != NULL)
		call_reply_u32(call, MLX5_IB_ATTR_QUERY_PD_RESP_PDN, pd->number);
	return call->error;
}

int
mlx5_register_umem(struct call *call)
{
	uint64_t start = call_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR);
	uint64_t length = call_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_LEN);
	uint64_t access = call_optional_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS);
	uint64_t page_sizes = call_find(call, MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP) != NULL ?
				      call_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP) :
				      UINT64_MAX;
	const struct ib_uverbs_attr *dmabuf = call_find(call, MLX5_IB_ATTR_DEVX_UMEM_REG_DMABUF_FD);
	struct umem *umem;
	struct pin pin;
	int error;

	if (call->error != 0 || (access & ~UMEM_ACCESS) || mr_check_access(access) != 0)
		return -EINVAL;
	if (dmabuf != NULL && dmabuf->len != 0)
		return -EINVAL;
	error = dmabuf != NULL ? dmabuf_pin(&pin, (int)dmabuf->data_s64, start, length,
					    access & WRITING_ACCESS) :
				 mlx5_pin_mr(call->card, &pin, start, length, access);
	if (error != 0)
		return error;
	page_sizes &= -(uint64_t)PAGE_BYTES;
	if (!(page_sizes & PAGE_BYTES) &&
	    !(page_sizes & (2 * MIN(backing_page_size(pin.start, length), length) - 1))) {
		unpin_any(&pin);
		return -EINVAL;
	}
	umem = umem_create(call->context, &pin);
	umem->page_sizes = page_sizes;
	umem->writable = access & WRITING_ACCESS;
	call_reply_u32(call, MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, umem->object.number);
	call_reply_object(call, MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE, &umem->object);
	return 0;
}
