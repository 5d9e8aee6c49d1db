/* SPDX-License-Identifier: BSD-3-Clause */

/* What plain libmlx5 can ask of steering, and testpmd on in-tree mlx5 cannot. */

#include <stdio.h>
#include <stdlib.h>

#include "tables.h"

enum {
	MANY_RULES = 30000,
	BULK = 512,
	LOST = -1,
};

static struct mlx5dv_dr_domain *domain;
static struct mlx5dv_dr_table *root, *group;
static struct mlx5dv_dr_action *to_lane;
static struct ibv_qp *hash_qp;
static struct lane lane;

static void
open_domain(void)
{
	card->pause(true);
	rig_up_on(open_card(true), IBV_FLOW_ATTR_NORMAL, 7);
	lane = make_lane(false, 0);
	hash_qp = make_hash_qp(&lane, 0, IPV4);
	to_lane = mlx5dv_dr_action_create_dest_ibv_qp(hash_qp);
	domain = mlx5dv_dr_domain_create(rig.context, MLX5DV_DR_DOMAIN_TYPE_NIC_RX);
	CHECK(domain != NULL);
	root = mlx5dv_dr_table_create(domain, 0);
	CHECK(root != NULL);
}

static void
jump_to_group(void)
{
	open_domain();
	group = mlx5dv_dr_table_create(domain, 1);
	CHECK(group != NULL);
	CHECK(add_rule(root, 0, 0, 0, ACTIONS(mlx5dv_dr_action_create_dest_table(group))) != NULL);
}

/* The first four bytes of its source address are the key. */
static uint8_t *
frame_from(uint32_t key)
{
	uint8_t *frame = build(&vectors[0], IPPROTO_UDP);

	put16(frame + 6, key >> 16);
	put16(frame + 8, key);
	return frame;
}

/* Returns the flow tag with which the lane gets the frame, or LOST. */
static long
tag_of(const uint8_t *frame)
{
	uint64_t lost = account().rx_no_rule;

	CHECK(card->inject(0, frame, FRAME));
	card->step();
	if (account().rx_no_rule != lost)
		return LOST;
	return be32toh(cqe_at(&lane, lane.next++)->sop_drop_qpn);
}

static long
tag_for(uint32_t key)
{
	return tag_of(frame_from(key));
}

static struct mlx5dv_dr_action *
modify(bool is_root, __be64 first, __be64 second)
{
	return mlx5dv_dr_action_create_modify_header(
		domain, is_root ? MLX5DV_DR_ACTION_FLAGS_ROOT_LEVEL : 0, 2 * sizeof(first),
		(__be64[]){first, second});
}

/* Enough for collisions and several rehashes, all while the card is paused. */
SCENARIO(many_rules_hash_to_their_entries)
{
	static struct mlx5dv_dr_rule *rules[MANY_RULES];
	struct mlx5dv_dr_matcher *matcher;
	FILE *dump = tmpfile();

	jump_to_group();
	matcher = make_dr_matcher(group, 0, SOURCE_MAC, UINT32_MAX);
	for (uint32_t i = 0; i < MANY_RULES; i++) {
		rules[i] = mlx5dv_dr_rule_create(
			matcher, match_word(SOURCE_MAC, i * 7919), 2,
			(struct mlx5dv_dr_action *[]){mlx5dv_dr_action_create_tag(i), to_lane});
		CHECK(rules[i] != NULL);
	}
	for (uint32_t i = 0; i < MANY_RULES; i += 2)
		CHECK_EQUAL(mlx5dv_dr_rule_destroy(rules[i]), 0);
	for (uint32_t i = 0; i < MANY_RULES; i += MANY_RULES / 20 + 1)
		CHECK_EQUAL(tag_for(i * 7919), i % 2 != 0 ? (long)i : LOST);
	CHECK(dump != NULL && mlx5dv_dump_dr_rule(dump, rules[1]) == 0 && ftell(dump) > 0);
	fclose(dump);
}

