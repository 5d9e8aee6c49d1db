/* SPDX-License-Identifier: BSD-3-Clause */

/* Numbered UDP frames. A frame's number decides its length, so the receiver can check both. */
#ifndef FRAMES_H
#define FRAMES_H

#include "ports.h"

#define FRAME_MARK 7

unsigned int frames_largest(void);
/* The data room with which the largest frame takes --segments mbufs. */
unsigned int frames_segment_room(void);
unsigned int frame_length(uint32_t number);

/* A chain of --segments mbufs with the frame's lengths, and no content yet. */
struct rte_mbuf *frame_allocate(struct rte_mempool *pool, uint32_t number);
void frame_write(struct rte_mbuf *mbuf, const struct port *from, uint16_t flow, uint32_t number);
/* Makes a received frame ready to be sent on. */
void frame_turn_round(struct rte_mbuf *mbuf, const struct port *from);
/* False for a frame that is not ours, such as a switch's. */
bool frame_read_number(const struct rte_mbuf *mbuf, uint32_t *number);

/* Looks random, and is the same in every run. */
static inline uint32_t
scramble(uint32_t number)
{
	uint64_t bits = (number + UINT64_C(1)) * UINT64_C(0x9e3779b97f4a7c15);

	return (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 32;
}

/* Returns what the offloads should have given a received frame and did not, or NULL. */
const char *frame_lacks(const struct rte_mbuf *mbuf);

#endif /* FRAMES_H */
