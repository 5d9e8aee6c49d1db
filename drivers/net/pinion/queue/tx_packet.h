/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The general way to send one packet, for any data path: it checks the packet, and finds lkeys for
 * a chain, or for a buffer that spans MRs or is in none. What cannot be sent is dropped and counted
 * here, so that it never holds up its neighbours.
 */
#ifndef PINION_QUEUE_TX_PACKET_H
#define PINION_QUEUE_TX_PACKET_H

#include "queue/txq.h"

struct pinion_tx_packet {
	struct rte_mbuf *head;
	uint32_t length;
	uint16_t tag_length;  /* of a VLAN tag to insert */
	uint16_t tso_headers; /* 0 unless the card is to segment it */
	bool external;	      /* the processor may be unable to read some of it */
	/* The data segments so far. The queue changes only when they are complete. */
	struct mlx5_wqe_data_seg *segments;
	uint32_t count;
	uint32_t max_count;
	uint32_t bounce_head;
	bool inlined; /* all of it is in the WQE */
	bool copied;
	bool missed;
};

enum pinion_tx_outcome {
	PINION_TX_READY,
	PINION_TX_MUST_WAIT,
	PINION_TX_DROPPED, /* counted, and kept to be freed */
};

/* Fills in the packet's lengths. Drops the packet if no card can send it. */
enum pinion_tx_outcome pinion_tx_check_packet(struct pinion_txq *txq, struct rte_mbuf *head,
					      struct pinion_tx_packet *packet);
/*
 * Adds data segments for the bytes behind an offset. What has no lkey goes through the bounce ring.
 */
enum pinion_tx_outcome pinion_tx_gather(struct pinion_txq *txq, struct pinion_tx_packet *packet,
					uint32_t offset);
/* Does that for the whole packet, so that at least `front` bytes are in the first data segment. */
enum pinion_tx_outcome pinion_tx_gather_with_front(struct pinion_txq *txq,
						   struct pinion_tx_packet *packet, uint32_t front);
/* Accounts for the packet, once its WQE of so many slots is in the SQ. */
void pinion_tx_commit_packet(struct pinion_txq *txq, const struct pinion_tx_packet *packet,
			     uint32_t slots);
/* This is ethdev's tx_pkt_prepare. */
uint16_t pinion_tx_prepare(void *queue, struct rte_mbuf **packets, uint16_t count);

#endif /* PINION_QUEUE_TX_PACKET_H */