static void
check_field(struct mlx5dv_dr_table *table, unsigned int at, uint32_t mask, uint8_t *frame,
	    unsigned int last_byte, uint32_t value)
{
	struct mlx5dv_dr_rule *rule =
		add_rule(table, at, mask, value, ACTIONS(mlx5dv_dr_action_create_tag(at), to_lane));

	CHECK(rule != NULL);
	CHECK_EQUAL(tag_of(frame), at);
	frame[last_byte]++;
	CHECK_EQUAL(tag_of(frame), LOST);
	CHECK_EQUAL(mlx5dv_dr_rule_destroy(rule), 0);
}

/* In-tree mlx5 22.11 has no pattern for these. */
SCENARIO(further_fields_match_in_either_table)
{
	jump_to_group();
	for (unsigned int i = 0; i < 2; i++) {
		struct mlx5dv_dr_table *table = i == 0 ? root : group;
		uint8_t *frame = add_tag(add_tag(frame_from(1), 0x8100, 0x2005), 0x88a8, 9);

		check_field(table, SECOND_VLAN, 0xffff0000, frame, 19, 0x2005 << 16);
		frame = frame_from(1);
		memcpy(frame + 12, (uint8_t[]){0x88, 0x47, 1, 2, 3, 4}, 6);
		check_field(table, MPLS, UINT32_MAX, frame, 17, 0x01020304);
		frame = build(&vectors[0], IPPROTO_TCP);
		memcpy(frame + IP_AT + 24, (uint8_t[]){1, 2, 3, 4, 5, 6, 7, 8}, 8);
		check_field(table, TCP_SEQUENCE, UINT32_MAX, frame, IP_AT + 27, 0x01020304);
		check_field(table, TCP_ACKNOWLEDGEMENT, UINT32_MAX, frame, IP_AT + 31, 0x05060708);
		frame[IP_AT + 9] = IPPROTO_IPV6;
		check_field(table, INNER_ETHER_TYPE, 0xffff, frame, IP_AT + 9, 0x86dd);
	}
}

SCENARIO(registers_pass_from_table_to_table, .tags = "linux")
{
	const struct mlx5_cqe64 *cqe;

	open_domain();
	group = mlx5dv_dr_table_create(domain, 1);
	CHECK(add_rule(root, SOURCE_MAC, UINT32_MAX, 1,
		       ACTIONS(modify(true, SET_FIELD(FIELD_C5, 0x77),
				      COPY_FIELD(FIELD_C5, FIELD_C2)),
			       mlx5dv_dr_action_create_tag(5),
			       mlx5dv_dr_action_create_dest_table(group))) != NULL);
	CHECK(add_rule(root, 0, 0, 0, ACTIONS(mlx5dv_dr_action_create_dest_table(group))) != NULL);
	CHECK(add_rule(group, REGISTER_C2, UINT32_MAX, 0x77,
		       ACTIONS(modify(false, SET_FIELD(FIELD_C2, 3), COPY_FIELD(FIELD_C5, FIELD_B)),
			       to_lane)) != NULL);
	cqe = receive(&lane, frame_from(1));
	CHECK_EQUAL(be32toh(cqe->imm_inval_pkey), 0x77);
	CHECK_EQUAL(be32toh(cqe->sop_drop_qpn), 5);
	CHECK_EQUAL(tag_for(2), LOST);
}

/* libmlx5 makes a table of the firmware for these, and an entry that leads back to it. */
SCENARIO(an_entry_can_lead_to_several_tirs, .tags = "linux")
{
	struct mlx5dv_dr_action_dest_attr first = {0}, second = {0};

	jump_to_group();
	first.dest = to_lane;
	second.dest = mlx5dv_dr_action_create_dest_ibv_qp(rig.qp);
	CHECK(add_rule(group, 0, 0, 0,
		       ACTIONS(mlx5dv_dr_action_create_dest_array(
			       domain, 2,
			       (struct mlx5dv_dr_action_dest_attr *[]){&first, &second}))) != NULL);
	post_slots(rig.qp, 1);
	receive(&lane, frame_from(1));
	CHECK_EQUAL(completion(rig.receive_cq).byte_len, FRAME);
}

