/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "ethdev/dumps.h"
#include "port/card/summary.h"
#include "port/datapaths.h"
#include "secondary/bursts.h"

#define WORDS_IN_A_LINE 4

struct dump {
	struct pinion_port *port;
	enum pinion_direction direction;
	uint16_t index;
	uint16_t offset;
	uint16_t count;
	int (*print)(const struct dump *dump, void *queue);
	FILE *file;
};

static int
print_with(void *queue, void *dump)
{
	return ((const struct dump *)dump)->print(dump, queue);
}

static int
visit_queue(struct dump *dump)
{
	struct pinion_port *port = dump->port;
	const uint8_t *states = dump->direction == PINION_RX ? port->data->rx_queue_state :
							       port->data->tx_queue_state;
	int ret = -EINVAL;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return pinion_secondary_query(port->config.port_id, dump->direction, dump->index,
					      print_with, dump);
	pthread_mutex_lock(&port->queues_mutex);
	if (states[dump->index] == RTE_ETH_QUEUE_STATE_STARTED)
		ret = dump->print(dump, pinion_port_queues(port, dump->direction)[dump->index]);
	pthread_mutex_unlock(&port->queues_mutex);
	return ret;
}

/* The caller's file may block, and the queue cannot be stopped or recovered while we are in it. */
static int
dump_queue(struct dump dump, FILE *file)
{
	char *text = NULL;
	size_t length = 0;
	int ret;

	dump.file = open_memstream(&text, &length);
	if (dump.file == NULL)
		return -ENOMEM;
	ret = visit_queue(&dump);
	if (fclose(dump.file) == 0)
		fwrite(text, 1, length, file);
	free(text);
	return ret;
}

static const char *
state_name(const uint32_t *state)
{
	if (pinion_queue_is(state, PINION_QUEUE_RUNNING))
		return "running";
	return pinion_queue_is(state, PINION_QUEUE_HALTED) ? "halted" : "failed";
}

PINION_BESIDE_BURSTS static int
print_rxq(const struct dump *dump, void *queue)
{
	struct pinion_rxq *rxq = queue;
	const uint64_t *total = rxq->counters.total;

	fprintf(dump->file, "%s, %u descriptors, %u with mbufs from %s", state_name(&rxq->state),
		rxq->size, rxq->posted - rxq->taken, rxq->mp->name);
	if (pinion_datapath(dump->port)->rx->queue_count != NULL && rxq->cq_object != NULL)
		fprintf(dump->file, ", %d waiting to be read",
			(int)pinion_datapath(dump->port)->rx->queue_count(rxq));
	fprintf(dump->file, "; %" PRIu64 " packets, %" PRIu64 " errors, %" PRIu64 " restarts\n",
		total[PINION_PACKETS], total[PINION_BAD_PACKETS], total[PINION_RECOVERIES]);
	return 0;
}

PINION_BESIDE_BURSTS static int
print_txq(const struct dump *dump, void *queue)
{
	const struct pinion_txq *txq = queue;
	const uint64_t *total = txq->counters.total;

	fprintf(dump->file,
		"%s, %u descriptors, %u mbufs held, %u of %u slots in use; %" PRIu64
		" packets, %" PRIu64 " key misses, %" PRIu64 " restarts\n",
		state_name(&txq->state), txq->size, txq->head - txq->freed,
		txq->wqe_head - txq->wqe_done, txq->wqe_mask + 1, total[PINION_PACKETS],
		total[PINION_LKEY_MISSES], total[PINION_RECOVERIES]);
	return 0;
}

PINION_BESIDE_BURSTS static void
dump_queues(struct rte_eth_dev *dev, enum pinion_direction direction, FILE *file)
{
	const bool rx = direction == PINION_RX;
	struct dump dump = {pinion_port(dev), direction, .print = rx ? print_rxq : print_txq};

	for (; dump.index < (rx ? dev->data->nb_rx_queues : dev->data->nb_tx_queues);
	     dump.index++) {
		const uint8_t *states = rx ? dev->data->rx_queue_state : dev->data->tx_queue_state;

		fprintf(file, "%s queue %u: ", rx ? "Rx" : "Tx", dump.index);
		if (dump_queue(dump, file) < 0)
			fputs(states[dump.index] == RTE_ETH_QUEUE_STATE_STARTED ? "started\n" :
										  "stopped\n",
			      file);
	}
}

