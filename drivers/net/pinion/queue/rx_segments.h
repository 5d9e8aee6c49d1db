/* SPDX-License-Identifier: BSD-3-Clause */

/* The pools of an Rx queue, their registration, and how a frame is divided among their buffers. */
#ifndef PINION_QUEUE_RX_SEGMENTS_H
#define PINION_QUEUE_RX_SEGMENTS_H

#include "queue/rxq.h"

/* Registers the queue's pools with the MR cache, or adds a reference to them. */
int pinion_rx_segments_acquire(struct pinion_rxq *rxq, const struct rte_eth_rxconf *conf,
			       struct rte_mempool *mp);
void pinion_rx_segments_release(struct pinion_rxq *rxq);
/* Fails, with a message, if frames of this MTU do not fit the mbufs, or an open queue's WQEs. */
int pinion_rx_segments_check(const struct pinion_rxq *rxq, uint16_t mtu);
/* Settles how many segments a WQE has, and how many WQEs the ring has, for the port's MTU. */
void pinion_rx_segments_lay_out(struct pinion_rxq *rxq);
/*
 * Takes a copy of the pools' lkeys, which stay fixed until the stop. Stopping also undoes a start
 * that failed.
 */
int pinion_rx_segments_start(struct pinion_rxq *rxq);
void pinion_rx_segments_stop(struct pinion_rxq *rxq);
/* Whether a queue that has failed has an mbuf in its ring that its pool gained since the start. */
bool pinion_rx_segments_lack_lkeys(const struct pinion_rxq *rxq);
/*
 * For a restart, while the card has no WQE: gets lkeys for what the pools have gained since the
 * start, and takes the mbufs that still have none out of the ring.
 */
void pinion_rx_segments_renew(struct pinion_rxq *rxq);
/* Whether the processor can be trusted to read the frames. A pinned pool may be on a GPU. */
bool pinion_rx_segments_are_readable(const struct pinion_rxq *rxq);
/* Refuses offloads that do not go with each other, or with the queue's buffers. */
int pinion_rx_segments_check_offloads(const struct pinion_rxq *rxq);

#endif /* PINION_QUEUE_RX_SEGMENTS_H */
