/* SPDX-License-Identifier: BSD-3-Clause */

#include "frames.h"

/* Microsoft's verification suite for RSS, as DPDK's own tests have it. */
static uint8_t rss_key[40] = "\x6d\x5a\x56\xda\x25\x5b\x0e\xc2\x41\x67\x25\x3d\x43\xa3\x8f\xb0"
			     "\xd0\xca\x2b\xcb\xae\x7b\x30\xb4\x77\xcb\x2d\xa3\x80\x30\xf2\x0c"
			     "\x6a\x42\xb7\x3b\xbe\xac\x01\xfa";
const struct vector vectors[VECTORS] = {
	{"66.9.149.187", "161.142.100.80", 2794, 1766, 0x323e8fc2, 0x51ccc178},
	{"199.92.111.2", "65.69.140.83", 14230, 4739, 0xd718262a, 0xc626b0ea},
	{"24.19.198.95", "12.22.207.184", 12898, 38024, 0xd2d0a5de, 0x5c2b394a},
	{"38.27.205.30", "209.142.163.6", 48228, 2217, 0x82989176, 0xafc7327f},
	{"153.39.163.191", "202.188.127.2", 44251, 1303, 0x5d1809c5, 0x10e828a2},
	{"3ffe:2501:200:1fff::7", "3ffe:2501:200:3::1", 2794, 1766, 0x2cc18cd5, 0x40207d3d},
	{"3ffe:501:8::260:97ff:fe40:efab", "ff02::1", 14230, 4739, 0x0f0c461c, 0xdde51bbf},
	{"3ffe:1900:4545:3:200:f8ff:fe21:67cf", "fe80::200:f8ff:fe21:67cf", 44251, 38024,
	 0x4b61e985, 0x02d1feef},
};

bool
is_ipv6(const struct vector *vector)
{
	return strchr(vector->source, ':') != NULL;
}

void
put16(uint8_t *to, uint16_t value)
{
	to[0] = value >> 8;
	to[1] = value;
}

uint32_t
sum16(const uint8_t *bytes, size_t length, uint32_t sum)
{
	for (size_t i = 0; i < length; i++)
		sum += bytes[i] << (i % 2 == 0 ? 8 : 0);
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return sum;
}

uint8_t *
build(const struct vector *vector, uint8_t protocol)
{
	uint8_t *frame = rig.out->addr, *ip = frame + IP_AT;
	bool six = is_ipv6(vector);
	uint8_t *addresses = ip + (six ? 8 : 12), *l4 = ip + (six ? 40 : 20);
	size_t l4_length = frame + FRAME - l4, size = six ? 16 : 4;

	memset(frame, 0, l4 + 20 - frame);
	frame[0] = 2;
	put16(frame + 12, six ? 0x86dd : 0x0800);
	ip[0] = six ? 0x60 : 0x45;
	put16(ip + (six ? 4 : 2), six ? l4_length : FRAME - IP_AT);
	ip[six ? 6 : 9] = protocol;
	inet_pton(six ? AF_INET6 : AF_INET, vector->source, addresses);
	inet_pton(six ? AF_INET6 : AF_INET, vector->destination, addresses + size);
	if (!six)
		put16(ip + 10, ~sum16(ip, 20, 0));
	put16(l4, vector->source_port);
	put16(l4 + 2, vector->destination_port);
	if (protocol == IPPROTO_TCP)
		l4[12] = 5 << 4;
	else
		put16(l4 + 4, l4_length);
	put16(l4 + (protocol == IPPROTO_TCP ? 16 : 6),
	      ~sum16(l4, l4_length, sum16(addresses, 2 * size, protocol + l4_length)));
	return frame;
}

uint8_t *
add_tag(uint8_t *frame, uint16_t type, uint16_t tag)
{
	memmove(frame + 16, frame + 12, FRAME - 12);
	put16(frame + 12, type);
	put16(frame + 14, tag);
	return frame;
}

int
move_wq(struct ibv_wq *wq, enum ibv_wq_state state)
{
	struct ibv_wq_attr attr = {.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state};

	return ibv_modify_wq(wq, &attr);
}

