/* SPDX-License-Identifier: BSD-3-Clause */

/* QEMU's command line, and the sockets that join it to the launcher. */
#ifndef SIM_LAUNCHER_LINUX_QEMU_H
#define SIM_LAUNCHER_LINUX_QEMU_H

#include <sys/types.h>

#include "card/core/shared.h"
#include "channel/packet.h"
#include "launcher/linux/image.h"
#include "pci/proxy.h"

struct qemu {
	pid_t process;
	int console; /* the kernel's messages, and QEMU's own */
	int channels[CHANNEL_COUNT];
	struct proxy_sockets proxy;
};

/* Gives the guest an interface for the far end of a wire, and returns a socket for its frames. */
int qemu_add_wire(unsigned int index);
void qemu_start(struct qemu *qemu, const struct image *image, const struct shared *shared,
		unsigned int processors);

#endif /* SIM_LAUNCHER_LINUX_QEMU_H */
