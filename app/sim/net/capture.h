/* SPDX-License-Identifier: BSD-3-Clause */

/* The pcap file of --pcap. */
#ifndef SIM_NET_CAPTURE_H
#define SIM_NET_CAPTURE_H

#include <stdbool.h>

/* Creates the file and writes its header. Returns false, with errno set, if it cannot. */
bool capture_open(const char *path);
/* The body of the thread that writes the frames of a wire_capture's ring, until capture_stop(). */
void *capture_run(void *ring);
/* Makes capture_run() write what is left, close the file and return. */
void capture_stop(void);
/* Returns false if frames were lost, which has been reported. Call it once the thread has ended. */
bool capture_is_complete(void);

#endif /* SIM_NET_CAPTURE_H */
