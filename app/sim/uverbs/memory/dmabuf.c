/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/dma-buf.h>

#include "card/core/util.h"
#include "uverbs/memory/dmabuf.h"
#include "uverbs/memory/pages.h"

#define EXPORTER_NAME "pinion-sim-vgem"
#define DMABUF_NAME "pinion-sim-dmabuf"

/* Debian 12 ships the kernel's DRM header only with libdrm, so its two requests stand here. */
struct drm_mode_create_dumb {
	uint32_t height, width, bpp, flags;
	uint32_t handle, pitch;
	uint64_t size;
};

struct drm_prime_handle {
	uint32_t handle, flags;
	int32_t fd;
};

#define DRM_IOCTL_MODE_CREATE_DUMB _IOWR('d', 0xb2, struct drm_mode_create_dumb)
#define DRM_IOCTL_PRIME_HANDLE_TO_FD _IOWR('d', 0x2d, struct drm_prime_handle)

/* The card's own mapping of a dma-buf, which the program knows nothing of. */
struct window {
	LIST_ENTRY(window) link;
	ino_t inode;
	uintptr_t start;
	size_t length;
	unsigned int pins;
};

static LIST_HEAD(, window) windows;
/* Only its address counts, by which a pin is known to be a dma-buf's. */
static uint64_t no_account;
/* Until this is set, no descriptor is worth a look. */
static atomic_bool exporter_opened;

static bool
has_name(int fd, const char *link)
{
	char path[32], target[64] = "";

	if (!exporter_opened || fd < 0)
		return false;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return readlink(path, target, sizeof(target) - 1) > 0 && strcmp(target, link) == 0;
}

bool
is_dmabuf(int fd)
{
	return has_name(fd, "/memfd:" DMABUF_NAME " (deleted)");
}

int
exporter_open(int flags)
{
	int fd = memfd_create(EXPORTER_NAME, flags & O_CLOEXEC ? MFD_CLOEXEC : 0);

	exporter_opened = true;
	return fd < 0 ? -errno : fd;
}

/* The node's file lists the size of each buffer that it has made, and a handle counts from 1. */
static int
create_buffer(int node, struct drm_mode_create_dumb *request)
{
	uint64_t pitch = (uint64_t)howmany(request->bpp, 8) * request->width, size;

	if (pitch == 0 || request->height == 0 || pitch > UINT32_MAX / request->height)
		return -EINVAL;
	size = roundup(pitch * request->height, PAGE_BYTES);
	if (write(node, &size, sizeof(size)) != sizeof(size))
		return -ENOMEM;
	request->handle = lseek(node, 0, SEEK_CUR) / sizeof(size);
	request->pitch = pitch;
	request->size = size;
	return 0;
}

static int
export_buffer(int node, struct drm_prime_handle *request)
{
	const off_t place = ((off_t)request->handle - 1) * (off_t)sizeof(uint64_t);
	uint64_t size, exported = 0;

	if (pread(node, &size, sizeof(size), place) != sizeof(size))
		return -ENOENT;
	/* The kernel would give the same dma-buf again, which is not modelled. */
	if (size == exported || pwrite(node, &exported, sizeof(exported), place) < 0)
		return -EOPNOTSUPP;
	request->fd = memfd_create(DMABUF_NAME, request->flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	if (request->fd < 0)
		return -errno;
	if (syscall(SYS_ftruncate, request->fd, size) == 0)
		return 0;
	close(request->fd);
	return -ENOMEM;
}

int
dmabuf_ioctl(int fd, uint32_t request, void *argument)
{
	if (request == DMA_BUF_IOCTL_SYNC && is_dmabuf(fd))
		return 0;
	if ((request != DRM_IOCTL_MODE_CREATE_DUMB && request != DRM_IOCTL_PRIME_HANDLE_TO_FD) ||
	    !has_name(fd, "/memfd:" EXPORTER_NAME " (deleted)"))
		return -ENOTTY;
	return request == DRM_IOCTL_MODE_CREATE_DUMB ? create_buffer(fd, argument) :
						       export_buffer(fd, argument);
}

static struct window *
open_window(int fd, const struct stat *file)
{
	struct window *window;
	long start;

	LIST_FOREACH(window, &windows, link)
		if (window->inode == file->st_ino)
			return window;
	start = syscall(SYS_mmap, NULL, file->st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (start == -1)
		return NULL;
	if (pages_renew(start, file->st_size, false) != 0) {
		syscall(SYS_munmap, start, file->st_size);
		return NULL;
	}
	window = allocate(1, sizeof(*window));
	*window = (struct window){.inode = file->st_ino, .start = start, .length = file->st_size};
	LIST_INSERT_HEAD(&windows, window, link);
	return window;
}

int
dmabuf_pin(struct pin *pin, int fd, uint64_t offset, uint64_t length, bool writable)
{
	struct window *window;
	struct stat file;

	if (offset + length < offset)
		return -EINVAL;
	if (syscall(SYS_fstat, fd, &file) != 0)
		return -EBADF;
	if (!is_dmabuf(fd) || offset + length > (uint64_t)file.st_size || length == 0)
		return -EINVAL;
	window = open_window(fd, &file);
	if (window == NULL)
		return -ENOMEM;
	window->pins++;
	*pin = (struct pin){window->start + offset, length, pages_current_epoch(), &no_account,
			    writable};
	return 0;
}

void
unpin_any(struct pin *pin)
{
	struct window *window = LIST_FIRST(&windows);

	if (pin->account != &no_account) {
		unpin_pages(pin);
		return;
	}
	while (pin->start - window->start >= window->length)
		window = LIST_NEXT(window, link);
	*pin = (struct pin){0};
	if (--window->pins > 0)
		return;
	syscall(SYS_munmap, window->start, window->length);
	LIST_REMOVE(window, link);
	free(window);
}
