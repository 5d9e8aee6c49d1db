/* SPDX-License-Identifier: BSD-3-Clause */

/* One firmware command, as its handler sees it. */
#ifndef SIM_CARD_CX5_COMMAND_H
#define SIM_CARD_CX5_COMMAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <infiniband/mlx5dv.h>
#include <linux/types.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "card/cx5/layouts.h"
#include "card/pages.h"

enum {
	/* The uid of an object that every user may name. */
	SHARED_UID = 0xffff
};

struct command {
	struct context *context;
	struct card *card;
	const uint8_t *in;
	size_t in_length;
	/* The object to change or query, which the host looks up, or the one that was made. */
	struct object *object;
	uint16_t uid; /* the user that a real kernel sends it for, or 0 */
	bool trusted; /* the kernel has written it, and not an application */
	__be32 out[DEVX_ST_SZ_DW(query_hca_cap_out)]; /* zero at first; few replies are longer */
	/* One that may be is left here, with the length that the host has room for and will free.
	 */
	uint8_t *long_out;
	size_t out_length;
};

/* Returns the caller's object with this number, or NULL. The kernel's rules may name
 * what any user has made for them. */
static inline void *
command_find(const struct command *command, enum kind kind, uint32_t number)
{
	struct object *object = object_by_number(command->context, kind, number);

	if (object == NULL && command->trusted &&
	    (kind == KIND_TIR || kind == KIND_FLOW_TABLE || kind == KIND_FLOW_COUNTER ||
	     kind == KIND_MODIFY_HEADER || kind == KIND_REFORMAT))
		object = object_on_card(command->card->function, kind, number);
	if (object == NULL || command->uid == 0 || object->uid == 0 || object->uid == SHARED_UID)
		return object;
	return object->uid == command->uid ? object : NULL;
}

/* Returns the rights in an mkey's context, as IBV_ACCESS_* bits. */
static inline uint32_t
mkc_access(const void *mkc)
{
	return (DEVX_GET(mkc, mkc, lw) ? IBV_ACCESS_LOCAL_WRITE : 0) |
	       (DEVX_GET(mkc, mkc, rw) ? IBV_ACCESS_REMOTE_WRITE : 0) |
	       (DEVX_GET(mkc, mkc, rr) ? IBV_ACCESS_REMOTE_READ : 0) |
	       (DEVX_GET(mkc, mkc, a) ? IBV_ACCESS_REMOTE_ATOMIC : 0);
}

/* Destroys an object that a command has named, if it exists and nothing uses it. */
static inline enum firmware_status
command_destroy(void *found)
{
	struct object *object = found;

	if (object == NULL)
		return STATUS_BAD_RESOURCE;
	if (object->users != 0)
		return STATUS_BUSY;
	object_destroy(object);
	return STATUS_OK;
}

/*
 * Pins a ring whose physical pages are listed from this byte of the command on. The size of a page
 * counts from 4 KiB, and the ring's offset in the first is in 64ths of it.
 */
static inline bool
command_pin_ring(const struct command *command, struct pin *pin, size_t list_at,
		 unsigned int log_page_size, uint64_t offset, size_t bytes)
{
	uint64_t count = (command->in_length - list_at) / sizeof(__be64);
	unsigned int shift = PAGE_SHIFT + log_page_size;

	pin_make_list(command->card, pin, count);
	pin_load_pages(pin, 0, command->in + list_at, count);
	return pin_set_range(pin, shift, (offset << shift) / 64, bytes);
}

#endif /* SIM_CARD_CX5_COMMAND_H */
