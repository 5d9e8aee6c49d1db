/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <limits.h>
#include <net/ethernet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include <infiniband/mlx5dv.h>

#include "card/core/bus.h"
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
#include "card/steering/steer.h"
#include "net/frame.h"
#include "net/lro.h"
#include "net/tunnel.h"
#include "net/wire.h"
#include "sim_control.h"

/* This flag in a byte count lets the card write in front of the buffer, which it never does. */
#define START_PADDING (UINT32_C(1) << 31)

enum {
	/*
	 * A real application has a core to itself. Ours shares one with the card, and
	 * would lose frames whenever it was not running, so a frame waits this long.
	 */
	BUFFER_WAIT_NS = 500 * 1000 * 1000,
	/* Nothing says what padding holds, so it is not zero. */
	PADDING_BYTE = 0xa5,
	LONG_LINE_BYTES = 128,
};

struct looped_frame {
	STAILQ_ENTRY(looped_frame) link;
	const void *sender; /* a transport domain or a context, only compared: it may be gone */
	uint32_t length;
	uint8_t bytes[];
};

static struct delivery
choose_rq(const struct destination *to)
{
	const struct tir *tir = to->tir;
	struct delivery delivery = {.frame = to->frame,
				    .tir = tir,
				    .rq = tir->rq,
				    .tag = to->tag,
				    .metadata = to->metadata};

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
		if (dbrec != rq->producer)
			bus_read(rq->object.context->card, BUS_RECORD, sizeof(__be32));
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
	/* Nobody is about to refill an RQ that has had no WQE since its reset. */
	if (!rq->receive.was_filled)
		return false;
	if (rq->receive.waiting_since == 0)
		rq->receive.waiting_since = nanoseconds();
	return nanoseconds() - rq->receive.waiting_since < BUFFER_WAIT_NS;
}

static size_t
wqe_offset(const struct queue *rq)
{
	return (size_t)(rq->consumer & (rq->ring.size - 1)) * rq->receive.segments * SEGMENT_BYTES;
}

static struct mlx5_wqe_data_seg
read_segment(const struct queue *rq, uint32_t nth)
{
	return *(const volatile struct mlx5_wqe_data_seg *)ring_at(
		&rq->ring, wqe_offset(rq) + nth * SEGMENT_BYTES);
}

/* The card is taken to fetch each line of the RQ once, on entering it. */
static void
count_wqe_fetch(const struct queue *rq)
{
	if (wqe_offset(rq) % BUS_LINE_BYTES == 0 && rq->receive.next_stride == 0)
		bus_read(rq->object.context->card, BUS_RX_WQE,
			 MAX(rq->receive.segments * SEGMENT_BYTES, BUS_LINE_BYTES));
}

/* Writes `length` bytes into a buffer of `room` bytes, and the padding if that is asked for. */
static uint8_t
fill_buffer(struct queue *rq, struct mlx5_wqe_data_seg buffer, uint32_t room, const uint8_t *bytes,
	    uint32_t length)
{
	struct card *card = rq->object.context->card;
	uint32_t line =
		card_has(card, SIM_FEATURE_SHORT_CACHE_LINE) ? BUS_LINE_BYTES : LONG_LINE_BYTES;
	uint64_t end = be64toh(buffer.addr) + length;
	uint32_t padding = rq->receive.pad_end ? MIN(-end % line, room - length) : 0;
	uint8_t syndrome = mkey_write(rq, &buffer, bytes, length);

	bus_write(card, BUS_RX_DATA, end + padding, length + padding);
	if (syndrome == 0 && padding != 0) {
		uint8_t junk[LONG_LINE_BYTES];

		memset(junk, PADDING_BYTE, sizeof(junk));
		buffer.addr = htobe64(end);
		syndrome = mkey_write(rq, &buffer, junk, padding);
	}
	return syndrome;
}

/* A byte count of 0 stands for 2 GB. */
static uint32_t
room_in(const struct mlx5_wqe_data_seg *segment)
{
	uint32_t count = be32toh(segment->byte_count) & ~START_PADDING;

	return count != 0 ? count : UINT32_C(1) << 31;
}

/* Copies a frame into the buffers of the RQ's next WQE. Returns 0 or a syndrome. */
static uint8_t
scatter(struct queue *rq, const uint8_t *bytes, uint32_t length)
{
	uint32_t done = 0;

	for (uint32_t i = 0; i < rq->receive.segments && done < length; i++) {
		struct mlx5_wqe_data_seg segment = read_segment(rq, i);
		uint32_t part = MIN(length - done, room_in(&segment));
		uint8_t syndrome;

		if (be32toh(segment.lkey) == MLX5_INVALID_LKEY)
			break;
		syndrome = fill_buffer(rq, segment, room_in(&segment), bytes + done, part);
		if (syndrome != 0)
			return syndrome;
		done += part;
	}
	return done < length ? MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR : 0;
}

