/* SPDX-License-Identifier: BSD-3-Clause */

/* The mini-CQE formats that keep a compression session going across protocols, or across marks. */

#include "rules.h"

#define BATCH 32
#define BATCHES 20

static const uint32_t marks[] = {0, 0xfffe, 0xffff, 0xabcdef, LARGEST_MARK};

static struct frame
nth_frame(unsigned int n, bool mixed_marks)
{
	struct frame frame = mixed_marks ? udp_to(100 + n % (RTE_DIM(marks) + 1)) :
					   frame_of(4, n % 2 == 0 ? IPPROTO_TCP : IPPROTO_UDP);

	resize_frame(&frame, SHORTEST_FRAME + 4);
	return frame;
}

/* Returns the bytes that the card wrote for each frame. */
static uint64_t
receive_mixed_frames(const char *devargs, bool mixed_marks, bool compresses)
{
	struct sim_account before, after;
	uint64_t bytes;

	flow_port = port_open_paused(
		(struct port_options){.devargs = devargs, .rx_offloads = RX_CHECKSUMS});
	for (size_t i = 0; mixed_marks && i < RTE_DIM(marks); i++)
		add_rule(0, TO_UDP_PORT(100 + i), ACTIONS(MARK(marks[i]), QUEUE(0)));
	before = account(0);
	for (unsigned int first = 0; first < BATCH * BATCHES; first += BATCH) {
		struct rte_mbuf *packets[BATCH];

		for (unsigned int i = 0; i < BATCH; i++) {
			struct frame frame = nth_frame(first + i, mixed_marks);

			inject_frame(&frame);
		}
		sim->step();
		for (unsigned int count = 0, most; count < BATCH; count += most) {
			most = RTE_MIN(4 + 4 * random_below(4), BATCH - count);
			CHECK_EQUAL(rte_eth_rx_burst(flow_port.id, 0, &packets[count], most), most);
		}
		for (unsigned int i = 0; i < BATCH; i++) {
			struct frame frame = nth_frame(first + i, mixed_marks);
			size_t rule = (first + i) % (RTE_DIM(marks) + 1);
			bool marked = mixed_marks && rule < RTE_DIM(marks);

			check_frame(packets[i], &frame, RX_CHECKSUMS);
			CHECK_EQUAL((packets[i]->ol_flags & RTE_MBUF_F_RX_FDIR_ID) != 0, marked);
			CHECK(!marked || packets[i]->hash.fdir.hi == marks[rule]);
		}
		rte_pktmbuf_free_bulk(packets, BATCH);
	}
	after = account(0);
	CHECK_EQUAL(port_stats(&flow_port).ibytes, BATCH * BATCHES * (SHORTEST_FRAME + 4));
	CHECK_EQUAL(after.rx_compressed_frames - before.rx_compressed_frames,
		    compresses ? BATCH * BATCHES : 0);
	port_close(&flow_port);
	bytes = (after.rx_bus.up - before.rx_bus.up) / (BATCH * BATCHES);
	printf("%s: %" PRIu64 " bus bytes\n", devargs, bytes);
	return bytes;
}

SCENARIO(compression_goes_on_across_protocols, .needs = "direct cx5", .tags = "once")
{
	CHECK(3 * receive_mixed_frames("rxq_cqe_comp_en=4", false, true) <
	      2 * receive_mixed_frames("rxq_cqe_comp_en=1", false, false));
}

SCENARIO(compression_goes_on_across_marks, .needs = "direct cx5", .tags = "once")
{
	CHECK(3 * receive_mixed_frames("rxq_cqe_comp_en=2", true, true) <
	      2 * receive_mixed_frames("rxq_cqe_comp_en=1", true, false));
}

SCENARIO(other_mini_cqes_give_way_to_the_hash, .needs = "direct cx5", .tags = "once")
{
	struct port port =
		port_open_paused((struct port_options){.devargs = "rxq_cqe_comp_en=4",
						       .queues = 2,
						       .rx_offloads = RTE_ETH_RX_OFFLOAD_RSS_HASH});
	struct frame frame = frame_of(4, IPPROTO_UDP);
	struct rte_mbuf *packets[BATCH];
	uint32_t hash = frame_hash(&frame, rss_key, true);

	for (int i = 0; i < BATCH; i++)
		inject_frame(&frame);
	sim->step();
	CHECK_EQUAL(rte_eth_rx_burst(port.id, hash % 2, packets, BATCH), BATCH);
	for (int i = 0; i < BATCH; i++)
		CHECK((packets[i]->ol_flags & RTE_MBUF_F_RX_RSS_HASH) &&
		      packets[i]->hash.rss == hash);
	rte_pktmbuf_free_bulk(packets, BATCH);
	port_close(&port);

	sim->withhold(0, SIM_FEATURE_MINI_CQE_TAGS);
	receive_mixed_frames("rxq_cqe_comp_en=4", false, false);
	sim->withhold(0, SIM_FEATURE_DEVX);
	receive_mixed_frames("rxq_cqe_comp_en=2", true, false);
}
