/* SPDX-License-Identifier: BSD-3-Clause */

/* Keys: what they allow, when they go stale, and what re-registration does to them. */

#include <time.h>
#include <unistd.h>

#include "rig.h"

enum {
	READ_WRITE = PROT_READ | PROT_WRITE,
	FRESH = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
	WRITE = IBV_ACCESS_LOCAL_WRITE,
	HUGEPAGE = 2 << 20,
};

static struct ibv_mr *
rig_with_two_pages(void)
{
	rig_up();
	return register_pages(2 * PAGE, WRITE);
}

static uint8_t *
second_page(const struct ibv_mr *mr)
{
	return (uint8_t *)mr->addr + PAGE;
}

/* The first page still works, and a frame that reaches the second by one byte does not. */
static void
check_second_page_is_stale(const struct ibv_mr *mr)
{
	uint8_t *frame = second_page(mr) - FRAME;

	check_round_trip(frame, frame, FRAME, mr->lkey);
	CHECK_EQUAL(send_status(frame, FRAME + 1, mr->lkey), IBV_WC_LOC_PROT_ERR);
}

static struct ibv_mr *
register_shared_pages(void)
{
	void *pages = mmap(NULL, 2 * PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr;

	rig_up();
	memcpy(pages, rig.in->addr, 2 * PAGE);
	mr = ibv_reg_mr(rig.pd, pages, 2 * PAGE, WRITE);
	CHECK(mr != NULL);
	return mr;
}

SCENARIO(violation_stale_after_mmap, .violation = "stale key")
{
	struct ibv_mr *mr = rig_with_two_pages();

	CHECK(mmap(second_page(mr), PAGE, READ_WRITE, FRESH, -1, 0) != MAP_FAILED);
	check_second_page_is_stale(mr);
}

SCENARIO(violation_stale_after_mmap64, .violation = "stale key")
{
	struct ibv_mr *mr = rig_with_two_pages();

	CHECK(mmap64(second_page(mr), PAGE, PROT_NONE, FRESH, -1, 0) != MAP_FAILED);
	check_second_page_is_stale(mr);
}

SCENARIO(violation_stale_after_munmap, .violation = "stale key")
{
	struct ibv_mr *mr = rig_with_two_pages();

	CHECK_EQUAL(munmap(second_page(mr), PAGE), 0);
	check_second_page_is_stale(mr);
}

SCENARIO(violation_stale_after_mremap_shrinks, .violation = "stale key")
{
	struct ibv_mr *mr = rig_with_two_pages();

	CHECK(mremap(mr->addr, 2 * PAGE, PAGE, 0) == mr->addr);
	check_second_page_is_stale(mr);
}

SCENARIO(violation_stale_after_mremap_covers, .violation = "stale key")
{
	struct ibv_mr *mr = rig_with_two_pages();

	CHECK(mremap(map_pages(PAGE), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, second_page(mr)) !=
	      MAP_FAILED);
	check_second_page_is_stale(mr);
}

SCENARIO(violation_stale_after_dontneed, .violation = "stale key")
{
	struct ibv_mr *mr = rig_with_two_pages();

	CHECK_EQUAL(madvise(second_page(mr), PAGE, MADV_DONTNEED), 0);
	check_second_page_is_stale(mr);
}

SCENARIO(violation_stale_after_remove, .violation = "stale key")
{
	struct ibv_mr *mr = register_shared_pages();

	CHECK_EQUAL(madvise(second_page(mr), PAGE, MADV_REMOVE), 0);
	check_second_page_is_stale(mr);
}

SCENARIO(violation_stale_on_receive, .violation = "stale key")
{
	struct ibv_mr *mr = rig_with_two_pages();

	post_receive(rig.qp, mr->addr, PAGE, mr->lkey);
	CHECK(mmap(mr->addr, PAGE, READ_WRITE, FRESH, -1, 0) != MAP_FAILED);
	CHECK(card->inject(0, rig.out->addr, FRAME));
	CHECK_EQUAL(completion(rig.receive_cq).status, IBV_WC_LOC_PROT_ERR);
}

SCENARIO(violation_stale_despite_new_rights, .violation = "stale key")
{
	struct ibv_mr *mr = rig_with_two_pages();

	CHECK(mmap(second_page(mr), PAGE, READ_WRITE, FRESH, -1, 0) != MAP_FAILED);
	CHECK_EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
				 IBV_ACCESS_RELAXED_ORDERING),
		    0);
	check_second_page_is_stale(mr);
}

