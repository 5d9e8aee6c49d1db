/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sends a frame out of the flow port and sees what comes back, so that egress and ingress rules
 * both get it. A real card in loopback mode does the same, which lets the self-test play these
 * scenarios.
 */
#ifndef ROUND_TRIP_H
#define ROUND_TRIP_H

#include "rules.h"
#include "tunnels.h"

/* What a scenario needs that makes rules through mlx5dv_dr, and where a real card may play it. */
#define NEEDS_GROUPS .needs = "flow-rules devx software-steering"
#define NEEDS_MARKS .needs = "direct flow-rules devx software-steering"
#define ON_A_REAL_CARD .offloads = "flow:GROUPS"

#define IP_AT RTE_ETHER_HDR_LEN
#define HIT 2

/* A frame's bytes, for changes that a struct frame cannot describe. */
struct packet {
	uint8_t bytes[512] __rte_aligned(2);
	uint16_t length;
	bool has_meta;
	uint32_t meta;
};

struct outcome {
	int queue; /* or LOST */
	uint64_t flags;
	uint32_t hash;
	uint32_t mark;
	uint32_t packet_type;
	struct packet packet;
};

struct packet packet_of(struct frame frame);
/* Bits are numbered as on the wire. */
uint64_t get_bits(const struct packet *packet, unsigned int offset, unsigned int width);
void put_bits(struct packet *packet, unsigned int offset, unsigned int width, uint64_t value);
struct packet with_bits(struct packet packet, unsigned int offset, unsigned int width,
			uint64_t value);
/* Puts a tag in front of any that the frame has. */
struct packet with_tag(struct packet packet, uint16_t tpid, uint16_t tci);
/* Of the IP header at this offset, and of the TCP or UDP header behind it. */
void mend_checksums(struct packet *packet, unsigned int ip_at);
#define CHECK_SAME(a, b)                                                                           \
	check_same(__FILE__, __LINE__, &(struct packet[]){a}[0], &(struct packet[]){b}[0])
void check_same(const char *file, int line, const struct packet *got, const struct packet *wanted);

struct outcome round_trip(struct packet packet);
#define QUEUE_OF(packet) (round_trip(packet).queue)

#define INGRESS(number, rank)                                                                      \
	((struct rte_flow_attr){.group = (number), .priority = (rank), .ingress = 1})
#define EGRESS(number, rank)                                                                       \
	((struct rte_flow_attr){.group = (number), .priority = (rank), .egress = 1})
#define JUMP(number) ACTION(JUMP, jump, .group = (number))
#define EVERYTHING PATTERN(ANY(ETH))
/*
 * Destroys all rules. Then all frames of the direction go to the attribute's group, and those that
 * no other rule takes there are sent, or reach queue 0.
 */
void start_over_in(struct rte_flow_attr attr);

/* Validation and creation must fail alike, with this errno and these words in the message. */
#define REFUSED(...) refused_at(__FILE__, __LINE__, __VA_ARGS__)
void refused_at(const char *file, int line, int error, const char *words, struct rte_flow_attr attr,
		const struct rte_flow_item *pattern, const struct rte_flow_action *actions);

#endif /* ROUND_TRIP_H */
