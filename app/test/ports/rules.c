/* SPDX-License-Identifier: BSD-3-Clause */

#include "rules.h"

const uint16_t all_queues[QUEUES] = {0, 1, 2, 3};
struct port flow_port;

void
open_flow_port(uint64_t offloads)
{
	struct rte_eth_rss_reta_entry64 table[RTE_ETH_RSS_RETA_SIZE_512 / RTE_ETH_RETA_GROUP_SIZE];

	flow_port =
		port_open_paused((struct port_options){.queues = QUEUES, .rx_offloads = offloads});
	for (size_t i = 0; i < RTE_DIM(table); i++)
		table[i] = (struct rte_eth_rss_reta_entry64){.mask = UINT64_MAX};
	CHECK_OK(rte_eth_dev_rss_reta_update(flow_port.id, table, port_info(&flow_port).reta_size));
}

struct rte_flow *
rule_at(const char *file, int line, struct rte_flow_attr attr, const struct rte_flow_item *pattern,
	const struct rte_flow_action *actions)
{
	struct rte_flow_error error = {0};
	struct rte_flow *flow = NULL;

	if (rte_flow_validate(flow_port.id, &attr, pattern, actions, &error) == 0)
		flow = rte_flow_create(flow_port.id, &attr, pattern, actions, &error);
	if (flow == NULL)
		fail_at(file, line, "the rule is refused: %s", error.message ?: "no reason");
	return flow;
}

void
flush(void)
{
	struct rte_flow_error error;

	CHECK_OK(rte_flow_flush(flow_port.id, &error));
}

void
destroy(struct rte_flow *flow)
{
	struct rte_flow_error error;

	CHECK_OK(rte_flow_destroy(flow_port.id, flow, &error));
}

struct frame
udp_to(uint16_t destination_port)
{
	return WITH(frame_of(4, IPPROTO_UDP), destination_port, destination_port);
}
