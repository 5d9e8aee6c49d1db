/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Frames as UD datagrams, for devices without raw Ethernet queues, such as Soft-RoCE.
 *
 * In loopback a Tx queue sends to an Rx queue of its own port. Otherwise the ports on a link form
 * a hub: Rx queue i joins multicast group i, and drops what its own port has sent there.
 */
#ifndef PINION_VERBS_DATAGRAM_H
#define PINION_VERBS_DATAGRAM_H

#include <infiniband/verbs.h>

#include "queue/rxq.h"
#include "queue/txq.h"

/* What an Rx queue keeps. All is zero unless it is open. */
struct pinion_datagram_rx {
	struct ibv_qp *qp;
	uint32_t header; /* bytes that come ahead of each frame, and go into its headroom */
	rte_be32_t sender;
	bool joined;
	int membership; /* a socket */
};

/* Chooses the port's source address, and limits its MTU to one datagram. Logs a failure. */
int pinion_datagram_open(struct pinion_config *config);
/* Closing also undoes an opening that failed. */
int pinion_datagram_rx_open(struct pinion_datagram_rx *datagram, const struct pinion_rxq *rxq,
			    struct ibv_pd *pd);
void pinion_datagram_rx_close(struct pinion_datagram_rx *datagram, const struct pinion_rxq *rxq);
/*
 * Addresses a work request of this queue. In loopback, rx_qp is the QP that it sends to, and
 * otherwise NULL.
 */
int pinion_datagram_address(const struct pinion_txq *txq, const struct ibv_qp *rx_qp,
			    struct ibv_send_wr *request, struct ibv_ah **destination);

/* Returns the index of the Rx queue, on this port or on another, that a Tx queue sends to. */
static inline uint16_t
pinion_datagram_rx_index(const struct pinion_txq *txq)
{
	return txq->config->nb_rx_queues == 0 ? 0 : txq->index % txq->config->nb_rx_queues;
}

static inline bool
pinion_datagram_is_echo(const struct pinion_datagram_rx *datagram, const struct ibv_wc *wc)
{
	return (wc->wc_flags & IBV_WC_WITH_IMM) && wc->imm_data == datagram->sender;
}

#endif /* PINION_VERBS_DATAGRAM_H */
