/* SPDX-License-Identifier: BSD-3-Clause */

/* Steering, RSS, and what completions say about frames. */

#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "rig.h"

enum {
	IPV4 = IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4,
	IPV6 = IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6,
	TCP = IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP,
	UDP = IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP,
	CHECKSUMS_OK = MLX5_CQE_L3_OK | MLX5_CQE_L4_OK,
	HASH_AT = 12,
	HASH_TYPE_AT = 16,
	IP_AT = 14,
	COMPRESSED = 3,
};

/* Microsoft's verification suite for RSS, as DPDK's own tests have it. */
static uint8_t rss_key[40] = "\x6d\x5a\x56\xda\x25\x5b\x0e\xc2\x41\x67\x25\x3d\x43\xa3\x8f\xb0"
			     "\xd0\xca\x2b\xcb\xae\x7b\x30\xb4\x77\xcb\x2d\xa3\x80\x30\xf2\x0c"
			     "\x6a\x42\xb7\x3b\xbe\xac\x01\xfa";
static const struct vector {
	const char *source, *destination;
	uint16_t source_port, destination_port;
	uint32_t address_hash, full_hash;
} vectors[] = {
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

/* A work queue, and its completions read straight from the ring. */
struct lane {
	struct ibv_wq *wq;
	struct mlx5dv_cq cq;
	unsigned int next;
};

static bool
is_ipv6(const struct vector *vector)
{
	return strchr(vector->source, ':') != NULL;
}

static void
put16(uint8_t *to, uint16_t value)
{
	to[0] = value >> 8;
	to[1] = value;
}

static uint32_t
sum16(const uint8_t *bytes, size_t length, uint32_t sum)
{
	for (size_t i = 0; i < length; i++)
		sum += bytes[i] << (i % 2 == 0 ? 8 : 0);
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return sum;
}

/* FRAME bytes with good checksums, in the rig's page. */
static uint8_t *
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

static int
move_wq(struct ibv_wq *wq, enum ibv_wq_state state)
{
	struct ibv_wq_attr attr = {.attr_mask = IBV_WQ_ATTR_STATE, .wq_state = state};

	return ibv_modify_wq(wq, &attr);
}

/* Each descriptor has two segments, so every frame is scattered. */
static void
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

static struct lane
make_lane(bool compress)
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
	};
	struct lane lane = {0};
	struct mlx5dv_obj object = {.cq = {attr.cq, &lane.cq}};

	CHECK(attr.cq != NULL && mlx5dv_init_obj(&object, MLX5DV_OBJ_CQ) == 0);
	lane.wq = ibv_create_wq(rig.context, &attr);
	CHECK(lane.wq != NULL && move_wq(lane.wq, IBV_WQS_RDY) == 0);
	fill_lane(&lane, 2 * DEPTH);
	return lane;
}

static struct ibv_qp *
make_hash_qp(const struct lane *lanes, unsigned int log_lanes, uint64_t fields)
{
	struct ibv_wq *wqs[] = {lanes[0].wq, lanes[(1 << log_lanes) - 1].wq};
	struct ibv_rwq_ind_table_init_attr table = {.log_ind_tbl_size = log_lanes, .ind_tbl = wqs};
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.comp_mask =
			IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_IND_TABLE | IBV_QP_INIT_ATTR_RX_HASH,
		.pd = rig.pd,
		.rwq_ind_tbl = ibv_create_rwq_ind_table(rig.context, &table),
		.rx_hash_conf = {IBV_RX_HASH_FUNC_TOEPLITZ, sizeof(rss_key), rss_key, fields},
	};

	CHECK(attr.rwq_ind_tbl != NULL);
	return ibv_create_qp_ex(rig.context, &attr);
}

static struct ibv_flow *
steer_to(const struct lane *lanes, unsigned int log_lanes, uint64_t fields)
{
	struct ibv_qp *qp = make_hash_qp(lanes, log_lanes, fields);
	struct ibv_flow *flow;

	CHECK(qp != NULL);
	flow = make_flow(qp, IBV_FLOW_ATTR_NORMAL, 0, NULL, 0);
	CHECK(flow != NULL);
	return flow;
}

static struct mlx5_cqe64 *
cqe_at(const struct lane *lane, unsigned int index)
{
	return (struct mlx5_cqe64 *)lane->cq.buf + index % lane->cq.cqe_cnt;
}

static uint32_t
word_at(const void *bytes, size_t offset)
{
	return be32toh(*(const __be32 *)((const uint8_t *)bytes + offset));
}

