/* SPDX-License-Identifier: BSD-3-Clause */

/* Completion events, the clock, and the port: its link, its pause frames and its loopback. */

#include <net/if.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include <linux/ethtool.h>
#include <linux/sockios.h>

#include "frames.h"

static bool
is_readable(int fd)
{
	card->step();
	return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) == 1;
}

/* The rig then receives on this CQ. */
static void
receive_on(struct ibv_cq *cq, uint32_t mlx5_flags)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = rig.send_cq,
		.recv_cq = cq,
		.cap = {DEPTH, DEPTH, .max_send_sge = 1, .max_recv_sge = 1},
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = rig.pd,
	};
	struct mlx5dv_qp_init_attr flags = {MLX5DV_QP_INIT_ATTR_MASK_QP_CREATE_FLAGS,
					    .create_flags = mlx5_flags};

	CHECK(cq != NULL && ibv_destroy_flow(rig.flow) == 0 && ibv_destroy_qp(rig.qp) == 0);
	rig.receive_cq = cq;
	rig.qp = mlx5dv_create_qp(rig.context, &attr, &flags);
	start_qp(rig.qp);
	rig.flow = make_flow(rig.qp, IBV_FLOW_ATTR_NORMAL, 0, NULL, 0);
	post_slots(rig.qp, DEPTH);
}

static struct ibv_comp_channel *
channel_rig(void)
{
	struct ibv_comp_channel *channel;

	rig_up();
	channel = ibv_create_comp_channel(rig.context);
	CHECK(channel != NULL);
	receive_on(ibv_create_cq(rig.context, DEPTH, &rig, channel, 1), 0);
	return channel;
}

static bool
frame_raises_event(const struct ibv_comp_channel *channel)
{
	CHECK(card->inject(0, rig.out->addr, FRAME));
	return is_readable(channel->fd);
}

static void
take_event(struct ibv_comp_channel *channel)
{
	struct ibv_cq *cq;
	void *cookie;

	CHECK_EQUAL(ibv_get_cq_event(channel, &cq, &cookie), 0);
	CHECK(cq == rig.receive_cq && cookie == &rig);
	ibv_ack_cq_events(cq, 1);
}

SCENARIO(each_arming_gives_one_event)
{
	struct ibv_comp_channel *channel = channel_rig();
	struct ibv_cq *neighbour = ibv_create_cq(rig.context, DEPTH, NULL, channel, 0);

	/* The sequence number has two bits. */
	for (int round = 0; round < 9; round++) {
		CHECK_EQUAL(ibv_req_notify_cq(neighbour, 0), 0);
		CHECK(!frame_raises_event(channel));
		CHECK_EQUAL(count_completions(rig.receive_cq), 1);
		/* The second doorbell hides the first. */
		CHECK_EQUAL(ibv_req_notify_cq(rig.receive_cq, 0), 0);
		CHECK_EQUAL(ibv_req_notify_cq(neighbour, 0), 0);
		CHECK(!is_readable(channel->fd) && frame_raises_event(channel));
		take_event(channel);
		CHECK(!frame_raises_event(channel));
		CHECK_EQUAL(count_completions(rig.receive_cq), 2);
	}
}

SCENARIO(arming_behind_a_completion_gives_an_event_at_once)
{
	struct ibv_comp_channel *channel = channel_rig();

	CHECK(!frame_raises_event(channel));
	CHECK_EQUAL(ibv_req_notify_cq(rig.receive_cq, 0), 0);
	card->pause(false);
	take_event(channel);
}

SCENARIO(violation_armed_without_the_record,
	 .violation = "armed by a doorbell, but not in its record")
{
	struct mlx5dv_cq cq = {0};
	struct mlx5dv_obj object = {.cq.out = &cq};

	channel_rig();
	object.cq.in = rig.receive_cq;
	CHECK_EQUAL(mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ), 0);
	*(volatile __be64 *)((uint8_t *)cq.cq_uar + MLX5_CQ_DOORBELL) = htobe64(cq.cqn);
	card->step();
}

SCENARIO(only_errors_count_as_solicited)
{
	struct ibv_comp_channel *channel = channel_rig();

	CHECK_EQUAL(ibv_req_notify_cq(rig.receive_cq, 1), 0);
	CHECK(!frame_raises_event(channel));
	card->fail_descriptor(0, SIM_RX, 1, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	CHECK(frame_raises_event(channel));
}

SCENARIO(unread_events_go_with_their_queue)
{
	struct ibv_comp_channel *channel = channel_rig();
	struct ibv_cq *cq = rig.receive_cq;

	CHECK(ibv_req_notify_cq(cq, 0) == 0 && frame_raises_event(channel));
	take_event(channel);
	CHECK(ibv_req_notify_cq(cq, 0) == 0 && frame_raises_event(channel));
	receive_on(rig.send_cq, 0);
	/* libibverbs waits here until as many events are acknowledged as the kernel gave out. */
	CHECK_EQUAL(ibv_destroy_cq(cq), 0);
	CHECK(!is_readable(channel->fd));
	CHECK_EQUAL(ibv_destroy_comp_channel(channel), 0);
}

static uint64_t
read_clock(void)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};

	card->step();
	CHECK_EQUAL(ibv_query_rt_values_ex(rig.context, &values), 0);
	return values.raw_clock.tv_nsec;
}

static double
milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

