/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The card's own address space, ICM. Software steering writes its entries and its lists of
 * modify-header actions into two ranges of it. TIRs, the firmware's tables and the verdicts have
 * addresses there too, by which an entry names them.
 */
#ifndef SIM_CARD_STEERING_ICM_H
#define SIM_CARD_STEERING_ICM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "card/core/device.h"
#include "card/core/object.h"

enum {
	ICM_LINE_BYTES = 64,
	LOG_ICM_BLOCK = 20,
	LOG_ICM_ENTRIES = 32,
	LOG_ICM_ACTIONS = 27,
};

/* An address has one of these above its low 32 bits. */
enum icm_range {
	ICM_ENTRIES = 1,
	ICM_ACTIONS,
	ICM_TIRS,
	ICM_TABLES,
	ICM_VERDICTS,
};

#define ICM_ADDRESS(range, line) (((uint64_t)(range) << 32) + (uint64_t)(line)*ICM_LINE_BYTES)
#define ICM_RX_DROP ICM_ADDRESS(ICM_VERDICTS, 0)
#define ICM_TX_DROP ICM_ADDRESS(ICM_VERDICTS, 1)
#define ICM_TX_ALLOW ICM_ADDRESS(ICM_VERDICTS, 2)

/* A piece of one of the first two ranges, which a user has been given. */
struct steering_memory {
	struct object object;
	uint64_t start;
	uint64_t length;
	uint8_t *bytes;
	bool cached; /* a frame has used it since the last SYNC_STEERING */
};

/* Returns whether these are whole blocks of one of the first two ranges, which nobody has. */
bool icm_is_free(const struct card *card, uint64_t start, uint64_t length);
/* Takes a free piece, which costs no memory until it is written. Returns NULL if it cannot. */
struct steering_memory *icm_create(struct context *context, uint64_t start, uint64_t length);
/* Returns the bytes at an address, or NULL unless one piece holds them all. */
uint8_t *icm_bytes(const struct card *card, uint64_t address, uint64_t length);
/* The same for steering a frame, after which the card may keep them in its cache. */
const uint8_t *icm_fetch(const struct card *card, uint64_t address, uint64_t length);
/* Empties that cache. */
void icm_sync(const struct card *card);

#endif /* SIM_CARD_STEERING_ICM_H */
