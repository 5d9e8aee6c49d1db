/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include <infiniband/verbs.h>

#include "card/core/violation.h"
#include "card/cx5/flow/layouts.h"
#include "card/cx5/flow/memory.h"
#include "card/mkey.h"

void
reply_with_icm_address(struct command *command, enum icm_range range)
{
	uint64_t address = ICM_ADDRESS(range, command->object->number);

	if (!card_has(command->card, SIM_FEATURE_SOFTWARE_STEERING))
		return;
	DEVX_SET(icm_address_out, command->out, icm_address_39_32, address >> 32);
	DEVX_SET(icm_address_out, command->out, icm_address_31_0, address);
}

static const struct mkey *
writable_mkey(const struct command *command, uint32_t lkey, uint64_t address, size_t length)
{
	const struct mkey *mkey = command_find(command, KIND_MKEY, lkey >> 8);
	uint64_t size;

	if (mkey == NULL || mkey->lkey != lkey || mkey->dead ||
	    !(mkey->access & IBV_ACCESS_LOCAL_WRITE))
		return NULL;
	size = mkey->window.lkey != 0 ? mkey->window.length : mkey->pin.length;
	return address - mkey->start <= size && length <= size - (address - mkey->start) ? mkey :
											   NULL;
}

enum firmware_status
command_write_memory(const struct command *command, uint32_t lkey, uint64_t address,
		     const void *bytes, size_t length)
{
	const struct mkey *named = writable_mkey(command, lkey, address, length), *mkey = named;

	/* An MR's mkey is the kernel's, which is why in-tree mlx5 wraps it in an indirect one. */
	if (named == NULL || !named->object.devx)
		return STATUS_BAD_RESOURCE;
	if (named->window.lkey != 0) {
		address += named->window.address - named->start;
		mkey = writable_mkey(command, named->window.lkey, address, length);
	}
	if (mkey == NULL || mkey->window.lkey != 0 || mkey->pd != named->pd)
		return STATUS_BAD_RESOURCE;
	if (sim.host->dma_write(&mkey->pin, mkey->pin.start + (address - mkey->start), bytes,
				length))
		return STATUS_OK;
	violation(&mkey->object,
		  "stale key: the pages at 0x%" PRIx64
		  " were replaced before the firmware wrote to them",
		  address);
	return STATUS_BAD_RESOURCE;
}

static uint32_t
access_mode(const struct command *command)
{
	return DEVX_GET(create_mkey_in, command->in, mkc.access_mode_4_2) << 2 |
	       DEVX_GET(create_mkey_in, command->in, mkc.access_mode_1_0);
}

bool
mkey_is_pageless(const struct command *command)
{
	return access_mode(command) == MKEY_MODE_INDIRECT ||
	       access_mode(command) == MKEY_MODE_STEERING_MEMORY;
}

/* Only an indirect mkey whose first piece covers it is modelled. */
static bool
read_window(const struct command *command, struct mkey_window *window)
{
	const uint8_t *piece = command->in + DEVX_ST_SZ_BYTES(create_mkey_in);

	window->length = DEVX_GET64(create_mkey_in, command->in, mkc.len);
	if (access_mode(command) == MKEY_MODE_STEERING_MEMORY) {
		window->address = DEVX_GET64(create_mkey_in, command->in, mkc.start_addr);
		return command->trusted &&
		       icm_bytes(command->card, window->address, window->length) != NULL;
	}
	if (piece + DEVX_ST_SZ_BYTES(klm) > command->in + command->in_length)
		return false;
	window->lkey = DEVX_GET(klm, piece, mkey);
	window->address = DEVX_GET64(klm, piece, address);
	return window->lkey != 0 && DEVX_GET(klm, piece, byte_count) >= window->length;
}

enum firmware_status
cmd_create_pageless_mkey(struct command *command)
{
	const void *mkc = DEVX_ADDR_OF(create_mkey_in, command->in, mkc);
	struct object *pd = command_find(command, KIND_PD, DEVX_GET(mkc, mkc, pd));
	struct mkey_window window = {0};
	struct mkey *mkey;

	if (!read_window(command, &window) || window.length == 0 || DEVX_GET(mkc, mkc, free) ||
	    DEVX_GET(mkc, mkc, qpn) != MKEY_ANY_QP)
		return STATUS_BAD_PARAMETER;
	if (pd == NULL)
		return STATUS_BAD_RESOURCE;
	mkey = mkey_create(command->context, pd, DEVX_GET(mkc, mkc, mkey_7_0));
	mkey->window = window;
	/* Addresses in steering memory count from 0. */
	mkey->start = window.lkey != 0 ? DEVX_GET64(mkc, mkc, start_addr) : 0;
	mkey->access = mkc_access(mkc);
	mkey->object.devx = !command->trusted;
	command->object = &mkey->object;
	return STATUS_OK;
}

enum firmware_status
cmd_create_general_object(struct command *command)
{
	uint64_t start = DEVX_GET64(create_sw_icm_in, command->in, sw_icm_start_addr);
	uint32_t log_size = DEVX_GET(create_sw_icm_in, command->in, log_sw_icm_size);
	struct steering_memory *memory;

	if (DEVX_GET(mbox_in, command->in, op_mod) != OBJECT_STEERING_MEMORY ||
	    !card_has(command->card, SIM_FEATURE_SOFTWARE_STEERING) || log_size > LOG_ICM_ENTRIES ||
	    !icm_is_free(command->card, start, UINT64_C(1) << log_size))
		return STATUS_BAD_PARAMETER;
	memory = icm_create(command->context, start, UINT64_C(1) << log_size);
	if (memory == NULL)
		return STATUS_OVER_LIMIT;
	command->object = &memory->object;
	return STATUS_OK;
}

enum firmware_status
cmd_sync_steering(struct command *command)
{
	if (!card_has(command->card, SIM_FEATURE_SOFTWARE_STEERING))
		return STATUS_BAD_OPCODE;
	icm_sync(command->card);
	return STATUS_OK;
}
