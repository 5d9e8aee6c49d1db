/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Every ethdev operation of Pinion, called in each state of a port, on Pinion and on in-tree mlx5.
 * test_conformance.py checks that no operation is missing, and that doc/migrating.md names each
 * difference.
 */

#include <rte_flow.h>

#include "frames.h"

enum state {
	PROBED,
	CONFIGURED, /* with no queue set up */
	SET_UP,
	STARTED,
	QUEUE_STOPPED, /* the one that the calls name, in both directions */
	STOPPED,
	STATES,
};

#define QUEUE 1
#define QUEUES 2
#define RING 64
/* The call succeeded, but what it returned or did is not what ethdev documents. */
#define WRONG (-EDOM)

static struct port port;
static enum state state;

static int
judge(int ret, bool right)
{
	return ret < 0 ? ret : right ? 0 : WRONG;
}

static bool
is_running(void)
{
	return state == STARTED || state == QUEUE_STOPPED;
}

/* Each call leaves the port in the state in which it found it. */

static int
get_info(void)
{
	struct rte_eth_dev_info info;
	int ret = rte_eth_dev_info_get(port.id, &info);

	return judge(ret, info.if_index != 0 && info.hash_key_size == RSS_KEY_BYTES &&
				  (info.rx_queue_offload_capa & ~info.rx_offload_capa) == 0 &&
				  (info.tx_queue_offload_capa & ~info.tx_offload_capa) == 0 &&
				  info.max_rx_pktlen >= info.max_mtu + RTE_ETHER_HDR_LEN + 0u);
}

static int
get_table_size(void)
{
	return judge(0, port_info(&port).reta_size == (is_connectx3 ? 0 : 512));
}

static int
get_kept_rules(void)
{
	return port_info(&port).dev_capa & RTE_ETH_DEV_CAPA_FLOW_RULE_KEEP ? 0 : -ENOTSUP;
}

static int
get_switch(void)
{
	return port_info(&port).switch_info.name != NULL ? 0 : -ENOTSUP;
}

static int
get_firmware(void)
{
	char version[64];
	int ret = rte_eth_dev_fw_version_get(port.id, version, sizeof(version));
	int needed = ret == 0 ? (int)strlen(version) + 1 : 0;

	return judge(ret, needed > 1 && rte_eth_dev_fw_version_get(port.id, version, 1) == needed);
}

static int
get_packet_types(void)
{
	uint32_t types[32];
	int count = rte_eth_dev_get_supported_ptypes(port.id, RTE_PTYPE_L4_MASK, types, 32);

	return count == 0 ? -ENOTSUP : judge(count, count >= 2);
}

static int
is_removed(void)
{
	return judge(0, rte_eth_dev_is_removed(port.id) == 0);
}

static int
read_clock(void)
{
	uint64_t first = 0, second = 0;
	int ret = rte_eth_read_clock(port.id, &first);

	return judge(ret, rte_eth_read_clock(port.id, &second) == 0 && second >= first);
}

static int
configure_with(struct rte_eth_conf conf)
{
	int ret = rte_eth_dev_configure(port.id, QUEUES, QUEUES, &conf);

	if (!is_running())
		CHECK_OK(port_configure(&port));
	if (!is_running() && state >= SET_UP)
		CHECK_OK(port_set_up(&port));
	return ret;
}

static int
configure_plainly(void)
{
	return configure_with((struct rte_eth_conf){0});
}

static int
configure_vmdq(void)
{
	return configure_with((struct rte_eth_conf){.rxmode.mq_mode = RTE_ETH_MQ_RX_VMDQ_ONLY});
}

static int
configure_short_key(void)
{
	return configure_with((struct rte_eth_conf){
		.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS,
		.rx_adv_conf.rss_conf = {.rss_key = rss_key, .rss_key_len = 16}});
}

static int
start(void)
{
	int ret = rte_eth_dev_start(port.id);

	if (!is_running())
		CHECK_OK(rte_eth_dev_stop(port.id));
	return ret;
}

static void enter(enum state next);

static int
stop(void)
{
	int ret = rte_eth_dev_stop(port.id);

	if (is_running()) {
		CHECK_OK(rte_eth_dev_start(port.id));
		if (state == QUEUE_STOPPED)
			enter(QUEUE_STOPPED);
	}
	return ret;
}

