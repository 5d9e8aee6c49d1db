/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The card's own counters, as ethtool -S shows them. They cover all users of the function. Any
 * thread of any process may read or reset them.
 */
#ifndef PINION_PORT_CARD_STATISTICS_H
#define PINION_PORT_CARD_STATISTICS_H

#include "port/netdev.h"

#define PINION_MAX_CARD_STATISTICS 64

/* The arrays are in the order of the table of names, and have room for those that a card lacks. */
struct pinion_card_statistics {
	uint64_t present; /* a mask, fixed by the probe so that ids never move */
	uint64_t latest[PINION_MAX_CARD_STATISTICS];
	uint64_t since_reset[PINION_MAX_CARD_STATISTICS];
};

void pinion_card_statistics_init(struct pinion_card_statistics *statistics,
				 const struct pinion_netdev *netdev);
void pinion_card_statistics_reset(struct pinion_card_statistics *statistics,
				  const struct pinion_netdev *netdev);
/* These two fill in only those that are present. The first returns their number. */
unsigned int pinion_card_statistics_name(const struct pinion_card_statistics *statistics,
					 const char **names);
void pinion_card_statistics_read(struct pinion_card_statistics *statistics,
				 const struct pinion_netdev *netdev, uint64_t *values);

#endif /* PINION_PORT_CARD_STATISTICS_H */
