/* SPDX-License-Identifier: BSD-3-Clause */

/* The memory of the QSFP28 cable in each port, as SFF-8636 lays it out: pages 0 to 3 in a row. */
#ifndef SIM_CARD_CORE_MODULE_H
#define SIM_CARD_CORE_MODULE_H

#include <stdint.h>

enum {
	MODULE_BYTES = 640,
	MODULE_UPPER_PAGE_BYTES = 128,
};

void module_read(unsigned int port, uint8_t memory[MODULE_BYTES]);

#endif /* SIM_CARD_CORE_MODULE_H */
