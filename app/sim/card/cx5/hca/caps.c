/* SPDX-License-Identifier: BSD-3-Clause */

#include "card/cx5/hca/caps.h"
#include "card/cx5/cmd_caps.h"
#include "card/cx5/flow/caps.h"
#include "card/cx5/flow/layouts.h"
#include "card/cx5/hca/function.h"
#include "card/cx5/hca/layouts.h"
#include "card/cx5/limits.h"
#include "card/transmit.h"

enum {
	CAPS_GENERAL = 0,
	CAPS_ETHERNET = 1,
	CAPS_SWITCH_FLOWS = 8,
	CAPS_SWITCH = 9,
	PASSES_REGISTER_C0 = 1,
	USER_MAY_SEND_RAW = 1,
};

#define SET(field, value) DEVX_SET(kernel_hca_cap, caps, field, value)

static void
set_general_caps(const struct card *card, void *caps)
{
	SET(vhca_id, card->index);
	SET(log_max_eq, 6);
	SET(log_max_eq_sz, 22);
	SET(log_max_msg, 30);
	SET(log_max_klm_list_size, 16);
	SET(umr_extended_translation_offset, 1);
	SET(cq_moderation, 1);
	/* mlx5_ib makes shared receive queues for itself, and gives up if it cannot. */
	SET(xrc, 1);
	SET(log_max_srq_sz, LOG_MAX_QUEUE);
	SET(uar_sz, __builtin_ctz(HCA_BAR_BYTES >> 20));
	SET(bf, 1);
	SET(log_bf_reg_size, 9);
	SET(max_wqe_sz_sq, MAX_SEND_WQE_BYTES);
	SET(max_wqe_sz_rq, MAX_RECEIVE_WQE_BYTES);
	SET(log_max_transport_domain, 16);
	SET(log_max_rq, 17);
	SET(log_max_sq, 17);
	SET(log_max_tir, 17);
	SET(log_max_tis, 17);
	SET(log_max_rqt, 16);
	SET(log_max_vlan_list, 12);
	SET(log_max_current_uc_list, __builtin_ctz(MAX_LISTED_ADDRESSES / 2));
	SET(log_max_current_mc_list, __builtin_ctz(MAX_LISTED_ADDRESSES / 2));
	SET(disable_local_lb_uc, 1);
	SET(disable_local_lb_mc, 1);
	SET(nic_receive_steering_discard, 1);
	SET(eth_wqe_too_small, 1);
	if (card_has(card, SIM_FEATURE_DEVX)) {
		SET(log_max_uctx, 16);
		SET(log_max_umem, 24);
		SET(uctx_cap, USER_MAY_SEND_RAW);
	}
	if (hca_is_virtual(card))
		return;
	SET(vport_group_manager, 1);
	SET(eswitch_manager, 1);
	SET(log_max_l2_table, 9);
	if (hca_sibling(card) != NULL) {
		SET(lag_master, 1);
		SET(num_lag_ports, 2);
	}
}

enum firmware_status
cmd_query_all_caps(struct command *command)
{
	void *caps = DEVX_ADDR_OF(query_hca_cap_out, command->out, capability);

	switch (DEVX_GET(mbox_in, command->in, op_mod) >> 1) {
	case CAPS_GENERAL:
		set_general_caps(command->card, caps);
		break;
	case CAPS_ETHERNET:
		DEVX_SET(kernel_eth_cap, caps, self_lb_en_modifiable, 1);
		/* Only with this does mlx5_ib allow an SQ to use eMPW. */
		DEVX_SET(kernel_eth_cap, caps, multi_pkt_send_wqe,
			 card_has(command->card, SIM_FEATURE_EMPW));
		break;
	case CAPS_SWITCH_FLOWS:
		set_table_caps(DEVX_ADDR_OF(switch_flow_cap, caps, fdb));
		set_table_caps(DEVX_ADDR_OF(switch_flow_cap, caps, ingress));
		set_table_caps(DEVX_ADDR_OF(switch_flow_cap, caps, egress));
		DEVX_SET(flow_table_cap, DEVX_ADDR_OF(switch_flow_cap, caps, ingress),
			 max_modify_header_actions, 1);
		DEVX_SET(switch_flow_cap, caps, fdb_to_vport_reg_c_id, PASSES_REGISTER_C0);
		DEVX_SET(switch_flow_cap, caps, flow_source, 1);
		break;
	case CAPS_SWITCH:
		DEVX_SET(switch_cap, caps, esw_uplink_ingress_acl, 1);
		break;
	default:
		break;
	}
	return cmd_query_hca_cap(command);
}
