/* SPDX-License-Identifier: BSD-3-Clause */

/* Frames from the wire to receive queues. */

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "card/steering.h"
#include "net/wire.h"
#include "uverbs/core/events.h"
#include "uverbs/core/netdev.h"

enum {
	/* The kernel sets the port's limit this far above the MTU: a header and one VLAN tag. */
	MTU_OVERHEAD = ETH_HLEN + 4,
	CX3_MTU_OVERHEAD = MTU_OVERHEAD + 4, /* two tags */
	/*
	 * A real application has a core to itself. Ours shares one with the card, and
	 * would lose frames whenever it was not running, so a frame waits this long.
	 */
	BUFFER_WAIT_NS = 500 * 1000 * 1000,
	/* In a completion's hds_ip_ext. */
	CQE_L2_OK = 1 << 0,
	/* In its l4_hdr_type_etc. */
	CQE_VLAN_STRIPPED = 1 << 0,
	CQE_IP_OPTIONS = 1 << 1,
	CQE_L3_SHIFT = 2,
	CQE_TCP = 1 << 4,
	CQE_UDP = 2 << 4,
	CQE_TCP_EMPTY_ACK = 3 << 4,
	CQE_TCP_ACK_WITH_DATA = 4 << 4,
	CQE_FRAGMENT = 1 << 7,
	/* In its hash type. */
	HASHED_IPV4 = 1 << 2,
	HASHED_IPV6 = 2 << 2,
	HASHED_TCP = 1 << 6,
	HASHED_UDP = 2 << 6,
};

struct looped_frame {
	STAILQ_ENTRY(looped_frame) link;
	const struct context *sender; /* only compared: it may be gone */
	uint32_t length;
	uint8_t bytes[];
};

struct delivery {
	struct queue *rq;
	uint32_t tag;
	uint32_t hash;
	uint8_t hash_type;
};

/* Fields that the frame lacks are left out of the hash. */
static void
hash_frame(struct delivery *delivery, const struct tir *tir, const struct frame *frame)
{
	unsigned int fields = frame->ip_version == tir->ip_version ? tir->fields : 0;
	unsigned int position = 0, size = frame->address_bytes;
	const struct toeplitz *toeplitz = &tir->toeplitz;

	if (frame->l4 == NULL || frame->protocol != tir->protocol)
		fields &= ~HASH_PORTS;
	if (fields & HASH_SOURCE_IP)
		delivery->hash ^= toeplitz_part(toeplitz, &position, frame->addresses, size);
	if (fields & HASH_DESTINATION_IP)
		delivery->hash ^= toeplitz_part(toeplitz, &position, frame->addresses + size, size);
	if (fields & HASH_SOURCE_PORT)
		delivery->hash ^= toeplitz_part(toeplitz, &position, frame->l4, 2);
	if (fields & HASH_DESTINATION_PORT)
		delivery->hash ^= toeplitz_part(toeplitz, &position, frame->l4 + 2, 2);
	if (fields & HASH_IP)
		delivery->hash_type |= frame->ip_version == 4 ? HASHED_IPV4 : HASHED_IPV6;
	if (fields & HASH_PORTS)
		delivery->hash_type |= frame->protocol == IPPROTO_TCP ? HASHED_TCP : HASHED_UDP;
}

static struct delivery
choose_queue(const struct rule *rule, const struct frame *frame)
{
	const struct tir *tir = rule->tir;
	struct delivery delivery = {.rq = tir->queue, .tag = rule->tag};

	if (tir->table != NULL) {
		if (sim.connectx3)
			delivery.hash = mlx4_hash(tir, frame);
		else
			hash_frame(&delivery, tir, frame);
		delivery.rq = tir->table->queues[delivery.hash & (tir->table->size - 1)];
	}
	return delivery;
}

static uint8_t
header_types(const struct frame *frame)
{
	uint8_t types =
		(frame->fragment ? CQE_FRAGMENT : 0) | (frame->ip_options ? CQE_IP_OPTIONS : 0);

	if (frame->ip_version == 4)
		types |= MLX5_CQE_L3_HDR_TYPE_IPV4 << CQE_L3_SHIFT;
	else if (frame->ip_version == 6)
		types |= MLX5_CQE_L3_HDR_TYPE_IPV6 << CQE_L3_SHIFT;
	if (frame->l4 == NULL)
		return types;
	if (frame->protocol == IPPROTO_UDP)
		return types | CQE_UDP;
	if (!(frame->l4[TCP_FLAGS_AT] & TH_ACK))
		return types | CQE_TCP;
	if (frame->l4 - frame->bytes + frame->l4_length > frame_tcp_payload_at(frame))
		return types | CQE_TCP_ACK_WITH_DATA;
	return types | CQE_TCP_EMPTY_ACK;
}

