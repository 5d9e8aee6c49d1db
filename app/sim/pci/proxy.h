/* SPDX-License-Identifier: BSD-3-Clause */

/* The cards as PCI devices of a QEMU guest, each behind an x-pci-proxy-dev. */
#ifndef SIM_PCI_PROXY_H
#define SIM_PCI_PROXY_H

#include "card/core/shared.h"

struct proxy_sockets {
	int qtest;
	int cards[MAX_CARDS];
};

/* Sets the cards up, and starts their thread. Returns 0 or a negative errno. */
int proxy_make_cards(struct shared *shared);
/* The body of the thread that serves a struct proxy_sockets, until QEMU ends. */
void *proxy_run(void *sockets);

#endif /* SIM_PCI_PROXY_H */
