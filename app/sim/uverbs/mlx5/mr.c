/* SPDX-License-Identifier: BSD-3-Clause */

/* Memory keys and umems: registration by the kernel's rules, and the check on each DMA. */

#include <inttypes.h>

#include "uverbs/core/call.h"

enum {
	WRITING_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
			 IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND,
	/* What can change in place. A ConnectX-5 cannot do that to relaxed ordering. */
	CHANGEABLE_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
			    IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC,
	UMEM_ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
		      IBV_ACCESS_RELAXED_ORDERING,
	/* The kernel's cache has keys for each power of two of translations between these. */
	SMALLEST_CACHED_KEY = 4,
	LARGEST_CACHED_KEY = 1 << 18,
};

static void
release_key(struct object *object)
{
	unpin_pages(&((struct key *)object)->pin);
}

struct key *
key_create(struct context *context, struct object *pd, uint8_t variant)
{
	struct key *key = object_create(context, KIND_KEY, sizeof(*key), release_key);

	key->value = key->object.number << 8 | variant;
	key->pd = pd;
	object_hold(&key->object, pd);
	return key;
}

static int
check_access(uint32_t access)
{
	if ((access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)) &&
	    !(access & IBV_ACCESS_LOCAL_WRITE))
		return -EINVAL;
	if (access & ~((2 * IBV_ACCESS_HUGETLB - 1) | IB_UVERBS_ACCESS_OPTIONAL_RANGE))
		return -EINVAL;
	/* This card does not offer paging on demand. */
	return access & IBV_ACCESS_ON_DEMAND ? -EINVAL : 0;
}

static void
set_access(struct key *key, uint32_t access)
{
	const struct card *card = key->object.context->card;
	bool relaxed = (access & IBV_ACCESS_RELAXED_ORDERING) && !sim.connectx3;

	key->access = access;
	key->relaxed_read = relaxed && card_has(card, SIM_FEATURE_RELAXED_READ);
	key->relaxed_write = relaxed && card_has(card, SIM_FEATURE_RELAXED_WRITE);
}

/* mlx4_ib pins for writing whatever it is asked, unless one read-only mapping holds it all. */
static int
pin_region(struct call *call, struct pin *pin, uint64_t start, uint64_t length, uint32_t access)
{
	uint64_t *account = &call->card->account.pinned_bytes;
	bool writes = access & WRITING_ACCESS;
	int error = pin_pages(pin, account, start, length, writes || sim.connectx3);

	if (error == -EFAULT && !writes && sim.connectx3 && in_one_read_only_mapping(start, length))
		error = pin_pages(pin, account, start, length, false);
	return error;
}

static struct key *
create_verbs_key(struct call *call, struct object *pd, const struct pin *pin, uint64_t start,
		 uint32_t access)
{
	struct key *key = key_create(call->context, pd, ++call->card->key_variant);

	key->pin = *pin;
	key->start = start;
	set_access(key, access);
	return key;
}