static const struct mlx5_cqe64 *
receive(struct lane *lane, const uint8_t *frame)
{
	struct mlx5_cqe64 *cqe = cqe_at(lane, lane->next++);

	CHECK(card->inject(0, frame, FRAME));
	card->step();
	CHECK_EQUAL(mlx5dv_get_cqe_opcode(cqe), MLX5_CQE_RESP_SEND);
	return cqe;
}

static void
check_hash(struct lane *lanes, uint64_t fields, const uint8_t *frame, uint32_t hash, uint8_t type)
{
	struct ibv_flow *flow = steer_to(lanes, 1, fields);
	const struct mlx5_cqe64 *cqe = receive(&lanes[hash & 1], frame);

	CHECK_EQUAL(word_at(cqe, HASH_AT), hash);
	CHECK_EQUAL(((const uint8_t *)cqe)[HASH_TYPE_AT], type);
	CHECK_EQUAL(ibv_destroy_flow(flow), 0);
}

SCENARIO(toeplitz_gives_the_published_hashes)
{
	struct lane lanes[2];

	rig_up();
	lanes[0] = make_lane(false);
	lanes[1] = make_lane(false);
	for (const struct vector *v = vectors; v < vectors + ARRAY_SIZE(vectors); v++) {
		uint64_t ip = is_ipv6(v) ? IPV6 : IPV4;
		uint8_t type = is_ipv6(v) ? 0x08 : 0x04;

		check_hash(lanes, ip, build(v, IPPROTO_TCP), v->address_hash, type);
		check_hash(lanes, ip | TCP, build(v, IPPROTO_TCP), v->full_hash, type | 0x40);
		check_hash(lanes, ip | UDP, build(v, IPPROTO_UDP), v->full_hash, type | 0x80);
		check_hash(lanes, ip | TCP, build(v, IPPROTO_UDP), v->address_hash, type);
		check_hash(lanes, ip ^ IPV4 ^ IPV6, build(v, IPPROTO_UDP), 0, 0);
	}
	CHECK_REFUSED(make_hash_qp(lanes, 1, 0), EINVAL);
	CHECK_REFUSED(make_hash_qp(lanes, 1, IPV4 | IPV6), EINVAL);
	CHECK_REFUSED(make_hash_qp(lanes, 1, IPV4 | TCP | UDP), EINVAL);
}

static void
check_verdict(struct lane *lane, const uint8_t *frame, uint8_t types, uint8_t checksums)
{
	const struct mlx5_cqe64 *cqe = receive(lane, frame);

	CHECK_EQUAL(cqe->l4_hdr_type_etc, types);
	CHECK_EQUAL(cqe->hds_ip_ext & CHECKSUMS_OK, checksums);
}

SCENARIO(completions_describe_the_frame)
{
	struct lane lane;
	uint8_t *frame;

	rig_up();
	lane = make_lane(false);
	steer_to(&lane, 0, 0);
	check_verdict(&lane, rig.out->addr, 0, 0);
	CHECK(memcmp(slot(0), rig.out->addr, 50) == 0);
	CHECK(memcmp(slot(0) + 100, (uint8_t *)rig.out->addr + 50, FRAME - 50) == 0);
	check_verdict(&lane, build(&vectors[5], IPPROTO_UDP), 0x24, CHECKSUMS_OK);
	check_verdict(&lane, build(&vectors[0], IPPROTO_ICMP), 0x08, MLX5_CQE_L3_OK);
	frame = build(&vectors[0], IPPROTO_TCP);
	check_verdict(&lane, frame, 0x18, CHECKSUMS_OK);
	frame[FRAME - 1] ^= 1;
	check_verdict(&lane, frame, 0x18, MLX5_CQE_L3_OK);
	frame[IP_AT + 6] = 0x20; /* more fragments, which also spoils the header's sum */
	check_verdict(&lane, frame, 0x88, 0);
}

SCENARIO(checksums_are_made_on_request)
{
	uint8_t good[FRAME], *frame;

	rig_up();
	frame = build(&vectors[0], IPPROTO_UDP);
	memcpy(good, frame, FRAME);
	put16(frame + IP_AT + 10, 0);
	put16(frame + IP_AT + 26, 1);
	post_slots(rig.qp, 1);
	post_send(frame, FRAME, rig.out->lkey, IBV_SEND_IP_CSUM);
	CHECK(completion(rig.receive_cq).wc_flags & IBV_WC_IP_CSUM_OK);
	CHECK(memcmp(slot(0), good, FRAME) == 0);
}

