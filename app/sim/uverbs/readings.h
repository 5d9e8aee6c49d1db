/* SPDX-License-Identifier: BSD-3-Clause */

/* What ethtool -S and ethtool -m read from a card's interface, under the kernel driver's names. */
#ifndef SIM_UVERBS_READINGS_H
#define SIM_UVERBS_READINGS_H

#include "card/core/device.h"

/* Serves an ethtool request. Returns 0 or a negative errno, which is -ENOTTY for any other kind. */
int readings_serve(const struct card *card, void *request);
unsigned int readings_count(void);

#endif /* SIM_UVERBS_READINGS_H */
