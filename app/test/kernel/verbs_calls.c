/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Usage: verbs-calls SCENARIO
 * Makes verbs and DevX calls, good and bad, and prints what came of each. It judges nothing:
 * test_differential.py runs it on Linux and on the stand-in, and compares the two.
 */

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "../card/frames.h"
#include "calls.h"
#include "exporter.h"

#define WORDS 128

SCENARIO(capabilities)
{
	struct mlx5dv_context direct = {.comp_mask = MLX5DV_CONTEXT_MASK_CQE_COMPRESION |
						     MLX5DV_CONTEXT_MASK_STRIDING_RQ};
	struct ibv_device_attr_ex device;
	struct ibv_port_attr port;
	struct mlx5dv_port vport;

	rig_up();
	CHECK(ibv_query_device_ex(rig.context, NULL, &device) == 0);
	CHECK(mlx5dv_query_device(rig.context, &direct) == 0);
	CHECK(ibv_query_port(rig.context, 1, &port) == 0);
	printf("firmware: %s\n", device.orig_attr.fw_ver);
	VALUE(device.orig_attr.vendor_id);
	VALUE(device.orig_attr.vendor_part_id);
	VALUE(device.orig_attr.phys_port_cnt);
	VALUE(device.orig_attr.max_qp_wr);
	VALUE(device.orig_attr.max_cqe);
	VALUE(device.orig_attr.max_sge);
	VALUE(device.device_cap_flags_ex & IBV_DEVICE_RAW_IP_CSUM);
	VALUE(device.device_cap_flags_ex & IBV_DEVICE_MANAGED_FLOW_STEERING);
	VALUE(device.device_cap_flags_ex >> 32);
	VALUE(device.raw_packet_caps);
	VALUE(device.max_wq_type_rq != 0);
	VALUE(device.rss_caps.max_rwq_indirection_table_size);
	VALUE(device.rss_caps.rx_hash_fields_mask & 0xff);
	VALUE(device.tso_caps.max_tso);
	VALUE(device.tso_caps.supported_qpts);
	VALUE(device.completion_timestamp_mask);
	VALUE(device.hca_core_clock);
	VALUE(direct.flags);
	VALUE(direct.cqe_comp_caps.max_num);
	VALUE(direct.cqe_comp_caps.supported_format);
	VALUE(direct.striding_rq_caps.min_single_stride_log_num_of_bytes);
	VALUE(direct.striding_rq_caps.max_single_stride_log_num_of_bytes);
	VALUE(direct.striding_rq_caps.min_single_wqe_log_num_of_strides);
	VALUE(direct.striding_rq_caps.max_single_wqe_log_num_of_strides);
	VALUE(port.link_layer);
	VALUE(port.state);
	for (EACH(number, 0, 1, 2)) {
		DONE(ibv_query_port(rig.context, *number, &port), "query port %lu", *number);
		DONE(mlx5dv_query_port(rig.context, *number, &vport), "query vport %lu", *number);
	}
}

static struct ibv_cq_ex *
cq_with(uint32_t flags, struct mlx5dv_cq_init_attr direct)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = DEPTH, .comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS, .flags = flags};

	return mlx5dv_create_cq(rig.context, &attr, &direct);
}

SCENARIO(completion_queues)
{
	rig_up();
	VALUE(ibv_create_cq(rig.context, 100, NULL, NULL, 0)->cqe);
	VALUE(ibv_create_cq(rig.context, 128, NULL, NULL, 0)->cqe);
	MADE(ibv_create_cq(rig.context, 1 << 22, NULL, NULL, 0), "too many entries");
	MADE(ibv_create_cq(rig.context, 1, NULL, NULL, 1000), "no such vector");
	MADE(cq_with(IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN, (struct mlx5dv_cq_init_attr){0}),
	     "ignoring overruns");
	for (EACH(size, 64, 128)) {
		for (EACH(format, 0, 1, 2, 3, 4))
			MADE(cq_with(0,
				     (struct mlx5dv_cq_init_attr){
					     .comp_mask =
						     MLX5DV_CQ_INIT_ATTR_MASK_CQE_SIZE |
						     (*format !=
						      0) * MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE,
					     .cqe_comp_res_format = *format,
					     .cqe_size = *size}),
			     "%lu bytes in format %lu", *size, *format);
	}
	DONE(ibv_destroy_cq(rig.send_cq), "destroying a used CQ");
	DONE(ibv_dealloc_pd(rig.pd), "destroying a used PD");
	DONE(ibv_destroy_qp(rig.qp), "destroying a QP with a flow");
}

