/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <infiniband/mlx4dv.h>

#include "device/log.h"
#include "flow/steering.h"
#include "mlx5/rx/stride_buffers.h"
#include "mr/pool.h"
#include "port/control.h"
#include "port/counters.h"
#include "port/gates.h"
#include "queue/rx_control.h"
#include "queue/rx_segments.h"
#include "queue/tx_control.h"
#include "queue/tx_miss.h"

/*
 * A burst cannot wake the thread without a system call, so it polls. Each round may preempt a
 * polling core, so the sleep grows by an eighth after each idle one, up to control_period_ms.
 */
#define BUSY_PERIOD_US 2000u

/* A card's other port may be creating RQs too, and would take numbers out of the middle. */
static pthread_mutex_t numbers_mutex = PTHREAD_MUTEX_INITIALIZER;

/* The WQs of a ConnectX-3's RSS table must have consecutive numbers. */
int
pinion_control_lock_wq_numbers(const struct pinion_port *port)
{
	uint8_t log_count = rte_log2_u32(port->steering.rss.size);

	if (!port->config.device->caps.consecutive_wq_numbers)
		return 0;
	pthread_mutex_lock(&numbers_mutex);
	return -mlx4dv_set_context_attr(port->config.device->context,
					MLX4DV_SET_CTX_ATTR_LOG_WQS_RANGE_SZ, &log_count);
}

void
pinion_control_unlock_wq_numbers(const struct pinion_port *port)
{
	if (port->config.device->caps.consecutive_wq_numbers)
		pthread_mutex_unlock(&numbers_mutex);
}

static bool
has_broken_rx_cq(const struct pinion_port *port)
{
	for (uint16_t i = 0; i < port->config.nb_rx_queues; i++)
		if (__atomic_load_n(&port->config.rx_queues[i]->cq_broken, __ATOMIC_RELAXED))
			return true;
	return false;
}

/* Returns whether no burst can be inside any of the Rx queues that are to be rebuilt. */
static bool
take_broken_rx_queues(struct pinion_port *port)
{
	bool all = port->config.device->caps.consecutive_wq_numbers && has_broken_rx_cq(port);
	bool taken = true;

	for (uint16_t i = 0; i < port->config.nb_rx_queues; i++) {
		struct pinion_rxq *rxq = port->config.rx_queues[i];

		if (!all && !rxq->cq_broken)
			continue;
		__atomic_store_n(&rxq->cq_broken, true, __ATOMIC_SEQ_CST);
		pinion_queue_change_state(&rxq->state, PINION_QUEUE_RUNNING, PINION_QUEUE_FAILING);
		taken &= !pinion_queue_is(&rxq->state, PINION_QUEUE_FAILING);
	}
	return taken;
}

/*
 * Nothing takes a CQ out of error, and verbs can change neither an RQ's CQ nor an RQT's entries. So
 * the RQ is replaced too, and the RQTs, TIRs and rules of the whole port are made again.
 */
static int
replace_rx_rings(struct pinion_port *port)
{
	struct pinion_rxq **queues = port->config.rx_queues;
	const uint16_t count = port->config.nb_rx_queues;
	int ret;

	pinion_steering_stop(&port->steering);
	for (uint16_t i = 0; i < count; i++)
		if (queues[i]->cq_broken)
			pinion_rxq_destroy_rings(queues[i]);
	ret = pinion_control_lock_wq_numbers(port);
	for (uint16_t i = 0; i < count && ret == 0; i++)
		if (queues[i]->cq_broken)
			ret = pinion_rxq_create_rings(queues[i]);
	pinion_control_unlock_wq_numbers(port);
	if (ret < 0)
		return port->steering_lost ?
			       ret :
			       pinion_log_create_failure(port->config.device, "an Rx queue", ret);
	for (uint16_t i = 0; i < count; i++)
		if (queues[i]->cq_broken)
			pinion_rxq_resume(queues[i]);
	return pinion_steering_start(&port->steering);
}