/* Copies a frame into the next free strides. A striding WQE's second segment names its buffer. */
static uint8_t
fill_strides(struct delivery *delivery, const uint8_t *bytes)
{
	struct queue *rq = delivery->rq;
	struct mlx5_wqe_data_seg buffer = read_segment(rq, 1);
	uint32_t offset = rq->receive.next_stride * rq->receive.stride_bytes, room;

	delivery->strides = howmany(delivery->length, rq->receive.stride_bytes);
	/* LRO does not know its length beforehand, so only the CQE tells how many strides it took.
	 */
	if (delivery->joined != NULL && !rq->object.context->card->function->quirks.late_lro &&
	    delivery->strides < rq->receive.strides - rq->receive.next_stride)
		delivery->strides++;
	room = delivery->strides * rq->receive.stride_bytes;
	if (delivery->strides > rq->receive.strides - rq->receive.next_stride ||
	    offset + room > room_in(&buffer))
		return MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR;
	buffer.addr = htobe64(be64toh(buffer.addr) + offset);
	return fill_buffer(rq, buffer, room, bytes, delivery->length);
}

/* Writes the CQE, and moves on to the next WQE unless this one has strides left. */
static void
complete(struct delivery *delivery)
{
	struct queue *rq = delivery->rq;

	delivery->first_stride = rq->receive.next_stride;
	sim.model->write_rx_cqe(delivery, rq->consumer);
	rq->receive.next_stride += delivery->strides;
	if (rq->receive.next_stride == rq->receive.strides) {
		rq->receive.next_stride = 0;
		rq->consumer++;
	}
}

static uint32_t
stripped_bytes(const struct delivery *delivery)
{
	return delivery->rq->receive.strip_vlan && delivery->frame->tag_type == ETH_P_8021Q ?
		       VLAN_TAG_BYTES :
		       0;
}

static uint32_t
delivered_length(const struct delivery *delivery)
{
	return delivery->frame->length - stripped_bytes(delivery) +
	       (delivery->rq->receive.keep_fcs ? ETH_FCS_LEN : 0);
}

/* A frame never spans two striding WQEs, so a filler uses up a rest that is too short for it. */
static void
write_filler_if_due(const struct delivery *delivery)
{
	struct queue *rq = delivery->rq;
	uint32_t left = rq->receive.strides - rq->receive.next_stride;

	if (rq->receive.next_stride == 0 || rq->state != QUEUE_READY ||
	    delivered_length(delivery) <= left * rq->receive.stride_bytes)
		return;
	rq->object.context->card->account.rx_fillers++;
	complete(&(struct delivery){.rq = rq, .strides = left});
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
	static uint8_t edited[MAX_LRO_FRAME + ETH_FCS_LEN];
	const struct frame *frame = delivery->frame;
	const struct queue *rq = delivery->rq;
	uint32_t cut = stripped_bytes(delivery);
	uint32_t length = frame->length - cut;

	delivery->length = delivered_length(delivery);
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
	unsigned int frames = delivery->joined != NULL ? delivery->joined->segments : 1;
	const uint8_t *bytes;
	uint8_t syndrome;
	bool injected;

	if (rq->state != QUEUE_READY) {
		card->account.rx_not_ready += frames;
		return;
	}
	/* Two rules may lead one frame into the same RQ. */
	write_filler_if_due(delivery);
	if (!rq_has_wqe(rq)) {
		while (frames-- > 0)
			count_no_buffer(card, rq);
		return;
	}
	rq->receive.starved = false;
	rq->receive.was_filled = true;
	rq->receive.waiting_since = 0;
	count_wqe_fetch(rq);
	injected = countdown_fires(failing);
	bytes = apply_rq_offloads(delivery);
	syndrome = injected		    ? failing->value :
		   rq->receive.strides != 0 ? fill_strides(delivery, bytes) :
					      scatter(rq, bytes, delivery->length);
	if (syndrome == MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR &&
	    card->function->quirks.loss == SIM_LOSS_SMALL_BUFFER) {
		card->port->counters.lost[SIM_LOSS_SMALL_BUFFER]++;
		return;
	}
	if (syndrome != 0) {
		/* A frame that is too long costs one WQE, and the RQ carries on. */
		if (injected || syndrome != MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR)
			rq->state = QUEUE_ERROR;
		rq->receive.next_stride = 0;
		rq->receive.failed_length = delivery->length;
		queue_complete_in_error(rq, rq->consumer++, 0, syndrome);
		rq->receive.failed_length = 0;
		return;
	}
	bus_count_received(card);
	complete(delivery);
}

/* One LRO session is open at a time. It ends with its round, if nothing has ended it before. */
static struct {
	struct delivery delivery; /* its RQ is NULL unless a session is open */
	struct lro_session session;
} lro;

static void
end_lro_session(struct card *card)
{
	if (lro.delivery.rq == NULL)
		return;
	lro.delivery.frame = &lro.session.frame;
	lro.delivery.joined = lro.session.segments > 1 ? &lro.session : NULL;
	deliver(card, &lro.delivery);
	lro.delivery.rq = NULL;
}

