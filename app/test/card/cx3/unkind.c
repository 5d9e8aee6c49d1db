/* SPDX-License-Identifier: BSD-3-Clause */

/* What a ConnectX-3 does only when it is told to. */

#include "cx3.h"

SCENARIO(fatal_qp_is_reported_and_silent)
{
	struct ibv_async_event event;

	cx3_up();
	CHECK(card->fail_queue(0, SIM_TX, 0, SIM_QUEUE_FATAL));
	CHECK_EQUAL(ibv_get_async_event(rig.context, &event), 0);
	CHECK(event.event_type == IBV_EVENT_QP_FATAL && event.element.qp == rig.qp);
	ibv_ack_async_event(&event);
	post_send(rig.out->addr, FRAME, rig.out->lkey, IBV_SEND_SIGNALED);
	CHECK_EQUAL(count_completions(rig.send_cq) + account().tx_frames, 0);
	start_qp(rig.qp);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
}
