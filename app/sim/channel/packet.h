/* SPDX-License-Identifier: BSD-3-Clause */

/* The packets that pass between the launcher and a guest, over virtio ports. */
#ifndef SIM_CHANNEL_PACKET_H
#define SIM_CHANNEL_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The guest's own folder, which holds the command, the control socket and busybox. */
#define GUEST_FOLDER "/run/pinion-sim"

/* Each is a port, with a number that is one higher. The first three are the command's streams. */
enum channel {
	CHANNEL_INPUT,
	CHANNEL_OUTPUT,
	CHANNEL_ERRORS,
	CHANNEL_STATUS,
	CHANNEL_CONTROL,
	CHANNEL_COUNT,
};

/* What passes on CHANNEL_STATUS, as two uint32_t: one of these, and a value. */
enum status_kind {
	STATUS_ALIVE, /* sent each second, from when the command starts */
	STATUS_EXIT,
	STATUS_SIGNAL,
	STATUS_SIGNAL_GROUP,
	STATUS_WINDOW, /* rows in the high half, and columns in the low */
};

/* The start of the file that describes the command. Its folder, words and environment follow. */
struct guest_command {
	uint32_t words;
	uint32_t variables;
	uint32_t umask;
	bool terminal;	    /* its input and output are one */
	bool errors_follow; /* its errors go where its output goes */
	bool without_net_raw;
	bool without_sys_rawio;
};

bool write_all(int fd, const void *bytes, size_t length);
bool packet_send(int fd, const void *bytes, uint32_t length);
/* Returns the packet in memory that the caller frees, or NULL if the other end has gone. */
void *packet_receive(int fd, uint32_t *length);
/* Sends all that can be read from a file, and then an empty packet. */
void stream_send(int file, int channel);
/* Writes packets to a file, and returns true at an empty one. False says that a write failed. */
bool stream_receive(int channel, int file);

#endif /* SIM_CHANNEL_PACKET_H */