/* Rereads the doorbell record once the descriptors seen before are used up. */
static bool
has_descriptor(struct queue *rq)
{
	uint16_t record;

	if (rq->state == QUEUE_ERROR ? ring_is_stale(&rq->ring) :
				       !ring_check(&rq->ring, &rq->object)) {
		rq->state = QUEUE_ERROR;
		return false;
	}
	if (rq->consumer != rq->producer)
		return true;
	record = ring_record(&rq->ring, MLX5_RCV_DBR);
	if ((uint16_t)(record - rq->consumer) <= rq->ring.size) {
		rq->producer = record;
	} else if (rq->state == QUEUE_READY) {
		violation(&rq->object,
			  "ring overrun: posted up to descriptor %u, used up to %u, in %u entries",
			  record, rq->consumer, rq->ring.size);
		rq->state = QUEUE_ERROR;
	}
	return rq->consumer != rq->producer;
}

static bool
worth_waiting_for(struct queue *rq)
{
	if (rq->state != QUEUE_READY || has_descriptor(rq) || rq->receive.starved)
		return false;
	if (rq->receive.waiting_since == 0)
		rq->receive.waiting_since = nanoseconds();
	return nanoseconds() - rq->receive.waiting_since < BUFFER_WAIT_NS;
}

static uint8_t
scatter(struct queue *rq, const uint8_t *bytes, uint32_t length)
{
	const volatile struct mlx5_wqe_data_seg *segments =
		(const struct mlx5_wqe_data_seg *)rq->ring.entries.start +
		(rq->consumer & (rq->ring.size - 1)) * rq->receive.segments;
	uint32_t done = 0;

	for (uint32_t i = 0; i < rq->receive.segments && done < length; i++) {
		struct mlx5_wqe_data_seg segment = segments[i];
		uint32_t room = be32toh(segment.byte_count), part = length - done;
		uint8_t syndrome;

		if (be32toh(segment.lkey) == MLX5_INVALID_LKEY)
			break;
		/* A count of 0 stands for 2 GB. */
		if (room != 0 && room < part)
			part = room;
		syndrome = key_write(rq, &segment, bytes + done, part);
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
	} else if (!rq->object.devx && !sim.connectx3) {
		/* The kernel ties the queues of verbs to the port's counter. */
		card->port->out_of_buffer++;
		card->out_of_buffer_changed = true;
	}
}

/* Returns the bytes that the queue's buffers get. The completion has their count. */
static const uint8_t *
edit(const struct queue *rq, const struct frame *frame, union cqe *cqe)
{
	static uint8_t edited[MAX_FRAME + ETH_FCS_LEN];
	uint32_t cut =
		rq->receive.strip_vlan && frame->tag_type == ETH_P_8021Q ? VLAN_TAG_BYTES : 0;
	uint32_t length = frame->length - cut;

	cqe->plain.byte_cnt = htobe32(length + (rq->receive.keep_fcs ? ETH_FCS_LEN : 0));
	if (cut == 0 && !rq->receive.keep_fcs)
		return frame->bytes;
	raw_copy(edited, frame->bytes, VLAN_TAG_AT);
	raw_copy(edited + VLAN_TAG_AT, frame->bytes + VLAN_TAG_AT + cut, length - VLAN_TAG_AT);
	if (cut != 0) {
		cqe->plain.l4_hdr_type_etc |= CQE_VLAN_STRIPPED;
		cqe->plain.vlan_info = htobe16(load_be16(frame->bytes + ETH_HLEN));
	}
	if (rq->receive.keep_fcs) {
		uint32_t fcs = htole32(frame_fcs(frame));

		raw_copy(edited + length, &fcs, sizeof(fcs));
	}
	return edited;
}

