/* SPDX-License-Identifier: BSD-3-Clause */

#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "exporter.h"

/* These are drm_mode_create_dumb and drm_prime_handle of <drm/drm.h>, which Debian 12 lacks. */
struct dumb_buffer {
	uint32_t height, width, bits_per_pixel, flags;
	uint32_t handle, pitch;
	uint64_t size;
};

struct prime_handle {
	uint32_t handle, flags;
	int32_t fd;
};

#define CREATE_DUMB_BUFFER _IOWR('d', 0xb2, struct dumb_buffer)
#define HANDLE_TO_FD _IOWR('d', 0x2d, struct prime_handle)

int
export_dmabuf(const char *node, size_t size)
{
	struct dumb_buffer buffer = {.height = size / 4096, .width = 1024, .bits_per_pixel = 32};
	struct prime_handle prime = {.flags = O_RDWR | O_CLOEXEC, .fd = -1};
	int device = open(node, O_RDWR | O_CLOEXEC);

	if (device < 0)
		return -1;
	if (ioctl(device, CREATE_DUMB_BUFFER, &buffer) == 0) {
		prime.handle = buffer.handle;
		ioctl(device, HANDLE_TO_FD, &prime);
	}
	close(device);
	return prime.fd;
}
