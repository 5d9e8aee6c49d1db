/* SPDX-License-Identifier: BSD-3-Clause */

/* What the firmware refuses in CREATE_MKEY. dpdk_mkey.c vouches for the format itself. */

#include "rig.h"

/* Words of the mailbox, and bits in them. */
enum {
	OPCODE = 0,
	FLAGS = 4,
	QP_AND_VARIANT = 5,
	PD = 7,
	START_HIGH = 8,
	START_LOW = 9,
	LENGTH = 11,
	OCTWORDS = 17,
	PAGE_SIZE_WORD = 18,
	ACTUAL_OCTWORDS = 24,
	UMEM = 25,
	UMEM_OFFSET = 27,
	WORDS = 68,
	MODE_PAGES = 1 << 8,
	LOCAL_READ = 1 << 10,
	LOCAL_WRITE = 1 << 11,
	RELAXED_WRITE = 1 << 18,
	RELAXED_READ = 1 << 6,
	VARIANT = 0x42,
	BAD_PARAMETER = 3,
	BAD_RESOURCE = 5,
};

static uint32_t good[WORDS];
static __be32 reply[4];
static struct mlx5dv_devx_umem *umem;

/* A key over the last three of a umem's four pages. */
static uint8_t *
prepare(uint32_t umem_access)
{
	uint8_t *pages = map_pages(4 * PAGE);

	rig_up();
	umem = mlx5dv_devx_umem_reg(rig.context, pages, 4 * PAGE, umem_access);
	CHECK(umem != NULL);
	good[OPCODE] = 0x200 << 16;
	good[FLAGS] = MODE_PAGES | LOCAL_READ;
	good[QP_AND_VARIANT] = 0xffffff00 | VARIANT;
	good[PD] = pd_number(rig.pd);
	good[START_HIGH] = (uintptr_t)(pages + PAGE) >> 32;
	good[START_LOW] = (uintptr_t)(pages + PAGE);
	good[LENGTH] = 3 * PAGE;
	good[OCTWORDS] = good[ACTUAL_OCTWORDS] = 2;
	good[PAGE_SIZE_WORD] = 12;
	good[UMEM] = umem->umem_id;
	good[UMEM_OFFSET] = PAGE;
	return pages + PAGE;
}

static struct mlx5dv_devx_obj *
create_with(unsigned int word, uint32_t value)
{
	__be32 in[WORDS];

	for (unsigned int i = 0; i < WORDS; i++)
		in[i] = htobe32(i == word ? value : good[i]);
	return mlx5dv_devx_obj_create(rig.context, in, sizeof(in), reply, sizeof(reply));
}

static uint32_t
new_key(void)
{
	return be32toh(reply[2]) << 8 | VARIANT;
}

static unsigned int
status_with(unsigned int word, uint32_t value)
{
	if (create_with(word, value) != NULL)
		return 0;
	CHECK_EQUAL(errno, EREMOTEIO);
	return be32toh(reply[0]) >> 24;
}

SCENARIO(mkey_fields_are_checked, .tags = "linux")
{
	uint8_t *start = prepare(0);

	CHECK_EQUAL(status_with(UMEM, good[UMEM] + 1), BAD_RESOURCE);
	CHECK_EQUAL(status_with(PD, rig.pd->handle), BAD_RESOURCE);
	CHECK_EQUAL(status_with(UMEM_OFFSET, 2 * PAGE), BAD_PARAMETER);
	CHECK_EQUAL(status_with(LENGTH, 3 * PAGE + 1), BAD_PARAMETER);
	CHECK_EQUAL(status_with(LENGTH, 0), BAD_PARAMETER);
	CHECK_EQUAL(status_with(START_LOW, good[START_LOW] + 8), BAD_PARAMETER);
	CHECK_EQUAL(status_with(PAGE_SIZE_WORD, 0), BAD_PARAMETER);
	CHECK_EQUAL(status_with(PAGE_SIZE_WORD, 21), BAD_PARAMETER);
	CHECK_EQUAL(status_with(OCTWORDS, 1), BAD_PARAMETER);
	CHECK_EQUAL(status_with(ACTUAL_OCTWORDS, 1), BAD_PARAMETER);
	CHECK_EQUAL(status_with(QP_AND_VARIANT, VARIANT), BAD_PARAMETER);
	CHECK_EQUAL(status_with(FLAGS, LOCAL_READ), BAD_PARAMETER);
	CHECK_EQUAL(status_with(FLAGS, good[FLAGS] | LOCAL_WRITE), BAD_PARAMETER);
	CHECK_EQUAL(account().devx_mkeys, 0);
	CHECK_EQUAL(status_with(FLAGS, good[FLAGS]), 0);
	check_round_trip(start, start, FRAME, new_key());
	CHECK_EQUAL(status_with(FLAGS, MODE_PAGES), 0);
	CHECK_EQUAL(send_status(start, FRAME, new_key()), IBV_WC_LOC_PROT_ERR);
}

SCENARIO(relaxed_ordering_needs_its_capability)
{
	prepare(IBV_ACCESS_LOCAL_WRITE);
	card->withhold(0, SIM_FEATURE_RELAXED_READ);
	CHECK_EQUAL(status_with(PAGE_SIZE_WORD, 12 | RELAXED_READ), BAD_PARAMETER);
	CHECK_EQUAL(status_with(FLAGS, good[FLAGS] | RELAXED_WRITE), 0);
	card->withhold(0, SIM_FEATURE_RELAXED_WRITE);
	CHECK_EQUAL(status_with(PAGE_SIZE_WORD, 12 | RELAXED_READ), 0);
	CHECK_EQUAL(status_with(FLAGS, good[FLAGS] | RELAXED_WRITE), BAD_PARAMETER);
}

SCENARIO(mkey_holds_its_umem_and_pd)
{
	struct mlx5dv_devx_obj *pd, *key;
	uint8_t *start = prepare(0);

	pd = create_with(OPCODE, 0x800 << 16);
	CHECK(pd != NULL);
	key = create_with(PD, be32toh(reply[2]));
	CHECK(key != NULL);
	CHECK_EQUAL(send_status(start, FRAME, new_key()), IBV_WC_LOC_PROT_ERR);
	CHECK_EQUAL(mlx5dv_devx_umem_dereg(umem), EBUSY);
	CHECK_EQUAL(mlx5dv_devx_obj_destroy(pd), EBUSY);
	CHECK(mlx5dv_devx_obj_destroy(key) == 0 && mlx5dv_devx_obj_destroy(pd) == 0);
	CHECK_EQUAL(mlx5dv_devx_umem_dereg(umem), 0);
	CHECK_REFUSED(mlx5dv_devx_umem_reg(rig.context, start, PAGE, IBV_ACCESS_MW_BIND), EINVAL);
}

SCENARIO(violation_stale_umem_under_a_new_mkey, .violation = "stale key")
{
	uint8_t *start = prepare(0);

	CHECK_EQUAL(madvise(start, PAGE, MADV_DONTNEED), 0);
	CHECK_EQUAL(status_with(FLAGS, good[FLAGS]), 0);
	CHECK_EQUAL(send_status(start, FRAME, new_key()), IBV_WC_LOC_PROT_ERR);
}
