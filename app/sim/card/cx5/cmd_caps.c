/* SPDX-License-Identifier: BSD-3-Clause */

#include <infiniband/mlx5dv.h>

#include "card/core/device.h"
#include "card/core/util.h"
#include "card/cx5/cmd_caps.h"
#include "card/cx5/command.h"
#include "card/cx5/cq.h"
#include "card/cx5/flow/caps.h"
#include "card/cx5/layouts.h"
#include "card/cx5/limits.h"
#include "net/lro.h"
#include "net/tunnel.h"
#include "sim_control.h"

enum {
	CAPS_GENERAL = 0,
	CAPS_ETHERNET = 1,
	PORT_TYPE_ETHERNET = 1,
	INLINE_MODE_L2 = 0,
	INLINE_MODE_ASK_VPORT = 1,
	INLINE_MODE_NONE = 2,
	VPORT_INLINES_NOTHING = 0,
	VPORT_INLINES_L2 = 1,
};

static void
set_general_caps(struct command *command)
{
	void *caps = DEVX_ADDR_OF(query_hca_cap_out, command->out, capability);
	const struct card *card = command->card;

	DEVX_SET(cmd_hca_cap, caps, log_max_qp_sz, LOG_MAX_QUEUE);
	DEVX_SET(cmd_hca_cap, caps, log_max_qp, 17);
	DEVX_SET(cmd_hca_cap, caps, scatter_fcs_w_decap_disable,
		 !card_has(card, SIM_FEATURE_FCS_WITH_DECAP));
	DEVX_SET(cmd_hca_cap, caps, log_max_cq_sz, LOG_MAX_CQ);
	DEVX_SET(cmd_hca_cap, caps, log_max_cq, 17);
	DEVX_SET(cmd_hca_cap, caps, relaxed_ordering_write,
		 card_has(card, SIM_FEATURE_RELAXED_WRITE));
	DEVX_SET(cmd_hca_cap, caps, relaxed_ordering_read,
		 card_has(card, SIM_FEATURE_RELAXED_READ));
	DEVX_SET(cmd_hca_cap, caps, log_max_mkey, 22);
	DEVX_SET(cmd_hca_cap, caps, log_max_mrw_sz, 64);
	DEVX_SET(cmd_hca_cap, caps, modify_rq_counter_set_id, 1);
	DEVX_SET(cmd_hca_cap, caps, end_pad, card_has(card, SIM_FEATURE_END_PADDING));
	DEVX_SET(cmd_hca_cap, caps, striding_rq, card_has(card, SIM_FEATURE_STRIDING_RQ));
	DEVX_SET(cmd_hca_cap, caps, ext_stride_num_range,
		 card_has(card, SIM_FEATURE_STRIDING_RQ | SIM_FEATURE_FEW_STRIDES));
	DEVX_SET(cmd_hca_cap, caps, vport_flag, 1);
	DEVX_SET(cmd_hca_cap, caps, port_type, PORT_TYPE_ETHERNET);
	DEVX_SET(cmd_hca_cap, caps, num_ports, 1);
	DEVX_SET(cmd_hca_cap, caps, cqe_version, 1);
	DEVX_SET(cmd_hca_cap, caps, eth_net_offloads, 1);
	DEVX_SET(cmd_hca_cap, caps, log_pg_sz, PAGE_SHIFT);
	DEVX_SET(cmd_hca_cap, caps, log_max_pd, 17);
	DEVX_SET(cmd_hca_cap, caps, log_max_rqt_size, LOG_MAX_RQT);
	DEVX_SET(cmd_hca_cap, caps, log_max_wq_sz, LOG_MAX_QUEUE);
	DEVX_SET(cmd_hca_cap, caps, device_frequency_mhz, CLOCK_KHZ / 1000);
	DEVX_SET(cmd_hca_cap, caps, device_frequency_khz, CLOCK_KHZ);
	DEVX_SET(cmd_hca_cap, caps, cqe_compression_128, card_compresses_cqes(card, true));
	if (card_has(card, SIM_FEATURE_CQE_COMPRESSION)) {
		DEVX_SET(cmd_hca_cap, caps, cqe_compression, 1);
		DEVX_SET(cmd_hca_cap, caps, cqe_compression_max_num, MAX_MINI_CQES);
		DEVX_SET(cmd_hca_cap, caps, mini_cqe_resp_flow_tag,
			 cx5_offers_format(card, MINI_FLOW_TAG_STRIDE));
		DEVX_SET(cmd_hca_cap, caps, mini_cqe_resp_stride_index,
			 cx5_offers_format(card, MINI_CHECKSUM_STRIDE));
		DEVX_SET(cmd_hca_cap, caps, mini_cqe_resp_l3_l4_tag,
			 cx5_offers_format(card, MINI_HEADER_TYPES_STRIDE));
	}
}

