/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <limits.h>
#include <net/ethernet.h>
#include <stdlib.h>
#include <sys/queue.h>

#include <infiniband/mlx5dv.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/model.h"
#include "card/core/object.h"
#include "card/core/port.h"
#include "card/core/util.h"
#include "card/core/violation.h"
#include "card/cq.h"
#include "card/mkey.h"
#include "card/queue.h"
#include "card/receive.h"
#include "card/ring.h"
#include "card/rss.h"
#include "card/steering.h"
#include "net/frame.h"
#include "net/wire.h"
#include "sim_control.h"

enum {
	/*
	 * A real application has a core to itself. Ours shares one with the card, and
	 * would lose frames whenever it was not running, so a frame waits this long.
	 */
	BUFFER_WAIT_NS = 500 * 1000 * 1000,
};

struct looped_frame {
	STAILQ_ENTRY(looped_frame) link;
	const struct context *sender; /* only compared: it may be gone */
	uint32_t length;
	uint8_t bytes[];
};

static struct delivery
choose_rq(const struct rule *rule, const struct frame *frame)
{
	const struct tir *tir = rule->tir;
	struct delivery delivery = {.frame = frame, .rq = tir->rq, .tag = rule->tag};

	if (tir->rqt != NULL) {
		sim.model->hash(&delivery, tir);
		delivery.rq = tir->rqt->queues[delivery.hash & (tir->rqt->size - 1)];
	}
	return delivery;
}

/* Returns whether a WQE is posted. It rereads the doorbell record once those seen are used up. */
static bool
rq_has_wqe(struct queue *rq)
{
	uint16_t dbrec;

	if (rq->state == QUEUE_ERROR ? ring_is_stale(&rq->ring) :
				       !ring_check(&rq->ring, &rq->object)) {
		rq->state = QUEUE_ERROR;
		return false;
	}
	if (rq->consumer != rq->producer)
		return true;
	dbrec = ring_read_dbrec(&rq->ring, MLX5_RCV_DBR);
	if ((uint16_t)(dbrec - rq->consumer) <= rq->ring.size) {
		rq->producer = dbrec;
	} else if (rq->state == QUEUE_READY) {
		violation(&rq->object,
			  "ring overrun: posted up to descriptor %u, used up to %u, in %u entries",
			  dbrec, rq->consumer, rq->ring.size);
		rq->state = QUEUE_ERROR;
	}
	return rq->consumer != rq->producer;
}

static bool
should_wait_for_wqe(struct queue *rq)
{
	if (rq->state != QUEUE_READY || rq_has_wqe(rq) || rq->receive.starved)
		return false;
	if (rq->receive.waiting_since == 0)
		rq->receive.waiting_since = nanoseconds();
	return nanoseconds() - rq->receive.waiting_since < BUFFER_WAIT_NS;
}

/* Copies a frame into the buffers of the RQ's next WQE. Returns 0 or a syndrome. */
static uint8_t
scatter(struct queue *rq, const uint8_t *bytes, uint32_t length)
{
	size_t wqe =
		(size_t)(rq->consumer & (rq->ring.size - 1)) * rq->receive.segments * SEGMENT_BYTES;
	uint32_t done = 0;

	for (uint32_t i = 0; i < rq->receive.segments && done < length; i++) {
		const volatile struct mlx5_wqe_data_seg *posted =
			ring_at(&rq->ring, wqe + i * SEGMENT_BYTES);
		struct mlx5_wqe_data_seg segment = *posted;
		uint32_t room = be32toh(segment.byte_count), part = length - done;
		uint8_t syndrome;

		if (be32toh(segment.lkey) == MLX5_INVALID_LKEY)
			break;
		/* A byte count of 0 stands for 2 GB. */
		if (room != 0 && room < part)
			part = room;
		syndrome = mkey_write(rq, &segment, bytes + done, part);
		if (syndrome != 0)
			return syndrome;
		done += part;
	}
	return done < length ? MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR : 0;
}

static void
count_no_buffer(struct card *card, struct queue *rq)
{
	struct counter *counter =
		object_by_number(rq->object.context, KIND_COUNTER, rq->receive.counter);

	card->account.rx_no_buffer++;
	rq->receive.starved = true;
	if (counter != NULL) {
		counter->out_of_buffer++;
	} else if (rq->receive.counter == PORT_COUNTER && sim.model->has_out_of_buffer_counter) {
		card->port->out_of_buffer++;
		card->out_of_buffer_changed = true;
	}
}

