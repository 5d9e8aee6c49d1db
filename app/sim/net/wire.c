/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <net/ethernet.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "net/wire.h"

enum {
	CAPTURE_WAIT_US = 50
};

static struct wire_capture *capture;
static int self;
static __thread __attribute__((tls_model("initial-exec"))) int this_thread;

void
wire_join(struct wire_capture *shared_capture)
{
	capture = shared_capture;
	self = getpid();
	this_thread = 0;
}

static bool
has_died(int process)
{
	return kill(process, 0) != 0 && errno == ESRCH;
}

/* A holder that was killed has published only whole frames, so its turn can be taken over. */
static bool
take_turn_as(_Atomic int *holder, int taker)
{
	int other = 0;

	if (atomic_compare_exchange_strong(holder, &other, taker) || other == taker)
		return true;
	return has_died(other) && atomic_compare_exchange_strong(holder, &other, taker);
}

/* Turns go by thread, as a guest's card and the kernel's wires run in one process. */
static bool
take_turn(_Atomic int *holder)
{
	if (this_thread == 0)
		this_thread = gettid();
	return take_turn_as(holder, this_thread);
}

static uint32_t
record_size(uint32_t length)
{
	return WIRE_RECORD_HEADER + roundup(length, WIRE_RECORD_HEADER);
}

static uint8_t *
record(const struct wire_end *end)
{
	return end->wire->bytes + end->position % WIRE_BYTES;
}

bool
wire_begin_writing(struct wire_end *end, struct wire *wire)
{
	if (!take_turn(&wire->writer))
		return false;
	*end = (struct wire_end){wire, wire->head, wire->tail + WIRE_BYTES};
	return true;
}

static void
publish(struct wire_end *end)
{
	atomic_store_explicit(&end->wire->head, end->position, memory_order_release);
	atomic_store_explicit(&end->wire->writer, 0, memory_order_release);
}

/* Copies frames to the capture while they fit there. */
static void
copy_to_capture(struct wire_end *frames)
{
	struct wire_end copy;
	struct timespec now;
	const uint8_t *bytes;
	uint32_t length;

	if (!wire_begin_writing(&copy, &capture->ring))
		return;
	clock_gettime(CLOCK_REALTIME, &now);
	while (wire_has_room(&copy, 2) && (bytes = wire_peek(frames, &length)) != NULL) {
		memcpy(wire_space(&copy), &now, sizeof(now));
		wire_push(&copy, sizeof(now));
		memcpy(wire_space(&copy), bytes, length);
		wire_push(&copy, length);
		wire_pop(frames, length);
	}
	publish(&copy);
}

void
wire_end_writing(struct wire_end *end)
{
	struct wire_end added = {end->wire, end->wire->head, end->position};

	/* Frames are captured before anyone can receive them, so none comes after its answer. */
	while (capture->enabled && added.position != added.limit) {
		copy_to_capture(&added);
		if (added.position == added.limit || has_died(capture->reader))
			break;
		usleep(CAPTURE_WAIT_US);
	}
	publish(end);
}

bool
wire_has_room(const struct wire_end *end, unsigned int frames)
{
	return end->limit - end->position >= (uint64_t)frames * record_size(MAX_FRAME);
}

uint8_t *
wire_space(const struct wire_end *end)
{
	return record(end) + WIRE_RECORD_HEADER;
}

uint32_t
wire_pad(const struct wire_end *end, uint32_t length)
{
	if (length < ETH_ZLEN)
		memset(wire_space(end) + length, 0, ETH_ZLEN - length);
	return MAX(length, ETH_ZLEN);
}

void
wire_push(struct wire_end *end, uint32_t length)
{
	memcpy(record(end), &length, sizeof(length));
	end->position += record_size(length);
}

bool
wire_begin_reading(struct wire_end *end, struct wire *wire)
{
	int listener = wire->listener;

	if (wire->head == wire->tail || (listener != 0 && listener != self) ||
	    !take_turn(&wire->reader))
		return false;
	*end = (struct wire_end){wire, wire->tail, wire->head};
	return true;
}

void
wire_end_reading(struct wire_end *end)
{
	atomic_store_explicit(&end->wire->tail, end->position, memory_order_release);
	atomic_store_explicit(&end->wire->reader, 0, memory_order_release);
}

uint8_t *
wire_peek(const struct wire_end *end, uint32_t *length)
{
	if (end->position == end->limit)
		return NULL;
	memcpy(length, record(end), sizeof(*length));
	return wire_space(end);
}

void
wire_pop(struct wire_end *end, uint32_t length)
{
	end->position += record_size(length);
}

bool
wire_listen(struct wire *wire)
{
	return take_turn_as(&wire->listener, self);
}

void
wire_stop_listening(struct wire *wire)
{
	int listener = self;

	atomic_compare_exchange_strong(&wire->listener, &listener, 0);
}

void
wire_check_listener(struct wire *wire)
{
	int listener = wire->listener;

	if (listener != 0 && listener != self && has_died(listener))
		atomic_compare_exchange_strong(&wire->listener, &listener, 0);
}
