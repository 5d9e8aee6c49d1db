/* SPDX-License-Identifier: BSD-3-Clause */

/* Wires: rings of frames in shared memory, which any process of the run can write and read. */
#ifndef SIM_NET_WIRE_H
#define SIM_NET_WIRE_H

#include <stdalign.h>
#include <stdbool.h>
#include <stdint.h>

enum {
	MAX_FRAME = 16384,
	WIRE_BYTES = 4 << 20,
	WIRE_RECORD_HEADER = 8,
};

/*
 * The frames on their way to one card, each behind its length. A record that
 * starts near the end runs on into the slack, so none is ever split.
 */
struct wire {
	alignas(64) _Atomic uint64_t head;
	_Atomic int writer; /* the thread that is adding frames, or 0 */
	alignas(64) _Atomic uint64_t tail;
	_Atomic int reader;
	_Atomic int listener; /* the process that has steering rules on the card, or 0 */
	alignas(64) uint8_t bytes[WIRE_BYTES + WIRE_RECORD_HEADER + MAX_FRAME];
};

/* The copy of all wires' frames that --pcap writes out. */
struct wire_capture {
	bool enabled;
	int reader;	  /* the process that empties the ring */
	struct wire ring; /* for each frame, a struct timespec and then the frame */
};

/* One end of a wire, while this thread has its turn there. */
struct wire_end {
	struct wire *wire;
	uint64_t position;
	uint64_t limit;
};

/* Each process calls this before it uses a wire, and again after a fork. */
void wire_join(struct wire_capture *shared_capture);
/* Takes the writer's turn for a batch of frames. Returns false while another thread has it. */
bool wire_begin_writing(struct wire_end *end, struct wire *wire);
void wire_end_writing(struct wire_end *end);
/* Returns whether so many frames fit, however long they are. */
bool wire_has_room(const struct wire_end *end, unsigned int frames);
/* Returns the place in which the next frame is to be built. */
uint8_t *wire_space(const struct wire_end *end);
/* Pads the frame in wire_space() to Ethernet's minimum, and returns its new length. */
uint32_t wire_pad(const struct wire_end *end, uint32_t length);
void wire_push(struct wire_end *end, uint32_t length);
/* Takes the reader's turn. Returns false if the wire is empty or another thread reads it. */
bool wire_begin_reading(struct wire_end *end, struct wire *wire);
void wire_end_reading(struct wire_end *end);
/* Returns the oldest frame, or NULL. */
uint8_t *wire_peek(const struct wire_end *end, uint32_t *length);
void wire_pop(struct wire_end *end, uint32_t length);
/* Claims a wire's frames for this process. While none listens, any process may discard them. */
bool wire_listen(struct wire *wire);
void wire_stop_listening(struct wire *wire);
/* Frees the wire if its listener has died. This costs a system call. */
void wire_check_listener(struct wire *wire);

#endif /* SIM_NET_WIRE_H */
