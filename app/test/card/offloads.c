/* SPDX-License-Identifier: BSD-3-Clause */

/* What the card does to frames, as libmlx5 asks for it and reads it. */

#include <netinet/tcp.h>

#include "frames.h"

enum {
	MSS = 1000,
	/* Its low half overflows in the second segment. */
	FIRST_SEQUENCE = 0x1234ff00,
	TCP_CWR = 0x80,
	TCP_BYTES = 20,
};

static struct ibv_qp *
make_offloading_qp(struct ibv_cq *receive_cq, uint32_t flags, uint16_t tso_header)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = rig.send_cq,
		.recv_cq = receive_cq,
		.cap = {DEPTH, DEPTH, .max_send_sge = 2, .max_recv_sge = 1},
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS |
			     (tso_header != 0 ? IBV_QP_INIT_ATTR_MAX_TSO_HEADER : 0),
		.pd = rig.pd,
		.create_flags = flags,
		.max_tso_header = tso_header,
	};

	return ibv_create_qp_ex(rig.context, &attr);
}

static struct ibv_device_attr_ex
capabilities(void)
{
	struct ibv_device_attr_ex attr;

	CHECK_EQUAL(ibv_query_device_ex(rig.context, NULL, &attr), 0);
	return attr;
}

/* The headers are at the start of the rig's page. */
static void
post_tso(uint16_t header, uint16_t mss, const struct ibv_mr *payload, uint32_t length)
{
	struct ibv_sge parts[] = {{(uintptr_t)payload->addr, 1, payload->lkey},
				  {(uintptr_t)payload->addr + 1, length - 1, payload->lkey}};
	struct ibv_send_wr request = {
		.sg_list = parts,
		.num_sge = ARRAY_SIZE(parts),
		.opcode = IBV_WR_TSO,
		.send_flags = IBV_SEND_SIGNALED | IBV_SEND_IP_CSUM,
		.tso = {rig.out->addr, header, mss},
	};
	struct ibv_send_wr *bad;

	CHECK_EQUAL(ibv_post_send(rig.qp, &request, &bad), 0);
}

/* Returns the QP that receives. */
static struct ibv_qp *
tso_rig(void)
{
	struct ibv_qp *receiver;

	rig_up();
	receiver = rig.qp;
	rig.qp = make_offloading_qp(rig.receive_cq, 0, 128);
	start_qp(rig.qp);
	return receiver;
}

static void
check_segment(const uint8_t *frame, bool six, unsigned int nth, uint32_t payload, bool last)
{
	const uint8_t *ip = frame + IP_AT, *tcp = ip + (six ? 40 : 20);
	uint32_t length = TCP_BYTES + payload;
	uint32_t pseudo = sum16(ip + (six ? 8 : 12), six ? 32 : 8, IPPROTO_TCP + length);

	if (six) {
		CHECK_EQUAL(word_at(ip, 4) >> 16, length);
	} else {
		CHECK_EQUAL(word_at(ip, 0) & UINT16_MAX, 20 + length);
		CHECK_EQUAL(word_at(ip, 4) >> 16, nth);
		CHECK_EQUAL(sum16(ip, 20, 0), UINT16_MAX);
	}
	CHECK_EQUAL(word_at(tcp, 4), FIRST_SEQUENCE + nth * MSS);
	CHECK_EQUAL(tcp[13], TH_ACK | (nth == 0 ? TCP_CWR : 0) | (last ? TH_FIN | TH_PUSH : 0));
	CHECK_EQUAL(sum16(tcp, length, pseudo), UINT16_MAX);
}

SCENARIO(tso_makes_true_segments)
{
	static const uint32_t lengths[] = {7, MSS, MSS + 7, DEPTH * MSS};
	struct ibv_qp *receiver = tso_rig();
	struct ibv_mr *payload = register_pages(DEPTH * MSS, 0);

	/* No more: libmlx5 44 misplaces the data behind a header that runs round the ring. */
	for (unsigned int round = 0; round < 12; round++) {
		bool six = round % 3 == 0;
		uint32_t length = lengths[round % ARRAY_SIZE(lengths)];
		uint16_t header = IP_AT + (six ? 40 : 20) + TCP_BYTES;
		uint8_t *tcp = build(&vectors[six * FIRST_IPV6_VECTOR], IPPROTO_TCP) + header - 20;

		put16(tcp + 4, FIRST_SEQUENCE >> 16);
		put16(tcp + 6, FIRST_SEQUENCE & UINT16_MAX);
		tcp[13] = TH_ACK | TCP_CWR | TH_FIN | TH_PUSH;
		post_slots(receiver, (length + MSS - 1) / MSS);
		post_tso(header, MSS, payload, length);
		CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_SUCCESS);
		for (uint32_t nth = 0, done = 0; done < length; nth++, done += MSS) {
			uint32_t part = length - done < MSS ? length - done : MSS;

			CHECK_EQUAL(completion(rig.receive_cq).byte_len, header + part);
			check_segment(slot(nth), six, nth, part, done + part == length);
			CHECK(memcmp(slot(nth) + header, (char *)payload->addr + done, part) == 0);
		}
	}
	CHECK(account().tso_wqes == 12 && account().rx_no_buffer == 0);
}