static void
rebuild_rx_queues(struct pinion_port *port)
{
	bool due;

	/* A queue that is being set up anew may be freed at any moment. */
	pthread_mutex_lock(&port->queues_mutex);
	due = port->steering_lost || has_broken_rx_cq(port);
	pthread_mutex_unlock(&port->queues_mutex);
	if (!due)
		return;
	PINION_HOLD_STEERING(port);
	pthread_mutex_lock(&port->queues_mutex);
	if (!port->removed && take_broken_rx_queues(port))
		port->steering_lost = replace_rx_rings(port) < 0;
	pthread_mutex_unlock(&port->queues_mutex);
}

/*
 * A restart needs lkeys for what the queue's pools have gained. Those are made first, without
 * queues_mutex, for which EAL's one interrupt thread may be waiting.
 */
static void
register_grown_pools(struct pinion_port *port, uint16_t index)
{
	struct pinion_mr_pool *pools[PINION_RX_MAX_SEGMENTS];
	struct pinion_mr_cache *cache = port->config.cache;
	const struct pinion_rxq *rxq;
	size_t count = 0;

	pthread_mutex_lock(&port->queues_mutex);
	rxq = port->config.rx_queues[index];
	if (pinion_queue_is(&rxq->state, PINION_QUEUE_FAILED) && pinion_rx_segments_lack_lkeys(rxq))
		count = rxq->segments_given;
	for (size_t i = 0; i < count; i++) {
		pools[i] = rxq->segments[i].pool;
		pinion_mr_pool_hold(cache, pools[i]);
	}
	pthread_mutex_unlock(&port->queues_mutex);
	for (size_t i = 0; i < count; i++) {
		pinion_mr_pool_look_again(cache, pools[i]);
		pinion_mr_pool_release(cache, pools[i]);
	}
}

/* Returns whether there was work. */
static bool
recover_queues(struct pinion_port *port)
{
	const struct rte_eth_dev_data *data = port->data;
	bool busy = false;

	for (uint16_t i = 0; i < data->nb_rx_queues; i++)
		register_grown_pools(port, i);
	rebuild_rx_queues(port);
	pthread_mutex_lock(&port->queues_mutex);
	pinion_gates_reclaim(port);
	for (uint16_t i = 0; i < data->nb_rx_queues; i++) {
		struct pinion_rxq *rxq = port->config.rx_queues[i];

		busy |= pinion_queue_is(&rxq->state, PINION_QUEUE_FAILED) && !rxq->cq_broken;
		pinion_rxq_recover(rxq);
	}
	for (uint16_t i = 0; i < data->nb_tx_queues; i++) {
		struct pinion_txq *txq = data->tx_queues[i];
		uint64_t recoveries;

		if (txq == NULL)
			continue;
		recoveries = txq->counters.total[PINION_RECOVERIES];
		pinion_txq_recover(txq);
		if (txq->counters.total[PINION_RECOVERIES] == recoveries)
			continue;
		pinion_gate_update_uar(port, i);
		busy = true;
	}
	pthread_mutex_unlock(&port->queues_mutex);
	return busy;
}

static bool
look_after(struct pinion_port *port)
{
	bool busy = recover_queues(port);

	pinion_counters_answer(port, false);
	return pinion_gates_report_pools(port) || busy;
}

static bool
serve_misses(struct pinion_port *port)
{
	bool busy = false;

	for (uint16_t queue = 0; queue < port->data->nb_tx_queues; queue++) {
		struct pinion_txq *txq =
			__atomic_load_n(&port->data->tx_queues[queue], __ATOMIC_ACQUIRE);

		busy |= txq != NULL && pinion_tx_serve_misses(txq);
	}
	return busy;
}

/* A visit may register memory, so it keeps only its own port from stopping. */
static bool
visit_ports(struct pinion_control *control, bool (*visit)(struct pinion_port *port))
{
	bool busy = false;

	pthread_mutex_lock(&control->mutex);
	for (unsigned int i = 0; i < control->port_count; i++) {
		struct pinion_port *port = control->ports[i];

		control->visited = port;
		pthread_mutex_unlock(&control->mutex);
		busy |= visit(port);
		pthread_mutex_lock(&control->mutex);
		control->visited = NULL;
		pthread_cond_broadcast(&control->port_left);
	}
	pthread_mutex_unlock(&control->mutex);
	return busy;
}