static void
probe(void)
{
	CHECK_OK(port_probe(&port, (struct port_options){.queues = QUEUES, .descriptors = RING}));
}

static int
close_port(void)
{
	enum state reached = state;
	int ret = rte_eth_dev_close(port.id);

	port_close(&port);
	probe();
	for (enum state next = CONFIGURED; next <= reached; next++)
		enter(next);
	return ret;
}

static int
set_up_rxq(void)
{
	struct rte_mempool *pool = port.pool != NULL ? port.pool : (port.pool = POOL(1024));

	return rte_eth_rx_queue_setup(port.id, QUEUE, RING, SOCKET_ID_ANY, NULL, pool);
}

static int
set_up_txq(void)
{
	return rte_eth_tx_queue_setup(port.id, QUEUE, RING, SOCKET_ID_ANY, NULL);
}

static int
set_up_tiny_rxq(void)
{
	struct rte_mempool *pool = port.pool != NULL ? port.pool : (port.pool = POOL(1024));
	int ret = rte_eth_rx_queue_setup(port.id, QUEUE, 8, SOCKET_ID_ANY, NULL, pool);

	set_up_rxq();
	return ret;
}

static int
free_fast_on_one_queue(void)
{
	const struct rte_eth_txconf conf = {.offloads = RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE};
	int ret = rte_eth_tx_queue_setup(port.id, QUEUE, RING, SOCKET_ID_ANY, &conf);

	/* ethdev releases the old queue before it checks the offloads. */
	set_up_txq();
	return ret;
}

static int
switch_queue(int (*change)(uint16_t, uint16_t), int (*undo)(uint16_t, uint16_t),
	     enum state changes_in)
{
	int ret = change(port.id, QUEUE);

	if (ret == 0 && state == changes_in)
		CHECK_OK(undo(port.id, QUEUE));
	return ret;
}

static int
start_rxq(void)
{
	return switch_queue(rte_eth_dev_rx_queue_start, rte_eth_dev_rx_queue_stop, QUEUE_STOPPED);
}

static int
stop_rxq(void)
{
	return switch_queue(rte_eth_dev_rx_queue_stop, rte_eth_dev_rx_queue_start, STARTED);
}

static int
start_txq(void)
{
	return switch_queue(rte_eth_dev_tx_queue_start, rte_eth_dev_tx_queue_stop, QUEUE_STOPPED);
}

static int
stop_txq(void)
{
	return switch_queue(rte_eth_dev_tx_queue_stop, rte_eth_dev_tx_queue_start, STARTED);
}

static uint8_t
queue_state(void)
{
	return state == STARTED ? RTE_ETH_QUEUE_STATE_STARTED : RTE_ETH_QUEUE_STATE_STOPPED;
}

static int
get_rxq_info(void)
{
	struct rte_eth_rxq_info info = {0};
	int ret = rte_eth_rx_queue_info_get(port.id, QUEUE, &info);

	return judge(ret, info.mp == port.pool && info.nb_desc == RING && !info.scattered_rx &&
				  info.queue_state == queue_state());
}

static int
get_txq_info(void)
{
	struct rte_eth_txq_info info = {0};
	int ret = rte_eth_tx_queue_info_get(port.id, QUEUE, &info);

	return judge(ret, info.nb_desc == RING && info.queue_state == queue_state());
}

static int
get_mode(int (*get)(uint16_t, uint16_t, struct rte_eth_burst_mode *))
{
	struct rte_eth_burst_mode mode = {0};
	int ret = get(port.id, QUEUE, &mode);

	return judge(ret, mode.info[0] != '\0');
}

static int
get_rx_mode(void)
{
	return get_mode(rte_eth_rx_burst_mode_get);
}

static int
get_tx_mode(void)
{
	return get_mode(rte_eth_tx_burst_mode_get);
}

/* DPDK 26.03 gives a port that is not running no such operations, and would call them anyway. */
static bool
ethdev_lacks_queue_calls(void)
{
	return !is_running() && rte_eth_fp_ops[port.id].rx_queue_count == NULL;
}

static int
count_rx(void)
{
	int ret;

	if (ethdev_lacks_queue_calls())
		return -ENOTSUP;
	ret = rte_eth_rx_queue_count(port.id, QUEUE);
	/* Ethdev answers for a stopped port as for an unused one, which is 0 in later releases. */
	if (state != STARTED && state != QUEUE_STOPPED &&
	    ret == rte_eth_rx_queue_count(RTE_MAX_ETHPORTS - 1, QUEUE))
		return -ENOTSUP;
	return judge(ret, ret == 0);
}

