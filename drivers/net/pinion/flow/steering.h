/* SPDX-License-Identifier: BSD-3-Clause */

/* Starts and stops a port's steering as a whole. Functions return 0 or a negative errno. */
#ifndef PINION_FLOW_STEERING_H
#define PINION_FLOW_STEERING_H

#include "flow/types.h"

/* The caller has set the configuration and the callback. The address is the port's own. */
void pinion_steering_init(struct pinion_steering *steering, const struct rte_ether_addr *address);
/* Destroys the application's rules and indirect actions too. The steering must be stopped. */
void pinion_steering_close(struct pinion_steering *steering);
/* Sets the port's RSS key, which may be NULL, and types, and fits its table to the queues. */
void pinion_steering_configure(struct pinion_steering *steering, const uint8_t *key,
			       uint64_t types);
/*
 * These cover ingress, which is rebuilt around a new RQ while egress rules stay. The Rx queues must
 * be open. Stopping also undoes a start that failed.
 */
int pinion_steering_start(struct pinion_steering *steering);
void pinion_steering_stop(struct pinion_steering *steering);
int pinion_steering_isolate(struct pinion_steering *steering, bool isolated);
int pinion_steering_set_promiscuous(struct pinion_steering *steering, bool on);

#endif /* PINION_FLOW_STEERING_H */
