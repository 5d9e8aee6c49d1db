/* SPDX-License-Identifier: BSD-3-Clause */

/* Adding frames to a wire and taking them off, a batch at a time, from any process of the run. */
#ifndef SIM_WIRE_H
#define SIM_WIRE_H

#include <stdbool.h>

#include "card/shared.h"

/* One end of a wire, while this process has its turn there. */
struct wire_end {
	struct wire *wire;
	uint64_t position;
	uint64_t limit;
};

/* Comes first in each process, and again after a fork. */
void wire_join(struct shared *shared);

/* These two return false while another process has its turn. */
bool wire_begin_writing(struct wire_end *end, struct wire *wire);
bool wire_begin_reading(struct wire_end *end, struct wire *wire);
void wire_end_writing(struct wire_end *end);
void wire_end_reading(struct wire_end *end);

/* Whether so many frames fit, however long they are. */
bool wire_has_room(const struct wire_end *end, unsigned int frames);
/* Where the next frame is to be built. */
uint8_t *wire_space(const struct wire_end *end);
/* Pads the frame there to Ethernet's minimum, and returns its new length. */
uint32_t wire_pad(const struct wire_end *end, uint32_t length);
void wire_push(struct wire_end *end, uint32_t length);

/* The oldest frame, or NULL. */
uint8_t *wire_peek(const struct wire_end *end, uint32_t *length);
void wire_pop(struct wire_end *end, uint32_t length);

/* One process at a time gets a card's frames. With none listening, any may discard them. */
bool wire_listen(struct wire *wire);
void wire_stop_listening(struct wire *wire);
/* Frees the wire if its listener has died. It costs a system call. */
void wire_check_listener(struct wire *wire);

#endif /* SIM_WIRE_H */
