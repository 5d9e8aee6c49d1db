/* SPDX-License-Identifier: BSD-3-Clause */

/* Work queues, hash QPs and flows, by mlx4_ib's rules. */

#include <netinet/in.h>

#include "cx3.h"

enum {
	IPV4 = IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4,
	TCP = IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP,
	UDP = IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP,
};

/* Microsoft's published key, and its hashes for the frame of make_ipv4(). */
static uint8_t key[40] =
	"\x6d\x5a\x56\xda\x25\x5b\x0e\xc2\x41\x67\x25\x3d\x43\xa3\x8f\xb0\xd0\xca\x2b\xcb"
	"\xae\x7b\x30\xb4\x77\xcb\x2d\xa3\x80\x30\xf2\x0c\x6a\x42\xb7\x3b\xbe\xac\x01\xfa";
static const uint32_t hash_of_addresses = 0x323e8fc2, hash_with_ports = 0x51ccc178;

static struct ibv_wq *
make_wq(uint8_t log_range)
{
	struct ibv_wq_init_attr attr = {
		.max_wr = DEPTH, .max_sge = 1, .pd = rig.pd, .cq = rig.receive_cq};

	mlx4dv_set_context_attr(rig.context, MLX4DV_SET_CTX_ATTR_LOG_WQS_RANGE_SZ, &log_range);
	return ibv_create_wq(rig.context, &attr);
}

static int
move_wq(struct ibv_wq *wq, enum ibv_wq_state state)
{
	return ibv_modify_wq(wq, &(struct ibv_wq_attr){IBV_WQ_ATTR_STATE, .wq_state = state});
}

static void
post_to_wq(struct ibv_wq *wq)
{
	struct ibv_sge segment = {(uintptr_t)slot(0), SLOT, rig.in->lkey};
	struct ibv_recv_wr request = {.sg_list = &segment, .num_sge = 1}, *bad;

	CHECK_EQUAL(ibv_post_wq_recv(wq, &request, &bad), 0);
}

static struct ibv_rwq_ind_table *
make_table(struct ibv_wq **wqs, uint32_t log_size)
{
	return ibv_create_rwq_ind_table(
		rig.context, &(struct ibv_rwq_ind_table_init_attr){log_size, .ind_tbl = wqs});
}

static struct ibv_qp *
make_hash_qp(struct ibv_rwq_ind_table *table, uint64_t fields)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = rig.pd,
		.rwq_ind_tbl = table,
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(key), key, fields},
	};

	return ibv_create_qp_ex(rig.context, &attr);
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
	CHECK_REFUSED(make_hash_qp(table, IBV_RX_HASH_SRC_IPV4), EOPNOTSUPP);
	CHECK_REFUSED(make_hash_qp(table, IPV4 | IBV_RX_HASH_DST_PORT_UDP), EOPNOTSUPP);
	CHECK_REFUSED(make_hash_qp(table, TCP), EOPNOTSUPP);
	CHECK_REFUSED(make_hash_qp(table, IPV4 | IBV_RX_HASH_INNER), EOPNOTSUPP);
	qp = make_hash_qp(table, IPV4 | TCP | UDP);
	CHECK(qp != NULL && flow_on(qp, 1, IBV_FLOW_ATTR_ALL_DEFAULT) != NULL);
	CHECK_EQUAL(move_wq(wq, IBV_WQS_RDY), 0);
	post_to_wq(wq);
	/* It takes frames only in RTR, and ties its queues to its port. */
	CHECK_EQUAL(move_qp(qp, IBV_QPS_INIT), 0);
	inject_ipv4(IPPROTO_UDP);
	CHECK_EQUAL(count_completions(rig.receive_cq), 0);
	CHECK_EQUAL(move_qp_on(make_hash_qp(table, 0), IBV_QPS_INIT, 2), EINVAL);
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
	qp = make_hash_qp(make_table(wqs, 2), IPV4 | TCP);
	CHECK(move_qp(qp, IBV_QPS_INIT) == 0 && move_qp(qp, IBV_QPS_RTR) == 0);
	CHECK(flow_on(qp, 1, IBV_FLOW_ATTR_ALL_DEFAULT) != NULL);
	mlx4dv_init_obj(&(struct mlx4dv_obj){.cq = {rig.receive_cq, &cq}}, MLX4DV_OBJ_CQ);
	CHECK_EQUAL(cq.cqe_size, 64);
	for (int i = 0; i < 2; i++) {
		const struct mlx4_cqe *cqe = (struct mlx4_cqe *)cq.buf.buf + 2 * i + 1;
		uint32_t hash = i == 0 ? hash_with_ports : hash_of_addresses;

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
