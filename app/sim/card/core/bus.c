/* SPDX-License-Identifier: BSD-3-Clause */

#include <sys/param.h>

#include "card/core/bus.h"
#include "card/core/device.h"
#include "card/core/shared.h"
#include "sim_control.h"

static struct bus_counts *
counts_of(const struct card *card)
{
	return &card->function->port->bus;
}

static void
add(struct card *card, enum bus_kind kind, bool up, size_t payload, size_t tlps, size_t overhead)
{
	bool receives = kind == BUS_RX_DATA || kind == BUS_RX_CQE || kind == BUS_RX_WQE ||
			kind == BUS_RECORD;
	struct sim_bus_bytes *total =
		receives ? &card->function->account.rx_bus : &card->function->account.tx_bus;
	size_t bytes = roundup(payload, sizeof(uint32_t)) + tlps * overhead;
	struct bus_count *count = up ? counts_of(card)->up : counts_of(card)->down;

	*(up ? &total->up : &total->down) += bytes;
	if (!sim.shared->reports_bus)
		return;
	count += kind == BUS_TX_RECORD ? BUS_RECORD : kind;
	count->operations++;
	count->payload_bytes += payload;
	count->tlps += tlps;
	count->bytes += bytes;
}

void
bus_write(struct card *card, enum bus_kind kind, uint64_t end, size_t length)
{
	add(card, kind, true, length, howmany(length, BUS_MAX_PAYLOAD), BUS_REQUEST_OVERHEAD);
	if (sim.shared->reports_bus && kind == BUS_RX_DATA && end % BUS_LINE_BYTES != 0)
		counts_of(card)->partial_lines++;
}

void
bus_read(struct card *card, enum bus_kind kind, size_t length)
{
	if (length == 0)
		return;
	add(card, kind, true, 0, howmany(length, BUS_MAX_READ_REQUEST), BUS_REQUEST_OVERHEAD);
	add(card, kind, false, length, howmany(length, BUS_MAX_PAYLOAD), BUS_COMPLETION_OVERHEAD);
}

void
bus_doorbell(struct card *card, size_t length)
{
	/* A processor writes no more than one cache line at a time. */
	add(card, BUS_DOORBELL, false, length, howmany(length, BUS_LINE_BYTES),
	    BUS_REQUEST_OVERHEAD);
}

void
bus_count_received(struct card *port)
{
	port->account.rx_frames++;
	if (sim.shared->reports_bus)
		counts_of(port)->frames_rx++;
}

void
bus_count_sent(struct card *port)
{
	port->account.tx_frames++;
	if (sim.shared->reports_bus)
		counts_of(port)->frames_tx++;
}

/* The card's next unlock waits for these flushes. */
static void
evict_line(uintptr_t line)
{
#if defined(__x86_64__)
	/* The prefix makes it CLFLUSHOPT, and a processor that lacks that ignores the prefix. */
	__asm__ volatile(".byte 0x66; clflush (%0)" : : "r"(line) : "memory");
#elif defined(__aarch64__)
	__asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
#else
	(void)line;
#endif
}

void
bus_evict(const volatile void *start, size_t length)
{
	uintptr_t line = (uintptr_t)start / BUS_LINE_BYTES * BUS_LINE_BYTES;

	if (!(sim.shared->withheld & SIM_FEATURE_DDIO))
		return;
	for (; line < (uintptr_t)start + length; line += BUS_LINE_BYTES)
		evict_line(line);
}
