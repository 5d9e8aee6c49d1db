/* SPDX-License-Identifier: BSD-3-Clause */

/* The run's private files: a sysfs tree, DPDK's runtime folder, hugepages and the wires. */
#ifndef SIM_LAUNCHER_FILES_H
#define SIM_LAUNCHER_FILES_H

#include <stdbool.h>
#include <stdint.h>

#include "card/core/shared.h"

void write_file(const char *folder, const char *name, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/*
 * Gives the run a /run of its own, with links to all else, so that `ip netns` works without root
 * and leaves nothing behind.
 */
void make_private_run_folder(void);
/* Call this before the mount namespace changes: in a chroot, our own path is wrong afterwards. */
void find_library(void);
/* Makes the files and sets the command's environment, or exits. A PCI id of 0 is the model's own.
 */
struct shared *make_private_files(unsigned int cards, bool connectx3, uint64_t withheld,
				  uint16_t pci_device, bool real_root);

#endif /* SIM_LAUNCHER_FILES_H */
