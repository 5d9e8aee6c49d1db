/* SPDX-License-Identifier: BSD-3-Clause */

/* The ports under test, and their pools. Every call fails the run if DPDK refuses. */
#ifndef PORTS_H
#define PORTS_H

#include <rte_ethdev.h>

#include "options.h"

struct port {
	uint16_t id;
	char name[RTE_ETH_NAME_MAX_LEN];
	struct rte_eth_dev_info info;
	struct rte_ether_addr address;
	struct port *peer; /* where its frames arrive; NULL with --wire none */
	struct rte_mempool *rx_pool;
	struct rte_mempool **tx_pools;
	uint16_t flows[MAX_QUEUES]; /* a UDP source port that leads to each queue */
	uint64_t sent;		    /* kept only with --wire none */
};

extern struct port ports[RTE_MAX_ETHPORTS];
extern unsigned int port_count;

/* Finds the ports and makes their pools. */
void ports_open(void);
void ports_close(void);

/* All but the Rx queues, which is where drivers begin to register memory. */
void port_configure(struct port *port);
void port_set_up_rx(struct port *port, struct rte_mempool *pool);
void port_start(struct port *port);
void port_stop(struct port *port);
void port_wait_for_link(const struct port *port);
/* Takes the result of an ethdev call: a negative errno fails the run. */
void port_check(const struct port *port, int result, const char *action);
/* Returns the number of the software card that has the port, or -1 if none has. */
int port_software_card(const struct port *port);
/* Begins a row of results with the cells that name the port. */
void port_report(const struct port *port);

#endif /* PORTS_H */
