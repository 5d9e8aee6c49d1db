/* SPDX-License-Identifier: BSD-3-Clause */

/* Sending and receiving through libmlx4's own calls, and keys. */

#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <time.h>

#include "cx3.h"

static void
send_list(struct ibv_sge *segments, int count, unsigned int flags)
{
	struct ibv_send_wr request = {.sg_list = segments, .num_sge = count}, *bad;

	request.opcode = IBV_WR_SEND;
	request.send_flags = flags;
	CHECK_EQUAL(ibv_post_send(rig.qp, &request, &bad), 0);
}

static void
check_arrival(const void *bytes, uint32_t length)
{
	struct ibv_wc wc = completion(rig.receive_cq);

	CHECK_EQUAL(wc.status, IBV_WC_SUCCESS);
	CHECK_EQUAL(wc.opcode, IBV_WC_RECV);
	CHECK_EQUAL(wc.qp_num, rig.qp->qp_num);
	CHECK_EQUAL(wc.byte_len, length < 60 ? 60 : length);
	CHECK(memcmp(slot(0), bytes, length) == 0);
}

static void
send_every_length(void)
{
	cx3_up();
	for (uint32_t length = 60; length <= 1522; length++)
		check_round_trip(rig.out->addr, rig.out->addr, length, rig.out->lkey);
	post_slots(rig.qp, 1);
	CHECK_EQUAL(send_status(rig.out->addr, 1523, rig.out->lkey), IBV_WC_SUCCESS);
	CHECK_EQUAL(account().rx_oversize, 1);
	rig_down();
	CHECK(account().objects == 0 && account().pinned_bytes == 0);
}

SCENARIO(every_length)
{
	send_every_length();
}

SCENARIO(every_length_with_short_completions)
{
	card->withhold(0, SIM_FEATURE_LARGE_CQE);
	send_every_length();
}

/* libmlx4 uses BlueFlame for a lone inline send that fits, and else the doorbell. */
SCENARIO(inline_sends_and_blueflame)
{
	uint8_t *bytes = map_pages(PAGE);

	cx3_up();
	for (uint32_t length = 17; length <= 400; length++) {
		struct ibv_sge parts[] = {{(uintptr_t)bytes, 13, 0},
					  {(uintptr_t)bytes + 13, length - 13, 0}};

		post_slots(rig.qp, 1);
		send_list(parts, 2, IBV_SEND_INLINE | IBV_SEND_SIGNALED);
		CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_SUCCESS);
		check_arrival(bytes, length);
	}
	CHECK_EQUAL(account().inlined_frames, 400 - 16);
	rig_down();
}

static struct ibv_wc
wait_for(struct ibv_cq *cq)
{
	time_t limit = time(NULL) + 30;
	struct ibv_wc wc;

	while (ibv_poll_cq(cq, 1, &wc) == 0) {
		CHECK(time(NULL) < limit);
		sched_yield();
	}
	CHECK_EQUAL(wc.status, IBV_WC_SUCCESS);
	return wc;
}

/* Far enough for the 16 bits of an index to wrap, partly with the card on its own thread. */
SCENARIO(unsignalled_batches)
{
	struct ibv_send_wr requests[32], *bad;
	struct ibv_sge segment;

	cx3_up();
	segment = (struct ibv_sge){(uintptr_t)rig.out->addr, FRAME, rig.out->lkey};
	for (uint64_t batch = 0; batch < 2100; batch++) {
		card->pause(batch >= 20);
		for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
			bool last = i == ARRAY_SIZE(requests) - 1;

			requests[i] = (struct ibv_send_wr){
				.wr_id = batch * ARRAY_SIZE(requests) + i,
				.next = last ? NULL : &requests[i + 1],
				.sg_list = &segment,
				.num_sge = 1,
				.opcode = IBV_WR_SEND,
				.send_flags = last ? IBV_SEND_SIGNALED : i % 2 * IBV_SEND_INLINE,
			};
		}
		post_slots(rig.qp, ARRAY_SIZE(requests));
		CHECK_EQUAL(ibv_post_send(rig.qp, requests, &bad), 0);
		if (batch >= 20)
			card->step();
		CHECK_EQUAL(wait_for(rig.send_cq).wr_id, (batch + 1) * ARRAY_SIZE(requests) - 1);
		for (size_t i = 0; i < ARRAY_SIZE(requests); i++)
			CHECK_EQUAL(wait_for(rig.receive_cq).byte_len, FRAME);
	}
	CHECK_EQUAL(count_completions(rig.send_cq), 0);
	rig_down();
}

