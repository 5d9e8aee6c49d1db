/* SPDX-License-Identifier: BSD-3-Clause */

/* A Tx queue as another thread may see it while its burst runs. */

#include "queue/txq.h"
#include "unit.h"

#define BLOCKS 64
#define KEY RTE_BE32(0x1234)

static struct mlx5_cqe64 cqes[BLOCKS];
static struct mlx5_wqe_data_seg wqes[BLOCKS * PINION_BLOCK_SEGMENTS];
static struct pinion_tx_mark marks[BLOCKS];
static struct pinion_txq txq;

/* A full ring of one-block descriptors, of which the card has finished the first. */
static int
fill_ring(void **state __rte_unused)
{
	txq = (struct pinion_txq){.wqe_head = BLOCKS,
				  .wqe_mask = BLOCKS - 1,
				  .wqes = wqes,
				  .marks = marks,
				  .cq = {.cqes = cqes, .size = BLOCKS}};
	memset(wqes, 0, sizeof(wqes));
	for (uint32_t i = 0; i < BLOCKS; i++) {
		cqes[i].op_own = i == 0 ? MLX5_CQE_REQ : PINION_CQE_EMPTY;
		marks[i].wqe_head = i + 1;
	}
	return 0;
}

TEST(only_unfinished_descriptors_hold_a_key)
{
	wqes[PINION_HEADER_SEGMENTS].lkey = KEY;
	assert_int_equal(pinion_tx_progress(&txq).unfinished, BLOCKS - 1);
	assert_false(pinion_tx_holds_key(&txq.reader, KEY));
	wqes[RTE_DIM(wqes) - 1].lkey = KEY;
	assert_true(pinion_tx_holds_key(&txq.reader, KEY));
}

TEST(a_mark_that_was_used_again_is_not_believed)
{
	wqes[5 * PINION_BLOCK_SEGMENTS + PINION_HEADER_SEGMENTS].lkey = KEY;
	marks[0].wqe_head = BLOCKS + 1;
	assert_true(pinion_tx_holds_key(&txq.reader, KEY));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(only_unfinished_descriptors_hold_a_key, fill_ring),
		cmocka_unit_test_setup(a_mark_that_was_used_again_is_not_believed, fill_ring),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
