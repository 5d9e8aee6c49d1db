/* SPDX-License-Identifier: BSD-3-Clause */

/* The state that the launcher sets up, and that all the processes of one run share. */
#ifndef SIM_CARD_CORE_SHARED_H
#define SIM_CARD_CORE_SHARED_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "card/core/port_counters.h"
#include "net/wire.h"

#define PCI_ADDRESS "0000:f%x:00.0"
#define PCI_ADDRESS_BYTES sizeof("0000:f0:00.0")
#define CARD_VARIABLE "PINION_SIM_CARD%u"

enum {
	MAX_CARDS = 16,
	CX3_PORTS = 2,
	MAX_PORTS = CX3_PORTS * MAX_CARDS,
	PCI_VENDOR = 0x15b3,
	PCI_DEVICE = 0x1017,
	PCI_DEVICE_VF = 0x1018,
	PCI_DEVICE_CX3 = 0x1007,
};

enum bus_kind {
	BUS_RX_DATA,
	BUS_TX_DATA,
	BUS_RX_CQE,
	BUS_TX_CQE,
	BUS_RX_WQE,
	BUS_TX_WQE,
	BUS_DOORBELL,
	BUS_RECORD,
	BUS_KINDS,
	/* A record that is read for sending. The report counts it as BUS_RECORD. */
	BUS_TX_RECORD = BUS_KINDS,
};

struct bus_count {
	_Atomic uint64_t operations;
	_Atomic uint64_t payload_bytes;
	_Atomic uint64_t tlps;
	_Atomic uint64_t bytes;
};

/* One card's traffic in all the processes of a run. Up is towards the host. */
struct bus_counts {
	_Atomic uint64_t frames_rx;
	_Atomic uint64_t frames_tx;
	_Atomic uint64_t partial_lines; /* writes of packet data that end inside a cache line */
	struct bus_count up[BUS_KINDS];
	struct bus_count down[BUS_KINDS];
};

struct shared_port {
	uint32_t peer; /* the port that gets this one's frames */
	_Atomic uint32_t out_of_buffer;
	_Atomic uint32_t pause_off; /* directions without pause frames */
	struct bus_counts bus;	    /* a card's first port has them for both */
	struct port_counters counters;
	struct wire inbound;
};

struct shared {
	uint32_t cards; /* counting each port: all the first ones, then all the second */
	bool connectx3;
	bool reports_bus;
	bool dual_port; /* cards 0 and 1, 2 and 3 and so on are the functions of one adapter */
	uint16_t pci_device;
	uint32_t link_gbps;
	_Atomic uint32_t violations;
	uint64_t withheld;    /* from every card, as a mask of enum sim_feature */
	cpu_set_t processors; /* the launcher's, from before any thread was pinned */
	struct wire_capture capture;
	/* The cards' ports, then as many for the Linux interfaces at the far ends. */
	struct shared_port ports[];
};

static inline size_t
shared_size(unsigned int cards)
{
	return sizeof(struct shared) + 2 * sizeof(struct shared_port) * cards;
}

/* The second function of an adapter is on the bus of the first. */
static inline void
format_pci_address(char text[PCI_ADDRESS_BYTES], unsigned int card, bool dual_port)
{
	unsigned int function = dual_port ? card % 2 : 0;

	snprintf(text, PCI_ADDRESS_BYTES, "0000:f%x:00.%u", (card - function) % MAX_CARDS,
		 function);
}

/* A firmware version is a major, a minor and a build number, in 32, 16 and 16 bits. */
#define CX5_FIRMWARE (UINT64_C(16) << 32 | 35 << 16 | 1012)
#define CX3_FIRMWARE (UINT64_C(2) << 32 | 42 << 16 | 5000)

#endif /* SIM_CARD_CORE_SHARED_H */
