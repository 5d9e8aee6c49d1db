/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Our hold on a dma-buf. The application may close its descriptor, and a change of rights needs a
 * new MR, so we keep a descriptor of our own: one for each dma-buf, however often it is mapped.
 */
#ifndef PINION_MR_BACKEND_DMABUF_H
#define PINION_MR_BACKEND_DMABUF_H

#include <stdint.h>
#include <sys/types.h>

struct pinion_dmabuf {
	ino_t inode;
	uint64_t size;
	int fd;
	unsigned int references;
};

/* Takes a reference. Returns 0, -EBADF if the descriptor is no dma-buf's, or another errno. */
int pinion_dmabuf_open(int fd, struct pinion_dmabuf **dmabuf);
/* These two take and drop a reference, and accept NULL. */
void pinion_dmabuf_hold(struct pinion_dmabuf *dmabuf);
void pinion_dmabuf_put(struct pinion_dmabuf *dmabuf);

#endif /* PINION_MR_BACKEND_DMABUF_H */
