/* SPDX-License-Identifier: BSD-3-Clause */

/* The VLAN filter. Functions return 0 or a negative errno. */
#ifndef PINION_FLOW_VLAN_FILTER_H
#define PINION_FLOW_VLAN_FILTER_H

#include "flow/types.h"

/* Installs and removes rules, to follow the state of the steering and its list of VLANs. */
int pinion_vlan_filter_apply(struct pinion_steering *steering);
/* Adds a VLAN to the list, or takes it off. A failure changes nothing. */
int pinion_vlan_filter_set(struct pinion_steering *steering, uint16_t id, bool on);

#endif /* PINION_FLOW_VLAN_FILTER_H */