/* Returns whether there was work, or some is pending. */
static bool
serve_ports(struct pinion_adapter *adapter)
{
	bool busy = visit_ports(&adapter->control, look_after);

	pinion_stride_buffers_review();
	busy |= pinion_mr_cache_poll(adapter->cache);
	return visit_ports(&adapter->control, serve_misses) || busy;
}

static void *
run_control_thread(void *argument)
{
	struct pinion_adapter *adapter = argument;
	struct pinion_control *control = &adapter->control;
	const uint64_t longest = adapter->devargs.control_period_ms * 1000;
	uint64_t period = BUSY_PERIOD_US;

	for (;;) {
		uint32_t bell = __atomic_load_n(&control->bell, __ATOMIC_SEQ_CST);
		bool wanted, busy;

		pthread_mutex_lock(&control->mutex);
		wanted = control->port_count > 0;
		pthread_mutex_unlock(&control->mutex);
		if (!wanted)
			return NULL;
		busy = serve_ports(adapter);
		period = busy ? BUSY_PERIOD_US : period + period / 8;
		period = RTE_MIN(period, longest);
		pinion_bell_wait(&control->bell, bell,
				 &(struct timespec){period / 1000000, period % 1000000 * 1000});
		if (__atomic_load_n(&control->bell, __ATOMIC_RELAXED) != bell)
			period = BUSY_PERIOD_US;
	}
}

#define ETHDEV_STATES(port, direction)                                                             \
	((direction) == PINION_RX ? (port)->data->rx_queue_state : (port)->data->tx_queue_state)

static uint32_t *
state_of(const struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	if (direction == PINION_RX)
		return &port->config.rx_queues[index]->state;
	return &((struct pinion_txq *)port->data->tx_queues[index])->state;
}

static void
set_started(struct pinion_port *port, enum pinion_direction direction, uint16_t index, bool started)
{
	pthread_mutex_lock(&port->queues_mutex);
	__atomic_store_n(state_of(port, direction, index),
			 started && !port->removed ? PINION_QUEUE_RUNNING : PINION_QUEUE_HALTED,
			 __ATOMIC_RELEASE);
	ETHDEV_STATES(port, direction)
	[index] = started ? RTE_ETH_QUEUE_STATE_STARTED : RTE_ETH_QUEUE_STATE_STOPPED;
	pthread_mutex_unlock(&port->queues_mutex);
}

void
pinion_control_run_queue(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	set_started(port, direction, index, true);
	pinion_gate_open(port, direction, index);
}

void
pinion_control_halt_queue(struct pinion_port *port, enum pinion_direction direction, uint16_t index)
{
	pinion_gate_shut(port, direction, index);
	set_started(port, direction, index, false);
}

/* Only started queues are touched: the application may be setting the others up. */
void
pinion_control_halt_removed(struct pinion_port *port)
{
	pthread_mutex_lock(&port->queues_mutex);
	__atomic_store_n(&port->removed, true, __ATOMIC_RELAXED);
	for (enum pinion_direction direction = 0; direction < PINION_DIRECTIONS; direction++)
		for (uint16_t i = 0; i < RTE_MAX_QUEUES_PER_PORT; i++)
			if (ETHDEV_STATES(port, direction)[i] == RTE_ETH_QUEUE_STATE_STARTED)
				__atomic_store_n(state_of(port, direction, i), PINION_QUEUE_HALTED,
						 __ATOMIC_RELEASE);
	pthread_mutex_unlock(&port->queues_mutex);
}

static void
log_event(const struct pinion_port *port, enum pinion_direction direction, uint16_t index,
	  enum ibv_event_type type)
{
	if (direction == PINION_RX)
		PINION_LOG(WARNING, port->data->name,
			   "Rx queue %u restarts after a fatal event: %s", index,
			   ibv_event_type_str(type));
	else
		PINION_LOG(WARNING, port->data->name,
			   "Tx queue %u restarts after a fatal event: %s", index,
			   ibv_event_type_str(type));
}

/*
 * Only a broken CQ has objects destroyed. A reset mends the rest, and some kernels never finish
 * destroying an RQ that has had an event.
 */