static int
get_rx_status(void)
{
	int ret;

	if (ethdev_lacks_queue_calls())
		return -ENOTSUP;
	ret = rte_eth_rx_descriptor_status(port.id, QUEUE, 0);
	return judge(ret,
		     ret == (state == STARTED ? RTE_ETH_RX_DESC_AVAIL : RTE_ETH_RX_DESC_UNAVAIL));
}

static int
get_tx_status(void)
{
	int ret;

	if (ethdev_lacks_queue_calls())
		return -ENOTSUP;
	ret = rte_eth_tx_descriptor_status(port.id, QUEUE, 0);
	return judge(ret,
		     ret == (state == STARTED ? RTE_ETH_TX_DESC_DONE : RTE_ETH_TX_DESC_UNAVAIL));
}

static int
get_status_past_the_ring(void)
{
	if (ethdev_lacks_queue_calls())
		return -ENOTSUP;
	return RTE_MIN(rte_eth_tx_descriptor_status(port.id, QUEUE, 8 * RING), 0);
}

static int
clean_up_tx(void)
{
	int ret = rte_eth_tx_done_cleanup(port.id, QUEUE, 0);

	return judge(ret, ret == 0);
}

static int
enable_unconfigured_interrupt(void)
{
	return rte_eth_dev_rx_intr_enable(port.id, QUEUE);
}

static int
disable_unconfigured_interrupt(void)
{
	return rte_eth_dev_rx_intr_disable(port.id, QUEUE);
}

static int
set_mtu_to(uint16_t wanted)
{
	int ret = rte_eth_dev_set_mtu(port.id, wanted);
	uint16_t mtu;

	CHECK_OK(rte_eth_dev_get_mtu(port.id, &mtu));
	CHECK_EQUAL(mtu, ret == 0 ? wanted : RTE_ETHER_MTU);
	if (ret == 0)
		CHECK_OK(rte_eth_dev_set_mtu(port.id, RTE_ETHER_MTU));
	return ret;
}

static int
set_mtu(void)
{
	return set_mtu_to(2000);
}

static int
set_mtu_beyond_the_mbufs(void)
{
	return set_mtu_to(9000);
}

static int
get_link(void)
{
	struct rte_eth_link link;
	int ret = rte_eth_link_get(port.id, &link);

	return judge(ret, link.link_status == RTE_ETH_LINK_UP && link.link_speed != 0);
}

/* The software card's interface does not negotiate. */
static int
get_negotiation(void)
{
	return judge(0, link_of(port.id).link_autoneg == RTE_ETH_LINK_FIXED);
}

static int
bounce_link(void)
{
	int ret = rte_eth_dev_set_link_down(port.id);

	WAIT_FOR(ret < 0 || link_of(port.id).link_status == RTE_ETH_LINK_DOWN);
	CHECK_EQUAL(rte_eth_dev_set_link_up(port.id), ret);
	WAIT_FOR(link_of(port.id).link_status == RTE_ETH_LINK_UP);
	return ret;
}

static int
set_pause(void)
{
	struct rte_eth_fc_conf conf = {.mode = state % 2 ? RTE_ETH_FC_RX_PAUSE : RTE_ETH_FC_FULL};
	struct rte_eth_fc_conf read;
	int ret = rte_eth_dev_flow_ctrl_set(port.id, &conf);

	return judge(ret, rte_eth_dev_flow_ctrl_get(port.id, &read) == 0 && read.mode == conf.mode);
}

static int
reset_statistics(void)
{
	struct rte_eth_stats stats;
	int ret = rte_eth_stats_reset(port.id);

	return judge(ret, rte_eth_stats_get(port.id, &stats) == 0 && stats.ipackets == 0 &&
				  stats.imissed == 0 && stats.oerrors == 0);
}

static int
get_xstats(void)
{
	static struct rte_eth_xstat_name names[256];
	static struct rte_eth_xstat values[256];
	int count = rte_eth_xstats_get(port.id, NULL, 0);

	return judge(count, rte_eth_xstats_get(port.id, values, 1) == count &&
				    rte_eth_xstats_get(port.id, values, 256) == count &&
				    rte_eth_xstats_get_names(port.id, names, 256) == count &&
				    values[count - 1].id == count - 1u &&
				    names[count - 1].name[0] != '\0' &&
				    rte_eth_xstats_reset(port.id) == 0);
}

