/* SPDX-License-Identifier: BSD-3-Clause */

/* Refusals, error completions, and the faults that the control interface injects. */

#include <poll.h>
#include <sys/ioctl.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "rig.h"

SCENARIO(busy_objects_are_not_destroyed)
{
	rig_up();
	CHECK_EQUAL(ibv_dealloc_pd(rig.pd), EBUSY);
	CHECK_EQUAL(ibv_destroy_cq(rig.send_cq), EBUSY);
	CHECK_EQUAL(ibv_destroy_qp(rig.qp), EBUSY);
	rig_down();
}

SCENARIO(closing_reclaims_what_is_left)
{
	rig_up();
	CHECK_EQUAL(ibv_close_device(rig.context), 0);
	CHECK_EQUAL(account().reclaimed_objects, 7);
	CHECK_EQUAL(account().objects + account().pinned_bytes, 0);
}

SCENARIO(bad_state_changes_are_refused)
{
	struct ibv_qp_attr no_port = {.qp_state = IBV_QPS_INIT};

	rig_up();
	CHECK_EQUAL(move_qp(rig.qp, IBV_QPS_RTR), EINVAL);
	CHECK_EQUAL(move_qp(rig.qp, IBV_QPS_ERR), 0);
	CHECK_EQUAL(move_qp(rig.qp, IBV_QPS_RTS), EINVAL);
	CHECK_EQUAL(move_qp(rig.qp, IBV_QPS_RESET), 0);
	CHECK_EQUAL(move_qp(rig.qp, IBV_QPS_RTS), EINVAL);
	CHECK_EQUAL(ibv_modify_qp(rig.qp, &no_port, IBV_QP_STATE), EINVAL);
}

static int
query_port_with_unknown_attribute(uint16_t method, uint16_t flags)
{
	struct ib_uverbs_query_port_resp_ex response;
	uint64_t buffer[16] = {0};
	struct ib_uverbs_ioctl_hdr *header = (struct ib_uverbs_ioctl_hdr *)buffer;
	const struct ib_uverbs_attr attributes[] = {
		{.attr_id = UVERBS_ATTR_QUERY_PORT_PORT_NUM, .len = 8, .data = 1},
		{.attr_id = UVERBS_ATTR_QUERY_PORT_RESP,
		 .len = sizeof(response),
		 .data = (uintptr_t)&response},
		{.attr_id = 20, .flags = flags},
	};

	header->length = sizeof(*header) + sizeof(attributes);
	header->method_id = method;
	header->num_attrs = ARRAY_SIZE(attributes);
	header->driver_id = RDMA_DRIVER_MLX5;
	memcpy(header->attrs, attributes, sizeof(attributes));
	return ioctl(rig.context->cmd_fd, RDMA_VERBS_IOCTL, header) == 0 ? 0 : errno;
}

SCENARIO(unknown_attributes_and_methods_are_refused)
{
	rig_up();
	CHECK_EQUAL(query_port_with_unknown_attribute(UVERBS_METHOD_QUERY_PORT, 0), 0);
	CHECK_EQUAL(query_port_with_unknown_attribute(UVERBS_METHOD_QUERY_PORT,
						      UVERBS_ATTR_F_MANDATORY),
		    EPROTONOSUPPORT);
	CHECK_EQUAL(query_port_with_unknown_attribute(99, 0), EPROTONOSUPPORT);
}

SCENARIO(withheld_features_are_not_offered)
{
	struct mlx5dv_context caps = {.comp_mask = MLX5DV_CONTEXT_MASK_CQE_COMPRESION};

	card->withhold(0, SIM_FEATURE_DEVX | SIM_FEATURE_EMPW | SIM_FEATURE_CQE_COMPRESSION);
	CHECK(open_card(true) == NULL);
	rig_up();
	CHECK_EQUAL(mlx5dv_query_device(rig.context, &caps), 0);
	CHECK(!(caps.flags & MLX5DV_CONTEXT_FLAGS_ENHANCED_MPW));
	CHECK_EQUAL(caps.cqe_comp_caps.max_num, 0);
	CHECK_REFUSED(mlx5dv_devx_umem_reg(rig.context, rig.out->addr, PAGE, 0), EPROTONOSUPPORT);
}

SCENARIO(raw_queues_need_net_raw)
{
	rig_up();
	card->withhold(0, SIM_FEATURE_NET_RAW);
	CHECK_REFUSED(make_qp(rig.send_cq, rig.receive_cq), EPERM);
	CHECK_REFUSED(make_flow(rig.qp, IBV_FLOW_ATTR_NORMAL, 0, NULL, 0), EPERM);
}

