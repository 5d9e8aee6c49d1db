/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Receives through verbs: from a WQ on a ConnectX, and from a UD QP on a datagram device. A WQ's
 * work completion has a length, and no hash, type or checksum.
 */
#ifndef PINION_VERBS_RX_H
#define PINION_VERBS_RX_H

#include "queue/rxq.h"

extern const struct pinion_rxq_ops pinion_verbs_rxq_ops;

uint16_t pinion_rx_burst_verbs(void *queue, struct rte_mbuf **packets, uint16_t count);
/* Returns the UD QP of a datagram queue that is open. */
const struct ibv_qp *pinion_verbs_rx_qp(struct pinion_rxq *base);

#endif /* PINION_VERBS_RX_H */
