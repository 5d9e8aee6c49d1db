/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks one PCI function, from its slot up to its network interface. */
#ifndef DOCTOR_CARD_H
#define DOCTOR_CARD_H

#include <stdbool.h>

/* Whether this folder in sysfs is that of a network card from the maker of ConnectX. */
bool is_connectx(const char *function);
void check_card(const char *function);

#endif /* DOCTOR_CARD_H */
