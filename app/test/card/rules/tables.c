/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>

#include "tables.h"

enum {
	MATCH_BYTES = 448,
	PART_BYTES = 64,
	ALLOC_FLOW_COUNTER = 0x939,
	QUERY_FLOW_COUNTER = 0x93b,
};

struct mlx5dv_flow_match_parameters *
match_word(unsigned int at, uint32_t word)
{
	static struct mlx5dv_flow_match_parameters *made;

	if (made == NULL)
		made = malloc(sizeof(*made) + MATCH_BYTES);
	CHECK(made != NULL);
	made->match_sz = MATCH_BYTES;
	memset(made->match_buf, 0, MATCH_BYTES);
	word = htobe32(word);
	memcpy((uint8_t *)made->match_buf + at, &word, sizeof(word));
	return made;
}

struct mlx5dv_dr_matcher *
make_dr_matcher(struct mlx5dv_dr_table *table, uint16_t priority, unsigned int at, uint32_t mask)
{
	return mlx5dv_dr_matcher_create(table, priority, mask != 0 ? 1 << at / PART_BYTES : 0,
					match_word(at, mask));
}

struct mlx5dv_dr_rule *
add_rule(struct mlx5dv_dr_table *table, unsigned int at, uint32_t mask, uint32_t value,
	 struct mlx5dv_dr_action **actions, size_t count)
{
	struct mlx5dv_dr_matcher *matcher = make_dr_matcher(table, mask == 0, at, mask);

	for (size_t i = 0; i < count; i++)
		CHECK(actions[i] != NULL);
	return matcher != NULL ?
		       mlx5dv_dr_rule_create(matcher, match_word(at, value), count, actions) :
		       NULL;
}

struct counters
make_counters(uint8_t blocks)
{
	__be32 in[4] = {htobe32(ALLOC_FLOW_COUNTER << 16), [3] = htobe32(blocks)}, out[4];
	struct mlx5dv_devx_obj *object =
		mlx5dv_devx_obj_create(rig.context, in, sizeof(in), out, sizeof(out));

	return (struct counters){object, object != NULL ? be32toh(out[2]) : 0};
}

int
query_counters(struct counters counters, uint32_t offset, uint32_t range, __be64 *reply,
	       size_t size)
{
	__be32 in[8] = {htobe32(QUERY_FLOW_COUNTER << 16), [6] = htobe32(range),
			htobe32(counters.first + offset)};

	return mlx5dv_devx_obj_query(counters.object, in, sizeof(in), reply, size);
}