SCENARIO(work_queue_recovers_through_reset)
{
	struct lane lane;

	rig_up();
	lane = make_lane(false);
	steer_to(&lane, 0, 0);
	receive(&lane, rig.out->addr);
	CHECK_EQUAL(ibv_destroy_wq(lane.wq), EBUSY);
	CHECK_EQUAL(move_wq(lane.wq, IBV_WQS_ERR), 0);
	CHECK_EQUAL(move_wq(lane.wq, IBV_WQS_RDY), EINVAL);
	CHECK(move_wq(lane.wq, IBV_WQS_RESET) == 0 && move_wq(lane.wq, IBV_WQS_RDY) == 0);
	fill_lane(&lane, 1);
	CHECK_EQUAL(receive(&lane, rig.out->addr)->wqe_counter, 0);
}

static void
inject_run(unsigned int count, uint8_t protocol)
{
	for (unsigned int i = 0; i < count; i++)
		CHECK(card->inject(0, build(&vectors[i % 5], protocol), FRAME + i));
}

/* Takes a block that holds frames `first` onwards of a run. */
static void
check_block(struct lane *lane, unsigned int first, unsigned int count)
{
	struct mlx5_cqe64 *title = cqe_at(lane, lane->next);

	card->step();
	CHECK_EQUAL(mlx5dv_get_cqe_format(title), COMPRESSED);
	CHECK_EQUAL(be32toh(title->byte_cnt), count);
	CHECK_EQUAL(be16toh(title->wqe_counter), lane->next);
	for (unsigned int i = 0; i < count; i++) {
		const void *array = cqe_at(lane, lane->next + (i < 8 ? 1 : i / 8 * 8));

		CHECK_EQUAL(word_at(array, i % 8 * 8), vectors[(first + i) % 5].address_hash);
		CHECK_EQUAL(word_at(array, i % 8 * 8 + 4), FRAME + first + i);
	}
	lane->next += count;
	lane->cq.dbrec[0] = htobe32(lane->next);
}

static struct lane
compressing_rig(void)
{
	struct lane lane;

	rig_up();
	lane = make_lane(true);
	steer_to(&lane, 0, IPV4);
	return lane;
}

SCENARIO(like_frames_share_a_compressed_block)
{
	struct lane lane = compressing_rig();

	inject_run(20, IPPROTO_UDP);
	inject_run(35, IPPROTO_TCP);
	check_block(&lane, 0, 20);
	check_block(&lane, 0, 32);
	check_block(&lane, 32, 3);
	CHECK_EQUAL(mlx5dv_get_cqe_opcode(cqe_at(&lane, 2)), MLX5_CQE_INVALID);
	inject_run(12, IPPROTO_UDP);
	check_block(&lane, 0, 9);
	check_block(&lane, 9, 3);
	CHECK_EQUAL(mlx5dv_get_cqe_owner(cqe_at(&lane, 0)), 1);
	CHECK_EQUAL(be32toh(receive(&lane, rig.out->addr)->byte_cnt), FRAME);
	CHECK_EQUAL(account().rx_compressed_frames, 67);
}

SCENARIO(compressed_blocks_can_be_shaped)
{
	struct lane lane = compressing_rig();

	card->shape_compression(0, 60, true);
	for (int i = 0; i < 2; i++) {
		inject_run(60, IPPROTO_UDP);
		check_block(&lane, 0, 60);
	}
	card->shape_compression(0, 0, false);
	inject_run(4, IPPROTO_UDP);
	card->step();
	CHECK(account().rx_frames == 124 && account().rx_compressed_frames == 120);
}

static struct ibv_qp *
another_qp(void)
{
	struct ibv_qp *qp = make_qp(rig.send_cq, ibv_create_cq(rig.context, DEPTH, NULL, NULL, 0));

	start_qp(qp);
	post_slots(qp, DEPTH);
	return qp;
}

static void
check_steered(const uint8_t *frame, struct ibv_qp *a, unsigned int to_a, struct ibv_qp *b,
	      unsigned int to_b)
{
	CHECK(card->inject(0, frame, FRAME));
	CHECK_EQUAL(count_completions(a->recv_cq), to_a);
	CHECK_EQUAL(count_completions(b->recv_cq), to_b);
}

