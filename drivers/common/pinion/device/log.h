/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef PINION_LOG_H
#define PINION_LOG_H

#include <errno.h>

#include <rte_log.h>

extern int pinion_logtype;

/* Every line names the device that it is about. */
#define PINION_LOG(level, device, format, ...)                                                     \
	rte_log(RTE_LOG_##level, pinion_logtype, "net_pinion: %s: " format "\n", device,           \
		##__VA_ARGS__)

/* The negative errno of a call that has failed. Never 0, even if the call set none. */
static inline int
pinion_errno(void)
{
	int error = -errno;

	return error < 0 ? error : -EIO;
}

#endif /* PINION_LOG_H */