/* Returns the lkey, which then belongs to a new MR on the same pages. */
static uint32_t
register_again(struct ibv_mr **mr, unsigned int access)
{
	struct ibv_mr old = **mr;

	CHECK_EQUAL(ibv_dereg_mr(*mr), 0);
	*mr = ibv_reg_mr(rig.pd, old.addr, old.length, access);
	CHECK(*mr != NULL && (*mr)->lkey == old.lkey);
	return old.lkey;
}

SCENARIO(reissued_key_is_good_in_later_descriptors, .tags = "linux")
{
	rig_up();
	post_slots(rig.qp, 2);
	post_send(rig.in->addr, FRAME, rig.in->lkey, 0);
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, register_again(&rig.out, 0)), IBV_WC_SUCCESS);
	CHECK_EQUAL(count_completions(rig.receive_cq), 2);
}

SCENARIO(violation_sent_with_a_reissued_key,
	 .violation = "send queue .* stale key .* posted before")
{
	rig_up();
	post_send(rig.out->addr, FRAME, rig.out->lkey, 0);
	register_again(&rig.out, 0);
	CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_LOC_PROT_ERR);
}

SCENARIO(violation_received_with_a_reissued_key,
	 .violation = "receive queue .* stale key .* posted before")
{
	rig_up();
	post_slots(rig.qp, 1);
	register_again(&rig.in, IBV_ACCESS_LOCAL_WRITE);
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, rig.out->lkey), IBV_WC_SUCCESS);
	CHECK_EQUAL(completion(rig.receive_cq).status, IBV_WC_LOC_PROT_ERR);
}

SCENARIO(new_key_on_replaced_pages_is_good)
{
	struct ibv_mr *old = rig_with_two_pages(), *new;

	CHECK(mmap(old->addr, PAGE, READ_WRITE, FRESH, -1, 0) != MAP_FAILED);
	new = ibv_reg_mr(rig.pd, old->addr, PAGE, 0);
	CHECK(new != NULL);
	check_round_trip(new->addr, new->addr, FRAME, new->lkey);
}

SCENARIO(shared_pages_survive_dontneed)
{
	struct ibv_mr *mr = register_shared_pages();

	CHECK_EQUAL(madvise(mr->addr, PAGE, MADV_DONTNEED), 0);
	check_round_trip(mr->addr, mr->addr, FRAME, mr->lkey);
}

static void
check_dma_ignores_protection(struct ibv_mr *mr)
{
	uint8_t *buffer = second_page(mr) - FRAME / 2;

	CHECK_EQUAL(mprotect(mr->addr, mr->length, PROT_NONE), 0);
	post_receive(rig.qp, buffer, FRAME, mr->lkey);
	CHECK(card->inject(0, rig.out->addr, FRAME));
	CHECK_EQUAL(completion(rig.receive_cq).status, IBV_WC_SUCCESS);
	check_round_trip(buffer, rig.out->addr, FRAME, mr->lkey);
	CHECK_REFUSED(ibv_reg_mr(rig.pd, mr->addr, PAGE, WRITE), EFAULT);
}

SCENARIO(dma_reaches_protected_private_pages)
{
	check_dma_ignores_protection(rig_with_two_pages());
}

SCENARIO(dma_reaches_protected_shared_pages)
{
	check_dma_ignores_protection(register_shared_pages());
}