SCENARIO(rules_rank_as_in_the_kernel)
{
	struct ibv_flow_spec_eth mac = {IBV_FLOW_SPEC_ETH, sizeof(mac), .val.dst_mac = {2},
					.mask.dst_mac = {0xff}};
	struct ibv_flow_spec_ipv6 ipv6 = {.type = IBV_FLOW_SPEC_IPV6, .size = sizeof(ipv6)};
	struct {
		struct ibv_flow_spec_ipv4 ip;
		struct ibv_flow_spec_tcp_udp udp;
	} udp = {
		{IBV_FLOW_SPEC_IPV4, sizeof(udp.ip), .val.src_ip = inet_addr(vectors[0].source),
		 .mask.src_ip = UINT32_MAX},
		{IBV_FLOW_SPEC_UDP, sizeof(udp.udp), .val.dst_port = htons(1766),
		 .mask.dst_port = UINT16_MAX},
	};
	struct ibv_qp *a, *b;
	uint8_t *frame;

	rig_up();
	a = another_qp();
	b = another_qp();
	CHECK(make_flow(a, IBV_FLOW_ATTR_NORMAL, 2, &mac, sizeof(mac)) != NULL);
	CHECK(make_flow(b, IBV_FLOW_ATTR_NORMAL, 1, &udp, sizeof(udp)) != NULL);
	check_steered(build(&vectors[0], IPPROTO_UDP), a, 0, b, 1);
	check_steered(build(&vectors[0], IPPROTO_TCP), a, 1, b, 0);
	check_steered(build(&vectors[1], IPPROTO_UDP), a, 1, b, 0);
	/* At one priority the older mask wins, and equal rules both deliver. */
	CHECK(make_flow(b, IBV_FLOW_ATTR_NORMAL, 2, &ipv6, sizeof(ipv6)) != NULL);
	frame = build(&vectors[5], IPPROTO_UDP);
	check_steered(frame, a, 1, b, 0);
	CHECK(make_flow(b, IBV_FLOW_ATTR_NORMAL, 2, &mac, sizeof(mac)) != NULL);
	check_steered(frame, a, 1, b, 1);
	/* A rule for multicast alone comes after every priority. */
	frame[0] = mac.val.dst_mac[0] = 1;
	CHECK(make_flow(a, IBV_FLOW_ATTR_NORMAL, 0, &mac, sizeof(mac)) != NULL);
	check_steered(frame, a, 0, b, 1);
	CHECK_REFUSED(make_flow(a, IBV_FLOW_ATTR_NORMAL, 16, NULL, 0), ENOMEM);
	mac.val.dst_mac[1] = 1;
	CHECK_REFUSED(make_flow(a, IBV_FLOW_ATTR_NORMAL, 0, &mac, sizeof(mac)), EINVAL);
}

SCENARIO(default_rules_get_what_nothing_else_takes)
{
	struct ibv_qp *all, *multicast;
	uint8_t *frame;

	rig_up();
	all = another_qp();
	multicast = another_qp();
	frame = build(&vectors[0], IPPROTO_UDP);
	CHECK(make_flow(all, IBV_FLOW_ATTR_ALL_DEFAULT, 0, NULL, 0) != NULL);
	CHECK(make_flow(multicast, IBV_FLOW_ATTR_MC_DEFAULT, 0, NULL, 0) != NULL);
	check_steered(frame, all, 0, multicast, 0);
	CHECK_EQUAL(ibv_destroy_flow(rig.flow), 0);
	check_steered(frame, all, 1, multicast, 0);
	frame[0] = 1;
	check_steered(frame, all, 1, multicast, 1);
	memset(frame, 0xff, 6); /* the netdev takes broadcasts */
	check_steered(frame, all, 0, multicast, 0);
	CHECK_EQUAL(account().rx_no_rule, 1);
}

static long
read_number(int fd)
{
	char text[32] = "";

	CHECK(pread(fd, text, sizeof(text) - 1, 0) > 0);
	return strtol(text, NULL, 10);
}

SCENARIO(frames_without_a_buffer_are_counted)
{
	char path[PATH_MAX];
	int counter;

	rig_up();
	snprintf(path, sizeof(path), "%s/ports/1/hw_counters/out_of_buffer",
		 rig.context->device->ibdev_path);
	counter = open(path, O_RDONLY);
	CHECK_EQUAL(read_number(counter), 0);
	post_slots(rig.qp, 2);
	inject_run(14, IPPROTO_UDP);
	CHECK_EQUAL(count_completions(rig.receive_cq), 2);
	CHECK_EQUAL(read_number(counter), 12);
	/* The thread waits for a buffer, but not for ever. */
	post_slots(rig.qp, 1);
	card->pause(false);
	inject_run(4, IPPROTO_UDP);
	while (account().rx_no_buffer != 15)
		usleep(1000);
	CHECK_EQUAL(read_number(counter), 15);
}

SCENARIO(port_drops_frames_over_the_mtu)
{
	struct ifreq request = {.ifr_name = "cx0", .ifr_mtu = 1501};

	rig_up();
	CHECK_EQUAL(send_status(rig.out->addr, 1519, rig.out->lkey), IBV_WC_SUCCESS);
	CHECK(account().rx_oversize == 1 && account().rx_no_buffer == 0);
	CHECK_EQUAL(ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCSIFMTU, &request), 0);
	check_round_trip(rig.out->addr, rig.out->addr, 1519, rig.out->lkey);
}
