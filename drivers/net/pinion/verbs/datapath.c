/* SPDX-License-Identifier: BSD-3-Clause */

#include "verbs/datapath.h"
#include "verbs/datagram.h"
#include "verbs/provider.h"
#include "verbs/rx.h"
#include "verbs/tx.h"

static bool
fits(const struct pinion_caps *caps __rte_unused, const struct pinion_devargs *devargs)
{
	return devargs->datapath != PINION_DATAPATH_DIRECT;
}

static int
open_port(struct pinion_config *config)
{
	const struct pinion_caps *caps = &config->device->caps;

	config->limits.tx_ring = RTE_MIN(config->limits.tx_ring, PINION_VERBS_MAX_TX_RING);
	config->limits.tx_chain = RTE_MIN(caps->max_segments, PINION_VERBS_MAX_CHAIN);
	return caps->raw_packet_qps ? 0 : pinion_datagram_open(config);
}

static const struct pinion_burst bursts[] = {
	{PINION_RX, 0, "Verbs", pinion_rx_burst_verbs, NULL},
	{PINION_TX, 0, "Verbs", pinion_tx_burst_verbs, NULL},
};

/* The provider keeps a queue's state in this process's own memory, so the queues are not shared. */
const struct pinion_datapath pinion_verbs_datapath = {
	.name = "verbs",
	.fits = fits,
	.open = open_port,
	.rx = &pinion_verbs_rxq_ops,
	.tx = &pinion_verbs_txq_ops,
	.bursts = bursts,
};