SCENARIO(default_miss_skips_the_other_rules, .tags = "linux")
{
	open_domain();
	CHECK(add_rule(root, SOURCE_MAC, UINT32_MAX, 1,
		       ACTIONS(mlx5dv_dr_action_create_default_miss())) != NULL);
	CHECK(add_rule(root, 0, 0, 0, ACTIONS(mlx5dv_dr_action_create_tag(5), to_lane)) != NULL);
	CHECK(make_flow(hash_qp, IBV_FLOW_ATTR_ALL_DEFAULT, 0, NULL, 0) != NULL);
	CHECK_EQUAL(tag_for(1), 0);
	CHECK_EQUAL(tag_for(2), 5);
}

SCENARIO(a_bulk_of_counters_is_read_at_once, .tags = "linux")
{
	static __be64 reply[2 + 2 * BULK];
	struct counters bulk;

	jump_to_group();
	bulk = make_counters(BULK / 128);
	CHECK(add_rule(root, SOURCE_MAC, UINT32_MAX, 1,
		       ACTIONS(mlx5dv_dr_action_create_flow_counter(bulk.object, 3), to_lane)) !=
	      NULL);
	CHECK(add_rule(group, 0, 0, 0,
		       ACTIONS(mlx5dv_dr_action_create_flow_counter(bulk.object, BULK - 1),
			       mlx5dv_dr_action_create_drop())) != NULL);
	CHECK(tag_for(1) == 0 && tag_for(2) == LOST && tag_for(3) == LOST);
	CHECK_EQUAL(query_counters(bulk, 0, BULK, reply, sizeof(reply)), 0);
	for (unsigned int i = 0; i < BULK; i++) {
		unsigned int frames = i == 3 ? 1 : i == BULK - 1 ? 2 : 0;

		CHECK_EQUAL(be64toh(reply[2 + 2 * i]), frames);
		CHECK_EQUAL(be64toh(reply[3 + 2 * i]), frames * (FRAME + 4));
	}
}

static struct mlx5dv_devx_obj *
make_symmetric_tir(void)
{
	__be32 rqt[69] = {htobe32(0x916 << 16), [13] = htobe32(1), [14] = htobe32(1),
			  [68] = htobe32(lane.wq->wq_num)};
	/* It is indirect, and hashes IPv4 addresses and UDP ports with Toeplitz. */
	__be32 tir[68] = {htobe32(0x900 << 16), [9] = htobe32(1 << 28), [17] = htobe32(2 << 28),
			  [28] = htobe32(1 << 30 | 0xf)};
	__be32 out[4];

	CHECK(mlx5dv_devx_obj_create(rig.context, rqt, sizeof(rqt), out, sizeof(out)) != NULL);
	tir[16] = htobe32(1U << 31) | out[2];
	memcpy(&tir[18], map_pages(PAGE), 40);
	return mlx5dv_devx_obj_create(rig.context, tir, sizeof(tir), out, sizeof(out));
}

static uint32_t
hash_of(const struct vector *vector)
{
	return word_at(receive(&lane, build(vector, IPPROTO_UDP)), 12);
}

SCENARIO(a_symmetric_tir_hashes_both_ways_alike, .tags = "linux")
{
	const struct vector *there = &vectors[0];
	const struct vector back = {there->destination,
				    there->source,
				    there->destination_port,
				    there->source_port,
				    0,
				    0};

	jump_to_group();
	CHECK(add_rule(group, 0, 0, 0,
		       ACTIONS(mlx5dv_dr_action_create_dest_devx_tir(make_symmetric_tir()))) !=
	      NULL);
	CHECK_EQUAL(hash_of(&back), hash_of(there));
	CHECK(hash_of(&vectors[1]) != hash_of(there));
}

SCENARIO(late_writes_need_a_sync)
{
	struct mlx5dv_dr_rule *rule;

	jump_to_group();
	rule = add_rule(group, SOURCE_MAC, UINT32_MAX, 1, ACTIONS(to_lane));
	card->set_quirks(0, &(struct sim_quirks){.late_steering = true});
	CHECK_EQUAL(mlx5dv_dr_rule_destroy(rule), 0);
	CHECK_EQUAL(tag_for(1), 0);
	CHECK_EQUAL(tag_for(1), LOST);
	CHECK(add_rule(group, 0, 0, 0, ACTIONS(to_lane)) != NULL);
	CHECK_EQUAL(mlx5dv_dr_domain_sync(domain, MLX5DV_DR_DOMAIN_SYNC_FLAGS_SW), 0);
	CHECK_EQUAL(tag_for(1), 0);
}

