/* SPDX-License-Identifier: BSD-3-Clause */

/* What a card tells its users without being asked, and its clock. */
#ifndef SIM_EVENTS_H
#define SIM_EVENTS_H

#include "uverbs/core/call.h"

enum {
	CLOCK_KHZ = 156250,
};

/* Sends an asynchronous event to every context of the card. */
void events_broadcast(struct card *card, enum ibv_event_type type, uint64_t element);
/* Ties a new CQ to the completion channel that the command names, if it names one. */
int events_bind(struct call *call, struct completion_queue *cq);
/* Takes back an object's unread events, and returns how many were read. */
uint32_t events_withdraw(const struct object *object);
/* Frees the channels that their user has closed, or all of them if the context is closing. */
void events_free_channels(struct context *context);
/* Reads the arming doorbells, and raises the events that are due. */
void events_round(struct card *card);

/* Brings the context's clock page up to date, and returns what it then says. */
uint64_t clock_tick(struct context *context);

#endif /* SIM_EVENTS_H */