static struct ibv_wq *
wq_with(uint32_t entries, uint32_t segments, uint32_t flags, struct mlx5dv_wq_init_attr *direct)
{
	struct ibv_wq_init_attr attr = {.wq_type = IBV_WQT_RQ,
					.max_wr = entries,
					.max_sge = segments,
					.pd = rig.pd,
					.cq = rig.receive_cq,
					.comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
					.create_flags = flags};

	return mlx5dv_create_wq(rig.context, &attr, direct);
}

static struct ibv_wq *
wq_in(enum ibv_wq_state state)
{
	struct ibv_wq *wq = wq_with(DEPTH, 1, 0, NULL);

	CHECK(wq != NULL);
	for (enum ibv_wq_state next = IBV_WQS_RDY; next <= state; next++)
		CHECK_EQUAL(move_wq(wq, next), 0);
	return wq;
}

SCENARIO(work_queues)
{
	rig_up();
	for (EACH(entries, 1, 1 << 15, (1 << 15) + 1))
		MADE(wq_with(*entries, 1, 0, NULL), "%lu entries", *entries);
	for (EACH(segments, 3, 32, 33))
		MADE(wq_with(DEPTH, *segments, 0, NULL), "%lu segments", *segments);
	for (EACH(flag, 1, 2, 4, 8)) {
		MADE(wq_with(DEPTH, 1, *flag, NULL), "with flag %lu", *flag);
		DONE(ibv_modify_wq(wq_in(IBV_WQS_RDY),
				   &(struct ibv_wq_attr){.attr_mask = IBV_WQ_ATTR_FLAGS,
							 .flags = *flag,
							 .flags_mask = *flag}),
		     "setting flag %lu", *flag);
	}
	for (EACH(strides, 2, 3, 9, 16, 17)) {
		for (EACH(bytes, 5, 6, 13, 14))
			MADE(wq_with(DEPTH, 1, 0,
				     &(struct mlx5dv_wq_init_attr){
					     MLX5DV_WQ_INIT_ATTR_MASK_STRIDING_RQ,
					     {*bytes, *strides, 0}}),
			     "2^%lu strides of 2^%lu bytes", *strides, *bytes);
	}
	for (EACH(from, IBV_WQS_RESET, IBV_WQS_RDY, IBV_WQS_ERR)) {
		for (EACH(to, IBV_WQS_RESET, IBV_WQS_RDY, IBV_WQS_ERR)) {
			DONE(move_wq(wq_in(*from), *to), "from state %lu to %lu", *from, *to);
			DONE(ibv_modify_wq(
				     wq_in(IBV_WQS_RDY),
				     &(struct ibv_wq_attr){.attr_mask = IBV_WQ_ATTR_STATE |
									IBV_WQ_ATTR_CURR_STATE,
							   .curr_wq_state = *from,
							   .wq_state = *to}),
			     "ready, but from state %lu to %lu", *from, *to);
		}
	}
	DONE(ibv_modify_wq(wq_in(IBV_WQS_RDY), &(struct ibv_wq_attr){0}), "changing nothing");
}

