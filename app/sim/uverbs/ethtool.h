/* SPDX-License-Identifier: BSD-3-Clause */

/* What a card adds to the interface ioctls on its netdev, which is only a veth. */
#ifndef SIM_UVERBS_ETHTOOL_H
#define SIM_UVERBS_ETHTOOL_H

#include <net/if.h>

/* Follows an ioctl that the kernel has answered with `result`, and returns the final answer. */
int ethtool_after_ioctl(unsigned long request, struct ifreq *interface, int result);
/* Returns 0 or a negative errno, which is -ENOTTY if the request is the kernel's to serve. */
int ethtool_before_ioctl(unsigned long request, struct ifreq *interface);

#endif /* SIM_UVERBS_ETHTOOL_H */
