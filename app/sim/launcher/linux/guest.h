/* SPDX-License-Identifier: BSD-3-Clause */

/* --kernel linux: the command runs in a QEMU guest, and the cards in the launcher. */
#ifndef SIM_LAUNCHER_LINUX_GUEST_H
#define SIM_LAUNCHER_LINUX_GUEST_H

#include <signal.h>
#include <stdint.h>

#include "card/core/shared.h"

/* Returns the run's state, of which the caller fills in the rest. */
struct shared *guest_make_shared(unsigned int cards, uint64_t withheld, uint16_t pci_device);
/* Starts QEMU and the cards. The caller has blocked the signals that it wants passed on. */
void guest_start(struct shared *shared, unsigned int processors, char **words);
/* Returns the run's exit status, once QEMU has gone. */
int guest_wait(const sigset_t *signals);

#endif /* SIM_LAUNCHER_LINUX_GUEST_H */
