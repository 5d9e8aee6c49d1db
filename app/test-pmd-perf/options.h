/* SPDX-License-Identifier: BSD-3-Clause */

/* The application's own arguments, which follow EAL's. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

enum {
	EXIT_USAGE = 2,
	MAX_BURST = 512,
	MAX_QUEUES = 16,
	MAX_POOLS = 512,
	MAX_LIST = 512,
	SIZE_IMIX = 0,
};

/* In the order of the words that name them. */
enum mode {
	MODE_RX,
	MODE_TX,
	MODE_FORWARD,
	MODE_LOOKUP,
	MODE_REGISTER,
	MODE_FOOTPRINT,
};

enum wire {
	WIRE_LOOP,
	WIRE_PAIR,
	WIRE_NONE,
	WIRE_INTERNAL,
};

enum order {
	ORDER_TURN,
	ORDER_RUNS,
	ORDER_RANDOM,
};

enum memory {
	MEMORY_POOLS,
	MEMORY_MAPS,
	MEMORY_PINNED,
};

enum measure {
	MEASURE_BOTH,
	MEASURE_TIME,
	MEASURE_INSTRUCTIONS,
	MEASURE_BUS,
};

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_CSV,
};

/* Two sets of Ethernet, IPv4 and UDP headers, a tunnel's, and the numbering. */
#define SHORTEST_TUNNEL_FRAME 100

enum offload {
	OFFLOAD_FAST_FREE = 1 << 0,
	OFFLOAD_CHECKSUM = 1 << 1,
	OFFLOAD_RSS_HASH = 1 << 2,
	OFFLOAD_MARK = 1 << 3,
	OFFLOAD_METADATA = 1 << 4,
	OFFLOAD_VXLAN = 1 << 5,
	OFFLOAD_UDP_TUNNEL = 1 << 6,
	OFFLOAD_TUNNELS = OFFLOAD_VXLAN | OFFLOAD_UDP_TUNNEL,
};

struct list {
	unsigned int length;
	unsigned int largest;
	unsigned int items[MAX_LIST];
};

struct options {
	unsigned int mode;
	unsigned int wire;
	unsigned int size;
	unsigned int segments;
	struct list bursts;
	unsigned int descriptors;
	unsigned int queues;
	unsigned int cores;
	unsigned int pools;
	struct list regions;
	unsigned int order;
	unsigned int offloads;
	unsigned int cold_megabytes;
	unsigned int compression;
	unsigned int memory;
	struct list counts;
	unsigned int measure;
	unsigned int rounds;
	unsigned int format;
};

extern struct options options;

/* Reads what follows "--", and returns how many arguments precede it. Exits on a bad one. */
int options_parse(int argc, char **argv);
const char *options_mode_name(void);
const char *options_memory_name(void);

#endif /* OPTIONS_H */
