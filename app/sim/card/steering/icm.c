/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <sys/mman.h>

#include "card/core/util.h"
#include "card/core/violation.h"
#include "card/steering/icm.h"

/* The actions follow the entries at once, so one table has the blocks of both. */
#define FIRST_ADDRESS ICM_ADDRESS(ICM_ENTRIES, 0)
#define ALL_BYTES ((UINT64_C(1) << LOG_ICM_ENTRIES) + (UINT64_C(1) << LOG_ICM_ACTIONS))
#define BLOCK_BYTES (UINT64_C(1) << LOG_ICM_BLOCK)

static struct steering_memory *
owner_of(const struct card *card, uint64_t address)
{
	return card->icm_blocks != NULL && address - FIRST_ADDRESS < ALL_BYTES ?
		       card->icm_blocks[(address - FIRST_ADDRESS) / BLOCK_BYTES] :
		       NULL;
}

bool
icm_is_free(const struct card *card, uint64_t start, uint64_t length)
{
	if (length == 0 || (start | length) % BLOCK_BYTES != 0 ||
	    start - FIRST_ADDRESS >= ALL_BYTES || length > ALL_BYTES - (start - FIRST_ADDRESS) ||
	    start >> 32 != (start + length - 1) >> 32)
		return false;
	for (uint64_t at = start; at < start + length; at += BLOCK_BYTES) {
		if (owner_of(card, at) != NULL)
			return false;
	}
	return true;
}

static void
assign_blocks(const struct steering_memory *memory, struct steering_memory *owner)
{
	struct card *card = memory->object.context->card;

	if (card->icm_blocks == NULL)
		card->icm_blocks = allocate(ALL_BYTES / BLOCK_BYTES, sizeof(*card->icm_blocks));
	for (uint64_t at = 0; at < memory->length; at += BLOCK_BYTES)
		card->icm_blocks[(memory->start + at - FIRST_ADDRESS) / BLOCK_BYTES] = owner;
}

static void
release_memory(struct object *object)
{
	struct steering_memory *memory = (struct steering_memory *)object;

	/* Linux frees the memory of a program that has died in just this way. */
	if (memory->cached && !object->context->closing && !sim.host->physical)
		card_violation(object->context->card,
			       "steering: the memory at 0x%" PRIx64
			       " was freed without a SYNC_STEERING after its last frame",
			       memory->start);
	assign_blocks(memory, NULL);
	munmap(memory->bytes, memory->length);
}

struct steering_memory *
icm_create(struct context *context, uint64_t start, uint64_t length)
{
	void *bytes = mmap(NULL, length, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct steering_memory *memory;

	if (bytes == MAP_FAILED)
		return NULL;
	/* Or the first entry could cost a whole hugepage. */
	madvise(bytes, length, MADV_NOHUGEPAGE);
	memory = object_create(context, KIND_STEERING_MEMORY, sizeof(*memory), release_memory);
	memory->start = start;
	memory->length = length;
	memory->bytes = bytes;
	assign_blocks(memory, memory);
	return memory;
}

uint8_t *
icm_bytes(const struct card *card, uint64_t address, uint64_t length)
{
	const struct steering_memory *memory = owner_of(card, address);

	if (memory == NULL || length > memory->start + memory->length - address)
		return NULL;
	return memory->bytes + (address - memory->start);
}

const uint8_t *
icm_fetch(const struct card *card, uint64_t address, uint64_t length)
{
	const uint8_t *bytes = icm_bytes(card, address, length);

	if (bytes != NULL)
		owner_of(card, address)->cached = true;
	return bytes;
}

void
icm_sync(const struct card *card)
{
	const struct id_table *table = &card->numbers[KIND_STEERING_MEMORY];

	for (uint32_t i = 0; i < table->size; i++) {
		if (table->slots[i] != NULL)
			((struct steering_memory *)table->slots[i])->cached = false;
	}
}
