/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/mlx5-abi.h>

#include "card/core/util.h"
#include "card/steering/counters.h"
#include "uverbs/mlx5/counters.h"

enum {
	MAX_POINTS = UINT16_MAX / sizeof(struct mlx5_ib_flow_counters_desc)
};

struct counters {
	struct object object;
	struct flow_counters *of_card; /* from the first flow on */
	/* What a reading puts at which index. A flow says so if no other has these counters. */
	struct mlx5_ib_flow_counters_desc *points;
	uint32_t point_count;
};

static void
release_counters(struct object *object)
{
	free(((struct counters *)object)->points);
}

int
mlx5_create_counters(struct call *call)
{
	if (!call->driver->has_own_methods)
		return -EPROTONOSUPPORT;
	call_reply_object(call, UVERBS_ATTR_CREATE_COUNTERS_HANDLE,
			  object_create(call->context, KIND_VERBS_COUNTERS, sizeof(struct counters),
					release_counters));
	return 0;
}

static int
describe(struct counters *counters, const struct mlx5_ib_flow_counters_data *data)
{
	const struct mlx5_ib_flow_counters_desc *points = data->counters_data;

	if (data->ncounters > MAX_POINTS)
		return -EINVAL;
	for (uint32_t i = 0; i < data->ncounters; i++)
		if (points[i].description > IBV_COUNTER_BYTES)
			return -EINVAL;
	free(counters->points);
	counters->points = allocate(data->ncounters + 1, sizeof(*points));
	memcpy(counters->points, points, data->ncounters * sizeof(*points));
	counters->point_count = data->ncounters;
	return 0;
}

int
mlx5_bind_counters(struct call *call, struct object *object, uint32_t *id)
{
	struct counters *counters = (struct counters *)object;
	struct {
		uint32_t data_count;
		uint32_t reserved;
		struct mlx5_ib_flow_counters_data data;
	} request = {0};
	int error;

	if (call_size(call, UVERBS_ATTR_UHW_IN) != 0)
		call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request),
			    sizeof(struct mlx5_ib_create_flow));
	if (call->error != 0 || request.data_count != (object->users == 0))
		return -EINVAL;
	error = request.data_count != 0 ? describe(counters, &request.data) : 0;
	if (error != 0)
		return error;
	if (counters->of_card == NULL) {
		counters->of_card = flow_counters_create(call->context, 1);
		if (counters->of_card == NULL)
			return -ENOMEM;
		object_hold(object, counters->of_card);
	}
	*id = counters->of_card->first_id;
	return 0;
}

int
mlx5_read_counters(struct call *call)
{
	const struct counters *counters =
		call_object(call, UVERBS_ATTR_READ_COUNTERS_HANDLE, KIND_VERBS_COUNTERS);
	const size_t room = call_size(call, UVERBS_ATTR_READ_COUNTERS_BUFF) / sizeof(uint64_t);
	uint64_t *values;

	if (counters == NULL)
		return call->error;
	if (counters->object.users == 0)
		return -EINVAL;
	for (uint32_t i = 0; i < counters->point_count; i++)
		if (counters->points[i].index >= room)
			return -EINVAL;
	values = allocate(room + 1, sizeof(*values));
	for (uint32_t i = 0; i < counters->point_count; i++)
		values[counters->points[i].index] +=
			counters->points[i].description == IBV_COUNTER_PACKETS ?
				counters->of_card->values[0].packets :
				counters->of_card->values[0].bytes;
	call_reply(call, UVERBS_ATTR_READ_COUNTERS_BUFF, values, room * sizeof(*values));
	free(values);
	return 0;
}