SCENARIO(violation_entry_outlives_its_tir, .violation = "leads to a TIR that does not exist")
{
	jump_to_group();
	CHECK(add_rule(group, 0, 0, 0, ACTIONS(to_lane)) != NULL);
	CHECK_EQUAL(ibv_destroy_qp(hash_qp), 0);
	CHECK_EQUAL(tag_for(1), LOST);
}

SCENARIO(violation_entry_outlives_its_counter, .violation = "names a counter that does not exist")
{
	struct counters counter;

	jump_to_group();
	counter = make_counters(0);
	CHECK(add_rule(group, 0, 0, 0,
		       ACTIONS(mlx5dv_dr_action_create_flow_counter(counter.object, 0), to_lane)) !=
	      NULL);
	CHECK_EQUAL(mlx5dv_devx_obj_destroy(counter.object), 0);
	CHECK_EQUAL(tag_for(1), LOST);
}

SCENARIO(violation_refused_drop, .violation = "makes Linux 6.1 warn")
{
	open_domain();
	CHECK_REFUSED(add_rule(root, 0, 0, 0,
			       ACTIONS(modify(true, SET_FIELD(FIELD_C2, 1), SET_FIELD(FIELD_B, 1)),
				       mlx5dv_dr_action_create_drop())),
		      EINVAL);
}

static struct ibv_dm *
alloc_steering_memory(void)
{
	return mlx5dv_alloc_dm(
		rig.context, &(struct ibv_alloc_dm_attr){.length = PAGE},
		&(struct mlx5dv_alloc_dm_attr){.type = MLX5DV_DM_TYPE_STEERING_SW_ICM});
}

/* Leads all frames to a table whose first entry is the start of this memory. */
static void
jump_into(struct ibv_dm *memory)
{
	struct mlx5dv_dm direct = {.comp_mask = MLX5DV_DM_MASK_REMOTE_VA};
	struct mlx5dv_flow_matcher_attr attr = {.match_mask = match_word(0, 0)};
	struct mlx5dv_flow_action_attr jump = {.type = MLX5DV_FLOW_ACTION_DEST_DEVX};
	__be32 in[16] = {htobe32(0x930 << 16), [6] = htobe32(1 << 29 | 200 << 16)}, out[4];

	CHECK(mlx5dv_init_obj(&(struct mlx5dv_obj){.dm = {memory, &direct}}, MLX5DV_OBJ_DM) == 0);
	in[14] = htobe32(direct.remote_va >> 32);
	in[15] = htobe32(direct.remote_va);
	jump.obj = mlx5dv_devx_obj_create(rig.context, in, sizeof(in), out, sizeof(out));
	CHECK(jump.obj != NULL);
	CHECK(mlx5dv_create_flow(mlx5dv_create_flow_matcher(rig.context, &attr), attr.match_mask, 1,
				 &jump) != NULL);
}

SCENARIO(violation_entry_was_never_written, .violation = "was never written")
{
	open_domain();
	jump_into(alloc_steering_memory());
	CHECK_EQUAL(tag_for(1), LOST);
}

SCENARIO(violation_entry_was_freed, .violation = "outside any allocated steering memory")
{
	struct ibv_dm *memory;

	open_domain();
	memory = alloc_steering_memory();
	jump_into(memory);
	CHECK_EQUAL(ibv_free_dm(memory), 0);
	CHECK_EQUAL(tag_for(1), LOST);
}

/* The entry is a violation too, so test_scenarios.py looks for both. */
SCENARIO(memory_is_freed_while_cached, .unlisted = true)
{
	struct ibv_dm *memory;

	open_domain();
	memory = alloc_steering_memory();
	jump_into(memory);
	CHECK_EQUAL(tag_for(1), LOST);
	CHECK_EQUAL(ibv_free_dm(memory), 0);
}

