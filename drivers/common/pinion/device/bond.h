/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * When Linux bonds the ports of one card, mlx5_core joins them in the card too. Their functions
 * then have a single verbs device, which belongs to the first. Functions are named by their folders
 * in sysfs.
 */
#ifndef PINION_DEVICE_BOND_H
#define PINION_DEVICE_BOND_H

#include <net/if.h>
#include <stdbool.h>

/* Finds the bond that the function's interface is a member of. Returns false if there is none. */
bool pinion_bond_find(const char *function, char name[IF_NAMESIZE]);
/* As that, but only for a bond whose other ports the function's verbs device serves too. */
bool pinion_bond_find_served(const char *function, char name[IF_NAMESIZE]);

#endif /* PINION_DEVICE_BOND_H */
