/* SPDX-License-Identifier: BSD-3-Clause */

/* Work queues, hash QPs and flows, by mlx4_ib's rules. */

#include <netinet/in.h>

#include "../frames.h"
#include "cx3.h"

static struct ibv_wq *
make_wq(uint8_t log_range)
{
	struct ibv_wq_init_attr attr = {
		.max_wr = DEPTH, .max_sge = 1, .pd = rig.pd, .cq = rig.receive_cq};

	mlx4dv_set_context_attr(rig.context, MLX4DV_SET_CTX_ATTR_LOG_WQS_RANGE_SZ, &log_range);
	return ibv_create_wq(rig.context, &attr);
}

static void
post_to_wq(struct ibv_wq *wq)
{
	struct ibv_sge segment = {(uintptr_t)slot(0), SLOT, rig.in->lkey};
	struct ibv_recv_wr request = {.sg_list = &segment, .num_sge = 1}, *bad;

	CHECK_EQUAL(ibv_post_wq_recv(wq, &request, &bad), 0);
}

static void
inject_ipv4(uint8_t protocol)
{
	uint8_t frame[FRAME];

	make_ipv4(frame, protocol);
	CHECK(card->inject(0, frame, FRAME));
}

SCENARIO(work_queue_numbers)
{
	struct ibv_wq *wqs[4], *swapped[2];

	cx3_up();
	CHECK_REFUSED(make_wq(7), EOPNOTSUPP);
	wqs[0] = make_wq(2);
	CHECK_REFUSED(make_wq(1), EINVAL);
	for (int i = 1; i < 4; i++)
		wqs[i] = make_wq(0);
	CHECK(make_table(wqs, 2) != NULL && make_table(wqs + 2, 1) != NULL);
	CHECK_REFUSED(make_table(wqs + 1, 1), EINVAL);
	swapped[0] = wqs[0];
	swapped[1] = wqs[2];
	CHECK_REFUSED(make_table(swapped, 1), EINVAL);
	CHECK_EQUAL(ibv_destroy_wq(wqs[0]), EBUSY);

	/* A range gives no more numbers once one of its queues is gone. */
	wqs[0] = make_wq(2);
	CHECK_EQUAL(ibv_destroy_wq(make_wq(0)), 0);
	CHECK(make_wq(0)->wq_num - wqs[0]->wq_num >= 4);
}

SCENARIO(hash_qp_rules)
{
	struct ibv_rwq_ind_table *table;
	struct ibv_qp *qp;
	struct ibv_wq *wq;

	cx3_up();
	CHECK_EQUAL(ibv_destroy_flow(rig.flow), 0);
	wq = make_wq(0);
	table = make_table(&wq, 0);
	CHECK_REFUSED(hash_qp_on(table, IBV_RX_HASH_SRC_IPV4), EOPNOTSUPP);
	CHECK_REFUSED(hash_qp_on(table, IPV4 | IBV_RX_HASH_DST_PORT_UDP), EOPNOTSUPP);
	CHECK_REFUSED(hash_qp_on(table, TCP), EOPNOTSUPP);
	CHECK_REFUSED(hash_qp_on(table, IPV4 | IBV_RX_HASH_INNER), EOPNOTSUPP);
	qp = hash_qp_on(table, IPV4 | TCP | UDP);
	CHECK(qp != NULL && flow_on(qp, 1, IBV_FLOW_ATTR_ALL_DEFAULT) != NULL);
	CHECK_EQUAL(move_wq(wq, IBV_WQS_RDY), 0);
	post_to_wq(wq);
	/* It takes frames only in RTR, and ties its queues to its port. */
	CHECK_EQUAL(move_qp(qp, IBV_QPS_INIT), 0);
	inject_ipv4(IPPROTO_UDP);
	CHECK_EQUAL(count_completions(rig.receive_cq), 0);
	CHECK_EQUAL(move_qp_on(hash_qp_on(table, 0), IBV_QPS_INIT, 2), EINVAL);
	CHECK_EQUAL(move_qp(qp, IBV_QPS_RTR), 0);
	CHECK_EQUAL(move_qp(qp, IBV_QPS_RESET), EOPNOTSUPP);

	card->fail_descriptor(0, SIM_RX, 1, MLX4_CQE_SYNDROME_LOCAL_PROT_ERR);
	inject_ipv4(IPPROTO_UDP);
	CHECK_EQUAL(completion(rig.receive_cq).status, IBV_WC_LOC_PROT_ERR);
	CHECK(move_wq(wq, IBV_WQS_RESET) == 0 && move_wq(wq, IBV_WQS_RDY) == 0);
	post_to_wq(wq);
	inject_ipv4(IPPROTO_UDP);
	CHECK_EQUAL(completion(rig.receive_cq).byte_len, FRAME);
}