int
pinion_dump_port(struct rte_eth_dev *dev, FILE *file)
{
	const struct pinion_port *port = pinion_port(dev);
	const struct pinion_mr_stats *mr = &port->adapter->mr_stats;
	char interface[IF_NAMESIZE];

	fprintf(file, "Pinion %s\n%s\n", PINION_VERSION,
		pinion_summarise(port, dev->data->dev_started).text);
	fprintf(file, "Interface %s, MTU %u%s\n",
		if_indextoname(port->netdev.index, interface) ?: "unknown", dev->data->mtu,
		__atomic_load_n(&port->removed, __ATOMIC_RELAXED) ? ", removed" : "");
	fprintf(file, "%" PRIu64 " memory regions pin %" PRIu64 " bytes\n",
		__atomic_load_n(&mr->regions, __ATOMIC_RELAXED),
		__atomic_load_n(&mr->pinned_bytes, __ATOMIC_RELAXED));
	dump_queues(dev, PINION_RX, file);
	dump_queues(dev, PINION_TX, file);
	return 0;
}

PINION_BESIDE_BURSTS static void
print_entry(FILE *file, const char *name, const struct pinion_ring *ring, uint32_t offset)
{
	const uint32_t place = (ring->next + offset) & (ring->count - 1);
	const volatile rte_be32_t *words = RTE_PTR_ADD(ring->entries, (size_t)place * ring->stride);

	for (size_t i = 0; i < ring->bytes / sizeof(words[0]); i++) {
		if (i == 0)
			fprintf(file, "%s %5u:", name, place);
		else if (i % WORDS_IN_A_LINE == 0)
			fprintf(file, "\n%10s", "");
		fprintf(file, " %08x", rte_be_to_cpu_32(words[i]));
	}
	fputc('\n', file);
}

static int
print_descriptors(const struct dump *dump, void *queue)
{
	const uint32_t *state = dump->direction == PINION_RX ?
					&((const struct pinion_rxq *)queue)->state :
					&((const struct pinion_txq *)queue)->state;
	const uint32_t end = (uint32_t)dump->offset + dump->count;
	struct pinion_ring wqes, cqes;

	if (!pinion_queue_is(state, PINION_QUEUE_RUNNING))
		return -EINVAL;
	pinion_datapath(dump->port)->find_rings(dump->direction, queue, &wqes, &cqes);
	if (end > RTE_MAX(wqes.count, cqes.count))
		return -EINVAL;
	for (uint32_t i = dump->offset; i < end; i++) {
		if (i < wqes.count)
			print_entry(dump->file, "WQE", &wqes, i);
		if (i < cqes.count)
			print_entry(dump->file, "CQE", &cqes, i);
	}
	return 0;
}

static int
dump_descriptors(const struct rte_eth_dev *dev, enum pinion_direction direction, uint16_t index,
		 uint16_t offset, uint16_t count, FILE *file)
{
	struct pinion_port *port = pinion_port(dev);

	if (pinion_datapath(port)->find_rings == NULL)
		return -ENOTSUP;
	return dump_queue(
		(struct dump){port, direction, index, offset, count, .print = print_descriptors},
		file);
}

int
pinion_dump_rx_descriptors(const struct rte_eth_dev *dev, uint16_t index, uint16_t offset,
			   uint16_t count, FILE *file)
{
	return dump_descriptors(dev, PINION_RX, index, offset, count, file);
}

int
pinion_dump_tx_descriptors(const struct rte_eth_dev *dev, uint16_t index, uint16_t offset,
			   uint16_t count, FILE *file)
{
	return dump_descriptors(dev, PINION_TX, index, offset, count, file);
}
