/* SPDX-License-Identifier: BSD-3-Clause */

/* One line on what a port runs on, and on what keeps it from being faster. */
#ifndef PINION_PORT_CARD_SUMMARY_H
#define PINION_PORT_CARD_SUMMARY_H

#include "port/port.h"

struct pinion_summary {
	char text[768];
};

/* The bursts are left out unless the port is started. It reads no queue. */
struct pinion_summary pinion_summarise(const struct pinion_port *port, bool started);

#endif /* PINION_PORT_CARD_SUMMARY_H */