SCENARIO(rss)
{
	static struct ibv_wq *wqs[1 << 13];
	struct ibv_rwq_ind_table *one, *two;
	struct ibv_qp_init_attr made;
	struct ibv_qp_attr attr;
	struct ibv_qp *qp;

	rig_up();
	wqs[0] = wq_in(IBV_WQS_RDY);
	for (size_t i = 1; i < ARRAY_SIZE(wqs); i++)
		wqs[i] = wqs[0];
	for (EACH(log_size, 0, 9, 13))
		MADE(make_table(wqs, *log_size), "a table of 2^%lu", *log_size);
	one = make_table(wqs, 0);
	two = make_table(wqs, 1);
	for (EACH(fields, 0, IBV_RX_HASH_SRC_IPV4, IPV4, IPV6 | UDP, TCP, IPV4 | IPV6,
		  IPV4 | TCP | UDP, IPV4 | IBV_RX_HASH_INNER, 1 << 20)) {
		MADE(hash_qp_on(one, *fields), "hashing %#lx to one WQ", *fields);
		MADE(hash_qp_on(two, *fields), "hashing %#lx to two WQs", *fields);
	}
	qp = hash_qp_on(two, IPV4);
	DONE(move_qp(qp, IBV_QPS_INIT), "changing an RSS QP");
	DONE(ibv_query_qp(qp, &attr, IBV_QP_STATE, &made), "querying an RSS QP");
	DONE(ibv_destroy_rwq_ind_table(two), "destroying a used table");
	DONE(ibv_destroy_wq(wqs[0]), "destroying a used WQ");
}

static struct ibv_qp *
qp_with(uint32_t sends, uint32_t receives, uint32_t flags)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = rig.send_cq,
		.recv_cq = rig.receive_cq,
		.cap = {sends, receives, .max_send_sge = 1, .max_recv_sge = 1},
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = rig.pd,
		.create_flags = flags,
	};

	return ibv_create_qp_ex(rig.context, &attr);
}

static struct ibv_qp *
qp_in(enum ibv_qp_state state)
{
	struct ibv_qp *qp = qp_with(1, 1, 0);

	CHECK(qp != NULL);
	for (enum ibv_qp_state next = IBV_QPS_INIT; next <= state && next <= IBV_QPS_RTS; next++)
		CHECK_EQUAL(move_qp(qp, next), 0);
	CHECK(state != IBV_QPS_ERR || move_qp(qp, state) == 0);
	return qp;
}

static enum ibv_qp_state
state_of(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr made;
	struct ibv_qp_attr attr;

	CHECK_EQUAL(ibv_query_qp(qp, &attr, IBV_QP_STATE, &made), 0);
	return attr.qp_state;
}

SCENARIO(queue_pairs)
{
	rig_up();
	MADE(qp_with(DEPTH, 0, 0), "only sending");
	MADE(qp_with(0, DEPTH, 0), "only receiving");
	MADE(qp_with(1 << 16, 0, 0), "too long an SQ");
	for (EACH(flag, IBV_QP_CREATE_SCATTER_FCS, IBV_QP_CREATE_CVLAN_STRIPPING,
		  IBV_QP_CREATE_PCI_WRITE_END_PADDING))
		MADE(qp_with(1, 1, *flag), "with flag %#lx", *flag);
	for (EACH(port, 0, 2))
		DONE(move_qp_on(qp_in(IBV_QPS_RESET), IBV_QPS_INIT, *port), "on port %lu", *port);
	for (EACH(from, IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QPS_ERR)) {
		printf("query in state %lu: %d\n", *from, state_of(qp_in(*from)));
		for (EACH(to, IBV_QPS_RESET, IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS, IBV_QPS_ERR))
			DONE(move_qp(qp_in(*from), *to), "from state %lu to %lu", *from, *to);
	}
	VALUE(send_status(rig.out->addr, FRAME, rig.in->lkey));
	VALUE(state_of(rig.qp));
	DONE(move_qp(rig.qp, IBV_QPS_RESET), "reset after an error");
}

struct specs {
	struct ibv_flow_spec_eth ethernet;
	union {
		struct ibv_flow_spec_ipv4_ext ipv4;
		struct ibv_flow_spec_action_tag tag;
		struct ibv_flow_spec_action_drop drop;
	};
};

static struct ibv_flow *
flow_with(struct ibv_qp *qp, uint16_t priority, uint16_t ether_type, struct specs specs)
{
	specs.ethernet = (struct ibv_flow_spec_eth){IBV_FLOW_SPEC_ETH, sizeof(specs.ethernet),
						    .val.ether_type = htons(ether_type),
						    .mask.ether_type = UINT16_MAX};
	return make_flow(qp, IBV_FLOW_ATTR_NORMAL, priority, &specs,
			 sizeof(specs.ethernet) + specs.drop.size);
}

