/* SPDX-License-Identifier: BSD-3-Clause */

/* Listens on EAL's interrupt thread, and handles the card's asynchronous events there. */
#ifndef PINION_PORT_EVENTS_H
#define PINION_PORT_EVENTS_H

#include "port/port.h"

/* Has EAL's interrupt thread call the handler whenever the file descriptor is readable. */
int pinion_events_listen(int fd, rte_intr_callback_fn handler, void *argument,
			 struct rte_intr_handle **handle);
/* This may be called from inside the handler. */
void pinion_events_unlisten(struct rte_intr_handle *handle, rte_intr_callback_fn handler,
			    void *argument);
int pinion_events_open(struct pinion_adapter *adapter);
void pinion_events_close(struct pinion_adapter *adapter);

#endif /* PINION_PORT_EVENTS_H */
