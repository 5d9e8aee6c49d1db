/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks a port's rules for age on EAL's interrupt thread, where applications expect events. */
#ifndef PINION_PORT_AGEING_H
#define PINION_PORT_AGEING_H

#include "port/port.h"

/* Starts the checks if a rule needs them. The caller holds the steering. */
void pinion_ageing_follow_rules(struct pinion_port *port);
/* Waits for a check that is under way, so the caller must not hold the steering. */
void pinion_ageing_close(struct pinion_port *port);

#endif /* PINION_PORT_AGEING_H */