static struct ibv_flow *
matcher_flow(uint16_t priority, uint64_t mask, uint64_t value)
{
	uint64_t bits[1 + 8] = {8 * sizeof(uint64_t), mask};
	struct mlx5dv_flow_matcher_attr attr = {
		.priority = priority, .match_criteria_enable = 1, .match_mask = (void *)bits};
	struct mlx5dv_flow_matcher *matcher = mlx5dv_create_flow_matcher(rig.context, &attr);

	bits[1] = value;
	return matcher == NULL ?
		       NULL :
		       mlx5dv_create_flow(matcher, (void *)bits, 1,
					  &(struct mlx5dv_flow_action_attr){
						  MLX5DV_FLOW_ACTION_DEST_IBV_QP, .qp = rig.qp});
}

#define TAG(id)                                                                                    \
	((struct specs){                                                                           \
		.tag = {IBV_FLOW_SPEC_ACTION_TAG, sizeof(struct ibv_flow_spec_action_tag), id}})
#define IP(...)                                                                                    \
	((struct specs){.ipv4 = {IBV_FLOW_SPEC_IPV4_EXT, sizeof(struct ibv_flow_spec_ipv4_ext),    \
				 __VA_ARGS__}})

SCENARIO(flows)
{
	const struct specs none = {0};
	const struct specs drop = {.drop = {IBV_FLOW_SPEC_ACTION_DROP, sizeof(drop.drop)}};
	struct ibv_qp *other;

	rig_up();
	other = qp_in(IBV_QPS_RTR);
	for (EACH(priority, 0, 15, 16)) {
		MADE(flow_with(rig.qp, *priority, 1, none), "priority %lu", *priority);
		MADE(matcher_flow(*priority, 0xff, 2), "a matcher of priority %lu", *priority);
	}
	for (EACH(port, 0, 2))
		MADE(ibv_create_flow(rig.qp, &(struct ibv_flow_attr){.port = *port}), "port %lu",
		     *port);
	for (EACH(type, IBV_FLOW_ATTR_ALL_DEFAULT, IBV_FLOW_ATTR_MC_DEFAULT, 9))
		MADE(make_flow(other, *type, 0, NULL, 0), "type %lu", *type);
	MADE(flow_with(rig.qp, 0, 1, none), "the same again");
	MADE(flow_with(other, 0, 1, none), "the same for another QP");
	MADE(flow_with(other, 0, 1, drop), "the same, dropping");
	MADE(flow_with(rig.qp, 0, 2, drop), "dropping");
	MADE(flow_with(other, 0, 2, drop), "dropping again");
	MADE(flow_with(other, 0, 2, none), "not dropping");
	MADE(flow_with(rig.qp, 0, 3, TAG(5)), "a tag");
	MADE(flow_with(other, 0, 3, TAG(5)), "the same tag");
	MADE(flow_with(qp_in(IBV_QPS_RTR), 0, 3, TAG(6)), "another tag");
	MADE(flow_with(qp_in(IBV_QPS_RTR), 0, 3, none), "no tag");
	MADE(flow_with(rig.qp, 0, 4, TAG(1 << 24)), "too large a tag");
	MADE(flow_with(rig.qp, 0, 0x0800, IP(.mask.tos = 0xff)), "IPv4");
	MADE(flow_with(rig.qp, 0, 0x86dd, IP(.mask.tos = 0xff)), "IPv4 with IPv6's EtherType");
	MADE(flow_with(rig.qp, 0, 0x0800, IP(.mask.ttl = 0xff)), "the time to live");
	MADE(flow_with(rig.qp, 0, 0x0800, IP(.mask.flags = 1)), "IPv4's flags");
	MADE(flow_with(rig.qp, 0, 0x0800, IP(.val.src_ip = 3, .mask.src_ip = 1)),
	     "a value outside its mask");
	MADE(matcher_flow(0, 1, 3), "a matcher's value outside its mask");
	MADE(flow_with(qp_with(1, 0, 0), 0, 5, none), "a QP that only sends");
}

