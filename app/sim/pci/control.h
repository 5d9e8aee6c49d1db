/* SPDX-License-Identifier: BSD-3-Clause */

/* The cards' end of the tests' control channel. */
#ifndef SIM_PCI_CONTROL_H
#define SIM_PCI_CONTROL_H

/* Answers the calls on a socket until it closes. */
void control_serve(int socket);

#endif /* SIM_PCI_CONTROL_H */
