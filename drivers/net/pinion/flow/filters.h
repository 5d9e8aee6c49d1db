/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The address filters: which frames a port takes unless it is isolated. Each is a rule that leads
 * to the port's RSS setting. Functions return 0 or a negative errno.
 */
#ifndef PINION_FLOW_FILTERS_H
#define PINION_FLOW_FILTERS_H

#include "flow/types.h"

/* Installs and removes the filters' rules, to follow the state of the steering. */
int pinion_filters_apply(struct pinion_steering *steering);
/* Moves the rules to another RSS setting without losing a frame. A failure changes nothing. */
int pinion_filters_move_to_rss(struct pinion_steering *steering, const struct pinion_rss *rss);
/* Changes one filter without disturbing the others. The address is NULL for those that have none.
 */
int pinion_filter_set(struct pinion_steering *steering, unsigned int index, bool wanted,
		      const struct rte_ether_addr *address);
/* Replaces the multicast list. A failure changes nothing. */
int pinion_filters_set_groups(struct pinion_steering *steering, const struct rte_ether_addr *groups,
			      uint32_t count);

#endif /* PINION_FLOW_FILTERS_H */