static int
get_module(void)
{
	struct rte_eth_dev_module_info module;
	uint8_t identifier = 0;
	int ret = rte_eth_dev_get_module_info(port.id, &module);

	if (ret == 0)
		ret = rte_eth_dev_get_module_eeprom(
			port.id, &(struct rte_dev_eeprom_info){.data = &identifier, .length = 1});
	return judge(ret, identifier != 0);
}

static int
dump_with(int (*function)(uint16_t, uint16_t, uint16_t, uint16_t, FILE *))
{
	FILE *file = tmpfile();
	int ret = function != NULL ? function(port.id, QUEUE, 0, 1, file) :
				     rte_eth_dev_priv_dump(port.id, file);

	ret = judge(ret, ftell(file) > 0);
	fclose(file);
	return ret;
}

static int
dump_port(void)
{
	return dump_with(NULL);
}

static int
dump_rx_descriptor(void)
{
	return dump_with(rte_eth_rx_descriptor_dump);
}

static int
dump_tx_descriptor(void)
{
	return dump_with(rte_eth_tx_descriptor_dump);
}

static int
switch_mode(int (*enable)(uint16_t), int (*disable)(uint16_t), int (*get)(uint16_t))
{
	int ret = disable(port.id);
	bool went_off = get(port.id) == 0;

	ret = ret < 0 ? ret : enable(port.id);
	return judge(ret, went_off && get(port.id) == 1 && disable(port.id) == 0);
}

static int
switch_promiscuous(void)
{
	return switch_mode(rte_eth_promiscuous_enable, rte_eth_promiscuous_disable,
			   rte_eth_promiscuous_get);
}

static int
switch_all_multicast(void)
{
	return switch_mode(rte_eth_allmulticast_enable, rte_eth_allmulticast_disable,
			   rte_eth_allmulticast_get);
}

static int
set_address(void)
{
	struct rte_ether_addr address = {{2, 0, 0, 0, 1, state}}, read;
	int ret = rte_eth_dev_default_mac_addr_set(port.id, &address);

	CHECK_OK(rte_eth_macaddr_get(port.id, &read));
	return judge(ret, rte_is_same_ether_addr(&address, &read));
}

static int
add_address(void)
{
	struct rte_ether_addr address = {{2, 0, 0, 0, 2, state}};
	int ret = rte_eth_dev_mac_addr_add(port.id, &address, 0);

	return ret < 0 ? ret : rte_eth_dev_mac_addr_remove(port.id, &address);
}

static int
set_groups_to(struct rte_ether_addr group)
{
	int ret = rte_eth_dev_set_mc_addr_list(port.id, &group, 1);

	return ret < 0 ? ret : rte_eth_dev_set_mc_addr_list(port.id, NULL, 0);
}

static int
set_groups(void)
{
	return set_groups_to((struct rte_ether_addr){{1, 0, 0x5e, 0, 0, 9}});
}

static int
set_unicast_group(void)
{
	return set_groups_to((struct rte_ether_addr){{2, 0, 0, 0, 0, 9}});
}

/* The verbs path, a ConnectX-3 and a card without offloads must then say so. */
static bool
may_lack_features(void)
{
	return is_connectx3 || !has_metadata(&port) || !sim->has(0, SIM_FEATURE_VLAN_STRIP);
}

static int
set_vlan_offload(int offload)
{
	int ret = rte_eth_dev_set_vlan_offload(port.id, offload);

	/* This is ethdev's answer for an offload that is not advertised. */
	if (ret == -EINVAL && may_lack_features())
		return -ENOTSUP;
	return judge(ret, rte_eth_dev_get_vlan_offload(port.id) == offload);
}

static int
strip_vlans(void)
{
	int ret = set_vlan_offload(RTE_ETH_VLAN_STRIP_OFFLOAD);

	return ret < 0 ? ret : set_vlan_offload(0);
}

static int
filter_vlan(void)
{
	int ret = set_vlan_offload(RTE_ETH_VLAN_FILTER_OFFLOAD);

	ret = ret < 0 ? ret : rte_eth_dev_vlan_filter(port.id, 5, true);
	ret = ret < 0 ? ret : rte_eth_dev_vlan_filter(port.id, 5, false);
	return ret < 0 ? ret : set_vlan_offload(0);
}

