/* SPDX-License-Identifier: BSD-3-Clause */

/* One firmware command, as its handler sees it. */
#ifndef SIM_CARD_CX5_COMMAND_H
#define SIM_CARD_CX5_COMMAND_H

#include <stddef.h>
#include <stdint.h>

#include <infiniband/mlx5dv.h>
#include <linux/types.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/cx5/layouts.h"

struct command {
	struct context *context;
	struct card *card;
	const uint8_t *in;
	size_t in_length;
	/* The object to change or query, which the host looks up, or the one that was made. */
	struct object *object;
	__be32 out[DEVX_ST_SZ_DW(query_hca_cap_out)]; /* zero at first; no reply is longer */
};

/* Returns the caller's object with this number, or NULL. */
static inline void *
command_find(const struct command *command, enum kind kind, uint32_t number)
{
	return object_by_number(command->context, kind, number);
}

#endif /* SIM_CARD_CX5_COMMAND_H */
