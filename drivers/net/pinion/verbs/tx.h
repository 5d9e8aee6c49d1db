/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sends through verbs. A slot of the SQ is one SGE here. The SGEs stay in a ring, where other
 * threads can look for an lkey, and a work request's id is the index of its first SGE. Only the
 * last request of each post asks for a completion.
 */
#ifndef PINION_VERBS_TX_H
#define PINION_VERBS_TX_H

#include "queue/txq.h"

extern const struct pinion_txq_ops pinion_verbs_txq_ops;

uint16_t pinion_tx_burst_verbs(void *queue, struct rte_mbuf **packets, uint16_t count);

#endif /* PINION_VERBS_TX_H */
