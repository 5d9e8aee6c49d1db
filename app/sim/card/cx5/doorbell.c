/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A BlueFlame register is plain memory here, and SQs share one, so a store can be overwritten
 * before the card looks. Any doorbell on a UAR page therefore makes it read the doorbell record
 * of each SQ on that page. A WQE with no doorbell after it is never sent.
 */

#include <endian.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include <infiniband/mlx5dv.h>

#include "card/core/bus.h"
#include "card/core/util.h"
#include "card/core/violation.h"
#include "card/cx5/doorbell.h"
#include "card/cx5/flow/loop_qp.h"
#include "card/queue.h"
#include "card/ring.h"

/* Returns how many bytes of a WQE came with its doorbell, and forgets them. The ring has them too.
 */
static size_t
take_blueflame(__be64 *doorbell, uint64_t value)
{
	const size_t rest = MLX5_SEND_WQE_BB - sizeof(*doorbell);

	if (all_zero(doorbell + 1, rest))
		return 0;
	memset(doorbell + 1, 0, rest);
	return roundup((uint8_t)value * SEGMENT_BYTES, MLX5_SEND_WQE_BB);
}

/* Counts a doorbell, and the reads of the record and of the new WQEBBs that follow from it. */
static void
count_doorbell(const struct queue *sq, uint16_t wqebbs, size_t pushed)
{
	struct card *card = sq->object.context->card;
	size_t bytes = (size_t)wqebbs * MLX5_SEND_WQE_BB;

	bus_doorbell(card, MAX(pushed, sizeof(__be64)));
	if (bytes == pushed)
		return;
	bus_read(card, BUS_TX_RECORD, sizeof(__be32));
	bus_read(card, BUS_TX_WQE, bytes);
}

/*
 * Takes the SQ's producer index from its doorbell record. `named` says that the doorbell carried
 * this SQ's number, and then `named_index` is the WQE index that it carried. `pushed` is
 * the length of its BlueFlame write, or 0.
 */
static void
read_sq_dbrec(struct queue *sq, bool named, uint16_t named_index, size_t pushed)
{
	uint16_t dbrec;

	if (sq->state == QUEUE_RESET || (!named && ring_is_stale(&sq->ring)))
		return;
	if (!ring_check(&sq->ring, &sq->object)) {
		queue_halt(sq);
		return;
	}
	dbrec = ring_read_dbrec(&sq->ring, MLX5_SND_DBR);
	if (!named && dbrec == sq->send.dbrec_seen)
		return;
	sq->send.dbrec_seen = dbrec;
	if (sq->state == QUEUE_ERROR) {
		if ((uint16_t)(dbrec - sq->consumer) <= sq->ring.size)
			sq->producer = dbrec;
	} else if (named && (uint16_t)(dbrec - named_index - 1) >= UINT16_MAX - sq->ring.size / 2) {
		violation(&sq->object, "doorbell for descriptor %u rung while the record says %u",
			  named_index, dbrec);
		queue_halt(sq);
	} else if ((uint16_t)(dbrec - sq->send.reported) > sq->ring.size) {
		/* Only a CQE tells the driver that it may reuse a WQEBB. */
		violation(&sq->object,
			  "ring overrun: posted up to block %u, completed up to %u, in %u blocks",
			  dbrec, sq->send.reported, sq->ring.size);
		queue_halt(sq);
	} else {
		if (dbrec != sq->producer)
			count_doorbell(sq, dbrec - sq->producer, named ? pushed : 0);
		sq->producer = dbrec;
	}
}

void
cx5_poll_doorbells(struct queue *sq)
{
	uint8_t *page = sq->send.uar_page;

	for (unsigned int i = 0; i < BLUEFLAME_REGISTERS; i++) {
		__be64 *doorbell = blueflame_register(page, i);
		struct queue *other;
		bool known = false;
		uint64_t value;
		uint32_t number;
		size_t pushed;

		if (__atomic_load_n(doorbell, __ATOMIC_RELAXED) == 0)
			continue;
		/* A doorbell is the first eight bytes of a WQE's control segment. */
		value = be64toh(__atomic_exchange_n(doorbell, 0, __ATOMIC_ACQUIRE));
		number = (uint32_t)value >> 8;
		pushed = take_blueflame(doorbell, value);
		LIST_FOREACH(other, &sq->object.context->card->sqs, link) {
			if (other->send.uar_page != page)
				continue;
			known |= other->object.number == number;
			read_sq_dbrec(other, other->object.number == number, value >> 40, pushed);
		}
		if (is_loop_qp_number(number))
			loop_qps_serve(sq->object.context->card);
		else if (!known)
			violation(&sq->object,
				  "a doorbell on its UAR names 0x%x, which is not there", number);
	}
}

void
cx5_check_stopping_sq(struct queue *sq)
{
	uint16_t dbrec;

	cx5_poll_doorbells(sq);
	if (sq->state != QUEUE_READY || ring_is_stale(&sq->ring))
		return;
	dbrec = ring_read_dbrec(&sq->ring, MLX5_SND_DBR);
	if (dbrec != sq->send.dbrec_seen)
		violation(&sq->object, "doorbell never rung for blocks %u to %u", sq->producer,
			  (uint16_t)(dbrec - 1));
}