static int
strip_on_queue(void)
{
	return rte_eth_dev_set_vlan_strip_on_queue(port.id, QUEUE, state % 2);
}

static int
get_hash(void)
{
	uint8_t key[RSS_KEY_BYTES];
	struct rte_eth_rss_conf conf = {.rss_key = key, .rss_key_len = sizeof(key)};
	int ret = rte_eth_dev_rss_hash_conf_get(port.id, &conf);

	return judge(ret, conf.rss_key_len == sizeof(key) &&
				  (state == PROBED || memcmp(key, rss_key, sizeof(key)) == 0));
}

static int
update_hash(void)
{
	struct rte_eth_rss_conf conf = {.rss_hf = state % 2 ? RTE_ETH_RSS_IP : RTE_ETH_RSS_UDP};
	struct rte_eth_rss_conf read = {0};
	int ret = rte_eth_dev_rss_hash_update(port.id, &conf);

	CHECK_OK(rte_eth_dev_rss_hash_conf_get(port.id, &read));
	return judge(ret, read.rss_hf == conf.rss_hf);
}

static int
query_table(void)
{
	struct rte_eth_rss_reta_entry64 group = {.mask = 3};
	int ret = rte_eth_dev_rss_reta_query(port.id, &group, QUEUES);

	return judge(ret, group.reta[0] == 0 && group.reta[1] == 1);
}

static int
update_table_of(uint16_t size)
{
	struct rte_eth_rss_reta_entry64 group = {.mask = 3, .reta = {1, 0}}, read = {.mask = 3};
	int ret = rte_eth_dev_rss_reta_update(port.id, &group, size);

	if (ret < 0)
		return ret;
	CHECK_OK(rte_eth_dev_rss_reta_query(port.id, &read, size));
	return judge(ret, read.reta[0] == 1 && read.reta[1] == 0);
}

static int
update_table(void)
{
	return update_table_of(64);
}

static int
update_table_of_odd_size(void)
{
	return update_table_of(3);
}

static int
add_tunnel_port(uint16_t number)
{
	struct rte_eth_udp_tunnel tunnel = {number, RTE_ETH_TUNNEL_TYPE_VXLAN};

	return rte_eth_dev_udp_tunnel_port_add(port.id, &tunnel);
}

static int
add_vxlan_port(void)
{
	return add_tunnel_port(4789);
}

static int
add_other_vxlan_port(void)
{
	return add_tunnel_port(8472);
}

static int
delete_vxlan_port(void)
{
	struct rte_eth_udp_tunnel tunnel = {4789, RTE_ETH_TUNNEL_TYPE_VXLAN};

	return rte_eth_dev_udp_tunnel_port_delete(port.id, &tunnel);
}

static int
create_rule(void)
{
	const struct rte_flow_item pattern[] = {{.type = RTE_FLOW_ITEM_TYPE_ETH},
						{.type = RTE_FLOW_ITEM_TYPE_IPV4},
						{.type = RTE_FLOW_ITEM_TYPE_END}};
	const struct rte_flow_action actions[] = {
		{RTE_FLOW_ACTION_TYPE_QUEUE, &(struct rte_flow_action_queue){QUEUE}},
		{.type = RTE_FLOW_ACTION_TYPE_END}};
	struct rte_flow_error error;
	struct rte_flow *flow = rte_flow_create(port.id, &(struct rte_flow_attr){.ingress = 1},
						pattern, actions, &error);

	return flow == NULL ? -rte_errno : rte_flow_destroy(port.id, flow, &error);
}

static int
isolate(void)
{
	struct rte_flow_error error;
	int ret = rte_flow_isolate(port.id, true, &error);

	return ret < 0 ? ret : rte_flow_isolate(port.id, false, &error);
}

/*
 * A result has a word for each state: 0, an errno without its sign, WRONG, or - for a call that is
 * not made, as it is forbidden there or crashes. A single word stands for all states.
 */
