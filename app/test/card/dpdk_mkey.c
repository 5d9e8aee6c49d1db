/* SPDX-License-Identifier: BSD-3-Clause */

/* DPDK's own mlx5 code builds ALLOC_PD and CREATE_MKEY, so that the formats are not ours. */

#include <rte_eal.h>

#include "rig.h"

/* What librte_common_mlx5 takes and returns. Its headers are not installed. */
struct firmware_object {
	void *handle;
	int number;
};

struct key_request {
	uint64_t start;
	uint64_t length;
	uint32_t umem;
	uint32_t pd;
	uint32_t log_entity_size;
	uint32_t page_access : 1;
	uint32_t relaxed_write : 1;
	uint32_t relaxed_read : 1;
	void *indirect_entries;
	int indirect_count;
};

struct firmware_object *mlx5_devx_cmd_mkey_create(void *context, struct key_request *request);
struct firmware_object *mlx5_devx_cmd_alloc_pd(void *context);
int mlx5_devx_cmd_destroy(struct firmware_object *object);

static struct sim_key
only_devx_key(void)
{
	struct sim_key keys[3];

	CHECK_EQUAL(card->keys(0, keys, ARRAY_SIZE(keys)), 3);
	CHECK(keys[2].devx);
	return keys[2];
}

SCENARIO(dpdk_makes_a_working_key)
{
	const char *arguments[] = {"test", "--no-huge", "-m64", "--no-pci", "--no-telemetry"};
	uint8_t *start = map_pages(4 * PAGE) + 100, *last = start + 3 * PAGE - FRAME;
	struct key_request request = {(uintptr_t)start, 3 * PAGE, .relaxed_write = 1};
	struct firmware_object *key, *pd;
	struct mlx5dv_devx_umem *umem;

	CHECK(rte_eal_init(ARRAY_SIZE(arguments), (char **)arguments) >= 0);
	rig_up();
	umem = mlx5dv_devx_umem_reg(rig.context, start, 3 * PAGE, IBV_ACCESS_LOCAL_WRITE);
	CHECK(umem != NULL);
	request.umem = umem->umem_id;
	request.pd = pd_number(rig.pd);
	key = mlx5_devx_cmd_mkey_create(rig.context, &request);
	CHECK(key != NULL);
	check_round_trip(start, start, FRAME, key->number);
	check_round_trip(last, last, FRAME, key->number);
	CHECK_EQUAL(send_status(last, FRAME + 1, key->number), IBV_WC_LOC_PROT_ERR);
	CHECK(only_devx_key().relaxed_write && !only_devx_key().relaxed_read);
	CHECK_EQUAL(only_devx_key().access, IBV_ACCESS_LOCAL_WRITE);
	CHECK_EQUAL(mlx5_devx_cmd_destroy(key), 0);

	pd = mlx5_devx_cmd_alloc_pd(rig.context);
	CHECK(pd != NULL);
	request.pd = pd->number;
	request.relaxed_write = 0;
	request.relaxed_read = 1;
	key = mlx5_devx_cmd_mkey_create(rig.context, &request);
	CHECK(key != NULL && !only_devx_key().relaxed_write && only_devx_key().relaxed_read);
	CHECK_EQUAL(only_devx_key().pd_number, pd->number);
	CHECK(mlx5_devx_cmd_destroy(key) == 0 && mlx5_devx_cmd_destroy(pd) == 0);
}
