/* SPDX-License-Identifier: BSD-3-Clause */

/* Prints what a port claims to have, by the rows of DPDK's feature matrix. A test compares. */

#include <rte_power_intrinsics.h>
#include <rte_tm.h>

#include "frames.h"

static void
claim(const char *row, bool claimed)
{
	printf("%s: %s\n", claimed ? "claims" : "lacks", row);
}

static void
claim_call(const char *row, int result)
{
	claim(row, result != -ENOTSUP && result != -ENOSYS);
}

static void
claim_calls(uint16_t id)
{
	struct rte_eth_dev_module_info module;
	struct rte_power_monitor_cond monitor;
	struct rte_dev_reg_info registers = {0};
	struct rte_tm_capabilities manager;
	struct rte_eth_burst_mode mode;
	struct rte_eth_fc_conf pause;
	uint32_t fec;

	claim_call("Free Tx mbuf on demand", rte_eth_tx_done_cleanup(id, 0, 0));
	claim_call("Burst mode info", rte_eth_rx_burst_mode_get(id, 0, &mode));
	claim_call("Power mgmt address monitor", rte_eth_get_monitor_addr(id, 0, &monitor));
	claim_call("Flow control", rte_eth_dev_flow_ctrl_get(id, &pause));
	claim_call("Rate limitation", rte_eth_set_queue_rate_limit(id, 0, 0));
	claim_call("Traffic manager", rte_tm_capabilities_get(id, &manager, NULL));
	claim_call("FEC", rte_eth_fec_get(id, &fec));
	claim_call("Timesync", rte_eth_timesync_disable(id));
	claim_call("Rx descriptor status", rte_eth_rx_descriptor_status(id, 0, 0));
	claim_call("Tx descriptor status", rte_eth_tx_descriptor_status(id, 0, 0));
	claim_call("FW version", rte_eth_dev_fw_version_get(id, NULL, 0));
	claim_call("EEPROM dump", rte_eth_dev_get_eeprom_length(id));
	claim_call("Module EEPROM dump", rte_eth_dev_get_module_info(id, &module));
	claim_call("Registers dump", rte_eth_dev_get_reg_info(id, &registers));
	claim_call("LED", rte_eth_led_off(id));
	claim("Packet type parsing",
	      rte_eth_dev_get_supported_ptypes(id, RTE_PTYPE_ALL_MASK, NULL, 0) > 0);
}

SCENARIO(claims, .tags = "port mlx5")
{
	struct port port = port_open_paused((struct port_options){0});
	const struct rte_eth_dev_info info = port_info(&port);

	report_offloads("offloads advertised", info.rx_offload_capa, info.tx_offload_capa);
	CHECK_EQUAL(info.rx_queue_offload_capa & ~info.rx_offload_capa, 0);
	CHECK_EQUAL(info.tx_queue_offload_capa & ~info.tx_offload_capa, 0);
	claim("Speed capabilities", info.speed_capa != 0);
	claim("Link status event", *info.dev_flags & RTE_ETH_DEV_INTR_LSC);
	claim("Removal event", *info.dev_flags & RTE_ETH_DEV_INTR_RMV);
	claim("Runtime Rx queue setup", info.dev_capa & RTE_ETH_DEV_CAPA_RUNTIME_RX_QUEUE_SETUP);
	claim("Runtime Tx queue setup", info.dev_capa & RTE_ETH_DEV_CAPA_RUNTIME_TX_QUEUE_SETUP);
	claim("Shared Rx queue", info.dev_capa & RTE_ETH_DEV_CAPA_RXQ_SHARE);
	claim("RSS hash", info.flow_type_rss_offloads != 0);
	claim("RSS key update", info.hash_key_size != 0);
	claim("RSS reta update", info.reta_size != 0);
	claim("Unicast MAC filter", info.max_mac_addrs > 1);
	claim("VMDq", info.max_vmdq_pools != 0);
	claim_calls(port.id);
	port_close(&port);
}
