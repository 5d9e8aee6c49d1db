/* SPDX-License-Identifier: BSD-3-Clause */

#include "secondary/bursts.h"
#include "mr/epoch.h"
#include "queue/tx_free.h"
#include "queue/tx_packet.h"

struct pinion_handle pinion_handles[RTE_MAX_ETHPORTS][PINION_DIRECTIONS][PINION_MAX_QUEUES];

/* What one call holds while it is in a queue. */
struct visit {
	struct pinion_handle *handle;
	enum pinion_role role;
	uint32_t *ticket;
};

static __rte_always_inline int
leave_gate(const struct visit *visit, int result)
{
	if (visit->ticket != NULL)
		__atomic_store_n(visit->ticket, 0, __ATOMIC_RELEASE);
	if (visit->role == PINION_ROLE_BURST)
		pinion_epoch_leave(&visit->handle->epoch);
	else
		__atomic_fetch_sub(&visit->handle->queries, 1, __ATOMIC_RELEASE);
	return result;
}

/* Returns where the ticket now is, or NULL if there is no room for it. */
static __rte_always_inline uint32_t *
leave_ticket(struct pinion_gate *gate, enum pinion_role role, uint32_t ticket)
{
	uint32_t *place = &gate->tickets[role];

	if (role == PINION_ROLE_BURST) {
		/* The queue's last user died in it, and the primary has yet to restart it. */
		if (unlikely(__atomic_load_n(place, __ATOMIC_ACQUIRE) != 0))
			return NULL;
		__atomic_store_n(place, ticket, __ATOMIC_RELAXED);
		return place;
	}
	for (; place < gate->tickets + PINION_GATE_PLACES; place++)
		if (__atomic_compare_exchange_n(place, &(uint32_t){0}, ticket, false,
						__ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			return place;
	return NULL;
}

/* Returns the queue, and must then be followed by leave_gate(), or NULL. */
static __rte_always_inline void *
enter_gate(struct visit *visit, struct pinion_handle *handle, enum pinion_role role)
{
	struct pinion_gate *gate;
	void *queue = NULL;

	*visit = (struct visit){.handle = handle, .role = role};
	/* While a port comes or goes, a poller can pair our function with ethdev's dummy queue. */
	if (unlikely((uintptr_t)handle - (uintptr_t)pinion_handles >= sizeof(pinion_handles)))
		return NULL;
	/* An mbuf's free callback has called back into the queue. */
	if (unlikely(role == PINION_ROLE_BURST && handle->epoch % 2 != 0))
		return NULL;
	if (role == PINION_ROLE_BURST)
		pinion_epoch_enter(&handle->epoch);
	else
		__atomic_fetch_add(&handle->queries, 1, __ATOMIC_SEQ_CST);
	gate = __atomic_load_n(&handle->gate, __ATOMIC_ACQUIRE);
	/* A secondary that polls a stopped queue leaves no ticket, so its death restarts nothing.
	 */
	if (likely(gate != NULL && __atomic_load_n(&gate->queue, __ATOMIC_RELAXED) != NULL))
		visit->ticket = leave_ticket(gate, role, handle->ticket);
	if (likely(visit->ticket != NULL)) {
		/* Pairs with pinion_epoch_fence() in the primary. */
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		queue = __atomic_load_n(&gate->queue, __ATOMIC_ACQUIRE);
	}
	if (unlikely(queue == NULL))
		leave_gate(visit, 0);
	return queue;
}

static uint16_t
receive(void *argument, struct rte_mbuf **packets, uint16_t count)
{
	struct pinion_handle *handle = argument;
	struct visit visit;
	struct pinion_rxq *rxq = enter_gate(&visit, handle, PINION_ROLE_BURST);

	if (unlikely(rxq == NULL))
		return 0;
	return leave_gate(&visit, handle->burst->run(rxq, packets, count));
}

/* As enter_gate(), for a call that may ring a Tx queue's doorbell. */
static __rte_always_inline struct pinion_txq *
enter_tx_gate(struct visit *visit, struct pinion_handle *handle)
{
	struct pinion_txq *txq = enter_gate(visit, handle, PINION_ROLE_BURST);

	if (unlikely(txq == NULL) ||
	    likely(__atomic_load_n(&handle->uar_offset, __ATOMIC_ACQUIRE) == txq->uar_offset))
		return txq;
	/* The queue has just started, and its UAR is about to be mapped. */
	leave_gate(visit, 0);
	return NULL;
}

static uint16_t
transmit(void *argument, struct rte_mbuf **packets, uint16_t count)
{
	struct pinion_handle *handle = argument;
	struct visit visit;
	struct pinion_txq *txq = enter_tx_gate(&visit, handle);

	if (unlikely(txq == NULL))
		return 0;
	return leave_gate(&visit, handle->burst->run_with_uar(txq, packets, count, handle->uar));
}

static uint16_t
prepare(void *handle, struct rte_mbuf **packets, uint16_t count)
{
	struct visit visit;
	void *txq = enter_gate(&visit, handle, PINION_ROLE_QUERY);

	/* The packets are not at fault if the queue is stopped. */
	return txq == NULL ? count : leave_gate(&visit, pinion_tx_prepare(txq, packets, count));
}

static pinion_rx_count_t
count_ready(void *handle)
{
	struct visit visit;
	void *rxq = enter_gate(&visit, handle, PINION_ROLE_QUERY);

	return rxq == NULL ? 0 :
			     leave_gate(&visit, (int)visit.handle->datapath->rx->queue_count(rxq));
}

static int
rx_status(void *handle, uint16_t offset)
{
	struct visit visit;
	void *rxq = enter_gate(&visit, handle, PINION_ROLE_QUERY);

	return rxq == NULL ? RTE_ETH_RX_DESC_UNAVAIL :
			     leave_gate(&visit,
					visit.handle->datapath->rx->descriptor_status(rxq, offset));
}

static int
tx_status(void *handle, uint16_t offset)
{
	struct visit visit;
	void *txq = enter_tx_gate(&visit, handle);

	return txq == NULL ? RTE_ETH_TX_DESC_UNAVAIL :
			     leave_gate(&visit,
					pinion_tx_descriptor_status(txq, visit.handle->datapath->tx,
								    visit.handle->uar, offset));
}

int
pinion_secondary_query(uint16_t port_id, enum pinion_direction direction, uint16_t index,
		       int (*function)(void *queue, void *argument), void *argument)
{
	struct visit visit;
	void *queue =
		enter_gate(&visit, &pinion_handles[port_id][direction][index], PINION_ROLE_QUERY);

	return queue == NULL ? -EINVAL : leave_gate(&visit, function(queue, argument));
}

/* For this call ethdev passes the primary's queue. */
int
pinion_secondary_tx_done_cleanup(void *queue, uint32_t limit)
{
	const struct pinion_txq *txq = queue;
	struct pinion_handle *handle;
	struct visit visit;

	if (txq == NULL)
		return -ENODEV;
	handle = &pinion_handles[txq->config->port_id][PINION_TX][txq->index];
	queue = enter_tx_gate(&visit, handle);
	return queue == NULL ?
		       0 :
		       leave_gate(&visit, pinion_tx_done_cleanup(queue, handle->datapath->tx,
								 handle->uar, limit));
}

/*
 * rte_eth_dev_probing_finish() would hand out the primary's arrays of queues, which come and go
 * as that process configures the port. So this does its work on the fast path's table instead.
 */
void
pinion_secondary_install_bursts(struct rte_eth_dev *dev, uint16_t port_id)
{
	static void *queues[RTE_MAX_ETHPORTS][PINION_DIRECTIONS][PINION_MAX_QUEUES];
	struct rte_eth_fp_ops *ops = &rte_eth_fp_ops[port_id];

	for (size_t direction = 0; direction < PINION_DIRECTIONS; direction++)
		for (size_t i = 0; i < PINION_MAX_QUEUES; i++)
			queues[port_id][direction][i] = &pinion_handles[port_id][direction][i];
	ops->rxq = (struct rte_ethdev_qdata){queues[port_id][PINION_RX],
					     (void *)dev->post_rx_burst_cbs};
	ops->txq = (struct rte_ethdev_qdata){queues[port_id][PINION_TX],
					     (void *)dev->pre_tx_burst_cbs};
	ops->rx_pkt_burst = dev->rx_pkt_burst = receive;
	ops->tx_pkt_burst = dev->tx_pkt_burst = transmit;
	ops->tx_pkt_prepare = dev->tx_pkt_prepare = prepare;
	ops->rx_queue_count = dev->rx_queue_count = count_ready;
	ops->rx_descriptor_status = dev->rx_descriptor_status = rx_status;
	ops->tx_descriptor_status = dev->tx_descriptor_status = tx_status;
}