/* libmlx5 has the card go back only if one rule does both. */
SCENARIO(violation_tag_and_tunnel_in_two_tables, .violation = "without going back")
{
	struct mlx5dv_dr_table *tables[3];

	open_domain();
	domain = mlx5dv_dr_domain_create(rig.context, MLX5DV_DR_DOMAIN_TYPE_NIC_TX);
	for (unsigned int level = 0; level < ARRAY_SIZE(tables); level++)
		tables[level] = mlx5dv_dr_table_create(domain, level);
	CHECK(add_rule(tables[0], 0, 0, 0,
		       ACTIONS(mlx5dv_dr_action_create_dest_table(tables[1]))) != NULL);
	CHECK(add_rule(tables[1], 0, 0, 0,
		       ACTIONS(mlx5dv_dr_action_create_push_vlan(domain, htobe32(0x81000005)),
			       mlx5dv_dr_action_create_dest_table(tables[2]))) != NULL);
	CHECK(add_rule(tables[2], 0, 0, 0,
		       ACTIONS(mlx5dv_dr_action_create_packet_reformat(
			       domain, 0, MLX5DV_FLOW_ACTION_PACKET_REFORMAT_TYPE_L2_TO_L2_TUNNEL,
			       50, frame_from(1)))) != NULL);
	CHECK_EQUAL(send_status(frame_from(1), FRAME, rig.out->lkey), IBV_WC_SUCCESS);
}

SCENARIO(only_the_root_without_software_steering, .without = "software-steering")
{
	open_domain();
	CHECK_REFUSED(mlx5dv_dr_table_create(domain, 1), EOPNOTSUPP);
	CHECK(add_rule(root, 0, 0, 0, ACTIONS(mlx5dv_dr_action_create_tag(5), to_lane)) != NULL);
	CHECK_EQUAL(tag_for(1), 5);
}

SCENARIO(only_the_root_without_raw_io, .without = "sys-rawio")
{
	open_domain();
	CHECK_REFUSED(mlx5dv_dr_table_create(domain, 1), EPERM);
}

SCENARIO(each_profile_can_be_withheld)
{
	static const struct {
		uint64_t feature;
		unsigned int at;
	} fields[] = {
		{SIM_FEATURE_GENEVE, GENEVE_VNI}, {SIM_FEATURE_MPLS, MPLS_OVER_UDP},
		{SIM_FEATURE_VXLAN_GPE, GPE_VNI}, {SIM_FEATURE_ICMP, ICMP_DATA},
		{SIM_FEATURE_GTP, GTP_TEID},
	};

	for (size_t lacking = 0; lacking < ARRAY_SIZE(fields); lacking++) {
		card->withhold(0, fields[lacking].feature);
		jump_to_group();
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			CHECK_EQUAL(add_rule(root, fields[i].at, 0x100, 0, ACTIONS(to_lane)) ==
					    NULL,
				    i == lacking);
			CHECK_EQUAL(add_rule(group, fields[i].at, 0x100, 0, ACTIONS(to_lane)) ==
					    NULL,
				    i == lacking);
		}
		CHECK_EQUAL(ibv_close_device(rig.context), 0);
	}
}

/* libmlx5 does not ask whether the card has them. */
SCENARIO(withheld_registers_stay_zero, .without = "c-registers")
{
	jump_to_group();
	CHECK_REFUSED(add_rule(root, REGISTER_C2, 1, 1, ACTIONS(to_lane)), EINVAL);
	CHECK_REFUSED(modify(true, SET_FIELD(FIELD_C2, 1), SET_FIELD(FIELD_B, 1)), EINVAL);
	CHECK(add_rule(group, 0, 0, 0,
		       ACTIONS(modify(false, SET_FIELD(FIELD_C2, 3), COPY_FIELD(FIELD_C2, FIELD_B)),
			       to_lane)) != NULL);
	CHECK_EQUAL(receive(&lane, frame_from(1))->imm_inval_pkey, 0);
}

SCENARIO(counters_come_singly_without_bulks, .without = "bulk-counters")
{
	open_domain();
	CHECK(make_counters(1).object == NULL && make_counters(0).object != NULL);
}
