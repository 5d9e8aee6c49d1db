/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The firmware commands by which mlx5_ib makes the objects of verbs. They are the same that DevX
 * and a real kernel send, but each ring lies in a umem that its owner never sees.
 */
#ifndef SIM_UVERBS_MLX5_COMMANDS_H
#define SIM_UVERBS_MLX5_COMMANDS_H

#include <stddef.h>
#include <stdint.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/mkey.h"
#include "card/queue.h"

/* Where a caller has put a ring. */
struct user_ring {
	uint64_t entries;
	size_t bytes;
	uint64_t dbrec;
};

/* Runs a command on `*object`, or else leaves the new object there. Returns 0 or -EINVAL. */
int mlx5_command(struct context *context, unsigned int opcode, void *in, size_t length,
		 struct object **object);
/* Pins a ring, names it in a CREATE_CQ, CREATE_SQ or CREATE_RQ, and runs that. */
int mlx5_create_with_ring(struct context *context, unsigned int opcode, void *in, size_t length,
			  struct user_ring ring, struct object **object);
/* Names pinned pages in a CREATE_MKEY that cannot fail, and runs that. The mkey takes the pin over.
 */
struct mkey *mlx5_create_with_pages(struct context *context, void *in, size_t length,
				    const struct pin *pin);

#endif /* SIM_UVERBS_MLX5_COMMANDS_H */
