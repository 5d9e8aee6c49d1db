/* SPDX-License-Identifier: BSD-3-Clause */

#include "mlx4/cq.h"
#include "device/log.h"

int
pinion_mlx4_cq_create(struct pinion_device *device, uint32_t capacity,
		      struct ibv_comp_channel *channel, struct pinion_mlx4_cq *cq,
		      struct ibv_cq **object)
{
	struct mlx4dv_cq ring = {0};
	int ret;

	*object = ibv_create_cq(device->context, (int)capacity, NULL, channel, 0);
	if (*object == NULL)
		return pinion_errno();
	/* From here on libmlx4 leaves the CQEs alone, also when it resets their queue. */
	ret = -mlx4dv_init_obj(&(struct mlx4dv_obj){.cq = {*object, &ring}}, MLX4DV_OBJ_CQ);
	if (ret < 0)
		return ret;
	*cq = (struct pinion_mlx4_cq){
		.first = RTE_PTR_ADD(ring.buf.buf, ring.cqe_size == 64 ? sizeof(*cq->first) : 0),
		.db_record = ring.set_ci_db,
		.size = ring.cqe_cnt,
		.stride = ring.cqe_size,
	};
	return 0;
}

void
pinion_mlx4_cq_discard(struct pinion_mlx4_cq *cq)
{
	while (cq_peek(cq, cq->index) != NULL)
		cq->index++;
	cq_release(cq);
}