SCENARIO(without_net_raw)
{
	rig_up();
	card->withhold(0, SIM_FEATURE_NET_RAW);
	MADE(qp_with(1, 1, 0), "a QP");
	MADE(hash_qp_on(make_table((struct ibv_wq *[]){wq_in(IBV_WQS_RDY)}, 0), IPV4), "an RSS QP");
	MADE(flow_with(rig.qp, 0, 1, (struct specs){0}), "a flow");
	MADE(matcher_flow(0, 1, 1), "a matcher's flow");
	MADE(register_pages(PAGE, 0), "an MR");
	DONE(move_qp(rig.qp, IBV_QPS_RESET), "a reset");
	DONE(ibv_destroy_flow(rig.flow), "destroying a flow");
}

/*
 * Returns whether an MR gets the lkey of one that was deregistered just before. While Linux fills
 * its cache, a fresh mkey can come in between, so there are several tries.
 */
static bool
reissues(size_t first_pages, size_t second_pages, unsigned int access)
{
	for (int tries = 0; tries < 20; tries++) {
		struct ibv_mr *mr = register_pages(first_pages * PAGE, access);
		uint32_t lkey = mr->lkey;

		CHECK_EQUAL(ibv_dereg_mr(mr), 0);
		if (register_pages(second_pages * PAGE, access)->lkey == lkey)
			return true;
	}
	return false;
}

static void
reregister(unsigned int access, int flags, unsigned int new_access, const char *what)
{
	struct ibv_mr *mr = register_pages(PAGE, access);
	struct ibv_pd *pd = ibv_alloc_pd(rig.context);
	uint32_t lkey = mr->lkey;

	if (ibv_rereg_mr(mr, flags, pd, map_pages(2 * PAGE), 2 * PAGE, new_access) != 0)
		DONE(errno, "%s", what);
	else
		printf("%s: %s lkey\n", what, mr->lkey == lkey ? "the same" : "a new");
}

/* Linux counts physically contiguous blocks, so only sizes up to its smallest class are sure. */
SCENARIO(lkeys)
{
	rig_up();
	VALUE(reissues(1, 1, 0));
	VALUE(reissues(1, 4, IBV_ACCESS_LOCAL_WRITE));
	VALUE(reissues(1, 1, IBV_ACCESS_RELAXED_ORDERING));
	reregister(0, IBV_REREG_MR_CHANGE_PD, 0, "another PD");
	reregister(0, IBV_REREG_MR_CHANGE_TRANSLATION, 0, "other pages");
	reregister(IBV_ACCESS_LOCAL_WRITE, IBV_REREG_MR_CHANGE_ACCESS, 0, "fewer rights");
	reregister(0, IBV_REREG_MR_CHANGE_ACCESS, IBV_ACCESS_LOCAL_WRITE, "the right to write");
	reregister(0, IBV_REREG_MR_CHANGE_ACCESS, IBV_ACCESS_RELAXED_ORDERING, "relaxed ordering");
	reregister(IBV_ACCESS_RELAXED_ORDERING, IBV_REREG_MR_CHANGE_PD, 0, "relaxed, another PD");
}

static __be32 in[WORDS], out[WORDS];

static void *
command(uint16_t opcode, uint32_t object)
{
	memset(in, 0, sizeof(in));
	in[0] = htobe32(opcode << 16);
	in[2] = htobe32(object);
	return in;
}

static struct mlx5dv_devx_obj *
create(struct ibv_context *context, const void *mailbox, size_t bytes)
{
	return mlx5dv_devx_obj_create(context, mailbox, bytes, out, 16);
}

static struct mlx5dv_devx_obj *
mkey_on(const struct mlx5dv_devx_umem *umem, const void *pages, uint32_t pd)
{
	command(0x200, 0);
	in[4] = htobe32(1 << 8 | 1 << 10);
	in[5] = htobe32(0xffffff00);
	in[7] = htobe32(pd);
	in[8] = htobe32((uintptr_t)pages >> 32);
	in[9] = htobe32((uintptr_t)pages);
	in[11] = htobe32(PAGE);
	in[17] = in[24] = htobe32(1);
	in[18] = htobe32(12);
	in[25] = htobe32(umem->umem_id);
	return create(rig.context, in, 68 * sizeof(in[0]));
}