SCENARIO(published_hashes)
{
	struct mlx4dv_cq cq = {0};
	struct ibv_wq *wqs[4];
	struct ibv_qp *qp;

	cx3_up();
	CHECK_EQUAL(ibv_destroy_flow(rig.flow), 0);
	for (int i = 0; i < 4; i++) {
		wqs[i] = make_wq(i == 0 ? 2 : 0);
		CHECK_EQUAL(move_wq(wqs[i], IBV_WQS_RDY), 0);
		post_to_wq(wqs[i]);
	}
	qp = hash_qp_on(make_table(wqs, 2), IPV4 | TCP);
	CHECK(move_qp(qp, IBV_QPS_INIT) == 0 && move_qp(qp, IBV_QPS_RTR) == 0);
	CHECK(flow_on(qp, 1, IBV_FLOW_ATTR_ALL_DEFAULT) != NULL);
	mlx4dv_init_obj(&(struct mlx4dv_obj){.cq = {rig.receive_cq, &cq}}, MLX4DV_OBJ_CQ);
	CHECK_EQUAL(cq.cqe_size, 64);
	for (int i = 0; i < 2; i++) {
		const struct mlx4_cqe *cqe = (struct mlx4_cqe *)cq.buf.buf + 2 * i + 1;
		uint32_t hash = i == 0 ? vectors[0].full_hash : vectors[0].address_hash;

		inject_ipv4(i == 0 ? IPPROTO_TCP : IPPROTO_UDP);
		CHECK_EQUAL(completion(rig.receive_cq).qp_num, wqs[hash % 4]->wq_num);
		CHECK_EQUAL(be32toh(cqe->immed_rss_invalid), hash);
	}
}

struct specs {
	struct ibv_flow_spec_eth ethernet;
	struct ibv_flow_spec_ipv4_ext ipv4;
	struct ibv_flow_spec_tcp_udp ports;
};

static const struct specs to_our_udp_port = {
	{IBV_FLOW_SPEC_ETH, sizeof(struct ibv_flow_spec_eth), .val.dst_mac = {2, 0, 0, 0, 0, 1},
	 .mask.dst_mac = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff}},
	{IBV_FLOW_SPEC_IPV4_EXT, .size = sizeof(struct ibv_flow_spec_ipv4_ext)},
	{IBV_FLOW_SPEC_UDP, sizeof(struct ibv_flow_spec_tcp_udp), .mask.dst_port = 0xffff},
};

static struct ibv_flow *
normal_flow(struct ibv_qp *qp, uint16_t priority, const void *specs, size_t size)
{
	return make_flow(qp, IBV_FLOW_ATTR_NORMAL, priority, specs, size);
}

SCENARIO(refused_flows)
{
	struct {
		struct ibv_flow_spec_eth ethernet;
		struct ibv_flow_spec other;
	} pair = {to_our_udp_port.ethernet, {.hdr = {IBV_FLOW_SPEC_IPV6, 0}}};
	struct specs specs = to_our_udp_port;

	cx3_up();
	CHECK(normal_flow(rig.qp, 0xfff, &specs, sizeof(specs)) != NULL);
	CHECK_REFUSED(normal_flow(rig.qp, 0x1000, &specs, sizeof(specs)), EINVAL);
	CHECK_REFUSED(normal_flow(rig.qp, 0, NULL, 0), EINVAL);
	CHECK_REFUSED(flow_on(rig.qp, 3, IBV_FLOW_ATTR_ALL_DEFAULT), EINVAL);
	specs.ipv4.mask.proto = 0xff;
	CHECK_REFUSED(normal_flow(rig.qp, 0, &specs, sizeof(specs)), EINVAL);
	specs.ethernet.mask.dst_mac[5] = 0;
	CHECK_REFUSED(normal_flow(rig.qp, 0, &specs, sizeof(specs.ethernet)), EINVAL);
	pair.other.hdr.size = sizeof(pair.other.ipv6);
	CHECK_REFUSED(normal_flow(rig.qp, 0, &pair, sizeof(pair.ethernet) + pair.other.hdr.size),
		      EINVAL);
	pair.other.hdr.type = IBV_FLOW_SPEC_ACTION_DROP;
	pair.other.hdr.size = sizeof(pair.other.drop);
	CHECK_REFUSED(normal_flow(rig.qp, 0, &pair, sizeof(pair.ethernet) + pair.other.hdr.size),
		      EINVAL);
}

SCENARIO(order_of_flows)
{
	struct specs specs = to_our_udp_port;
	struct ibv_qp *by_port, *by_address;
	uint8_t frame[FRAME];

	cx3_up();
	by_port = make_qp(rig.send_cq, rig.receive_cq);
	by_address = make_qp(rig.send_cq, rig.receive_cq);
	start_qp(by_port);
	start_qp(by_address);
	post_slots(by_port, 4);
	post_slots(by_address, 4);
	post_slots(rig.qp, 4);
	/* The kernel ignores the EtherType. */
	specs.ethernet.val.ether_type = specs.ethernet.mask.ether_type = 0xffff;
	specs.ports.val.dst_port = htobe16(1766);
	CHECK(normal_flow(by_address, 4000, &specs, sizeof(specs.ethernet)) != NULL);
	CHECK(normal_flow(by_port, 3999, &specs, sizeof(specs)) != NULL);
	inject_ipv4(IPPROTO_UDP);
	CHECK_EQUAL(completion(rig.receive_cq).qp_num, by_port->qp_num);
	inject_ipv4(IPPROTO_TCP);
	CHECK_EQUAL(completion(rig.receive_cq).qp_num, by_address->qp_num);

	CHECK_EQUAL(ibv_destroy_flow(rig.flow), 0);
	CHECK(flow_on(rig.qp, 1, IBV_FLOW_ATTR_MC_DEFAULT) != NULL);
	make_ipv4(frame, IPPROTO_UDP);
	frame[5] = 9;
	CHECK(card->inject(0, frame, FRAME));
	CHECK_EQUAL(count_completions(rig.receive_cq), 0);
	frame[0] = 1;
	CHECK(card->inject(0, frame, FRAME));
	CHECK_EQUAL(completion(rig.receive_cq).qp_num, rig.qp->qp_num);
}
