/* SPDX-License-Identifier: BSD-3-Clause */

/* A function's BAR: the initialisation segment, the command queue's doorbell and the UARs. */
#ifndef SIM_CARD_CX5_HCA_REGISTERS_H
#define SIM_CARD_CX5_HCA_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>

#include "card/core/device.h"

/* Values are as they lie in memory. Reading needs no lock. */
uint32_t hca_read(struct card *card, uint32_t offset);
/* Does what must happen while the processor waits. Returns whether more is left to do. */
bool hca_write(struct card *card, uint32_t offset, uint64_t value, unsigned int bytes);
/* Does the rest of that write, while the processor runs on. */
void hca_finish_write(struct card *card, uint32_t offset, uint64_t value);
/* Stops the firmware, which loses every object. Linux notices, and starts it again. */
void hca_fail(struct card *card);

#endif /* SIM_CARD_CX5_HCA_REGISTERS_H */
