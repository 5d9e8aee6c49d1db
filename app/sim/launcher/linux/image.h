/* SPDX-License-Identifier: BSD-3-Clause */

/* Debian's kernel, and the initramfs that is made for each run. */
#ifndef SIM_LAUNCHER_LINUX_IMAGE_H
#define SIM_LAUNCHER_LINUX_IMAGE_H

#include <limits.h>

#include "channel/packet.h"

struct image {
	char kernel[PATH_MAX];
	int initramfs;
};

/* Finds the kernel, and packs its modules and the command, or exits. */
void image_make(struct image *image, struct guest_command command, char **words);

#endif /* SIM_LAUNCHER_LINUX_IMAGE_H */
