/* SPDX-License-Identifier: BSD-3-Clause */

/* What the ports of one device share: its verbs context, its MR cache and its events. */
#ifndef PINION_PORT_ADAPTER_H
#define PINION_PORT_ADAPTER_H

#include "port/port.h"

/* The adapter comes from DPDK's heap, with its devargs set. Destroying also undoes a failed open.
 */
int pinion_adapter_open(struct pinion_adapter *adapter, const struct rte_device *bus_device);
void pinion_adapter_destroy(struct pinion_adapter *adapter);
/* Returns whether the adapter has any port afterwards. */
bool pinion_adapter_set_port(struct pinion_adapter *adapter, uint8_t verbs_port,
			     struct pinion_port *port);
/* Takes a closed port off its adapter, and destroys the adapter with its last port. */
void pinion_adapter_remove_port(struct pinion_port *port);

#endif /* PINION_PORT_ADAPTER_H */