int
register_mr(struct call *call)
{
	struct ib_uverbs_reg_mr_resp response;
	struct ib_uverbs_reg_mr request;
	struct object *pd;
	struct key *key;
	struct pin pin;
	int error;

	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	pd = call_handle(call, request.pd_handle, KIND_PD);
	if (call->error != 0)
		return call->error;
	if ((request.start ^ request.hca_va) % PAGE_BYTES != 0)
		return -EINVAL;
	error = check_access(request.access_flags);
	if (error == 0)
		error = pin_region(call, &pin, request.start, request.length, request.access_flags);
	if (error != 0)
		return error;
	key = create_verbs_key(call, pd, &pin, request.hca_va, request.access_flags);
	object_publish(&key->object);
	call->card->account.verbs_registrations++;
	response = (struct ib_uverbs_reg_mr_resp){key->object.handle, key->value, key->value};
	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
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

/* Only a key from the kernel's cache can be loaded with other pages. */
static bool
has_room_for(struct key *key, const struct pin *pin, uint64_t start)
{
	if (key->relaxed_read || key->relaxed_write)
		return false;
	if (key->capacity == 0) {
		uint64_t needed = count_translations(&key->pin, key->start);

		key->capacity = SMALLEST_CACHED_KEY;
		while (key->capacity < needed)
			key->capacity *= 2;
	}
	return key->capacity <= LARGEST_CACHED_KEY &&
	       count_translations(pin, start) <= key->capacity;
}

/* The new key takes over the old one's handle. */
static void
replace_key(struct key *old, struct key *new)
{
	struct id_table *handles = &old->object.context->handles;

	new->object.handle = old->object.handle;
	new->object.published = true;
	handles->slots[old->object.handle] = &new->object;
	old->object.published = false;
	object_destroy(&old->object);
}

static void
move_to_pd(struct key *key, struct object *pd)
{
	object_drop(&key->object, key->pd);
	object_hold(&key->object, pd);
	key->pd = pd;
}

/* mlx4_ib takes the key from the card first, and gives it back only if all goes well. */
static int
reregister_in_place(struct call *call, struct key *key, const struct ib_uverbs_rereg_mr *request,
		    struct object *pd, uint32_t access)
{
	const struct ib_uverbs_rereg_mr_resp response = {key->value, key->value};
	bool moves = request->flags & IBV_REREG_MR_CHANGE_TRANSLATION;

	if (key->dead || (moves && (request->start ^ request->hca_va) % PAGE_BYTES != 0))
		return -EINVAL;
	key->dead = true;
	if ((access & WRITING_ACCESS) && !key->pin.writable)
		return -EPERM;
	if (moves) {
		int error;

		unpin_pages(&key->pin);
		error = pin_region(call, &key->pin, request->start, request->length, access);
		if (error != 0)
			return error;
		key->start = request->hca_va;
	}
	key->dead = false;
	move_to_pd(key, pd);
	set_access(key, access);
	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}

void
abandon_reregistration(struct call *call)
{
	struct ib_uverbs_rereg_mr request;
	struct key *key;

	if (!sim.connectx3 || call->header->object_id != UVERBS_OBJECT_DEVICE ||
	    call->header->method_id != UVERBS_METHOD_INVOKE_WRITE ||
	    call_number(call, UVERBS_ATTR_WRITE_CMD) != IB_USER_VERBS_CMD_REREG_MR)
		return;
	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	key = call_handle(call, request.mr_handle, KIND_KEY);
	if (call->error != 0)
		return;
	key->dead = true;
	/* mlx4_ib keeps its pointer to the new pages, and the key's end releases them again. */
	if ((request.flags & IBV_REREG_MR_CHANGE_TRANSLATION) &&
	    call->card->failing_command.value == ENOMEM)
		violation(&key->object, "no room for the new range: its pages are released twice");
}

int
reregister_mr(struct call *call)
{
	struct ib_uverbs_rereg_mr_resp response;
	struct ib_uverbs_rereg_mr request;
	struct object *pd;
	struct key *key;
	struct pin pin;
	uint32_t access;
	uint64_t start;
	bool survives;
	int error;

	call_struct(call, UVERBS_ATTR_CORE_IN, &request, sizeof(request), sizeof(request));
	key = call_handle(call, request.mr_handle, KIND_KEY);
	if (call->error != 0 || request.flags == 0)
		return -EINVAL;
	if (request.flags & ~IBV_REREG_MR_FLAGS_SUPPORTED)
		return -EOPNOTSUPP;
	access = request.flags & IBV_REREG_MR_CHANGE_ACCESS ? request.access_flags : key->access;
	pd = request.flags & IBV_REREG_MR_CHANGE_PD ?
		     call_handle(call, request.pd_handle, KIND_PD) :
		     key->pd;
	error = call->error != 0 ? call->error : check_access(access);
	if (error != 0)
		return error;
	if (sim.connectx3)
		return reregister_in_place(call, key, &request, pd, access);
	survives = access_changes_in_place(call->card, key->access, access);
	if (request.flags & IBV_REREG_MR_CHANGE_TRANSLATION) {
		start = request.hca_va;
		if ((request.start ^ start) % PAGE_BYTES != 0)
			return -EINVAL;
		/* For a moment both ranges count against the lock limit. */
		error = pin_pages(&pin, &call->card->account.pinned_bytes, request.start,
				  request.length, access & WRITING_ACCESS);
		if (error != 0)
			return error;
		survives = survives && has_room_for(key, &pin, start);
		unpin_pages(&key->pin);
	} else {
		/* The pages stay those of the first registration, even under a new key. */
		start = key->start;
		pin = key->pin;
		key->pin = (struct pin){0};
	}
	if (survives) {
		move_to_pd(key, pd);
		key->pin = pin;
		key->start = start;
		set_access(key, access);
	} else {
		struct key *old = key;

		key = create_verbs_key(call, pd, &pin, start, access);
		replace_key(old, key);
	}
	response = (struct ib_uverbs_rereg_mr_resp){key->value, key->value};
	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}

static void
release_umem(struct object *object)
{
	unpin_pages(&((struct umem *)object)->pin);
}

int
register_umem(struct call *call)
{
	uint64_t start = call_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_ADDR);
	uint64_t length = call_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_LEN);
	uint64_t access = call_optional_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_ACCESS);
	uint64_t page_sizes = call_find(call, MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP) != NULL ?
				      call_number(call, MLX5_IB_ATTR_DEVX_UMEM_REG_PGSZ_BITMAP) :
				      UINT64_MAX;
	struct umem *umem;
	struct pin pin;
	int error;

	if (call->error != 0 || (access & ~UMEM_ACCESS) || check_access(access) != 0)
		return -EINVAL;
	error = pin_pages(&pin, &call->card->account.pinned_bytes, start, length,
			  access & WRITING_ACCESS);
	if (error != 0)
		return error;
	page_sizes &= -(uint64_t)PAGE_BYTES;
	if (!(page_sizes & PAGE_BYTES) &&
	    !(page_sizes & (2 * MIN(backing_page_size(start, length), length) - 1))) {
		unpin_pages(&pin);
		return -EINVAL;
	}
	umem = object_create(call->context, KIND_UMEM, sizeof(*umem), release_umem);
	umem->pin = pin;
	umem->page_sizes = page_sizes;
	umem->writable = access & WRITING_ACCESS;
	call_reply_u32(call, MLX5_IB_ATTR_DEVX_UMEM_REG_OUT_ID, umem->object.number);
	call_reply_object(call, MLX5_IB_ATTR_DEVX_UMEM_REG_HANDLE, &umem->object);
	return 0;
}

