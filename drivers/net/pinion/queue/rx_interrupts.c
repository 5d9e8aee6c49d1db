/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_interrupts.h>

#include "device/log.h"
#include "queue/rx_interrupts.h"
#include "queue/rxq.h"

int
pinion_rx_interrupts_open(struct rte_eth_dev *dev)
{
	uint16_t count = dev->data->nb_rx_queues;
	struct rte_intr_handle *handle;
	bool failed;

	if (!dev->data->dev_conf.intr_conf.rxq || count == 0)
		return 0;
	handle = dev->intr_handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
	failed = handle == NULL || rte_intr_type_set(handle, RTE_INTR_HANDLE_EXT) ||
		 rte_intr_vec_list_alloc(handle, NULL, count) || rte_intr_nb_efd_set(handle, count);
	for (uint16_t i = 0; i < count && !failed; i++) {
		const struct pinion_rxq *rxq = dev->data->rx_queues[i];

		failed = rte_intr_vec_list_index_set(handle, i, RTE_INTR_VEC_RXTX_OFFSET + i) ||
			 rte_intr_efds_index_set(handle, i, rxq->channel->fd);
	}
	if (!failed)
		return 0;
	PINION_LOG(ERR, dev->data->name, "EAL has no room for the interrupts of %u Rx queues",
		   count);
	return -ENOMEM;
}

void
pinion_rx_interrupts_close(struct rte_eth_dev *dev)
{
	if (dev->intr_handle == NULL)
		return;
	rte_intr_free_epoll_fd(dev->intr_handle);
	rte_intr_vec_list_free(dev->intr_handle);
	rte_intr_instance_free(dev->intr_handle);
	dev->intr_handle = NULL;
}

/* An armed CQ cannot be disarmed, so this only reads the events that have come. */
int
pinion_rx_interrupt_disable(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_rxq *rxq = dev->data->rx_queues[index];
	struct ibv_cq *cq;
	void *context;

	if (rxq == NULL || rxq->channel == NULL) {
		PINION_LOG(ERR, dev->data->name,
			   "Rx interrupts need a started port with intr_conf.rxq set");
		return -EINVAL;
	}
	while (ibv_get_cq_event(rxq->channel, &cq, &context) == 0) {
		ibv_ack_cq_events(cq, 1);
		rxq->interrupts++;
	}
	return 0;
}

int
pinion_rx_interrupt_enable(struct rte_eth_dev *dev, uint16_t index)
{
	struct pinion_rxq *rxq = dev->data->rx_queues[index];
	/* The card ignores an arm request whose sequence number does not count its last event. */
	int ret = pinion_rx_interrupt_disable(dev, index);

	/* The control thread is replacing a broken CQ, and will arm the new one. */
	if (ret < 0 || __atomic_load_n(&rxq->cq_broken, __ATOMIC_SEQ_CST))
		return ret;
	return rxq->ops->arm(rxq);
}
