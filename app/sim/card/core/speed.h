/* SPDX-License-Identifier: BSD-3-Clause */

/* The speeds that a port can be given, and how each interface names them. */
#ifndef SIM_CARD_CORE_SPEED_H
#define SIM_CARD_CORE_SPEED_H

#include <stddef.h>
#include <stdint.h>

#include <linux/ethtool.h>

struct link_speed {
	uint32_t gbps;
	uint32_t ethtool_mode;
	/* These are InfiniBand's codes for the number of lanes and the speed of each. */
	uint8_t width;
	uint8_t lane_speed;
};

/* Returns NULL for a speed that no port has. */
static inline const struct link_speed *
link_speed_find(unsigned long gbps)
{
	static const struct link_speed speeds[] = {
		{10, ETHTOOL_LINK_MODE_10000baseKR_Full_BIT, 1, 4},
		{25, ETHTOOL_LINK_MODE_25000baseCR_Full_BIT, 1, 32},
		{40, ETHTOOL_LINK_MODE_40000baseCR4_Full_BIT, 2, 4},
		{100, ETHTOOL_LINK_MODE_100000baseCR4_Full_BIT, 2, 32},
		{200, ETHTOOL_LINK_MODE_200000baseCR4_Full_BIT, 2, 64},
		{400, ETHTOOL_LINK_MODE_400000baseCR4_Full_BIT, 2, 128},
	};

	for (size_t i = 0; i < sizeof(speeds) / sizeof(speeds[0]); i++) {
		if (speeds[i].gbps == gbps)
			return &speeds[i];
	}
	return NULL;
}

#endif /* SIM_CARD_CORE_SPEED_H */