SCENARIO(gather_and_scatter)
{
	struct ibv_recv_wr request = {.num_sge = 2}, *bad;
	struct ibv_sge parts[20];
	uint8_t *out;

	cx3_up();
	out = rig.out->addr;
	request.sg_list = (struct ibv_sge[]){{(uintptr_t)slot(0), 100, rig.in->lkey},
					     {(uintptr_t)slot(1), SLOT, rig.in->lkey}};
	CHECK_EQUAL(ibv_post_recv(rig.qp, &request, &bad), 0);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		parts[i] = (struct ibv_sge){(uintptr_t)out + i / 2 * 30, i % 2 ? 0 : 30,
					    rig.out->lkey};
	send_list(parts, ARRAY_SIZE(parts), 0);
	CHECK_EQUAL(completion(rig.receive_cq).byte_len, 300);
	CHECK(memcmp(slot(0), out, 100) == 0 && memcmp(slot(1), out + 100, 200) == 0);

	post_receive(rig.qp, slot(0), FRAME - 1, rig.in->lkey);
	post_send(out, FRAME, rig.out->lkey, 0);
	CHECK_EQUAL(completion(rig.receive_cq).status, IBV_WC_LOC_LEN_ERR);
	check_round_trip(out, out, FRAME, rig.out->lkey);
	post_send(out, FRAME, rig.out->lkey, 0);
	CHECK_EQUAL(count_completions(rig.receive_cq), 0);
	CHECK_EQUAL(account().rx_no_buffer, 1);
}

SCENARIO(checksums)
{
	cx3_up();
	for (int offload = 0; offload < 2; offload++) {
		make_ipv4(rig.out->addr, IPPROTO_TCP);
		post_slots(rig.qp, 1);
		post_send(rig.out->addr, FRAME, rig.out->lkey, offload ? IBV_SEND_IP_CSUM : 0);
		CHECK_EQUAL(completion(rig.receive_cq).wc_flags, offload ? IBV_WC_IP_CSUM_OK : 0);
	}
	CHECK_EQUAL(slot(0)[24] << 8 | slot(0)[25], 0xdc9b);
}

SCENARIO(two_ports)
{
	struct ibv_port_attr attr;
	struct sim_account second;
	struct ibv_qp *first;

	cx3_up();
	CHECK_EQUAL(ibv_query_port(rig.context, 3, &attr), EINVAL);
	first = rig.qp;
	post_slots(first, 1);
	rig.qp = make_qp(rig.send_cq, rig.receive_cq);
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		CHECK_EQUAL(move_qp_on(rig.qp, state, 2), 0);
	CHECK(flow_on(rig.qp, 2, IBV_FLOW_ATTR_ALL_DEFAULT) != NULL);
	post_slots(rig.qp, 2);
	post_send(rig.out->addr, FRAME, rig.out->lkey, 0);
	check_arrival(rig.out->addr, FRAME);
	CHECK(card->inject(1, rig.out->addr, FRAME));
	CHECK_EQUAL(completion(rig.receive_cq).qp_num, rig.qp->qp_num);
	CHECK(card->inject(0, rig.out->addr, FRAME));
	CHECK_EQUAL(completion(rig.receive_cq).qp_num, first->qp_num);
	card->unplug(1, true);
	post_send(rig.out->addr, FRAME, rig.out->lkey, 0);
	card->step();
	card->account(1, &second);
	CHECK(second.tx_frames == 2 && second.rx_frames == 2 && second.rx_no_buffer == 0);
	CHECK(account().tx_frames == 0 && account().rx_frames == 1);
}

