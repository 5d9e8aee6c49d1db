/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * --pcap: every process copies its frames to one ring, and a thread here writes them out.
 * So the file never ends in half a frame when a process is killed.
 */

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "launcher/launcher.h"
#include "net/wire.h"

#define PCAP_MAGIC_MICROSECONDS 0xa1b2c3d4

enum {
	PCAP_VERSION_MAJOR = 2,
	PCAP_VERSION_MINOR = 4,
	PCAP_LINK_ETHERNET = 1,
	NS_PER_US = 1000,
	IDLE_SLEEP_US = 1000,
};

/* Both are in the writer's byte order, which readers tell from the magic number. */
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
static struct wire *ring;
static atomic_bool finishing;
static pthread_t thread;

void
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
	if (file == NULL || setvbuf(file, buffer, _IOFBF, sizeof(buffer)) != 0 ||
	    fwrite(&header, sizeof(header), 1, file) != 1 || fflush(file) != 0)
		fail("cannot write the capture to '%s'", path);
}

/* The run goes on, and its later frames are discarded. */
static void
give_up(void)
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
		give_up();
}

static bool
empty_ring(void)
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
		give_up();
	return true;
}

static void *
write_frames(void *unused __attribute__((unused)))
{
	while (!finishing) {
		if (!empty_ring())
			usleep(IDLE_SLEEP_US);
	}
	empty_ring();
	/* Here, where a closed pipe gives an error and not a signal. */
	if (fclose(file) != 0 && !incomplete)
		give_up();
	return NULL;
}

void
capture_start(struct shared *shared)
{
	ring = &shared->capture;
	thread = start_thread(write_frames);
}

bool
capture_finish(void)
{
	finishing = true;
	pthread_join(thread, NULL);
	return !incomplete;
}
