/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <string.h>

#include "card/core/module.h"

enum {
	QSFP28 = 0x11,
	IDENTIFIER_AGAIN = 128,
	VENDOR = 148,
	PART_NUMBER = 168,
	SERIAL_NUMBER = 196,
	NAME_BYTES = 16,
	USER_PAGE = 384,
};

static void
put_name(uint8_t *field, const char *name)
{
	memset(field, ' ', NAME_BYTES);
	memcpy(field, name, strnlen(name, NAME_BYTES));
}

void
module_read(unsigned int port, uint8_t memory[MODULE_BYTES])
{
	char serial[NAME_BYTES + 1];

	memset(memory, 0, MODULE_BYTES);
	memory[0] = memory[IDENTIFIER_AGAIN] = QSFP28;
	snprintf(serial, sizeof(serial), "%u", port);
	put_name(memory + VENDOR, "Pinion");
	put_name(memory + PART_NUMBER, "software cable");
	put_name(memory + SERIAL_NUMBER, serial);
	/* A reader that mixes the pages up can tell by these. */
	for (unsigned int i = 0; i < MODULE_UPPER_PAGE_BYTES; i++)
		memory[USER_PAGE + i] = i;
}