void
pinion_control_report_event(struct pinion_port *port, const struct ibv_cq *cq,
			    enum ibv_event_type type)
{
	const struct rte_eth_dev_data *data = port->data;

	pthread_mutex_lock(&port->queues_mutex);
	for (uint16_t i = 0; i < RTE_MAX_QUEUES_PER_PORT; i++) {
		/* A stopped Rx queue of a started port keeps its CQ. */
		if (data->rx_queue_state[i] == RTE_ETH_QUEUE_STATE_STARTED ||
		    (port->served && i < data->nb_rx_queues)) {
			struct pinion_rxq *rxq = port->config.rx_queues[i];

			if (rxq->cq_object == cq) {
				log_event(port, PINION_RX, i, type);
				if (type == IBV_EVENT_CQ_ERR)
					__atomic_store_n(&rxq->cq_broken, true, __ATOMIC_SEQ_CST);
				pinion_queue_change_state(&rxq->state, PINION_QUEUE_RUNNING,
							  PINION_QUEUE_FAILING);
			}
		}
		if (data->tx_queue_state[i] == RTE_ETH_QUEUE_STATE_STARTED) {
			struct pinion_txq *txq = data->tx_queues[i];

			if (txq->cq_object == cq) {
				log_event(port, PINION_TX, i, type);
				txq->cq_broken |= type == IBV_EVENT_CQ_ERR;
				pinion_queue_fail(&txq->state);
			}
		}
	}
	pthread_mutex_unlock(&port->queues_mutex);
	pinion_bell_ring(&port->adapter->control.bell);
}

void
pinion_control_lock_queues(struct pinion_port *port)
{
	pthread_mutex_lock(&port->steering_mutex);
	pthread_mutex_lock(&port->queues_mutex);
}

void
pinion_control_unlock_queues(struct pinion_port *port)
{
	pthread_mutex_unlock(&port->queues_mutex);
	pthread_mutex_unlock(&port->steering_mutex);
}

void
pinion_control_wait_for_visit(const struct pinion_port *port)
{
	struct pinion_control *control = &port->adapter->control;

	pthread_mutex_lock(&control->mutex);
	while (control->visited == port)
		pthread_cond_wait(&control->port_left, &control->mutex);
	pthread_mutex_unlock(&control->mutex);
}

static void
set_served(struct pinion_port *port, bool served)
{
	pthread_mutex_lock(&port->queues_mutex);
	port->served = served;
	port->steering_lost = false;
	pthread_mutex_unlock(&port->queues_mutex);
}

int
pinion_control_start(struct pinion_port *port)
{
	struct pinion_control *control = &port->adapter->control;
	char name[RTE_MAX_THREAD_NAME_LEN];
	int ret = 0;

	snprintf(name, sizeof(name), "pinion-%u", port->data->port_id);
	pthread_mutex_lock(&control->thread_mutex);
	pthread_mutex_lock(&control->mutex);
	if (control->port_count == 0)
		ret = pinion_thread_create(&control->thread, name, run_control_thread,
					   port->adapter);
	if (ret == 0)
		control->ports[control->port_count++] = port;
	set_served(port, ret == 0);
	pthread_mutex_unlock(&control->mutex);
	pthread_mutex_unlock(&control->thread_mutex);
	if (ret < 0)
		PINION_LOG(ERR, port->data->name, "cannot start the control thread: %s",
			   strerror(-ret));
	return ret;
}

void
pinion_control_stop(struct pinion_port *port)
{
	struct pinion_control *control = &port->adapter->control;

	pthread_mutex_lock(&control->thread_mutex);
	pthread_mutex_lock(&control->mutex);
	for (unsigned int i = 0; i < control->port_count; i++)
		if (control->ports[i] == port)
			control->ports[i] = control->ports[--control->port_count];
	pthread_mutex_unlock(&control->mutex);
	pinion_control_wait_for_visit(port);
	set_served(port, false);
	if (control->port_count == 0) {
		pinion_bell_ring(&control->bell);
		pthread_join(control->thread, NULL);
	}
	pthread_mutex_unlock(&control->thread_mutex);
}
