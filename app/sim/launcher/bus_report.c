/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include "card/core/bus.h"
#include "launcher/bus_report.h"

static const char *const kind_names[BUS_KINDS] = {
	[BUS_RX_DATA] = "rx_data",   [BUS_TX_DATA] = "tx_data", [BUS_RX_CQE] = "rx_cqe",
	[BUS_TX_CQE] = "tx_cqe",     [BUS_RX_WQE] = "rx_wqe",	[BUS_TX_WQE] = "tx_wqe",
	[BUS_DOORBELL] = "doorbell", [BUS_RECORD] = "record",
};

static void
write_direction(FILE *file, const char *name, const struct bus_count *counts)
{
	uint64_t tlps = 0, bytes = 0;

	fprintf(file, ",\n    \"%s\": {\"kinds\": {", name);
	for (const struct bus_count *count = counts; count < counts + BUS_KINDS; count++) {
		fprintf(file,
			"%s\n      \"%s\": {\"operations\": %" PRIu64
			", \"payload_bytes\": %" PRIu64 ", \"tlps\": %" PRIu64
			", \"bytes\": %" PRIu64 "}",
			count == counts ? "" : ",", kind_names[count - counts], count->operations,
			count->payload_bytes, count->tlps, count->bytes);
		tlps += count->tlps;
		bytes += count->bytes;
	}
	fprintf(file, "},\n      \"tlps\": %" PRIu64 ", \"bytes\": %" PRIu64 "}", tlps, bytes);
}

static void
write_quotient(FILE *file, const char *name, uint64_t frames, uint64_t cqes)
{
	if (cqes == 0)
		fprintf(file, ",\n    \"%s\": null", name);
	else
		fprintf(file, ",\n    \"%s\": %.3f", name, (double)frames / cqes);
}

bool
bus_report_write(FILE *file, const struct shared *shared, unsigned int cards)
{
	bool failed;

	fprintf(file,
		"{\"assumed\": {\"request_overhead\": %d, \"completion_overhead\": %d, "
		"\"max_payload\": %d, \"max_read_request\": %d},\n \"cards\": [",
		BUS_REQUEST_OVERHEAD, BUS_COMPLETION_OVERHEAD, BUS_MAX_PAYLOAD,
		BUS_MAX_READ_REQUEST);
	for (unsigned int card = 0; card < cards; card++) {
		const struct bus_counts *bus = &shared->ports[card].bus;

		fprintf(file,
			"%s\n  {\"frames_rx\": %" PRIu64 ", \"frames_tx\": %" PRIu64
			", \"partial_line_writes\": %" PRIu64,
			card == 0 ? "" : ",", bus->frames_rx, bus->frames_tx, bus->partial_lines);
		write_quotient(file, "frames_per_rx_cqe", bus->frames_rx,
			       bus->up[BUS_RX_CQE].operations);
		write_quotient(file, "frames_per_tx_cqe", bus->frames_tx,
			       bus->up[BUS_TX_CQE].operations);
		write_direction(file, "up", bus->up);
		write_direction(file, "down", bus->down);
		fputc('}', file);
	}
	fputs("]}\n", file);
	failed = ferror(file);
	return fclose(file) == 0 && !failed;
}