static const struct call {
	const char *function;
	const char *operations;
	int (*make)(void);
	const char *pinion;
	const char *mlx5; /* if it differs */
} calls[] = {
	{"rte_eth_dev_info_get", "dev_infos_get", get_info, "0", NULL},
	{"reta_size", "dev_infos_get", get_table_size, "0", "0 0 0 WRONG WRONG WRONG"},
	{"RTE_ETH_DEV_CAPA_FLOW_RULE_KEEP", "dev_infos_get", get_kept_rules, "0", "ENOTSUP"},
	{"switch_info", "dev_infos_get", get_switch, "ENOTSUP", "0"},
	{"rte_eth_dev_fw_version_get", "fw_version_get", get_firmware, "0", NULL},
	{"rte_eth_dev_get_supported_ptypes", "dev_supported_ptypes_get", get_packet_types, "0",
	 "ENOTSUP ENOTSUP ENOTSUP 0 0 ENOTSUP"},
	{"rte_eth_dev_is_removed", "is_removed", is_removed, "0", NULL},
	{"rte_eth_read_clock", "read_clock", read_clock, "0", NULL},
	{"rte_eth_dev_configure", "dev_configure", configure_plainly, "0 0 0 EBUSY EBUSY 0", NULL},
	{"RTE_ETH_MQ_RX_VMDQ_ONLY", "dev_configure", configure_vmdq,
	 "ENOTSUP ENOTSUP ENOTSUP EBUSY EBUSY ENOTSUP", "0 0 0 EBUSY EBUSY 0"},
	{"rss_key_len", "dev_configure", configure_short_key,
	 "EINVAL EINVAL EINVAL EBUSY EBUSY EINVAL", NULL},
	{"rte_eth_dev_start", "dev_start", start, "EINVAL EINVAL 0 0 0 0", NULL},
	{"rte_eth_dev_stop", "dev_stop", stop, "0", NULL},
	{"rte_eth_dev_close", "dev_close rx_queue_release tx_queue_release", close_port,
	 "0 0 0 EINVAL EINVAL 0", NULL},
	{"rte_eth_rx_queue_setup", "rx_queue_setup", set_up_rxq, "EINVAL 0 0 EBUSY 0 0",
	 "EINVAL 0 0 EBUSY EBUSY 0"},
	{"nb_min", "rx_queue_setup", set_up_tiny_rxq, "EINVAL", "EINVAL 0 0 EBUSY EBUSY 0"},
	{"rte_eth_tx_queue_setup", "tx_queue_setup", set_up_txq, "EINVAL 0 0 EBUSY 0 0",
	 "EINVAL 0 0 EBUSY EBUSY 0"},
	{"RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE", "tx_queue_setup", free_fast_on_one_queue,
	 "EINVAL 0 0 EBUSY 0 0", "EINVAL EINVAL EINVAL EBUSY EBUSY EINVAL"},
	{"rte_eth_dev_rx_queue_start", "rx_queue_start", start_rxq,
	 "EINVAL EINVAL EINVAL 0 0 EINVAL", NULL},
	{"rte_eth_dev_rx_queue_stop", "rx_queue_stop", stop_rxq, "EINVAL EINVAL 0 0 0 0", NULL},
	{"rte_eth_dev_tx_queue_start", "tx_queue_start", start_txq,
	 "EINVAL EINVAL EINVAL 0 0 EINVAL", NULL},
	{"rte_eth_dev_tx_queue_stop", "tx_queue_stop", stop_txq, "EINVAL EINVAL 0 0 0 0", NULL},
	{"rte_eth_rx_queue_info_get", "rxq_info_get", get_rxq_info, "EINVAL EINVAL 0 0 0 0", NULL},
	{"rte_eth_tx_queue_info_get", "txq_info_get", get_txq_info, "EINVAL EINVAL 0 0 0 0", NULL},
	{"rte_eth_rx_burst_mode_get", "rx_burst_mode_get", get_rx_mode,
	 "EINVAL EINVAL EINVAL 0 0 EINVAL", NULL},
	{"rte_eth_tx_burst_mode_get", "tx_burst_mode_get", get_tx_mode,
	 "EINVAL EINVAL EINVAL 0 0 EINVAL", NULL},
	{"rte_eth_rx_queue_count", "", count_rx, "ENOTSUP ENOTSUP ENOTSUP 0 0 ENOTSUP", NULL},
	{"rte_eth_rx_descriptor_status", "", get_rx_status, "ENOTSUP ENOTSUP ENOTSUP 0 0 ENOTSUP",
	 "ENOTSUP ENOTSUP ENOTSUP 0 WRONG ENOTSUP"},
	{"rte_eth_tx_descriptor_status", "", get_tx_status, "ENOTSUP ENOTSUP ENOTSUP 0 0 ENOTSUP",
	 "ENOTSUP ENOTSUP ENOTSUP 0 WRONG ENOTSUP"},
	{"rte_eth_tx_descriptor_status", "", get_status_past_the_ring,
	 "ENOTSUP ENOTSUP ENOTSUP EINVAL EINVAL ENOTSUP", "ENOTSUP ENOTSUP ENOTSUP 0 0 ENOTSUP"},
	{"rte_eth_tx_done_cleanup", "tx_done_cleanup", clean_up_tx, "- ENODEV 0 0 0 0",
	 "- ENOTSUP ENOTSUP ENOTSUP ENOTSUP ENOTSUP"},
	{"rte_eth_dev_rx_intr_enable", "rx_queue_intr_enable", enable_unconfigured_interrupt,
	 "EINVAL", "EINVAL EINVAL 0 0 0 0"},
	{"rte_eth_dev_rx_intr_disable", "rx_queue_intr_disable", disable_unconfigured_interrupt,
	 "EINVAL", "EINVAL EINVAL EINVAL 0 0 EINVAL"},
	{"rte_eth_dev_set_mtu", "mtu_set", set_mtu, "EINVAL 0 0 0 0 0", NULL},
	{"rte_eth_dev_set_mtu", "mtu_set", set_mtu_beyond_the_mbufs, "EINVAL 0 0 EINVAL EINVAL 0",
	 "EINVAL 0 0 0 0 0"},
	{"rte_eth_link_get", "link_update", get_link, "0", NULL},
	{"link_autoneg", "link_update", get_negotiation, "0", "WRONG"},
	{"rte_eth_dev_set_link_down", "dev_set_link_down dev_set_link_up", bounce_link, "0", NULL},
	{"rte_eth_dev_flow_ctrl_set", "flow_ctrl_set flow_ctrl_get", set_pause, "0", NULL},
	{"rte_eth_stats_reset", "stats_reset stats_get", reset_statistics, "0", NULL},
	{"rte_eth_xstats_get", "xstats_get xstats_get_names", get_xstats, "0", "WRONG 0 0 0 0 0"},
	{"rte_eth_dev_get_module_info", "get_module_info get_module_eeprom", get_module, "0", NULL},
	{"rte_eth_dev_priv_dump", "eth_dev_priv_dump", dump_port, "0", "ENOTSUP"},
	{"rte_eth_rx_descriptor_dump", "eth_rx_descriptor_dump", dump_rx_descriptor,
	 "EINVAL EINVAL EINVAL 0 EINVAL EINVAL", "EINVAL ENOTSUP ENOTSUP ENOTSUP ENOTSUP ENOTSUP"},
	{"rte_eth_tx_descriptor_dump", "eth_tx_descriptor_dump", dump_tx_descriptor,
	 "EINVAL EINVAL EINVAL 0 EINVAL EINVAL", "EINVAL ENOTSUP ENOTSUP ENOTSUP ENOTSUP ENOTSUP"},
	{"rte_eth_promiscuous_enable", "promiscuous_enable promiscuous_disable", switch_promiscuous,
	 "0", NULL},
	{"rte_eth_allmulticast_enable", "allmulticast_enable allmulticast_disable",
	 switch_all_multicast, "0", NULL},
	{"rte_eth_dev_default_mac_addr_set", "mac_addr_set", set_address, "0", NULL},
	{"rte_eth_dev_mac_addr_add", "mac_addr_add mac_addr_remove", add_address, "0", NULL},
	{"rte_eth_dev_set_mc_addr_list", "set_mc_addr_list", set_groups, "0", NULL},
	{"rte_eth_dev_set_mc_addr_list", "set_mc_addr_list", set_unicast_group, "EINVAL", "0"},
	{"rte_eth_dev_set_vlan_offload", "vlan_offload_set", strip_vlans, "0", "0 - 0 0 0 0"},
	{"rte_eth_dev_vlan_filter", "vlan_filter_set", filter_vlan, "0", NULL},
	{"rte_eth_dev_set_vlan_strip_on_queue", "vlan_strip_queue_set", strip_on_queue,
	 "EINVAL 0 0 0 0 0", "EINVAL - 0 0 0 0"},
	{"rte_eth_dev_rss_hash_conf_get", "rss_hash_conf_get", get_hash, "0", "WRONG 0 0 0 0 0"},
	{"rte_eth_dev_rss_hash_update", "rss_hash_update", update_hash, "ENOTSUP 0 0 0 0 0",
	 "ENOTSUP - 0 0 0 0"},
	{"rte_eth_dev_rss_reta_query", "reta_query", query_table, "EINVAL 0 0 0 0 0",
	 "EINVAL EINVAL EINVAL 0 0 0"},
	{"rte_eth_dev_rss_reta_update", "reta_update", update_table, "EINVAL 0 0 0 0 0", NULL},
	{"rte_eth_dev_rss_reta_update", "reta_update", update_table_of_odd_size, "EINVAL",
	 "EINVAL 0 0 0 0 0"},
	{"rte_eth_dev_udp_tunnel_port_add", "udp_tunnel_port_add", add_vxlan_port, "0", NULL},
	{"rte_eth_dev_udp_tunnel_port_add", "udp_tunnel_port_add", add_other_vxlan_port, "0",
	 "ENOTSUP"},
	{"rte_eth_dev_udp_tunnel_port_delete", "udp_tunnel_port_del", delete_vxlan_port, "0",
	 "ENOTSUP"},
	{"rte_flow_create", "flow_ops_get", create_rule, "EINVAL 0 0 0 0 0",
	 "ENODEV ENODEV ENODEV 0 0 ENODEV"},
	{"rte_flow_isolate", "flow_ops_get", isolate, "0", "0 0 0 EBUSY EBUSY 0"},
};