SCENARIO(nth_command_fails)
{
	struct ibv_pd *pd;

	rig_up();
	CHECK(!card->fail_command(0, 2, ENOSPC));
	pd = ibv_alloc_pd(rig.context);
	CHECK(pd != NULL && ibv_dealloc_pd(pd) == 0);
	CHECK_REFUSED(ibv_alloc_pd(rig.context), ENOSPC);
	CHECK(!card->fail_command(0, 2, ENOSPC));
	CHECK(ibv_alloc_pd(rig.context) != NULL);
	CHECK(card->fail_command(0, 0, 0));
}

SCENARIO(send_error_flushes_until_reset, .tags = "linux")
{
	rig_up();
	card->fail_descriptor(0, SIM_TX, 2, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
	for (int i = 0; i < 3; i++)
		post_send(rig.out->addr, FRAME, rig.out->lkey, 0);
	CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_LOC_QP_OP_ERR);
	CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_WR_FLUSH_ERR);
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, rig.out->lkey), IBV_WC_WR_FLUSH_ERR);
	CHECK(account().tx_frames == 1 && account().error_completions == 3);
	start_qp(rig.qp);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
}

static enum ibv_qp_state
queried_state(void)
{
	struct ibv_qp_init_attr created;
	struct ibv_qp_attr attr;

	CHECK_EQUAL(ibv_query_qp(rig.qp, &attr, IBV_QP_STATE, &created), 0);
	return attr.qp_state;
}

SCENARIO(strict_firmware_resets_a_failed_qp_after_a_query, .tags = "linux")
{
	struct ibv_qp_init_attr only_sends = {.qp_type = IBV_QPT_RAW_PACKET,
					      .cap = {DEPTH, .max_send_sge = 1}};

	card->withhold(0, SIM_FEATURE_LENIENT_RESET);
	rig_up();
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, 0), IBV_WC_LOC_PROT_ERR);
	CHECK_EQUAL(queried_state(), IBV_QPS_SQE);
	only_sends.send_cq = only_sends.recv_cq = rig.send_cq;
	rig.qp = ibv_create_qp(rig.pd, &only_sends);
	start_qp(rig.qp);
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, 0), IBV_WC_LOC_PROT_ERR);
	CHECK_EQUAL(move_qp(rig.qp, IBV_QPS_RESET), EINVAL);
	CHECK_EQUAL(queried_state(), IBV_QPS_RTS);
	start_qp(rig.qp);
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, rig.out->lkey), IBV_WC_SUCCESS);
}

static void
check_receive_error(enum ibv_wc_status status)
{
	post_slots(rig.qp, 2);
	CHECK(card->inject(0, rig.out->addr, FRAME) && card->inject(0, rig.out->addr, FRAME));
	CHECK_EQUAL(completion(rig.receive_cq).status, status);
	CHECK_EQUAL(completion(rig.receive_cq).status, IBV_WC_WR_FLUSH_ERR);
	CHECK(account().rx_frames == 0 && account().rx_not_ready == 1);
	start_qp(rig.qp);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
}

SCENARIO(receive_needs_the_right_to_write)
{
	rig_up();
	post_receive(rig.qp, rig.out->addr, PAGE, rig.out->lkey);
	check_receive_error(IBV_WC_LOC_PROT_ERR);
}

SCENARIO(injected_receive_error_flushes_until_reset)
{
	rig_up();
	card->fail_descriptor(0, SIM_RX, 1, MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR);
	check_receive_error(IBV_WC_LOC_QP_OP_ERR);
}

SCENARIO(long_frame_costs_one_descriptor)
{
	uint8_t after;

	rig_up();
	after = slot(0)[FRAME - 1];
	post_receive(rig.qp, slot(0), FRAME - 1, rig.in->lkey);
	CHECK(card->inject(0, rig.out->addr, FRAME));
	CHECK_EQUAL(completion(rig.receive_cq).status, IBV_WC_LOC_LEN_ERR);
	CHECK_EQUAL(slot(0)[FRAME - 1], after);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
}

SCENARIO(removal_stops_everything)
{
	struct ibv_async_event event;
	struct pollfd events;

	rig_up();
	events = (struct pollfd){rig.context->async_fd, POLLIN, 0};
	CHECK_EQUAL(poll(&events, 1, 0), 0);
	post_send(rig.out->addr, FRAME, rig.out->lkey, IBV_SEND_SIGNALED);
	card->remove(0);
	CHECK_EQUAL(poll(&events, 1, 0), 1);
	CHECK_EQUAL(ibv_get_async_event(rig.context, &event), 0);
	CHECK_EQUAL(event.event_type, IBV_EVENT_DEVICE_FATAL);
	CHECK_EQUAL(count_completions(rig.send_cq), 0);
	CHECK_REFUSED(ibv_alloc_pd(rig.context), EIO);
	CHECK_EQUAL(ibv_dereg_mr(rig.out), 0);
	CHECK_EQUAL(ibv_close_device(rig.context), 0);
	CHECK_EQUAL(account().pinned_bytes + account().reclaimed_objects, 0);
	CHECK(open_card(false) == NULL);
}
