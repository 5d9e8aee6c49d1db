/* SPDX-License-Identifier: BSD-3-Clause */

/* What the launcher sets up for all the processes of one run. */
#ifndef SIM_SHARED_H
#define SIM_SHARED_H

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Names the run's private folder, below which the next three lie. */
#define ROOT_VARIABLE "PINION_SIM_ROOT"
#define SHARED_FILE "%s/shared"
#define IBDEV_FOLDER "%s/sys/class/infiniband/mlx5_%u"
#define OUT_OF_BUFFER_FILE IBDEV_FOLDER "/ports/1/hw_counters/out_of_buffer"

#define PCI_ADDRESS "0000:f%x:00.0"
#define NETDEV_NAME "cx%u"
#define TAP_NAME "wire%u"
#define CARRIER_NAME "carrier%u" /* the other end of that veth */

/* Major, minor and build number, as verbs packs them. */
#define CX5_FIRMWARE (UINT64_C(16) << 32 | 35 << 16 | 1012)
#define CX3_FIRMWARE (UINT64_C(2) << 32 | 42 << 16 | 5000)

enum {
	MAX_CARDS = 16,
	CX3_PORTS = 2,
	MAX_PORTS = CX3_PORTS * MAX_CARDS,
	PCI_VENDOR = 0x15b3,
	PCI_DEVICE = 0x1017,
	PCI_DEVICE_VF = 0x1018,
	PCI_DEVICE_CX3 = 0x1007,
	UVERBS_MAJOR = 231,
	UVERBS_FIRST_MINOR = 192,
	MAX_FRAME = 16384,
	WIRE_BYTES = 4 << 20,
	WIRE_RECORD_HEADER = 8,
};

/*
 * The frames on their way to one card, each behind its length. A record that
 * starts near the end runs on into the slack, so none is ever split.
 */
struct wire {
	alignas(64) _Atomic uint64_t head;
	_Atomic int writer; /* the process that is adding frames, or 0 */
	alignas(64) _Atomic uint64_t tail;
	_Atomic int reader;
	_Atomic int listener; /* the process that has steering rules on the card, or 0 */
	alignas(64) uint8_t bytes[WIRE_BYTES + WIRE_RECORD_HEADER + MAX_FRAME];
};

struct shared_port {
	uint32_t peer; /* the port that gets this one's frames */
	_Atomic uint32_t out_of_buffer;
	_Atomic uint32_t pause_off; /* directions without pause frames */
	struct wire inbound;
};

struct shared {
	uint32_t cards; /* counting each port: all the first ones, then all the second */
	bool connectx3;
	_Atomic uint32_t violations;
	uint32_t withheld;    /* from every card, as a mask of enum sim_feature */
	cpu_set_t processors; /* the launcher's, from before any thread was pinned */
	int launcher;
	bool capturing;
	struct wire capture; /* for each frame of any wire, a struct timespec and then the frame */
	/* The cards' ports, then as many for the Linux interfaces at the far ends. */
	struct shared_port ports[];
};

static inline size_t
shared_size(unsigned int cards)
{
	return sizeof(struct shared) + 2 * sizeof(struct shared_port) * cards;
}

#endif /* SIM_SHARED_H */
