/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Sets up, starts, stops and recovers the Rx queues of any data path. Functions return 0 or a
 * negative errno.
 */
#ifndef PINION_QUEUE_RX_CONTROL_H
#define PINION_QUEUE_RX_CONTROL_H

#include "queue/rxq.h"

/* Without a pool, conf has the segments. The configuration must outlive the queue. */
int pinion_rxq_create(const struct pinion_config *config, const struct pinion_rxq_ops *ops,
		      uint16_t index, uint16_t descriptors, int socket,
		      const struct rte_eth_rxconf *conf, struct rte_mempool *mp,
		      struct pinion_rxq **created);
void pinion_rxq_destroy(struct pinion_rxq *rxq);
/* Creates the RQ and its CQ. An RQT needs them even if the queue is stopped. */
int pinion_rxq_open(struct pinion_rxq *rxq);
/*
 * Opens a queue for the rules and the interrupts that lead to another, which is open and stopped.
 * Both then share the channel, which the caller takes from the one that it gives up.
 */
int pinion_rxq_open_like(struct pinion_rxq *rxq, const struct pinion_rxq *model);
/* Also stops the queue. It is harmless on one that is not open. */
void pinion_rxq_close(struct pinion_rxq *rxq);
/* These fill the ring of an open queue, and empty it. A failure changes nothing. */
int pinion_rxq_start(struct pinion_rxq *rxq);
int pinion_rxq_stop(struct pinion_rxq *rxq);
/* For a stopped queue. An RQ in RESET drops its frames uncounted, but an empty one misses them. */
void pinion_rxq_idle(struct pinion_rxq *rxq);
/* For the control thread: restarts the queue if it has failed. */
void pinion_rxq_recover(struct pinion_rxq *rxq);
/* Makes the RQ strip VLAN tags or not, as the queue's offloads say. */
int pinion_rxq_update_vlan_strip(struct pinion_rxq *rxq);

/*
 * Must come before a rule whose TIR reports tunnels to this open queue. The type is the
 * RTE_PTYPE_TUNNEL_* that the rule matches, or 0 if it takes any.
 */
void pinion_rxq_expect_tunnel(struct pinion_rxq *rxq, uint32_t type);
/* Has an open queue deliver rte_flow's metadata, if the application has registered that by now. */
void pinion_rxq_expect_metadata(struct pinion_rxq *rxq);

/* These are for the data paths. */
int pinion_rxq_set_wq_state(struct pinion_rxq *rxq, enum ibv_wq_state state);
int pinion_rxq_reset_wq(struct pinion_rxq *rxq);
/* Returns the rearm_data of a received mbuf. */
uint64_t pinion_rxq_rearm_data(const struct pinion_rxq *rxq);
/*
 * These replace a broken CQ, and the RQ that is tied to it, while the queue keeps its mbufs. No RQT
 * may name the RQ. The last one restarts the queue if it had failed.
 */
void pinion_rxq_destroy_rings(struct pinion_rxq *rxq);
int pinion_rxq_create_rings(struct pinion_rxq *rxq);
void pinion_rxq_resume(struct pinion_rxq *rxq);

#endif /* PINION_QUEUE_RX_CONTROL_H */