SCENARIO(devx_commands)
{
	struct ibv_context *other = open_card(true);
	struct mlx5dv_devx_obj *counter;
	uint32_t number;
	struct ibv_wq *wq;

	rig_up_on(open_card(true), IBV_FLOW_ATTR_NORMAL, 0);
	/* QUERY_HCA_CAP, QUERY_NIC_VPORT_CONTEXT, ALLOC_PD, ALLOC_Q_COUNTER, ALLOC_UAR, INIT_HCA.
	 */
	for (EACH(opcode, 0x100, 0x754, 0x800, 0x771, 0x802, 0x102)) {
		DONE(mlx5dv_devx_general_cmd(rig.context, command(*opcode, 0), 16, out, 16),
		     "general command %#lx", *opcode);
		MADE(create(rig.context, command(*opcode, 0), 16), "creating by %#lx", *opcode);
	}
	DONE(mlx5dv_devx_general_cmd(rig.context, command(0x100, 0), 8, out, 16),
	     "a short command");
	DONE(mlx5dv_devx_general_cmd(rig.context, command(0x100, 0), 16, out, 8), "a short reply");
	MADE(create(rig.context, command(0x912, 0), 16), "a short CREATE_TIS");
	MADE(create(rig.context, command(0x912, 0), 192), "a TIS without a domain");
	DONE(mlx5dv_devx_query_eqn(rig.context, 0, &number), "the first EQ");
	DONE(mlx5dv_devx_query_eqn(rig.context, 1000, &number), "no such EQ");

	counter = create(rig.context, command(0x771, 0), 16);
	number = be32toh(out[2]);
	for (EACH(offset, 0, 1)) {
		command(0x773, 0);
		in[7] = htobe32(number + *offset);
		DONE(mlx5dv_devx_obj_query(counter, in, 32, out, 256), "querying counter +%lu",
		     *offset);
	}
	wq = wq_in(IBV_WQS_RDY);
	DONE(mlx5dv_devx_wq_query(wq, command(0x90b, wq->wq_num), 16, out, 272), "querying a WQ");
	DONE(mlx5dv_devx_wq_query(wq, command(0x90b, wq->wq_num + 1), 16, out, 272),
	     "querying another WQ");
	/* Pinion ties a ready WQ of verbs to a counter like this. */
	CHECK(create(other, command(0x771, 0), 16) != NULL);
	for (EACH(id, number, be32toh(out[2]))) {
		command(0x909, 1 << 28 | wq->wq_num);
		in[5] = htobe32(8);
		in[8] = htobe32(1 << 20);
		in[11] = htobe32(*id << 24);
		DONE(mlx5dv_devx_wq_modify(wq, in, 272, out, 16), "a WQ with %s counter",
		     *id == number ? "its context's" : "another context's");
	}
}

SCENARIO(devx_memory)
{
	uint8_t *pages = map_pages(2 * PAGE);
	struct mlx5dv_devx_umem *umem;
	struct mlx5dv_devx_obj *mkey;

	rig_up_on(open_card(true), IBV_FLOW_ATTR_NORMAL, 0);
	CHECK(munmap(pages + PAGE, PAGE) == 0);
	MADE(mlx5dv_devx_umem_reg(rig.context, pages, 2 * PAGE, 0), "a umem with a hole");
	MADE(mlx5dv_devx_umem_reg(rig.context, pages, 0, 0), "an empty umem");
	for (EACH(access, IBV_ACCESS_LOCAL_WRITE, IBV_ACCESS_REMOTE_WRITE, IBV_ACCESS_REMOTE_READ,
		  IBV_ACCESS_MW_BIND, IBV_ACCESS_ON_DEMAND, IBV_ACCESS_RELAXED_ORDERING))
		MADE(mlx5dv_devx_umem_reg(rig.context, pages, PAGE, *access), "a umem with %#lx",
		     *access);
	for (EACH(sizes, 0, 512, PAGE, 1 << 21))
		MADE(mlx5dv_devx_umem_reg_ex(
			     rig.context,
			     &(struct mlx5dv_devx_umem_in){pages, PAGE, .pgsz_bitmap = *sizes}),
		     "a umem with page sizes %#lx", *sizes);
	umem = mlx5dv_devx_umem_reg(rig.context, pages, PAGE, 0);
	MADE(mkey_on(umem, pages, 0), "an mkey without a PD");
	MADE(mkey_on(umem, pages, pd_number(ibv_alloc_pd(open_card(true)))),
	     "an mkey in another context's PD");
	MADE(mkey = mkey_on(umem, pages, pd_number(rig.pd)), "an mkey in a PD of verbs");
	VALUE(send_status(pages, FRAME, be32toh(out[2]) << 8));
	DONE(mlx5dv_devx_umem_dereg(umem), "destroying a used umem");
	DONE(mlx5dv_devx_obj_destroy(mkey), "destroying the mkey");
}

