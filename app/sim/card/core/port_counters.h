/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port and its vport count, for all their users. Bytes include the FCS only at the port. */
#ifndef SIM_CARD_CORE_PORT_COUNTERS_H
#define SIM_CARD_CORE_PORT_COUNTERS_H

#include <net/ethernet.h>
#include <stdint.h>
#include <string.h>

#include "sim_control.h"

/* The order is that of QUERY_VPORT_COUNTER's reply. */
enum address_kind {
	BROADCAST,
	UNICAST,
	MULTICAST,
	ADDRESS_KINDS,
};

struct traffic_count {
	uint64_t frames;
	uint64_t bytes;
};

/* Where an array has two places, enum sim_direction picks one. */
struct port_counters {
	struct traffic_count vport[ADDRESS_KINDS][2];
	struct traffic_count wire[2];
	uint64_t lost[SIM_PORT_LOSSES];
	uint64_t oversize;
	uint64_t sent_without_link;
	uint64_t matched_no_rule;
};

static inline void
count_on_wire(struct port_counters *counters, enum sim_direction direction, uint32_t length)
{
	counters->wire[direction].frames++;
	counters->wire[direction].bytes += length + ETH_FCS_LEN;
}

static inline void
count_at_vport(struct port_counters *counters, enum sim_direction direction, const uint8_t *frame,
	       uint32_t length)
{
	enum address_kind kind = !(frame[0] & 1) ? UNICAST :
				 memcmp(frame, "\xff\xff\xff\xff\xff\xff", ETH_ALEN) == 0 ?
						   BROADCAST :
						   MULTICAST;

	counters->vport[kind][direction].frames++;
	counters->vport[kind][direction].bytes += length;
}

#endif /* SIM_CARD_CORE_PORT_COUNTERS_H */
