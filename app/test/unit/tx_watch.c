/* SPDX-License-Identifier: BSD-3-Clause */

/* A Tx queue as another thread may see it while its burst runs. */

#include "mlx5/tx/watch.h"
#include "mlx5/tx/wqe.h"
#include "unit.h"

#define WQEBBS 64
#define LKEY RTE_BE32(0x1234)

static struct mlx5_cqe64 cqes[WQEBBS];
static struct mlx5_wqe_data_seg wqes[WQEBBS * PINION_WQEBB_SEGMENTS];
static struct pinion_tx_mark marks[WQEBBS];
static struct pinion_mlx5_txq txq;

/* A full SQ of WQEs with one WQEBB each, of which the card has finished the first. */
static int
fill_ring(void **state __rte_unused)
{
	txq = (struct pinion_mlx5_txq){
		.base = {.wqe_head = WQEBBS, .wqe_mask = WQEBBS - 1, .marks = marks},
		.wqes = wqes,
		.cq = {.cqes = cqes, .size = WQEBBS}};
	memset(wqes, 0, sizeof(wqes));
	for (uint32_t i = 0; i < WQEBBS; i++) {
		cqes[i].op_own = i == 0 ? MLX5_CQE_REQ : PINION_CQE_EMPTY;
		marks[i].wqe_head = i + 1;
	}
	return 0;
}

TEST(only_unfinished_descriptors_hold_a_key)
{
	wqes[PINION_HEADER_SEGMENTS].lkey = LKEY;
	assert_int_equal(pinion_tx_progress(&txq.base).unfinished, WQEBBS - 1);
	assert_false(pinion_tx_holds_lkey(&txq.base.reader, LKEY));
	wqes[RTE_DIM(wqes) - 1].lkey = LKEY;
	assert_true(pinion_tx_holds_lkey(&txq.base.reader, LKEY));
}

TEST(a_mark_that_was_used_again_is_not_believed)
{
	wqes[5 * PINION_WQEBB_SEGMENTS + PINION_HEADER_SEGMENTS].lkey = LKEY;
	marks[0].wqe_head = WQEBBS + 1;
	assert_true(pinion_tx_holds_lkey(&txq.base.reader, LKEY));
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
