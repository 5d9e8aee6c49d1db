/* SPDX-License-Identifier: BSD-3-Clause */

#include "card/cx5/flow/caps.h"
#include "card/cx5/flow/actions.h"
#include "card/cx5/flow/layouts.h"
#include "card/cx5/limits.h"
#include "card/steering/counters.h"
#include "card/steering/icm.h"
#include "card/steering/lookup.h"
#include "card/steering/rewrite.h"

#define ALL UINT32_MAX

enum {
	CAPS_GENERAL = 0,
	CAPS_ETHERNET = 1,
	CAPS_ROCE = 4,
	CAPS_NIC_FLOWS = 7,
	CAPS_DEVICE_MEMORY = 0xf,
	/* These are the bits of flex_parser_protocols. */
	PARSES_GENEVE = 1 << 3,
	PARSES_MPLS = 1 << 4 | 1 << 5, /* over GRE, and over UDP */
	PARSES_VXLAN_GPE = 1 << 7,
	PARSES_ICMP = 1 << 8 | 1 << 9,
	PARSES_GTP = 1 << 11 | 1 << 16 | 1 << 17, /* with its third word and first extension */
	REGISTER_C0 = 1,
	REGISTERS_C0_TO_C5 = 0x3f,
};

#define SET(field, value) DEVX_SET(steering_hca_cap, caps, field, value)

static void
set_parser_caps(const struct card *card, void *caps)
{
	SET(flex_parser_protocols,
	    (card_has(card, SIM_FEATURE_GENEVE) ? PARSES_GENEVE : 0) |
		    (card_has(card, SIM_FEATURE_MPLS) ? PARSES_MPLS : 0) |
		    (card_has(card, SIM_FEATURE_VXLAN_GPE) ? PARSES_VXLAN_GPE : 0) |
		    (card_has(card, SIM_FEATURE_ICMP) ? PARSES_ICMP : 0) |
		    (card_has(card, SIM_FEATURE_GTP) ? PARSES_GTP : 0));
	SET(flex_parser_id_icmp_dw0, FLEX_ICMP_FIRST);
	SET(flex_parser_id_icmp_dw1, FLEX_ICMP_SECOND);
	SET(flex_parser_id_icmpv6_dw0, FLEX_ICMPV6_FIRST);
	SET(flex_parser_id_icmpv6_dw1, FLEX_ICMPV6_SECOND);
	SET(flex_parser_id_mpls_over_gre, FLEX_MPLS_OVER_GRE);
	SET(flex_parser_id_mpls_over_udp, FLEX_MPLS_OVER_UDP);
	SET(flex_parser_id_gtpu_dw_2, FLEX_GTP_THIRD_WORD);
	SET(flex_parser_id_gtpu_first_ext_dw_0, FLEX_GTP_EXTENSION);
}

static void
set_general_caps(const struct command *command, void *caps)
{
	const struct card *card = command->card;

	set_parser_caps(card, caps);
	SET(nic_flow_table, 1);
	SET(log_max_flow_counter_bulk, LOG_MAX_QUERIED_COUNTERS);
	SET(max_flow_counter_31_16, MAX_SINGLE_COUNTERS >> 16);
	if (card_has(card, SIM_FEATURE_BULK_COUNTERS)) {
		SET(max_flow_counter_31_16, MAX_BULK_COUNTERS >> 16);
		SET(flow_counter_bulk_alloc, ALL);
		SET(flow_counters_dump, 1);
	}
	if (!card_has(card, SIM_FEATURE_SOFTWARE_STEERING))
		return;
	SET(device_memory, 1);
	DEVX_SET64(steering_hca_cap, caps, general_obj_types, 1 << OBJECT_STEERING_MEMORY);
	/* libmlx5 loops a QP only if it sees RoCE. A kernel would go on to use the rest of it. */
	SET(roce, !command->trusted);
}

static void
set_ethernet_caps(const struct card *card, void *caps)
{
	bool mpls = card_has(card, SIM_FEATURE_TUNNELS | SIM_FEATURE_MPLS);

	DEVX_SET(profile_eth_cap, caps, tunnel_stateless_mpls_over_udp, mpls);
	DEVX_SET(profile_eth_cap, caps, tunnel_stateless_mpls_over_gre, mpls);
	DEVX_SET(profile_eth_cap, caps, tunnel_stateless_vxlan_gpe,
		 card_has(card, SIM_FEATURE_TUNNELS | SIM_FEATURE_VXLAN_GPE));
	DEVX_SET(profile_eth_cap, caps, tunnel_stateless_gtp,
		 card_has(card, SIM_FEATURE_TUNNELS | SIM_FEATURE_GTP));
}

void
set_table_caps(void *caps)
{
	DEVX_SET(flow_table_cap, caps, ft_support, 1);
	DEVX_SET(flow_table_cap, caps, log_max_ft_size, LOG_MAX_FLOW_TABLE);
	DEVX_SET(flow_table_cap, caps, max_ft_level, MAX_FLOW_LEVEL);
}

