/* SPDX-License-Identifier: BSD-3-Clause */

/* The run's network interfaces. */
#ifndef SIM_LAUNCHER_INTERFACES_H
#define SIM_LAUNCHER_INTERFACES_H

void make_netdevs(unsigned int cards);
/*
 * Makes a wire's Linux interface, and returns the descriptor that carries its frames. The tap has
 * no offloads, so Linux itself segments, and makes and checks every checksum.
 */
int make_tap(unsigned int index);

#endif /* SIM_LAUNCHER_INTERFACES_H */
