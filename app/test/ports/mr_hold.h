/* SPDX-License-Identifier: BSD-3-Clause */

/* Holds a thread inside a registration, and reads what the driver logs. */
#ifndef MR_HOLD_H
#define MR_HOLD_H

#include "rig.h"

/* The next ibv_reg_mr() that covers this address waits for let_registration_go(). */
void hold_registration_of(const void *address);
bool registration_is_held(void);
void let_registration_go(void);
/* Holds the control thread over a page of the heap. Returns the block for the caller to free. */
char *hold_control_thread(const struct port *port);

void capture_log(void);
bool log_has(const char *words);
void release_log(void);

#endif /* MR_HOLD_H */