void
fill_lane(const struct lane *lane, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		struct ibv_sge segments[] = {
			{(uintptr_t)slot(i), 50, rig.in->lkey},
			{(uintptr_t)slot(i) + 100, SLOT - 100, rig.in->lkey},
		};
		struct ibv_recv_wr request = {.sg_list = segments, .num_sge = 2}, *bad;

		CHECK_EQUAL(ibv_post_wq_recv(lane->wq, &request, &bad), 0);
	}
}

struct lane
make_lane(bool compress, uint32_t flags)
{
	struct ibv_cq_init_attr_ex cq_attr = {.cqe = DEPTH - 1};
	struct mlx5dv_cq_init_attr compression = {
		.comp_mask = compress ? MLX5DV_CQ_INIT_ATTR_MASK_COMPRESSED_CQE : 0,
		.cqe_comp_res_format = MLX5DV_CQE_RES_FORMAT_HASH,
	};
	struct ibv_wq_init_attr attr = {
		.max_wr = 2 * DEPTH,
		.max_sge = 2,
		.pd = rig.pd,
		.cq = ibv_cq_ex_to_cq(mlx5dv_create_cq(rig.context, &cq_attr, &compression)),
		.comp_mask = IBV_WQ_INIT_ATTR_FLAGS,
		.create_flags = flags,
	};
	struct lane lane = {0};
	struct mlx5dv_obj object = {.cq = {attr.cq, &lane.cq}};

	CHECK(attr.cq != NULL && mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ) == 0);
	lane.wq = ibv_create_wq(rig.context, &attr);
	CHECK(lane.wq != NULL && move_wq(lane.wq, IBV_WQS_RDY) == 0);
	fill_lane(&lane, 2 * DEPTH);
	return lane;
}

struct ibv_rwq_ind_table *
make_table(struct ibv_wq **wqs, uint32_t log_size)
{
	return ibv_create_rwq_ind_table(
		rig.context, &(struct ibv_rwq_ind_table_init_attr){log_size, .ind_tbl = wqs});
}

struct ibv_qp *
hash_qp_on(struct ibv_rwq_ind_table *table, uint64_t fields)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = rig.pd,
		.rwq_ind_tbl = table,
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(rss_key), rss_key, fields},
	};

	return ibv_create_qp_ex(rig.context, &attr);
}

struct ibv_qp *
make_hash_qp(const struct lane *lanes, unsigned int log_lanes, uint64_t fields)
{
	struct ibv_wq *wqs[] = {lanes[0].wq, lanes[(1 << log_lanes) - 1].wq};
	struct ibv_rwq_ind_table *table = make_table(wqs, log_lanes);

	CHECK(table != NULL);
	return hash_qp_on(table, fields);
}

struct ibv_flow *
steer_to(const struct lane *lanes, unsigned int log_lanes, uint64_t fields)
{
	struct ibv_qp *qp = make_hash_qp(lanes, log_lanes, fields);
	struct ibv_flow *flow;

	CHECK(qp != NULL);
	flow = make_flow(qp, IBV_FLOW_ATTR_NORMAL, 0, NULL, 0);
	CHECK(flow != NULL);
	return flow;
}

struct mlx5_cqe64 *
cqe_at(const struct lane *lane, unsigned int index)
{
	uint8_t *end = (uint8_t *)lane->cq.buf + (index % lane->cq.cqe_cnt + 1) * lane->cq.cqe_size;

	return (struct mlx5_cqe64 *)end - 1;
}

uint32_t
word_at(const void *bytes, size_t offset)
{
	return be32toh(*(const __be32 *)((const uint8_t *)bytes + offset));
}

const struct mlx5_cqe64 *
receive(struct lane *lane, const uint8_t *frame)
{
	struct mlx5_cqe64 *cqe = cqe_at(lane, lane->next++);

	CHECK(card->inject(0, frame, FRAME));
	card->step();
	CHECK_EQUAL(mlx5dv_get_cqe_opcode(cqe), MLX5_CQE_RESP_SEND);
	return cqe;
}