static void
set_matched_fields(const struct card *card, void *fields)
{
	DEVX_SET(field_support, fields, outer_l2_to_second_vid, ALL);
	DEVX_SET(field_support, fields, outer_sip_to_vxlan_vni, ALL);
	DEVX_SET(field_support, fields, geneve, card_has(card, SIM_FEATURE_GENEVE) ? ALL : 0);
	DEVX_SET(field_support, fields, inner_l2_to_first_vid, ALL);
	DEVX_SET(field_support, fields, inner_second_vlan, ALL);
	DEVX_SET(field_support, fields, inner_sip_to_tcp_flags, ALL);
	DEVX_SET(field_support, fields, mpls_over_udp_and_gre,
		 card_has(card, SIM_FEATURE_MPLS) ? ALL : 0);
	DEVX_SET(field_support, fields, inner_and_outer_mpls, ALL);
	DEVX_SET(field_support, fields, outer_esp_spi, 1);
	DEVX_SET(field_support, fields, metadata_reg_c_7_0,
		 card_has(card, SIM_FEATURE_C_REGISTERS) ? ALL : REGISTER_C0);
}

static void
set_direction_caps(const struct card *card, void *caps, void *settable)
{
	set_table_caps(caps);
	DEVX_SET(flow_table_cap, caps, flow_counter, 1);
	DEVX_SET(flow_table_cap, caps, flow_modify_en, 1);
	DEVX_SET(flow_table_cap, caps, modify_root, 1);
	DEVX_SET(flow_table_cap, caps, identified_miss_table_mode, 1);
	DEVX_SET(flow_table_cap, caps, flow_table_modify, 1);
	DEVX_SET(flow_table_cap, caps, sw_owner, card_has(card, SIM_FEATURE_SOFTWARE_STEERING));
	DEVX_SET(flow_table_cap, caps, reformat_and_modify_action, 1);
	DEVX_SET(flow_table_cap, caps, max_modify_header_actions, MAX_FIRMWARE_REWRITES);
	set_matched_fields(card, DEVX_ADDR_OF(flow_table_cap, caps, ft_field_support));
	set_matched_fields(card, DEVX_ADDR_OF(flow_table_cap, caps, ft_field_bitmask_support));
	DEVX_SET(field_support, settable, metadata_reg_c_7_0,
		 card_has(card, SIM_FEATURE_C_REGISTERS) ? REGISTERS_C0_TO_C5 : REGISTER_C0);
}

static void
set_nic_flow_caps(const struct card *card, void *caps)
{
	void *receive = DEVX_ADDR_OF(nic_flow_cap, caps, receive);
	void *transmit = DEVX_ADDR_OF(nic_flow_cap, caps, transmit);

	DEVX_SET(nic_flow_cap, caps, nic_rx_multi_path_tirs, 1);
	DEVX_SET(nic_flow_cap, caps, encap_general_header, 1);
	DEVX_SET(nic_flow_cap, caps, max_encap_header_size, MAX_REFORMAT_BYTES);
	set_direction_caps(card, receive, DEVX_ADDR_OF(nic_flow_cap, caps, receive_set_support));
	DEVX_SET(flow_table_cap, receive, log_max_destination, __builtin_ctz(MAX_DESTINATIONS));
	DEVX_SET(flow_table_cap, receive, decap, 1);
	DEVX_SET(flow_table_cap, receive, reformat_l3_tunnel_to_l2, 1);
	set_direction_caps(card, transmit, DEVX_ADDR_OF(nic_flow_cap, caps, transmit_set_support));
	DEVX_SET(flow_table_cap, transmit, reformat, 1);
	DEVX_SET(flow_table_cap, transmit, reformat_l2_to_l3_tunnel, 1);
	if (!card_has(card, SIM_FEATURE_SOFTWARE_STEERING))
		return;
	DEVX_SET64(nic_flow_cap, caps, rx_drop_icm_address, ICM_RX_DROP);
	DEVX_SET64(nic_flow_cap, caps, tx_drop_icm_address, ICM_TX_DROP);
	DEVX_SET64(nic_flow_cap, caps, tx_allow_icm_address, ICM_TX_ALLOW);
}

static void
set_memory_caps(void *caps)
{
	DEVX_SET64(device_memory_cap, caps, steering_sw_icm_start_address,
		   ICM_ADDRESS(ICM_ENTRIES, 0));
	DEVX_SET64(device_memory_cap, caps, header_modify_sw_icm_start_address,
		   ICM_ADDRESS(ICM_ACTIONS, 0));
	DEVX_SET(device_memory_cap, caps, log_steering_sw_icm_size, LOG_ICM_ENTRIES);
	DEVX_SET(device_memory_cap, caps, log_header_modify_sw_icm_size, LOG_ICM_ACTIONS);
	DEVX_SET(device_memory_cap, caps, log_sw_icm_alloc_granularity, LOG_ICM_BLOCK);
}

void
set_steering_caps(struct command *command)
{
	void *caps = DEVX_ADDR_OF(query_hca_cap_out, command->out, capability);
	bool software = card_has(command->card, SIM_FEATURE_SOFTWARE_STEERING);
	uint32_t group = DEVX_GET(mbox_in, command->in, op_mod) >> 1;

	if (group == CAPS_GENERAL)
		set_general_caps(command, caps);
	else if (group == CAPS_ETHERNET)
		set_ethernet_caps(command->card, caps);
	else if (group == CAPS_NIC_FLOWS)
		set_nic_flow_caps(command->card, caps);
	else if (group == CAPS_DEVICE_MEMORY && software)
		set_memory_caps(caps);
	else if (group == CAPS_ROCE)
		DEVX_SET(roce_cap, caps, fl_rc_qp_when_roce_disabled, software);
}
