/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Frames as UD datagrams, for devices without raw Ethernet queues, such as Soft-RoCE.
 *
 * In loopback a Tx queue sends to an Rx queue of its own port. Otherwise the ports on a link form
 * a hub: Rx queue i joins multicast group i, and drops what its own port has sent there.
 */
#ifndef PINION_DATAGRAM_H
#define PINION_DATAGRAM_H

#include <infiniband/verbs.h>

#include "queue/rxq.h"
#include "queue/txq.h"

/* What a port keeps. */
struct pinion_datagram {
	union ibv_gid gid;
	uint8_t gid_index;
	rte_be32_t sender; /* in the immediate data of what it sends to the hub; random */
};

/* What an Rx queue keeps. All is zero unless it is open. */
struct pinion_datagram_rx {
	struct ibv_qp *qp;
	uint32_t header; /* bytes that come ahead of each frame, and go into its headroom */
	rte_be32_t sender;
	bool joined;
	int membership; /* a socket */
};

/* Chooses the port's source address. Logs a failure. */
int pinion_datagram_open(struct pinion_port *port);
/* Closing also undoes an opening that failed. */
int pinion_datagram_rx_open(struct pinion_datagram_rx *datagram, const struct pinion_rxq *rxq,
			    struct ibv_pd *pd);
void pinion_datagram_rx_close(struct pinion_datagram_rx *datagram, const struct pinion_rxq *rxq);
/* Addresses a request of this queue. The Rx queues must be open. */
int pinion_datagram_address(const struct pinion_txq *txq, struct ibv_send_wr *request,
			    struct ibv_ah **destination);

static inline bool
pinion_datagram_is_echo(const struct pinion_datagram_rx *datagram, const struct ibv_wc *wc)
{
	return (wc->wc_flags & IBV_WC_WITH_IMM) && wc->imm_data == datagram->sender;
}

#endif /* PINION_DATAGRAM_H */