static bool
begins_lro_session(const struct delivery *delivery)
{
	const struct tir_offloads *offloads = tir_offloads_in(delivery->tir, delivery->rq);

	if (!(offloads->lro_versions & (delivery->frame->ip_version == 4 ? LRO_IPV4 : LRO_IPV6)) ||
	    !lro_begin(&lro.session, delivery->frame, offloads->lro_bytes))
		return false;
	if (delivery->rq->receive.keep_fcs)
		violation(&delivery->rq->object, "it keeps the FCS, and gets frames by LRO");
	lro.delivery = *delivery;
	return true;
}

/* Adds the frame to the open session, or else ends that. */
static bool
continues_lro_session(struct card *card, const struct verdict *verdict)
{
	if (lro.delivery.rq != NULL && verdict->count == 1 &&
	    verdict->to[0].tir == lro.delivery.tir && verdict->to[0].tag == lro.delivery.tag &&
	    verdict->to[0].metadata == lro.delivery.metadata &&
	    lro_append(&lro.session, verdict->to[0].frame))
		return true;
	end_lro_session(card);
	return false;
}

static const void *
domain_or_context(const struct object *domain, const struct object *object)
{
	return domain != NULL ? (const void *)domain : object->context;
}

/* The sender is NULL for a frame from the wire. A TIR turns its own domain's frames away. */
static void
turn_own_frames_away(const void *sender, const struct frame *frame, struct verdict *verdict)
{
	unsigned int wanted = frame->bytes[0] & 1 ? LOOPBACK_MULTICAST : LOOPBACK_UNICAST, kept = 0;

	for (unsigned int i = 0; i < verdict->count; i++) {
		const struct tir *tir = verdict->to[i].tir;

		if (domain_or_context(tir->domain, &tir->object) != sender ||
		    (tir->self_loopback & wanted))
			verdict->to[kept++] = verdict->to[i];
	}
	verdict->count = kept;
}

/* Steers and delivers one frame. Returns false if the frame is to wait for a WQE. */
static bool
receive_frame(struct card *card, const void *sender, uint8_t *bytes, uint32_t length, bool may_wait)
{
	struct delivery deliveries[MAX_DESTINATIONS];
	struct verdict verdict;
	struct frame frame;

	frame_parse(&frame, bytes, length);
	tunnel_find(&frame, &card->parser);
	steer_received(card, &frame, &verdict);
	turn_own_frames_away(sender, &frame, &verdict);
	if (continues_lro_session(card, &verdict)) {
		steer_count(&verdict);
		count_at_vport(&card->port->counters, SIM_RX, bytes, length);
		return true;
	}
	for (unsigned int i = 0; i < verdict.count; i++) {
		deliveries[i] = choose_rq(&verdict.to[i]);
		write_filler_if_due(&deliveries[i]);
		if (may_wait && should_wait_for_wqe(deliveries[i].rq))
			return false;
	}
	steer_count(&verdict);
	count_at_vport(&card->port->counters, SIM_RX, bytes, length);
	for (unsigned int i = 0; i < verdict.count; i++) {
		if (verdict.count > 1 || !begins_lro_session(&deliveries[i]))
			deliver(card, &deliveries[i]);
	}
	card->account.rx_no_rule += verdict.count == 0;
	card->port->counters.matched_no_rule += verdict.count == 0 && verdict.missed;
	return true;
}

bool
receive_looped(const struct queue *sq, uint8_t *bytes, uint32_t length)
{
	const void *sender = domain_or_context(sq->send.domain, &sq->object);
	struct card *card = sq->object.context->card;
	struct verdict verdict;
	struct looped_frame *looped;
	struct frame frame;

	/* The kernel turns loopback on for a second context, or for a QP that asks for it. */
	if (card->loopback_qps == 0 && card->account.contexts < 2)
		return false;
	frame_parse(&frame, bytes, length);
	tunnel_find(&frame, &card->parser);
	/* A frame for the port's own address turns round even if a rule then drops it. */
	steer_received(card, &frame, &verdict);
	if (verdict.count > 0 || memcmp(bytes, card->netdev.address, ETH_ALEN) != 0) {
		turn_own_frames_away(sender, &frame, &verdict);
		if (verdict.count == 0)
			return false;
	}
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
	enum sim_port_loss loss = card->function->quirks.loss;

	if (!card->netdev.link)
		return &card->account.lost_to_link;
	if (loss != SIM_LOSS_NONE && loss < SIM_LOSS_SMALL_BUFFER)
		return &card->port->counters.lost[loss];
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
		card->port->counters.oversize += dropped == &card->account.rx_oversize;
		if (dropped == NULL || dropped == &card->account.rx_not_listed)
			count_on_wire(&card->port->counters, SIM_RX, length);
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
	end_lro_session(card);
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
		cq_catch_up(rq->cq, false);
	}
	cq_raise_events(card);
	return moved;
}
