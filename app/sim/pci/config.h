/* SPDX-License-Identifier: BSD-3-Clause */

/* A function's configuration space and its MSI-X interrupts. The caller has the cards' lock. */
#ifndef SIM_PCI_CONFIG_H
#define SIM_PCI_CONFIG_H

#include <stdbool.h>
#include <stdint.h>

#include "card/core/device.h"

/* Interrupts go to this socket, as commands of QEMU's qtest protocol. */
void config_set_interrupt_socket(int socket);
void config_reset(const struct card *card);
uint32_t config_read(const struct card *card, uint32_t offset, uint32_t bytes);
void config_write(const struct card *card, uint32_t offset, uint32_t value, uint32_t bytes);
/* Reads or writes the BAR, if the offset lies in the MSI-X table. Returns whether it does. */
bool msix_access(const struct card *card, uint32_t offset, uint64_t *value, uint32_t bytes,
		 bool write);
void msix_interrupt(struct card *card, unsigned int vector);

#endif /* SIM_PCI_CONFIG_H */