static void
enter(enum state next)
{
	state = next;
	if (state == CONFIGURED)
		CHECK_OK(port_configure(&port));
	if (state == SET_UP)
		CHECK_OK(port_set_up(&port));
	if (state == STARTED)
		CHECK_OK(port_start(&port));
	if (state == QUEUE_STOPPED) {
		CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, QUEUE));
		CHECK_OK(rte_eth_dev_tx_queue_stop(port.id, QUEUE));
	}
	if (state == STOPPED)
		CHECK_OK(rte_eth_dev_stop(port.id));
}

static const char *
word_for(int ret)
{
	return ret == 0	       ? "0" :
	       ret == WRONG    ? "WRONG" :
	       ret == -ENOTSUP ? "ENOTSUP" :
	       ret < 0	       ? strerrorname_np(-ret) :
				 "POSITIVE";
}

/* Returns whether each result was the expected one. */
static bool
try_in_each_state(const struct call *call)
{
	const char *expected = is_pinion || call->mlx5 == NULL ? call->pinion : call->mlx5;
	bool right = true, lesser;

	printf("call: %s (%s)%s\n", call->function, call->operations,
	       call->mlx5 != NULL ? " differs" : "");
	probe();
	lesser = is_pinion && may_lack_features();
	for (enum state next = PROBED; next < STATES; next++) {
		size_t length = strcspn(expected, " ");
		const char *word;

		enter(next);
		word = expected[0] == '-' ? "-" : word_for(call->make());
		printf("result: %s\n", word);
		if ((strlen(word) != length || strncmp(word, expected, length) != 0) &&
		    !(lesser && strcmp(word, "ENOTSUP") == 0) &&
		    !(call->make == set_up_rxq && next == QUEUE_STOPPED &&
		      strcmp(word, "EBUSY") == 0 &&
		      !(port_info(&port).dev_capa & RTE_ETH_DEV_CAPA_RUNTIME_RX_QUEUE_SETUP))) {
			printf("unexpected: %s in state %d\n", call->function, state);
			right = false;
		}
		if (expected[length] != '\0')
			expected += length + 1;
	}
	port_close(&port);
	return right;
}

/* An argument picks one row by its number. In-tree mlx5's vector burst lets no queue stop. */
SCENARIO(ethdev_conformance, .tags = "port mlx5", .mlx5_devargs = "rx_vec_en=0")
{
	unsigned int unexpected = 0;

	for (size_t i = 0; i < RTE_DIM(calls); i++)
		if (argument[0] == '\0' || strtoul(argument, NULL, 10) == i)
			unexpected += !try_in_each_state(&calls[i]);
	CHECK_EQUAL(unexpected, 0);
}