/* The key, if it lets this queue reach these bytes, and their address in the process. */
static inline const struct key *
translate(const struct queue *queue, const struct mlx5_wqe_data_seg *segment, uint32_t length,
	  uintptr_t *address)
{
	uint32_t value = be32toh(segment->lkey);
	const struct key *key = object_by_number(queue->object.context, KIND_KEY, value >> 8);
	uint64_t offset;

	if (key == NULL || key->value != value || key->pd != queue->pd || key->dead)
		return NULL;
	offset = be64toh(segment->addr) - key->start;
	if (offset > key->pin.length || length > key->pin.length - offset)
		return NULL;
	*address = key->pin.start + offset;
	return key;
}

static uint8_t
report_stale(const struct queue *queue, const struct key *key, uintptr_t address, uint32_t length)
{
	violation(&queue->object,
		  "descriptor %u uses stale key 0x%x: the pages under %u bytes at 0x%" PRIxPTR
		  " were replaced after they were registered",
		  queue->consumer, key->value, length, address);
	return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
}

uint8_t
key_read(struct queue *queue, const struct mlx5_wqe_data_seg *from, void *to, uint32_t length)
{
	uintptr_t address;
	const struct key *key = translate(queue, from, length, &address);

	if (key == NULL || key->unreadable)
		return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
	if (!dma_read(&key->pin, address, to, length))
		return report_stale(queue, key, address, length);
	return 0;
}

uint8_t
key_write(struct queue *queue, const struct mlx5_wqe_data_seg *to, const void *from,
	  uint32_t length)
{
	uintptr_t address;
	const struct key *key = translate(queue, to, length, &address);

	if (key == NULL || !(key->access & IBV_ACCESS_LOCAL_WRITE))
		return MLX5_CQE_SYNDROME_LOCAL_PROT_ERR;
	if (!dma_write(&key->pin, address, from, length))
		return report_stale(queue, key, address, length);
	return 0;
}