SCENARIO(registration_is_refused_as_by_the_kernel)
{
	uint8_t *pages = map_pages(3 * PAGE);

	rig_up();
	CHECK(mprotect(pages, PAGE, PROT_READ) == 0 && munmap(pages + 2 * PAGE, PAGE) == 0);
	CHECK_REFUSED(ibv_reg_mr(rig.pd, pages, PAGE, WRITE), EFAULT);
	CHECK_REFUSED(ibv_reg_mr(rig.pd, pages + PAGE, PAGE + 1, 0), EFAULT);
	CHECK_REFUSED(ibv_reg_mr(rig.pd, pages, 0, 0), EINVAL);
	CHECK_REFUSED(ibv_reg_mr(rig.pd, pages + PAGE, PAGE, IBV_ACCESS_REMOTE_WRITE), EINVAL);
	CHECK_REFUSED(ibv_reg_mr_iova(rig.pd, pages, PAGE, 1, 0), EINVAL);
	CHECK(ibv_reg_mr(rig.pd, pages, 2 * PAGE, 0) != NULL);
}

SCENARIO(key_has_its_own_addresses)
{
	struct ibv_mr *mr;

	rig_up();
	mr = ibv_reg_mr_iova(rig.pd, rig.out->addr, PAGE, 16 * PAGE, 0);
	CHECK(mr != NULL);
	check_round_trip((void *)(16 * PAGE + 8), (uint8_t *)mr->addr + 8, FRAME, mr->lkey);
}

static void
check_protection_error(const void *frame, uint32_t length, uint32_t key)
{
	CHECK_EQUAL(send_status(frame, length, key), IBV_WC_LOC_PROT_ERR);
	start_qp(rig.qp);
}

SCENARIO(key_range_and_pd_are_checked)
{
	struct ibv_mr *mr, *foreign;
	uint8_t *start;
	uint32_t key;

	rig_up();
	start = (uint8_t *)rig.out->addr + 100;
	mr = ibv_reg_mr(rig.pd, start, FRAME, 0);
	foreign = ibv_reg_mr(ibv_alloc_pd(rig.context), start, FRAME, 0);
	CHECK(mr != NULL && foreign != NULL);
	key = mr->lkey;
	check_protection_error(start - 1, FRAME, key);
	check_protection_error(start, FRAME + 1, key);
	check_protection_error(start, FRAME, key ^ 1);
	check_protection_error(start, FRAME, UINT32_MAX);
	check_protection_error(start, FRAME, foreign->lkey);
	check_round_trip(start, start, FRAME, key);
	CHECK_EQUAL(ibv_dereg_mr(mr), 0);
	check_protection_error(start, FRAME, key);
	CHECK_EQUAL(account().tx_frames, 1);
}

SCENARIO(lock_limit_charges_each_key_in_pages, .tags = "linux")
{
	uint8_t *pages = map_pages(4 * PAGE);
	struct ibv_mr *mr;
	uint64_t before;

	rig_up();
	before = account().pinned_bytes;
	card->set_lock_limit(before + 3 * PAGE);
	mr = ibv_reg_mr(rig.pd, pages + PAGE - 1, 2, 0);
	CHECK(mr != NULL);
	CHECK_EQUAL(account().pinned_bytes, before + 2 * PAGE);
	CHECK_REFUSED(ibv_reg_mr(rig.pd, pages, 2 * PAGE, 0), ENOMEM);
	CHECK_REFUSED(mlx5dv_devx_umem_reg(rig.context, pages, 2 * PAGE, 0), ENOMEM);
	CHECK_REFUSED(ibv_create_cq(rig.context, 255, NULL, NULL, 0), ENOMEM);
	CHECK_EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, pages, 2 * PAGE, 0),
		    IBV_REREG_MR_ERR_CMD);
	CHECK_EQUAL(ibv_dereg_mr(mr), 0);
	CHECK(ibv_reg_mr(rig.pd, pages, 3 * PAGE, 0) != NULL);
	card->set_lock_limit(0);
	CHECK_REFUSED(ibv_reg_mr(rig.pd, pages, 1, 0), EPERM);
}

static bool
survives_move(struct ibv_mr *mr, void *pages, size_t bytes)
{
	uint32_t before = mr->lkey;

	CHECK_EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, pages, bytes, 0), 0);
	pages = (uint8_t *)pages + bytes - FRAME;
	check_round_trip(pages, pages, FRAME, mr->lkey);
	if (mr->lkey != before)
		check_protection_error(pages, FRAME, before);
	return mr->lkey == before;
}

