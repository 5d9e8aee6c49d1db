/* SPDX-License-Identifier: BSD-3-Clause */

#include <fcntl.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>

#include "device/log.h"
#include "mr/backend/dmabuf.h"

static void *open_dmabufs; /* a search tree */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static int
compare_inodes(const void *left, const void *right)
{
	const struct pinion_dmabuf *a = left, *b = right;

	return (a->inode > b->inode) - (a->inode < b->inode);
}

static int
add_dmabuf(const struct pinion_dmabuf *given, struct pinion_dmabuf **added)
{
	struct pinion_dmabuf *dmabuf;
	int fd = fcntl(given->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return pinion_errno();
	dmabuf = malloc(sizeof(*dmabuf));
	if (dmabuf != NULL)
		*dmabuf = (struct pinion_dmabuf){given->inode, given->size, fd, 1};
	if (dmabuf == NULL || tsearch(dmabuf, &open_dmabufs, compare_inodes) == NULL) {
		free(dmabuf);
		close(fd);
		return -ENOMEM;
	}
	*added = dmabuf;
	return 0;
}

int
pinion_dmabuf_open(int fd, struct pinion_dmabuf **dmabuf)
{
	struct pinion_dmabuf given, **found;
	struct statfs system;
	struct stat file;
	int ret = 0;

	/* Since Linux 5.3, which is before verbs knew them, dma-bufs have inodes of their own. */
	if (fstatfs(fd, &system) < 0 || system.f_type != DMA_BUF_MAGIC || fstat(fd, &file) < 0)
		return -EBADF;
	given = (struct pinion_dmabuf){.inode = file.st_ino, .size = file.st_size, .fd = fd};
	pthread_mutex_lock(&mutex);
	found = tfind(&given, &open_dmabufs, compare_inodes);
	if (found == NULL) {
		ret = add_dmabuf(&given, dmabuf);
	} else {
		*dmabuf = *found;
		(*found)->references++;
	}
	pthread_mutex_unlock(&mutex);
	return ret;
}

void
pinion_dmabuf_hold(struct pinion_dmabuf *dmabuf)
{
	if (dmabuf == NULL)
		return;
	pthread_mutex_lock(&mutex);
	dmabuf->references++;
	pthread_mutex_unlock(&mutex);
}

void
pinion_dmabuf_put(struct pinion_dmabuf *dmabuf)
{
	if (dmabuf == NULL)
		return;
	pthread_mutex_lock(&mutex);
	if (--dmabuf->references == 0) {
		tdelete(dmabuf, &open_dmabufs, compare_inodes);
		close(dmabuf->fd);
		free(dmabuf);
	}
	pthread_mutex_unlock(&mutex);
}
