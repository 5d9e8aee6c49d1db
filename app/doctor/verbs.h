/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Opens a card as a port would, and creates one object of each kind that a port needs. They steer
 * no frame and send none, and they go when the device is closed.
 */
#ifndef DOCTOR_VERBS_H
#define DOCTOR_VERBS_H

/* The name is that of a file in /dev/infiniband. */
void check_verbs(const char *name);

#endif /* DOCTOR_VERBS_H */