SCENARIO(send_error_stops_only_sending)
{
	cx3_up();
	post_send(rig.out->addr, FRAME, rig.out->lkey + 1, 0);
	post_send(rig.out->addr, FRAME, rig.out->lkey, 0);
	CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_LOC_PROT_ERR);
	CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_WR_FLUSH_ERR);
	post_slots(rig.qp, 1);
	CHECK(card->inject(0, rig.out->addr, FRAME));
	check_arrival(rig.out->addr, FRAME);
	/* The kernel learns of the error only by a query. */
	CHECK_EQUAL(move_qp(rig.qp, IBV_QPS_RTS), EINVAL);
	CHECK_EQUAL(qp_state(rig.qp), IBV_QPS_SQE);
	CHECK_EQUAL(move_qp(rig.qp, IBV_QPS_RTS), 0);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);

	card->fail_descriptor(0, SIM_TX, 1, MLX4_CQE_SYNDROME_LOCAL_ACCESS_ERR);
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, rig.out->lkey), IBV_WC_LOC_ACCESS_ERR);
	start_qp(rig.qp);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
	rig_down();
}

SCENARIO(receive_error_stops_both)
{
	cx3_up();
	post_receive(rig.qp, rig.out->addr, SLOT, rig.out->lkey);
	post_slots(rig.qp, 2);
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, rig.out->lkey), IBV_WC_SUCCESS);
	CHECK_EQUAL(completion(rig.receive_cq).status, IBV_WC_LOC_PROT_ERR);
	CHECK_EQUAL(completion(rig.receive_cq).status, IBV_WC_WR_FLUSH_ERR);
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, rig.out->lkey), IBV_WC_WR_FLUSH_ERR);
	CHECK_EQUAL(qp_state(rig.qp), IBV_QPS_ERR);
	start_qp(rig.qp);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
	card->fail_descriptor(0, SIM_RX, 1, MLX4_CQE_SYNDROME_LOCAL_ACCESS_ERR);
	post_slots(rig.qp, 1);
	CHECK(card->inject(0, rig.out->addr, FRAME));
	CHECK_EQUAL(completion(rig.receive_cq).status, IBV_WC_LOC_ACCESS_ERR);
}

SCENARIO(removal_by_the_second_port)
{
	struct ibv_async_event event;

	cx3_up();
	card->remove(1);
	CHECK_EQUAL(ibv_get_async_event(rig.context, &event), 0);
	CHECK_EQUAL(event.event_type, IBV_EVENT_DEVICE_FATAL);
	CHECK(account().objects == 0 && account().pinned_bytes == 0);
	CHECK_REFUSED(ibv_alloc_pd(rig.context), EIO);
}