static void
deliver(struct card *card, const struct delivery *delivery, const struct frame *frame)
{
	struct countdown *failing = &card->failing_descriptor[SIM_RX];
	struct queue *rq = delivery->rq;
	union cqe cqe = {.words = {0}};
	const uint8_t *bytes;
	uint8_t syndrome;
	bool injected;

	if (rq->state != QUEUE_READY) {
		card->account.rx_not_ready++;
		return;
	}
	if (!has_descriptor(rq)) {
		count_no_buffer(card, rq);
		return;
	}
	rq->receive.starved = false;
	rq->receive.waiting_since = 0;
	injected = countdown_fires(failing);
	bytes = edit(rq, frame, &cqe);
	syndrome = injected ? failing->value : scatter(rq, bytes, be32toh(cqe.plain.byte_cnt));
	if (syndrome != 0) {
		/* A frame that is too long costs one descriptor, and the queue carries on. */
		if (injected || syndrome != MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR)
			rq->state = QUEUE_ERROR;
		complete_in_error(rq, rq->consumer++, 0, syndrome);
		return;
	}
	card->account.rx_frames++;
	if (sim.connectx3) {
		mlx4_complete_receive(rq, frame, be32toh(cqe.plain.byte_cnt), delivery->hash);
		return;
	}
	cqe.rss.hash = htobe32(delivery->hash);
	cqe.rss.hash_type = delivery->hash_type;
	cqe.plain.hds_ip_ext = CQE_L2_OK;
	if (card_has(card, SIM_FEATURE_CHECKSUM))
		cqe.plain.hds_ip_ext |= (frame_l3_checksum_ok(frame) ? MLX5_CQE_L3_OK : 0) |
					(frame_l4_checksum_ok(frame) ? MLX5_CQE_L4_OK : 0);
	cqe.plain.l4_hdr_type_etc |= header_types(frame);
	cqe.plain.srqn_uidx = htobe32(rq->user_index);
	cqe.plain.sop_drop_qpn = htobe32(delivery->tag);
	cqe.plain.wqe_counter = htobe16(rq->consumer++);
	cqe.plain.op_own = MLX5_CQE_RESP_SEND << 4;
	complete_receive(rq, &cqe);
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

/* False if the frame is to wait for now. */
static bool
receive_frame(struct card *card, const struct context *sender, uint8_t *bytes, uint32_t length,
	      bool patient)
{
	struct delivery deliveries[MAX_DESTINATIONS];
	const struct rule *rules[MAX_DESTINATIONS];
	struct frame frame;
	unsigned int count;

	frame_parse(&frame, bytes, length);
	count = find_rules(card, sender, &frame, rules);
	for (unsigned int i = 0; i < count; i++) {
		deliveries[i] = choose_queue(rules[i], &frame);
		if (patient && worth_waiting_for(deliveries[i].rq))
			return false;
	}
	for (unsigned int i = 0; i < count; i++)
		deliver(card, &deliveries[i], &frame);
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
empty_loop(struct card *card, bool patient)
{
	unsigned int before = card->looped_count;

	for (; card->looped_count != 0; card->looped_count--) {
		struct looped_frame *looped = STAILQ_FIRST(&card->looped);

		if (looped->length > card->netdev.mtu + MTU_OVERHEAD)
			card->account.rx_oversize++;
		else if (!receive_frame(card, looped->sender, looped->bytes, looped->length,
					patient))
			break;
		STAILQ_REMOVE_HEAD(&card->looped, link);
		free(looped);
	}
	return card->looped_count != before;
}

/* The counter for a frame that the port turns away, or NULL. */
static uint64_t *
refusal(struct card *card, const uint8_t *bytes, uint32_t length)
{
	if (!card->netdev.link)
		return &card->account.lost_to_link;
	if (length > card->netdev.mtu + (sim.connectx3 ? CX3_MTU_OVERHEAD : MTU_OVERHEAD))
		return &card->account.rx_oversize;
	if (!card_has(card, SIM_FEATURE_PROMISCUOUS) && !netdev_listens_to(card, bytes))
		return &card->account.rx_not_listed;
	return NULL;
}

static bool
empty_wire(struct card *card, unsigned int budget, bool patient)
{
	bool netdev_is_fresh = false;
	unsigned int taken = 0;
	struct wire_end wire;
	uint32_t length;
	uint8_t *bytes;

	if (!wire_begin_reading(&wire, &card->port->inbound))
		return false;
	netdev_refresh(card);
	for (; taken < budget && (bytes = wire_peek(&wire, &length)) != NULL; taken++) {
		uint64_t *refused = refusal(card, bytes, length);

		/* No frame is lost to a setting that has just been changed. */
		if (refused != NULL && !netdev_is_fresh) {
			card_read_netdev(card);
			netdev_is_fresh = true;
			refused = refusal(card, bytes, length);
		}
		if (refused != NULL)
			++*refused;
		else if (!receive_frame(card, NULL, bytes, length, patient))
			break;
		wire_pop(&wire, length);
	}
	wire_end_reading(&wire);
	return taken != 0;
}

/* In place, so that a reader may keep the file open. */
static void
publish_out_of_buffer(struct card *card)
{
	char path[PATH_MAX], text[16];
	int fd, length;

	snprintf(path, sizeof(path), OUT_OF_BUFFER_FILE, sim.root, card->index);
	length = snprintf(text, sizeof(text), "%u\n", card->port->out_of_buffer);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return;
	card->out_of_buffer_changed = write(fd, text, length) != length || ftruncate(fd, length);
	close(fd);
}

bool
receive_round(struct card *card, unsigned int budget, bool patient)
{
	struct queue *rq;
	bool moved;

	if (!LIST_EMPTY(&card->function->contexts))
		netdev_refresh(card);
	moved = empty_loop(card, patient);
	moved |= empty_wire(card, budget, patient);
	if (card->out_of_buffer_changed)
		publish_out_of_buffer(card);
	LIST_FOREACH(rq, &card->receive_queues, link) {
		complete_pending(rq->cq);
		while (rq->state == QUEUE_ERROR && rq->flush_in_error && has_descriptor(rq)) {
			complete_in_error(rq, rq->consumer++, 0, MLX5_CQE_SYNDROME_WR_FLUSH_ERR);
			moved = true;
		}
	}
	events_round(card);
	return moved;
}
