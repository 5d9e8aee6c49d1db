/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/queue.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "card/core/device.h"
#include "card/core/speed.h"
#include "card/core/util.h"
#include "card/engine.h"
#include "sim_control.h"
#include "uverbs/core/names.h"
#include "uverbs/core/netdev.h"
#include "uverbs/ethtool.h"
#include "uverbs/host.h"
#include "uverbs/readings.h"

enum {
	NO_RX_PAUSE = 1 << 0,
	NO_TX_PAUSE = 1 << 1,
};

static struct card *
card_named(const char *name)
{
	host_init();
	for (unsigned int i = 0; i < sim.card_count; i++) {
		char own[IFNAMSIZ];

		snprintf(own, sizeof(own), NETDEV_NAME, i);
		if (strncmp(name, own, IFNAMSIZ) == 0)
			return &sim.cards[i];
	}
	return NULL;
}

/* Serves the pause settings, which a veth lacks. The kernel has checked the caller's rights. */
static int
serve_pause(const struct card *card, struct ethtool_pauseparam *pause)
{
	uint32_t off = card->port->pause_off;

	if (pause->cmd == ETHTOOL_GPAUSEPARAM) {
		pause->autoneg = 0;
		pause->rx_pause = !(off & NO_RX_PAUSE);
		pause->tx_pause = !(off & NO_TX_PAUSE);
		return 0;
	}
	/* Pause frames belong to the physical port, which a virtual function may not change. */
	if (pause->cmd != ETHTOOL_SPAUSEPARAM || !card_has(card, SIM_FEATURE_PROMISCUOUS))
		return EOPNOTSUPP;
	if (pause->autoneg)
		return EINVAL;
	card->port->pause_off =
		(pause->rx_pause ? 0 : NO_RX_PAUSE) | (pause->tx_pause ? 0 : NO_TX_PAUSE);
	return 0;
}

/*
 * A veth has one speed and names no link mode, so this fills in the speed, and the supported and
 * advertised masks.
 */
static void
add_link_modes(struct ethtool_link_settings *settings)
{
	/* The first is the link's own. The others are modes of an optical module. */
	const unsigned int modes[] = {
		link_speed_find(sim.shared->link_gbps)->ethtool_mode,
		ETHTOOL_LINK_MODE_40000baseSR4_Full_BIT,
		host_driver()->optical_link_mode,
	};

	if (settings->cmd == ETHTOOL_GSET)
		ethtool_cmd_speed_set((struct ethtool_cmd *)settings, sim.shared->link_gbps * 1000);
	if (settings->cmd != ETHTOOL_GLINKSETTINGS || settings->link_mode_masks_nwords <= 0)
		return;
	settings->speed = sim.shared->link_gbps * 1000;
	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		uint32_t *word = &settings->link_mode_masks[modes[i] / 32];

		word[0] |= 1U << modes[i] % 32;
		word[settings->link_mode_masks_nwords] |= 1U << modes[i] % 32;
	}
}

/* mlx4_en clears the port's counters when its interface comes up. */
static void
before_new_flags(const struct ifreq *interface)
{
	struct card *card = card_named(interface->ifr_name);

	if (card == NULL || !sim.shared->connectx3 || !(interface->ifr_flags & IFF_UP))
		return;
	sim_lock();
	netdev_read(card);
	if (!(card->netdev.flags & IFF_UP))
		card->port->counters = (struct port_counters){0};
	sim_unlock();
}

int
ethtool_before_ioctl(unsigned long request, struct ifreq *interface)
{
	const struct card *card = request == SIOCETHTOOL ? card_named(interface->ifr_name) : NULL;
	int result;

	if (request == SIOCSIFFLAGS)
		before_new_flags(interface);
	if (card == NULL)
		return -ENOTTY;
	sim_lock();
	result = readings_serve(card, interface->ifr_data);
	sim_unlock();
	return result;
}

int
ethtool_after_ioctl(unsigned long request, struct ifreq *interface, int result)
{
	/* SIOCGIFFLAGS counts too, as the card must not lag behind what the program knows. */
	bool changed = result == 0 && (request == SIOCSIFMTU || request == SIOCSIFFLAGS ||
				       request == SIOCSIFHWADDR || request == SIOCGIFFLAGS);
	int error = errno;
	struct card *card;

	if (!changed && !(request == SIOCETHTOOL && (result == 0 || error == EOPNOTSUPP)))
		return result;
	card = card_named(interface->ifr_name);
	if (card != NULL && changed) {
		sim_lock();
		if (!LIST_EMPTY(&card->function->contexts))
			netdev_read(card);
		sim_unlock();
	} else if (card != NULL && result == 0) {
		struct ethtool_drvinfo *driver = (void *)interface->ifr_data;

		if (driver->cmd == ETHTOOL_GDRVINFO)
			driver->n_stats = readings_count();
		add_link_modes((void *)interface->ifr_data);
	} else if (card != NULL) {
		error = serve_pause(card, (void *)interface->ifr_data);
		result = error == 0 ? 0 : -1;
	}
	errno = error;
	return result;
}