SCENARIO(link_of_the_second_port)
{
	struct ibv_async_event event;
	struct ibv_port_attr attr;

	cx3_up();
	for (int plugged = 0; plugged < 2; plugged++) {
		card->set_cable(1, plugged);
		CHECK_EQUAL(ibv_get_async_event(rig.context, &event), 0);
		CHECK_EQUAL(event.event_type, plugged ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
		CHECK_EQUAL(event.element.port_num, 2);
		CHECK_EQUAL(ibv_query_port(rig.context, 2, &attr), 0);
		CHECK_EQUAL(attr.state, plugged ? IBV_PORT_ACTIVE : IBV_PORT_DOWN);
		check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
	}
}

SCENARIO(completion_events)
{
	struct ibv_comp_channel *channel;
	struct ibv_cq *cq, *named;
	void *cookie;

	cx3_up();
	channel = ibv_create_comp_channel(rig.context);
	CHECK(channel != NULL);
	cq = ibv_create_cq(rig.context, DEPTH, NULL, channel, 0);
	rig.qp = make_qp(cq, rig.receive_cq);
	start_qp(rig.qp);
	for (int round = 0; round < 6; round++) {
		struct pollfd watch = {.fd = channel->fd, .events = POLLIN};

		CHECK_EQUAL(ibv_req_notify_cq(cq, 0), 0);
		card->step();
		CHECK_EQUAL(poll(&watch, 1, 0), 0);
		post_send(rig.out->addr, FRAME, rig.out->lkey, IBV_SEND_SIGNALED);
		CHECK_EQUAL(count_completions(cq), 1);
		CHECK_EQUAL(poll(&watch, 1, 0), 1);
		CHECK(ibv_get_cq_event(channel, &named, &cookie) == 0 && named == cq);
		ibv_ack_cq_events(cq, 1);
	}
}

SCENARIO(reregistration_keeps_the_key)
{
	uint8_t *pages = map_pages(64 * PAGE);
	struct sim_key keys[2];
	uint32_t key;

	cx3_up();
	key = rig.out->lkey;
	/* The old range is released first, so the limit need not hold both. */
	card->set_lock_limit(account().pinned_bytes + 63 * PAGE);
	CHECK_EQUAL(ibv_rereg_mr(rig.out,
				 IBV_REREG_MR_CHANGE_TRANSLATION | IBV_REREG_MR_CHANGE_ACCESS, NULL,
				 pages, 64 * PAGE, IBV_ACCESS_RELAXED_ORDERING),
		    0);
	CHECK_EQUAL(rig.out->lkey, key);
	check_round_trip(pages + 63 * PAGE, pages + 63 * PAGE, FRAME, key);
	CHECK_EQUAL(card->keys(0, keys, 2), 2);
	CHECK(keys[0].key == key && !keys[0].relaxed_read && !keys[0].relaxed_write);
	CHECK_EQUAL(ibv_rereg_mr(rig.out, IBV_REREG_MR_CHANGE_PD, ibv_alloc_pd(rig.context), NULL,
				 0, 0),
		    0);
	CHECK_EQUAL(rig.out->lkey, key);
	CHECK_EQUAL(send_status(pages, FRAME, key), IBV_WC_LOC_PROT_ERR);
}

static void
check_dead(struct ibv_mr *mr)
{
	CHECK_EQUAL(send_status(mr->addr, FRAME, mr->lkey), IBV_WC_LOC_PROT_ERR);
	CHECK_EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0),
		    IBV_REREG_MR_ERR_CMD);
	CHECK_EQUAL(ibv_dereg_mr(mr), 0);
	start_qp(rig.qp);
}

SCENARIO(failed_reregistration_leaves_a_dead_key)
{
	uint8_t *pages = map_pages(2 * PAGE);
	struct ibv_mr *mr;

	cx3_up();
	CHECK_EQUAL(mprotect(pages, PAGE, PROT_READ), 0);
	/* Only one read-only mapping is pinned for reading, and then it stays so. */
	CHECK_REFUSED(ibv_reg_mr(rig.pd, pages, 2 * PAGE, 0), EFAULT);
	mr = ibv_reg_mr(rig.pd, pages, PAGE, 0);
	CHECK(mr != NULL);
	check_round_trip(pages, pages, FRAME, mr->lkey);
	CHECK_EQUAL(
		ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, IBV_ACCESS_LOCAL_WRITE),
		IBV_REREG_MR_ERR_CMD);
	CHECK_EQUAL(errno, EPERM);
	check_dead(mr);

	mr = register_pages(PAGE, 0);
	card->fail_command(0, 1, ENOMEM);
	CHECK_EQUAL(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0),
		    IBV_REREG_MR_ERR_CMD);
	check_dead(mr);

	card->set_lock_limit(account().pinned_bytes);
	CHECK_EQUAL(
		ibv_rereg_mr(rig.out, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, slot(0), 2 * PAGE, 0),
		IBV_REREG_MR_ERR_CMD);
	CHECK_EQUAL(errno, ENOMEM);
	check_dead(rig.out);
}

SCENARIO(violation_stale_key, .violation = "stale key")
{
	cx3_up();
	CHECK(mmap(rig.out->addr, PAGE, PROT_READ | PROT_WRITE,
		   MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	CHECK_EQUAL(send_status(rig.out->addr, FRAME, rig.out->lkey), IBV_WC_LOC_PROT_ERR);
}

SCENARIO(violation_cq_overrun, .violation = "completion queue 0x[0-9a-f]+: overrun")
{
	cx3_up();
	rig.qp = make_qp(ibv_create_cq(rig.context, 3, NULL, NULL, 0), rig.receive_cq);
	start_qp(rig.qp);
	for (int i = 0; i < 6; i++)
		post_send(rig.out->addr, FRAME, rig.out->lkey, IBV_SEND_SIGNALED);
	CHECK_EQUAL(count_completions(rig.qp->send_cq), 4);
}
