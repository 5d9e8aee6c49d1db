/* SPDX-License-Identifier: BSD-3-Clause */

/* RSS, and what completions say about frames. */

#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "frames.h"

enum {
	HASH_AT = 12,
	HASH_TYPE_AT = 16,
	COMPRESSED = 3,
};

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
	lanes[0] = make_lane(false, 0);
	lanes[1] = make_lane(false, 0);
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
	lane = make_lane(false, 0);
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

SCENARIO(work_queue_recovers_through_reset, .tags = "linux")
{
	struct lane lane;

	rig_up();
	lane = make_lane(false, 0);
	steer_to(&lane, 0, 0);
	receive(&lane, rig.out->addr);
	CHECK_EQUAL(ibv_destroy_wq(lane.wq), EBUSY);
	CHECK_EQUAL(move_wq(lane.wq, IBV_WQS_ERR), 0);
	CHECK_EQUAL(move_wq(lane.wq, IBV_WQS_RDY), EINVAL);
	CHECK(move_wq(lane.wq, IBV_WQS_RESET) == 0 && move_wq(lane.wq, IBV_WQS_RDY) == 0);
	fill_lane(&lane, 1);
	CHECK_EQUAL(receive(&lane, rig.out->addr)->wqe_counter, 0);
}

SCENARIO(strict_firmware_resets_a_failed_wq_if_told_its_state, .tags = "linux")
{
	struct ibv_wq_attr from_error = {.attr_mask = IBV_WQ_ATTR_STATE | IBV_WQ_ATTR_CURR_STATE,
					 .wq_state = IBV_WQS_RESET,
					 .curr_wq_state = IBV_WQS_ERR};
	struct lane lane;

	card->withhold(0, SIM_FEATURE_LENIENT_RESET);
	rig_up();
	lane = make_lane(false, 0);
	steer_to(&lane, 0, 0);
	CHECK(move_wq(lane.wq, IBV_WQS_RESET) == 0 && move_wq(lane.wq, IBV_WQS_RDY) == 0);
	fill_lane(&lane, 1);
	CHECK_EQUAL(ibv_modify_wq(lane.wq, &from_error), EINVAL);
	card->fail_descriptor(0, SIM_RX, 1, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	CHECK(card->inject(0, rig.out->addr, FRAME));
	card->step();
	CHECK_EQUAL(move_wq(lane.wq, IBV_WQS_RESET), EINVAL);
	CHECK_EQUAL(ibv_modify_wq(lane.wq, &from_error), 0);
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
	lane = make_lane(true, 0);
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
