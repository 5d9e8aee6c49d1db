/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "channel/packet.h"

enum {
	STREAM_BYTES = 16384
};

/* The launcher's standard streams may have been left non-blocking. */
static bool
should_retry(int fd, short events)
{
	return errno == EINTR ||
	       (errno == EAGAIN && poll(&(struct pollfd){.fd = fd, .events = events}, 1, -1) != 0);
}

bool
write_all(int fd, const void *bytes, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t part = write(fd, (const char *)bytes + done, length - done);

		if (part < 0 && !should_retry(fd, POLLOUT))
			return false;
		done += part > 0 ? part : 0;
	}
	return true;
}

static size_t
read_some(int fd, void *bytes, size_t room)
{
	ssize_t length;

	do
		length = read(fd, bytes, room);
	while (length < 0 && should_retry(fd, POLLIN));
	return length > 0 ? length : 0;
}

static bool
read_all(int fd, void *bytes, size_t length)
{
	for (size_t done = 0, part; done < length; done += part) {
		part = read_some(fd, (char *)bytes + done, length - done);
		if (part == 0)
			return false;
	}
	return true;
}

/* One write wakes the other end once. */
bool
packet_send(int fd, const void *bytes, uint32_t length)
{
	uint32_t *packet = malloc(sizeof(length) + length);
	bool sent;

	if (packet == NULL)
		return false;
	packet[0] = length;
	memcpy(packet + 1, bytes, length);
	sent = write_all(fd, packet, sizeof(length) + length);
	free(packet);
	return sent;
}

void *
packet_receive(int fd, uint32_t *length)
{
	void *bytes = read_all(fd, length, sizeof(*length)) ? malloc((size_t)*length + 1) : NULL;

	if (bytes != NULL && read_all(fd, bytes, *length))
		return bytes;
	free(bytes);
	return NULL;
}

void
stream_send(int file, int channel)
{
	char bytes[STREAM_BYTES];
	size_t length;

	do
		length = read_some(file, bytes, sizeof(bytes));
	while (packet_send(channel, bytes, length) && length != 0);
}

bool
stream_receive(int channel, int file)
{
	for (;;) {
		uint32_t length;
		void *bytes = packet_receive(channel, &length);
		bool ended = bytes == NULL || length == 0;
		bool written = ended || write_all(file, bytes, length);

		free(bytes);
		if (ended || !written)
			return written;
	}
}
