/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sets up, starts, stops and recovers the Tx queues of any data path. Functions return 0 or a
 * negative errno.
 */
#ifndef PINION_QUEUE_TX_CONTROL_H
#define PINION_QUEUE_TX_CONTROL_H

#include "queue/txq.h"

/* The configuration must outlive the queue. */
int pinion_txq_create(const struct pinion_config *config, const struct pinion_txq_ops *ops,
		      uint16_t index, uint16_t descriptors, int socket,
		      const struct rte_eth_txconf *conf, struct pinion_txq **created);
void pinion_txq_destroy(struct pinion_txq *txq);
/* Follows the port's longest frame, also while the queue runs. */
void pinion_txq_update_max_frame(struct pinion_txq *txq);
/* Creates the SQ and its CQ. It leaves nothing behind if it fails. */
int pinion_txq_start(struct pinion_txq *txq);
/*
 * Waits for the card until the deadline, in timer cycles. It is harmless on a queue that is not
 * started.
 */
void pinion_txq_stop(struct pinion_txq *txq, uint64_t deadline);
/* For the control thread: restarts the queue if it has failed. */
void pinion_txq_recover(struct pinion_txq *txq);
/* Takes the queue back from a process that died in a burst, and has it restarted. */
void pinion_txq_reclaim(struct pinion_txq *txq);
/* Returns the mbuf flags that matter to the offloads of this port. */
uint64_t pinion_tx_offload_flags(const struct pinion_config *config);
/* Whether any port of the process, of any driver, has fast free. */
bool pinion_tx_any_fast_free(void);

#endif /* PINION_QUEUE_TX_CONTROL_H */