SCENARIO(timestamps_follow_the_clock, .tags = "linux")
{
	struct ibv_cq_init_attr_ex attr = {.cqe = DEPTH,
					   .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
	struct ibv_device_attr_ex device;
	double longest, shortest;
	uint64_t before, after;
	struct ibv_cq_ex *cq;

	rig_up();
	CHECK_EQUAL(ibv_query_device_ex(rig.context, NULL, &device), 0);
	cq = ibv_create_cq_ex(rig.context, &attr);
	receive_on(ibv_cq_ex_to_cq(cq), 0);
	longest = milliseconds();
	before = read_clock();
	shortest = milliseconds();
	usleep(20000);
	CHECK(card->inject(0, rig.out->addr, FRAME));
	shortest = milliseconds() - shortest;
	after = read_clock();
	longest = milliseconds() - longest;
	CHECK(after - before > shortest * device.hca_core_clock);
	CHECK(after - before < longest * device.hca_core_clock);
	CHECK_EQUAL(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}), 0);
	CHECK(ibv_wc_read_completion_ts(cq) - before > shortest * device.hca_core_clock);
	CHECK(ibv_wc_read_completion_ts(cq) <= after);
}

SCENARIO(clock_can_be_withheld)
{
	struct ibv_values_ex values = {.comp_mask = IBV_VALUES_MASK_RAW_CLOCK};

	card->withhold(0, SIM_FEATURE_CLOCK);
	rig_up();
	CHECK_EQUAL(ibv_query_rt_values_ex(rig.context, &values), EOPNOTSUPP);
}

static void
check_port_event(enum ibv_event_type type, enum ibv_port_state state)
{
	struct ibv_async_event event;
	struct ibv_port_attr port;

	CHECK(is_readable(rig.context->async_fd));
	CHECK_EQUAL(ibv_get_async_event(rig.context, &event), 0);
	CHECK(event.event_type == type && event.element.port_num == 1);
	ibv_ack_async_event(&event);
	CHECK(!is_readable(rig.context->async_fd));
	CHECK(ibv_query_port(rig.context, 1, &port) == 0 && port.state == state);
}

SCENARIO(frames_need_a_cable, .tags = "linux")
{
	rig_up();
	CHECK(!is_readable(rig.context->async_fd));
	card->set_cable(0, false);
	check_port_event(IBV_EVENT_PORT_ERR, IBV_PORT_DOWN);
	CHECK(card->inject(0, rig.out->addr, FRAME));
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, rig.out->lkey), IBV_WC_SUCCESS);
	CHECK(account().lost_to_link == 2 && account().rx_no_buffer == 0);
	card->set_cable(0, true);
	check_port_event(IBV_EVENT_PORT_ACTIVE, IBV_PORT_ACTIVE);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
}

static int
ethtool(void *command)
{
	struct ifreq request = {.ifr_name = "cx0", .ifr_data = command};

	return ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCETHTOOL, &request) == 0 ? 0 : errno;
}

SCENARIO(pause_settings_are_kept)
{
	struct ethtool_pauseparam now = {.cmd = ETHTOOL_GPAUSEPARAM};
	struct ethtool_pauseparam wanted = {.cmd = ETHTOOL_SPAUSEPARAM, .tx_pause = 1};

	CHECK(ethtool(&now) == 0 && now.rx_pause && now.tx_pause && !now.autoneg);
	CHECK_EQUAL(ethtool(&wanted), 0);
	CHECK(ethtool(&now) == 0 && !now.rx_pause && now.tx_pause);
	wanted.autoneg = 1;
	CHECK_EQUAL(ethtool(&wanted), EINVAL);
	card->withhold(0, SIM_FEATURE_PROMISCUOUS);
	CHECK_EQUAL(ethtool(&wanted), EOPNOTSUPP);
}

static unsigned int
frames_back(const char *destination)
{
	memcpy(rig.out->addr, destination, 6);
	post_send(rig.out->addr, FRAME, rig.out->lkey, 0);
	return count_completions(rig.receive_cq);
}

SCENARIO(own_frames_turn_round_only_on_request, .tags = "linux")
{
	const char *own = "\x02\x70\x69\x6e\x00\x00", *group = "\x01\x00\x5e\x00\x00\x01";

	rig_up();
	card->unplug(0, true);
	receive_on(rig.receive_cq, 0);
	CHECK(frames_back(own) == 0 && frames_back(group) == 0);
	receive_on(rig.receive_cq, MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_UC);
	CHECK(frames_back(own) == 1 && frames_back(group) == 0);
	receive_on(rig.receive_cq, MLX5DV_QP_CREATE_TIR_ALLOW_SELF_LOOPBACK_MC);
	CHECK(frames_back(own) == 0 && frames_back(group) == 1);
	CHECK(memcmp(slot(0), rig.out->addr, FRAME) == 0);
	CHECK_EQUAL(account().looped_frames, 2);
}

SCENARIO(virtual_function_gets_only_its_addresses)
{
	struct ifreq request = {.ifr_name = "cx0", .ifr_flags = IFF_UP | IFF_PROMISC};
	const char *group = "\x01\x00\x5e\x00\x00\x07";
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	card->withhold(0, SIM_FEATURE_PROMISCUOUS);
	rig_up();
	post_slots(rig.qp, DEPTH);
	/* Linux reports success, and the physical function ignores the wish. */
	CHECK_EQUAL(ioctl(fd, SIOCSIFFLAGS, &request), 0);
	CHECK(frames_back("\x02\x70\x69\x6e\x00\x00") && frames_back("\xff\xff\xff\xff\xff\xff"));
	CHECK(!frames_back("\x02\x70\x69\x6e\x00\x01") && !frames_back(group));
	request.ifr_hwaddr.sa_family = AF_UNSPEC;
	memcpy(request.ifr_hwaddr.sa_data, group, 6);
	CHECK_EQUAL(ioctl(fd, SIOCADDMULTI, &request), 0);
	CHECK_EQUAL(frames_back(group), 1);
	CHECK_EQUAL(account().rx_not_listed, 2);
}