/* Strips the VLAN tag and appends the FCS if the RQ asks, and returns the bytes to scatter. */
static const uint8_t *
apply_rq_offloads(struct delivery *delivery)
{
	static uint8_t edited[MAX_FRAME + ETH_FCS_LEN];
	const struct frame *frame = delivery->frame;
	const struct queue *rq = delivery->rq;
	uint32_t cut =
		rq->receive.strip_vlan && frame->tag_type == ETH_P_8021Q ? VLAN_TAG_BYTES : 0;
	uint32_t length = frame->length - cut;

	delivery->length = length + (rq->receive.keep_fcs ? ETH_FCS_LEN : 0);
	delivery->vlan_stripped = cut != 0;
	if (cut == 0 && !rq->receive.keep_fcs)
		return frame->bytes;
	raw_copy(edited, frame->bytes, VLAN_TAG_AT);
	raw_copy(edited + VLAN_TAG_AT, frame->bytes + VLAN_TAG_AT + cut, length - VLAN_TAG_AT);
	if (rq->receive.keep_fcs) {
		uint32_t fcs = htole32(frame_fcs(frame));

		raw_copy(edited + length, &fcs, sizeof(fcs));
	}
	return edited;
}

static void
deliver(struct card *card, struct delivery *delivery)
{
	struct countdown *failing = &card->failing_wqe[SIM_RX];
	struct queue *rq = delivery->rq;
	const uint8_t *bytes;
	uint8_t syndrome;
	bool injected;

	if (rq->state != QUEUE_READY) {
		card->account.rx_not_ready++;
		return;
	}
	if (!rq_has_wqe(rq)) {
		count_no_buffer(card, rq);
		return;
	}
	rq->receive.starved = false;
	rq->receive.waiting_since = 0;
	injected = countdown_fires(failing);
	bytes = apply_rq_offloads(delivery);
	syndrome = injected ? failing->value : scatter(rq, bytes, delivery->length);
	if (syndrome != 0) {
		/* A frame that is too long costs one WQE, and the RQ carries on. */
		if (injected || syndrome != MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR)
			rq->state = QUEUE_ERROR;
		rq->receive.failed_length = delivery->length;
		queue_complete_in_error(rq, rq->consumer++, 0, syndrome);
		rq->receive.failed_length = 0;
		return;
	}
	card->account.rx_frames++;
	sim.model->write_rx_cqe(delivery, rq->consumer++);
}

/* The sender is NULL for a frame from the wire. A TIR turns its own context's frames away. */
static unsigned int
find_rules(const struct card *card, const struct context *sender, const struct frame *frame,
	   const struct rule *rules[MAX_DESTINATIONS])
{
	unsigned int wanted = frame->bytes[0] & 1 ? LOOPBACK_MULTICAST : LOOPBACK_UNICAST;
	unsigned int count = steering_match(card, frame, rules), kept = 0;

	for (unsigned int i = 0; i < count; i++) {
		if (rules[i]->tir->object.context != sender ||
		    (rules[i]->tir->self_loopback & wanted))
			rules[kept++] = rules[i];
	}
	return kept;
}

/* Steers and delivers one frame. Returns false if the frame is to wait for a WQE. */
static bool
receive_frame(struct card *card, const struct context *sender, uint8_t *bytes, uint32_t length,
	      bool may_wait)
{
	struct delivery deliveries[MAX_DESTINATIONS];
	const struct rule *rules[MAX_DESTINATIONS];
	struct frame frame;
	unsigned int count;

	frame_parse(&frame, bytes, length);
	count = find_rules(card, sender, &frame, rules);
	for (unsigned int i = 0; i < count; i++) {
		deliveries[i] = choose_rq(rules[i], &frame);
		if (may_wait && should_wait_for_wqe(deliveries[i].rq))
			return false;
	}
	for (unsigned int i = 0; i < count; i++)
		deliver(card, &deliveries[i]);
	card->account.rx_no_rule += count == 0;
	return true;
}