static bool
survives_access(struct ibv_mr *mr, int access)
{
	uint32_t before = mr->lkey;

	CHECK_EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, access), 0);
	check_round_trip(mr->addr, mr->addr, FRAME, mr->lkey);
	return mr->lkey == before;
}

SCENARIO(reregistration_keeps_the_key_when_the_kernel_would)
{
	struct ibv_mr *mr = rig_with_two_pages();
	struct ibv_pd *other = ibv_alloc_pd(rig.context);
	struct sim_account before = account();
	uint32_t key;

	CHECK(survives_access(mr, IBV_ACCESS_REMOTE_READ));
	CHECK(survives_move(mr, map_pages(4 * PAGE), 4 * PAGE));
	CHECK(!survives_move(mr, map_pages(5 * PAGE), 5 * PAGE));
	CHECK(survives_move(mr, map_pages(PAGE), PAGE));
	CHECK(survives_move(mr, map_pages(8 * PAGE), 8 * PAGE));
	CHECK(!survives_access(mr, IBV_ACCESS_RELAXED_ORDERING));
	CHECK(survives_access(mr, IBV_ACCESS_RELAXED_ORDERING | WRITE));
	CHECK(!survives_move(mr, map_pages(2 * PAGE), 2 * PAGE));
	key = mr->lkey;
	CHECK_EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_PD, other, NULL, 0, 0), 0);
	CHECK_EQUAL(mr->lkey, key);
	check_protection_error(mr->addr, FRAME, key);
	CHECK_EQUAL(ibv_dealloc_pd(other), EBUSY);
	CHECK_EQUAL(account().pinned_bytes, before.pinned_bytes);
	CHECK_EQUAL(account().verbs_mrs, before.verbs_mrs);
	CHECK(ibv_dereg_mr(mr) == 0 && ibv_dealloc_pd(other) == 0);
}

SCENARIO(hugepage_counts_as_one_translation, .memory = "huge")
{
	uint8_t *pages = mmap(NULL, 5 * HUGEPAGE, READ_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
	struct ibv_mr *mr = rig_with_two_pages();

	CHECK(pages != MAP_FAILED);
	CHECK(survives_move(mr, pages, 4 * HUGEPAGE));
	CHECK(!survives_move(mr, pages, 5 * HUGEPAGE));
}

SCENARIO(keys_are_listed)
{
	struct sim_key keys[4], *key = &keys[2];
	struct ibv_mr *mr;

	card->withhold(0, SIM_FEATURE_RELAXED_READ);
	rig_up();
	mr = register_pages(PAGE, WRITE | IBV_ACCESS_RELAXED_ORDERING);
	CHECK_EQUAL(card->keys(0, NULL, 0), 3);
	CHECK_EQUAL(card->keys(0, keys, ARRAY_SIZE(keys)), 3);
	CHECK(key->key == mr->lkey && key->start == (uintptr_t)mr->addr && key->length == PAGE);
	CHECK(key->pd_number == pd_number(rig.pd) && key->access == WRITE);
	CHECK(key->relaxed_write && !key->relaxed_read && !key->devx);
}

/* If each change visited each key, this would take many minutes. */
SCENARIO(many_keys_and_many_changes)
{
	enum {
		KEYS = 200000,
		CHANGES = 20000
	};
	uint8_t *pages = map_pages(1000 * PAGE);
	struct ibv_mr *mr = NULL;

	rig_up();
	for (int i = 0; i < KEYS; i++) {
		mr = ibv_reg_mr(rig.pd, pages + i % 1000 * PAGE, PAGE, WRITE);
		CHECK(mr != NULL);
	}
	for (int i = 0; i < CHANGES; i++)
		CHECK(mmap(pages + i % 999 * PAGE, PAGE, READ_WRITE, FRESH, -1, 0) != MAP_FAILED);
	check_round_trip(mr->addr, mr->addr, FRAME, mr->lkey);
	CHECK_EQUAL(ibv_close_device(rig.context), 0);
	CHECK(account().reclaimed_objects > KEYS && account().pinned_bytes == 0);
	CHECK(clock() < 10 * CLOCKS_PER_SEC);
}