static void
try_dmabuf(int fd, uint64_t offset, size_t length, int access, const char *what)
{
	struct mlx5dv_devx_umem_in umem = {(void *)offset,	    length, access, PAGE,
					   MLX5DV_UMEM_MASK_DMABUF, fd};

	MADE(ibv_reg_dmabuf_mr(rig.pd, offset, length, 1 << 30, fd, access), "an MR %s", what);
	MADE(mlx5dv_devx_umem_reg_ex(rig.context, &umem), "a umem %s", what);
}

SCENARIO(dmabufs_and_imports)
{
	int fd = export_dmabuf(VGEM, 4 * PAGE), plain = memfd_create("plain", 0);
	char *view = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	struct ibv_context *imported;
	struct statfs system;
	struct stat file;
	struct ibv_mr *mr;

	rig_up();
	CHECK(view != MAP_FAILED && ftruncate(plain, 4 * PAGE) == 0);
	CHECK(fstat(fd, &file) == 0 && fstatfs(fd, &system) == 0);
	VALUE(file.st_size);
	VALUE(system.f_type);
	MADE(ibv_reg_mr(rig.pd, view, PAGE, IBV_ACCESS_LOCAL_WRITE), "an MR of its mapping");
	try_dmabuf(fd, 0, 4 * PAGE, IBV_ACCESS_LOCAL_WRITE, "of all");
	try_dmabuf(fd, PAGE, 3 * PAGE + 1, 0, "past the end");
	try_dmabuf(fd, 8, PAGE, 0, "at another place in the page");
	try_dmabuf(fd, 0, 0, 0, "of nothing");
	try_dmabuf(fd, 0, PAGE, IBV_ACCESS_REMOTE_WRITE, "without local write");
	try_dmabuf(fd, 0, PAGE, IBV_ACCESS_MW_BIND, "for windows");
	try_dmabuf(plain, 0, PAGE, 0, "of a plain file");
	try_dmabuf(999, 0, PAGE, 0, "of no file");
	MADE(mr = ibv_reg_dmabuf_mr(rig.pd, PAGE, PAGE, 1 << 30, fd, 0), "an MR to send from");
	close(fd);
	VALUE(mr == NULL ? 0 : send_status((void *)(1 << 30), FRAME, mr->lkey));

	imported = ibv_import_device(dup(rig.context->cmd_fd));
	VALUE(pd_number(ibv_import_pd(imported, rig.pd->handle)) == pd_number(rig.pd));
	MADE(ibv_import_pd(imported, 999), "importing no PD");
	MADE(ibv_import_pd(imported, rig.send_cq->handle), "importing a CQ as a PD");
}

SCENARIO(without_devx)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *plain =
		mlx5dv_open_device(devices[0], &(struct mlx5dv_context_attr){0});
	uint32_t number;

	for (EACH(opcode, 0x100, 0x754))
		DONE(mlx5dv_devx_general_cmd(plain, command(*opcode, 0), 16, out, 16),
		     "command %#lx", *opcode);
	MADE(create(plain, command(0x800, 0), 16), "an object");
	MADE(mlx5dv_devx_umem_reg(plain, map_pages(PAGE), PAGE, 0), "a umem");
	DONE(mlx5dv_devx_query_eqn(plain, 0, &number), "an EQ's number");
	ibv_free_device_list(devices);
}

/* Linux lets QUERY_CONG_STATUS through, and the card does not know it. */
SCENARIO(unknown_command, .unlisted = true)
{
	DONE(mlx5dv_devx_general_cmd(open_card(true), command(0x822, 0), 16, out, 16), "the query");
}