bool
receive_looped(const struct context *sender, uint8_t *bytes, uint32_t length)
{
	const struct rule *rules[MAX_DESTINATIONS];
	struct card *card = sender->card;
	struct looped_frame *looped;
	struct frame frame;

	/* The kernel turns loopback on for a second context, or for a QP that asks for it. */
	if (card->loopback_qps == 0 && card->account.contexts < 2)
		return false;
	frame_parse(&frame, bytes, length);
	if (find_rules(card, sender, &frame, rules) == 0)
		return false;
	looped = allocate(1, sizeof(*looped) + length);
	looped->sender = sender;
	looped->length = length;
	raw_copy(looped->bytes, bytes, length);
	if (card->looped_count++ == 0)
		STAILQ_INIT(&card->looped);
	STAILQ_INSERT_TAIL(&card->looped, looped, link);
	card->account.looped_frames++;
	return true;
}

static bool
drain_loopback(struct card *card, bool may_wait)
{
	unsigned int before = card->looped_count;

	for (; card->looped_count != 0; card->looped_count--) {
		struct looped_frame *looped = STAILQ_FIRST(&card->looped);

		if (looped->length > card->netdev.mtu + sim.model->mtu_overhead)
			card->account.rx_oversize++;
		else if (!receive_frame(card, looped->sender, looped->bytes, looped->length,
					may_wait))
			break;
		STAILQ_REMOVE_HEAD(&card->looped, link);
		free(looped);
	}
	return card->looped_count != before;
}

/* Returns the counter for a frame that the port drops before steering, or NULL if it passes. */
static uint64_t *
drop_counter_for(struct card *card, const uint8_t *bytes, uint32_t length)
{
	if (!card->netdev.link)
		return &card->account.lost_to_link;
	if (length > card->netdev.mtu + sim.model->mtu_overhead)
		return &card->account.rx_oversize;
	if (!card_has(card, SIM_FEATURE_PROMISCUOUS) && !port_accepts_address(card, bytes))
		return &card->account.rx_not_listed;
	return NULL;
}

static bool
drain_wire(struct card *card, unsigned int budget, bool may_wait)
{
	bool netdev_is_fresh = false;
	unsigned int taken = 0;
	struct wire_end wire;
	uint32_t length;
	uint8_t *bytes;

	if (!wire_begin_reading(&wire, &card->port->inbound))
		return false;
	sim.host->read_port(card, false);
	for (; taken < budget && (bytes = wire_peek(&wire, &length)) != NULL; taken++) {
		uint64_t *dropped = drop_counter_for(card, bytes, length);

		/* The settings may have just changed, so they are read again before a drop. */
		if (dropped != NULL && !netdev_is_fresh) {
			sim.host->read_port(card, true);
			netdev_is_fresh = true;
			dropped = drop_counter_for(card, bytes, length);
		}
		if (dropped != NULL)
			++*dropped;
		else if (!receive_frame(card, NULL, bytes, length, may_wait))
			break;
		wire_pop(&wire, length);
	}
	wire_end_reading(&wire);
	return taken != 0;
}

bool
receive_round(struct card *card, unsigned int budget, bool may_wait)
{
	struct queue *rq;
	bool moved;

	if (!LIST_EMPTY(&card->function->contexts))
		sim.host->read_port(card, false);
	moved = drain_loopback(card, may_wait);
	moved |= drain_wire(card, budget, may_wait);
	if (card->out_of_buffer_changed)
		card->out_of_buffer_changed = card_has(card, SIM_FEATURE_HW_COUNTERS) &&
					      !sim.host->publish_out_of_buffer(card);
	LIST_FOREACH(rq, &card->rqs, link) {
		while (rq->state == QUEUE_ERROR && rq->flush_in_error && rq_has_wqe(rq)) {
			queue_complete_in_error(rq, rq->consumer++, 0,
						MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
			moved = true;
		}
		if (sim.model->flush_cq != NULL)
			sim.model->flush_cq(rq->cq);
	}
	cq_raise_events(card);
	return moved;
}

int
receive_add_rule(struct card *card, struct rule *rule)
{
	int error = steering_check(rule);

	if (error != 0)
		return error;
	if (LIST_EMPTY(&card->rules) && !sim.paused)
		receive_round(card, UINT_MAX, false);
	return steering_add(card, rule);
}