SCENARIO(tso_carries_on_after_a_full_wire)
{
	const uint32_t length = 1 << 18;

	tso_rig();
	build(&vectors[0], IPPROTO_TCP);
	post_tso(IP_AT + 40, 2, register_pages(length, 0), length);
	CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_SUCCESS);
	CHECK(account().tso_wqes == 1 && account().rx_no_buffer == length / 2);
}

static void
check_bad_tso(uint16_t header, uint16_t mss)
{
	build(&vectors[0], IPPROTO_TCP);
	post_tso(header, mss, rig.in, MSS);
	CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_LOC_QP_OP_ERR);
	CHECK_EQUAL(account().tx_frames, 0);
}

SCENARIO(violation_tso_with_half_a_header,
	 .violation = "44 inline bytes do not end with a TCP header")
{
	tso_rig();
	check_bad_tso(IP_AT + 30, MSS);
}

SCENARIO(violation_tso_without_a_size, .violation = "segment size of 0")
{
	tso_rig();
	check_bad_tso(IP_AT + 40, 0);
}

SCENARIO(violation_tso_withheld, .violation = "opcode 0x0e")
{
	tso_rig();
	CHECK_EQUAL(capabilities().tso_caps.max_tso, 1 << 18);
	card->withhold(0, SIM_FEATURE_TSO);
	CHECK_EQUAL(capabilities().tso_caps.max_tso, 0);
	check_bad_tso(IP_AT + 40, MSS);
}

SCENARIO(violation_checksums_withheld, .violation = "checksums, which this card does not offer")
{
	uint8_t *frame;

	/* libmlx5 would not even post this, had it known. */
	rig_up();
	card->withhold(0, SIM_FEATURE_CHECKSUM);
	CHECK(!(capabilities().orig_attr.device_cap_flags & IBV_DEVICE_RAW_IP_CSUM));
	CHECK(!(capabilities().raw_packet_caps & IBV_RAW_PACKET_CAP_IP_CSUM));
	CHECK_EQUAL(capabilities().tso_caps.max_tso, 0);
	frame = build(&vectors[0], IPPROTO_UDP);
	post_slots(rig.qp, 1);
	post_send(frame, FRAME, rig.out->lkey, 0);
	CHECK(!(completion(rig.receive_cq).wc_flags & IBV_WC_IP_CSUM_OK));
	post_send(frame, FRAME, rig.out->lkey, IBV_SEND_IP_CSUM);
	CHECK_EQUAL(completion(rig.send_cq).status, IBV_WC_LOC_QP_OP_ERR);
}

/* Receives a frame on a QP with these flags, and leaves libmlx5 looking at its completion. */
static struct ibv_cq_ex *
receive_with(uint32_t flags, const void *frame, uint32_t length)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = DEPTH, .wc_flags = IBV_WC_EX_WITH_BYTE_LEN | IBV_WC_EX_WITH_CVLAN};
	struct ibv_cq_ex *cq = ibv_create_cq_ex(rig.context, &attr);
	struct ibv_qp *qp = make_offloading_qp(ibv_cq_ex_to_cq(cq), flags, 0);

	start_qp(qp);
	post_slots(qp, 1);
	CHECK_EQUAL(ibv_destroy_flow(rig.flow), 0);
	rig.flow = make_flow(qp, IBV_FLOW_ATTR_NORMAL, 0, NULL, 0);
	CHECK(card->inject(0, frame, length));
	card->step();
	CHECK_EQUAL(ibv_start_poll(cq, &(struct ibv_poll_cq_attr){0}), 0);
	return cq;
}

SCENARIO(only_a_customer_tag_is_stripped)
{
	uint8_t plain[FRAME], *frame;
	struct ibv_cq_ex *cq;

	rig_up();
	memcpy(plain, build(&vectors[0], IPPROTO_UDP), FRAME);
	frame = add_tag(rig.out->addr, 0x8100, 0xa123);
	cq = receive_with(IBV_QP_CREATE_CVLAN_STRIPPING, frame, FRAME + 4);
	CHECK(ibv_wc_read_byte_len(cq) == FRAME && ibv_wc_read_cvlan(cq) == 0xa123);
	CHECK(ibv_wc_read_wc_flags(cq) & IBV_WC_IP_CSUM_OK);
	CHECK(memcmp(slot(0), plain, FRAME) == 0);
	CHECK_EQUAL(ibv_wc_read_byte_len(receive_with(0, frame, FRAME + 4)), FRAME + 4);
	put16(frame + 12, 0x88a8);
	cq = receive_with(IBV_QP_CREATE_CVLAN_STRIPPING, frame, FRAME + 4);
	CHECK(ibv_wc_read_byte_len(cq) == FRAME + 4 && memcmp(slot(0), frame, FRAME + 4) == 0);
}