/*
 * A card asks for inline headers either here or in its vport context. One without eMPW uses the
 * vport context, so that both ways get tested.
 */
static unsigned int
wqe_inline_mode(const struct card *card)
{
	if (card_has(card, SIM_FEATURE_HEADER_BY_POINTER))
		return INLINE_MODE_NONE;
	return card_has(card, SIM_FEATURE_EMPW) ? INLINE_MODE_L2 : INLINE_MODE_ASK_VPORT;
}

static void
set_tunnel_caps(const struct card *card, void *caps)
{
	bool parses = card_has(card, SIM_FEATURE_SOFTWARE_PARSER);

	DEVX_SET(eth_offload_cap, caps, swp, parses);
	DEVX_SET(eth_offload_cap, caps, swp_csum, parses && card_has(card, SIM_FEATURE_CHECKSUM));
	DEVX_SET(eth_offload_cap, caps, swp_lso, parses && card_has_tso(card));
	if (!card_has(card, SIM_FEATURE_TUNNELS))
		return;
	DEVX_SET(eth_offload_cap, caps, tunnel_stateless_gre, 1);
	DEVX_SET(eth_offload_cap, caps, tunnel_stateless_vxlan, 1);
	DEVX_SET(eth_offload_cap, caps, tunnel_stateless_geneve_rx,
		 card_has(card, SIM_FEATURE_GENEVE));
	DEVX_SET(eth_offload_cap, caps, max_vxlan_udp_ports, MAX_VXLAN_PORTS);
}

/* lro_max_msg_sz_mode stays 0: a TIR's limit counts from the TCP header on. */
static void
set_lro_caps(void *caps)
{
	DEVX_SET(eth_offload_cap, caps, lro_cap, 1);
	DEVX_SET(eth_offload_cap, caps, lro_min_mss_size, LRO_MIN_PAYLOAD);
	DEVX_SET(eth_offload_cap, caps, lro_timer_supported_periods[0], 8);
	DEVX_SET(eth_offload_cap, caps, lro_timer_supported_periods[1], 16);
	DEVX_SET(eth_offload_cap, caps, lro_timer_supported_periods[2], 32);
	DEVX_SET(eth_offload_cap, caps, lro_timer_supported_periods[3], 1024);
}

static void
set_ethernet_caps(struct command *command)
{
	void *caps = DEVX_ADDR_OF(query_hca_cap_out, command->out, capability);
	const struct card *card = command->card;

	DEVX_SET(eth_offload_cap, caps, csum_cap, card_has(card, SIM_FEATURE_CHECKSUM));
	DEVX_SET(eth_offload_cap, caps, vlan_cap, card_has(card, SIM_FEATURE_VLAN_STRIP));
	/* A VLAN tag takes the inline header's place in the WQE, so a card cannot need both. */
	DEVX_SET(eth_offload_cap, caps, wqe_vlan_insert,
		 card_has(card, SIM_FEATURE_VLAN_INSERT | SIM_FEATURE_HEADER_BY_POINTER));
	DEVX_SET(eth_offload_cap, caps, max_lso_cap, card_has_tso(card) ? LOG_MAX_TSO : 0);
	DEVX_SET(eth_offload_cap, caps, wqe_inline_mode, wqe_inline_mode(card));
	DEVX_SET(eth_offload_cap, caps, rss_ind_tbl_cap, LOG_MAX_RQT);
	DEVX_SET(eth_offload_cap, caps, scatter_fcs, card_has(card, SIM_FEATURE_KEEP_FCS));
	DEVX_SET(eth_offload_cap, caps, enhanced_multi_pkt_send_wqe,
		 card_has(card, SIM_FEATURE_EMPW));
	set_tunnel_caps(card, caps);
	if (card_has(card, SIM_FEATURE_LRO | SIM_FEATURE_CHECKSUM))
		set_lro_caps(caps);
}

enum firmware_status
cmd_query_hca_cap(struct command *command)
{
	uint64_t group = DEVX_GET(mbox_in, command->in, op_mod) >> 1;

	if (group == CAPS_GENERAL)
		set_general_caps(command);
	else if (group == CAPS_ETHERNET)
		set_ethernet_caps(command);
	set_steering_caps(command);
	return STATUS_OK;
}

enum firmware_status
cmd_query_nic_vport_context(struct command *command)
{
	if (!card_has(command->card, SIM_FEATURE_VPORT_QUERY))
		return STATUS_BAD_OPCODE;
	DEVX_SET(query_nic_vport_context_out, command->out, min_wqe_inline_mode,
		 card_has(command->card, SIM_FEATURE_HEADER_BY_POINTER) ? VPORT_INLINES_NOTHING :
									  VPORT_INLINES_L2);
	return STATUS_OK;
}
