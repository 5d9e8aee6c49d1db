/* SPDX-License-Identifier: BSD-3-Clause */

/* The data path over ibv_post_send(), ibv_post_recv() and ibv_poll_cq(), for any verbs device. */
#ifndef PINION_VERBS_H
#define PINION_VERBS_H

#include "queue/rxq.h"
#include "queue/txq.h"

/* Requests to a call, and completions. */
#define PINION_VERBS_BATCH 32u
/* With more, a provider's descriptors would be longer than 512 bytes. */
#define PINION_VERBS_MAX_CHAIN 28u
/* Such descriptors fill a ConnectX's longest ring. */
#define PINION_VERBS_MAX_TX_RING 4096u

/* Tells the provider that one thread at a time posts to a queue, so that it needs no lock. */
struct pinion_thread_domain {
	struct ibv_td *td;
	struct ibv_pd *parent;
	struct ibv_pd *pd; /* for the queue: the parent, or the device's if there is none */
};

/* pinion_verbs.c */
void pinion_thread_domain_open(struct pinion_thread_domain *domain,
			       const struct pinion_device *device);
void pinion_thread_domain_close(struct pinion_thread_domain *domain);
/* Throws completions away until there are none. */
void pinion_verbs_drain(struct ibv_cq *cq);
const char *pinion_verbs_error_text(uint8_t status);

/* pinion_rx_verbs.c */
extern const struct pinion_rx_ring_ops pinion_rx_verbs_ring;
uint16_t pinion_rx_burst_verbs(void *queue, struct rte_mbuf **packets, uint16_t count);
/* The number of a datagram queue that is open. */
uint32_t pinion_rx_verbs_qp_number(const struct pinion_rxq *rxq);

/* pinion_tx_verbs.c */
extern const struct pinion_tx_ring_ops pinion_tx_verbs_ring;
uint16_t pinion_tx_burst_verbs(void *queue, struct rte_mbuf **packets, uint16_t count);
/* For the queue's owner: takes the completions that have come. It may wait, unlike a burst. */
void pinion_tx_verbs_poll(struct pinion_txq *txq);

#endif /* PINION_VERBS_H */
