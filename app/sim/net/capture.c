/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Every process copies its frames to one ring, and a single thread writes them out, so the file
 * never ends in half a frame when a process is killed.
 */

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "net/capture.h"
#include "net/wire.h"

#define PCAP_MAGIC_MICROSECONDS 0xa1b2c3d4

enum {
	PCAP_VERSION_MAJOR = 2,
	PCAP_VERSION_MINOR = 4,
	PCAP_LINK_ETHERNET = 1,
	NS_PER_US = 1000,
	IDLE_SLEEP_US = 1000,
};

/* Both headers are in the writer's byte order, which readers tell from the magic number. */
struct pcap_file_header {
	uint32_t magic;
	uint16_t version_major;
	uint16_t version_minor;
	uint32_t reserved[2];
	uint32_t longest_frame;
	uint32_t link_type;
};

struct pcap_frame_header {
	uint32_t seconds;
	uint32_t microseconds;
	uint32_t stored_length;
	uint32_t length;
};

static const char *file_name;
static FILE *file;
static bool incomplete;
static atomic_bool finishing;

bool
capture_open(const char *path)
{
	static char buffer[1 << 16];
	const struct pcap_file_header header = {
		.magic = PCAP_MAGIC_MICROSECONDS,
		.version_major = PCAP_VERSION_MAJOR,
		.version_minor = PCAP_VERSION_MINOR,
		.longest_frame = MAX_FRAME,
		.link_type = PCAP_LINK_ETHERNET,
	};

	file_name = path;
	file = fopen(path, "we");
	return file != NULL && setvbuf(file, buffer, _IOFBF, sizeof(buffer)) == 0 &&
	       fwrite(&header, sizeof(header), 1, file) == 1 && fflush(file) == 0;
}

/* A write error does not end the run, but the later frames are discarded. */
static void
report_incomplete(void)
{
	fprintf(stderr, "pinion-sim: the capture in '%s' is incomplete: %s\n", file_name,
		strerror(errno));
	incomplete = true;
}

static void
write_frame(const struct timespec *time, const uint8_t *bytes, uint32_t length)
{
	const struct pcap_frame_header header = {time->tv_sec, time->tv_nsec / NS_PER_US, length,
						 length};

	if (fwrite(&header, sizeof(header), 1, file) != 1 || fwrite(bytes, length, 1, file) != 1)
		report_incomplete();
}

static bool
drain_ring(struct wire *ring)
{
	struct wire_end end;
	const uint8_t *bytes;
	uint32_t length;

	if (!wire_begin_reading(&end, ring))
		return false;
	while ((bytes = wire_peek(&end, &length)) != NULL) {
		struct timespec time;

		memcpy(&time, bytes, sizeof(time));
		wire_pop(&end, length);
		bytes = wire_peek(&end, &length);
		if (!incomplete)
			write_frame(&time, bytes, length);
		wire_pop(&end, length);
	}
	wire_end_reading(&end);
	if (!incomplete && fflush(file) != 0)
		report_incomplete();
	return true;
}

void *
capture_run(void *ring)
{
	while (!finishing) {
		if (!drain_ring(ring))
			usleep(IDLE_SLEEP_US);
	}
	drain_ring(ring);
	/* This thread blocks signals, so a closed pipe gives an error here and not SIGPIPE. */
	if (fclose(file) != 0 && !incomplete)
		report_incomplete();
	return NULL;
}

void
capture_stop(void)
{
	finishing = true;
}

bool
capture_is_complete(void)
{
	return !incomplete;
}
