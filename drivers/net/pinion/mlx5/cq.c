/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx5/cq.h"
#include "device/log.h"

int
pinion_cq_create(struct pinion_device *device, uint32_t size, bool compressed,
		 struct ibv_comp_channel *channel, struct pinion_cq *cq, struct ibv_cq **object)
{
	/* libmlx5 adds one CQE, and then rounds up to a power of two. */
	struct ibv_cq_init_attr_ex attr = {.cqe = size - 1, .channel = channel};
	/* In-tree mlx5 may have changed the default CQE size through the environment. */
	struct mlx5dv_cq_init_attr direct = {
		.comp_mask = MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE,
		.cqe_size = sizeof(struct mlx5_cqe64),
	};
	struct mlx5dv_cq ring = {0};
	struct ibv_cq_ex *created;
	int ret;

	if (compressed) {
		direct.comp_mask |= MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE;
		direct.cqe_comp_res_format = MLX5DV_CQE_RES_FORMAT_HASH;
	}
	created = mlx5dv_create_cq(device->context, &attr, &direct);
	if (created == NULL)
		return pinion_errno();
	*object = ibv_cq_ex_to_cq(created);
	ret = -mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {*object, &ring}}, MLX5DV_OBJ_CQ);
	*cq = (struct pinion_cq){.cqes = ring.buf, .db_record = ring.dbrec, .size = size};
	return ret == 0 && ring.cqe_cnt != size ? -ERANGE : ret;
}

void
pinion_cq_discard(struct pinion_cq *cq, uint32_t session_slots)
{
	for (;;) {
		const volatile struct mlx5_cqe64 *cqe;

		for (; session_slots > 0; session_slots--)
			pinion_cq_at(cq, cq->index++)->op_own = PINION_CQE_EMPTY;
		cqe = pinion_cq_at(cq, cq->index);
		if (!pinion_cq_has(cq, cq->index, cqe->op_own))
			break;
		session_slots = (cqe->op_own & PINION_CQE_FORMAT) == PINION_CQE_COMPRESSED ?
					rte_be_to_cpu_32(cqe->byte_cnt) :
					1;
	}
	pinion_cq_release(cq);
}