static int
set_stripping(const struct lane *lane, bool on)
{
	struct ibv_wq_attr attr = {.attr_mask = IBV_WQ_ATTR_FLAGS,
				   .flags = on ? IBV_WQ_FLAGS_CVLAN_STRIPPING : 0,
				   .flags_mask = IBV_WQ_FLAGS_CVLAN_STRIPPING};

	return ibv_modify_wq(lane->wq, &attr);
}

SCENARIO(stripping_changes_on_a_running_queue)
{
	struct lane lane;
	uint8_t *frame;

	rig_up();
	lane = make_lane(false, IBV_WQ_FLAGS_CVLAN_STRIPPING);
	steer_to(&lane, 0, 0);
	frame = add_tag(build(&vectors[0], IPPROTO_UDP), 0x8100, 5);
	CHECK_EQUAL(be16toh(receive(&lane, frame)->vlan_info), 5);
	CHECK_EQUAL(set_stripping(&lane, false), 0);
	CHECK_EQUAL(be32toh(receive(&lane, frame)->byte_cnt), FRAME);
	CHECK_EQUAL(set_stripping(&lane, true), 0);
	CHECK_EQUAL(be32toh(receive(&lane, frame)->byte_cnt), FRAME - 4);

	card->withhold(0, SIM_FEATURE_VLAN_STRIP | SIM_FEATURE_KEEP_FCS);
	CHECK_EQUAL(capabilities().raw_packet_caps, IBV_RAW_PACKET_CAP_IP_CSUM);
	CHECK_EQUAL(set_stripping(&lane, false), EOPNOTSUPP);
	CHECK_REFUSED(make_offloading_qp(rig.receive_cq, IBV_QP_CREATE_CVLAN_STRIPPING, 0),
		      EOPNOTSUPP);
	CHECK_REFUSED(make_offloading_qp(rig.receive_cq, IBV_QP_CREATE_SCATTER_FCS, 0), EOPNOTSUPP);
}

SCENARIO(fcs_is_the_crc_of_the_frame)
{
	/* zlib's crc32() of 60 zero bytes is 0x04128908. */
	static const uint8_t frame[64] = {[60] = 0x08, 0x89, 0x12, 0x04};

	rig_up();
	CHECK_EQUAL(ibv_wc_read_byte_len(receive_with(IBV_QP_CREATE_SCATTER_FCS, frame, 60)), 64);
	CHECK(memcmp(slot(0), frame, sizeof(frame)) == 0);
}

SCENARIO(libmlx5_reads_128_byte_completions, .without = "short-cache-line")
{
	struct lane lane;

	rig_up();
	for (uint32_t length = 60; length < 60 + 20 * DEPTH; length++)
		check_round_trip(rig.out->addr, rig.out->addr, length, rig.out->lkey);
	lane = make_lane(true, 0);
	CHECK_EQUAL(lane.cq.cqe_size, 128);
	CHECK_EQUAL(account().wide_cqs, 3);
}

/* All that a port with datapath=verbs does: no lock in the provider, and posts in batches. */
SCENARIO(queues_work_in_a_thread_domain)
{
	struct ibv_parent_domain_init_attr domain;
	struct ibv_cq_init_attr_ex attr = {
		.cqe = DEPTH,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD,
		.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED,
	};
	struct lane lane;

	rig_up();
	domain = (struct ibv_parent_domain_init_attr){
		rig.pd, ibv_alloc_td(rig.context, &(struct ibv_td_init_attr){0}), .comp_mask = 0};
	attr.parent_domain = rig.pd = ibv_alloc_parent_domain(rig.context, &domain);
	CHECK(domain.td != NULL && rig.pd != NULL);
	rig.send_cq = ibv_cq_ex_to_cq(ibv_create_cq_ex(rig.context, &attr));
	rig.qp = make_qp(rig.send_cq, rig.receive_cq);
	start_qp(rig.qp);
	lane = make_lane(false, 0);
	steer_to(&lane, 0, 0);
	for (unsigned int round = 0; round < 20; round++) {
		for (unsigned int i = 0; i < 32; i++)
			post_send(rig.out->addr, 60 + i, rig.out->lkey,
				  i == 31 ? IBV_SEND_SIGNALED : 0);
		CHECK_EQUAL(count_completions(rig.send_cq), 1);
		CHECK_EQUAL(count_completions(lane.wq->cq), 32);
		fill_lane(&lane, 32);
	}
	CHECK_EQUAL(account().error_completions, 0);
}
