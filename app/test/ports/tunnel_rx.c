/* SPDX-License-Identifier: BSD-3-Clause */

/* What a received mbuf says of a tunnelled frame. check_frame() holds all of it to the truth. */

#include "rules.h"
#include "tunnels.h"

#define MOST_AT_ONCE 40

struct sample {
	struct tunnel tunnel;
	struct frame frame;
};

/* Some frames have no tunnel, and some have one that no card knows. */
static void
randomize_sample(struct sample *sample)
{
	struct tunnel *tunnel = &sample->tunnel;

	*tunnel = (struct tunnel){
		.kind = random_below(TUNNEL_KINDS),
		.id = random_below(2) * random_below(1 << 20),
		.options = 4 * random_below(3),
		.bare = random_below(2),
		.udp_checksum = random_below(2),
		.inner = random_frame(),
	};
	tunnel->inner.payload %= 1000;
	tunnel->inner.bad_l3 = random_below(5) == 0;
	tunnel->inner.bad_l4 = random_below(5) == 0;
	if (tunnel->inner.ip_version == 0)
		tunnel->kind = TUNNEL_VXLAN;
	sample->frame = random_below(6) == 0 ? tunnel->inner :
					       frame_around(tunnel, random_below(2) ? 4 : 6);
	sample->frame.tagged = random_below(4) == 0;
	sample->frame.ip_options = random_below(6) == 0 ? 8 : 0;
	sample->frame.bad_l3 = random_below(5) == 0;
	sample->frame.bad_l4 = random_below(5) == 0;
}

static void
run_traffic(const struct port *port, unsigned int rounds,
	    void (*inspect)(const struct rte_mbuf *m, const struct frame *frame))
{
	static struct sample samples[MOST_AT_ONCE];

	for (unsigned int round = 0; round < repeats(rounds, 30 * rounds); round++) {
		uint16_t count = 1 + random_below(MOST_AT_ONCE), done = 0;

		for (uint16_t i = 0; i < count; i++) {
			if (i == 0 || random_below(round % 2 ? 10 : 1) == 0)
				randomize_sample(&samples[i]);
			else
				samples[i] = samples[i - 1];
			inject_frame(&samples[i].frame);
		}
		sim->step();
		for (unsigned int polls = 0; done < count; polls++) {
			struct rte_mbuf *packets[32];
			uint16_t taken = rte_eth_rx_burst(port->id, 0, packets,
							  1 + random_below(RTE_DIM(packets)));

			CHECK(done + taken <= count && polls < 1000);
			for (uint16_t i = 0; i < taken; i++, done++) {
				check_frame(packets[i], &samples[done].frame,
					    port->options.rx_offloads);
				inspect(packets[i], &samples[done].frame);
			}
			rte_pktmbuf_free_bulk(packets, taken);
		}
	}
}

static void
check_outer_view(const struct rte_mbuf *m, const struct frame *frame __rte_unused)
{
	CHECK(!is_seen_as_tunnel(m));
}

SCENARIO(tunnels_are_not_opened_unasked, .needs = "direct checksum", .tags = "rx mlx5")
{
	struct port port = port_open_paused((struct port_options){.rx_offloads = RX_CHECKSUMS});

	run_traffic(&port, 20, check_outer_view);
	port_close(&port);
}

static void
check_kind(const struct rte_mbuf *m, const struct frame *frame)
{
	uint32_t kind = frame->tunnel == NULL ? 0 : tunnel_type(frame->tunnel), listed[32];
	int count = rte_eth_dev_get_supported_ptypes(m->port, RTE_PTYPE_TUNNEL_MASK, listed, 32);

	CHECK_EQUAL(m->packet_type & RTE_PTYPE_TUNNEL_MASK, kind);
	if (kind == 0)
		return;
	CHECK_EQUAL((m->packet_type & RTE_PTYPE_L4_MASK) == RTE_PTYPE_L4_UDP, has_l4(frame));
	while (count > 0 && listed[count - 1] != (m->packet_type & RTE_PTYPE_TUNNEL_MASK))
		count--;
	CHECK(count > 0);
}

static void
check_outer_checksums(const struct rte_mbuf *m, const struct frame *frame)
{
	const uint64_t l4 = m->ol_flags & RTE_MBUF_F_RX_OUTER_L4_CKSUM_MASK;
	const bool opened = is_seen_as_tunnel(m);

	check_kind(m, frame);
	CHECK_EQUAL((m->ol_flags & RTE_MBUF_F_RX_OUTER_IP_CKSUM_BAD) != 0,
		    opened && frame->ip_version == 4 && frame->bad_l3);
	if (!opened || !has_l4(frame))
		CHECK_EQUAL(l4, RTE_MBUF_F_RX_OUTER_L4_CKSUM_UNKNOWN);
	else if (l4 == RTE_MBUF_F_RX_OUTER_L4_CKSUM_UNKNOWN)
		CHECK(frame->ip_version == 6 && frame->ip_options != 0);
	else
		CHECK_EQUAL(l4, frame->tunnel->udp_checksum && frame->bad_l4 ?
					RTE_MBUF_F_RX_OUTER_L4_CKSUM_BAD :
					RTE_MBUF_F_RX_OUTER_L4_CKSUM_GOOD);
}

SCENARIO(tunnel_rx_checksums, .needs = "cx5 direct checksum", .tags = "rx sample")
{
	const uint64_t offloads = RX_CHECKSUMS | RX_OUTER_CHECKSUMS;
	struct rte_mempool *small = pool_new(4096, RTE_PKTMBUF_HEADROOM + 256, 0);
	struct port port = port_open_paused((struct port_options){.rx_offloads = offloads});

	run_traffic(&port, 100, check_outer_checksums);
	port_close(&port);
	port = port_open_paused((struct port_options){
		.pool = small,
		.descriptors = 1024,
		.rx_offloads =
			offloads | RTE_ETH_RX_OFFLOAD_SCATTER |
			(sim->has(0, SIM_FEATURE_VLAN_STRIP) ? RTE_ETH_RX_OFFLOAD_VLAN_STRIP : 0)});
	run_traffic(&port, 40, check_outer_checksums);
	port_close(&port);
	pool_free(small);
}

#define TO_TUNNEL(...) PATTERN(ANY(ETH), ANY(IPV4), __VA_ARGS__)

static struct port *
open_with_rule(const struct rte_flow_item *pattern)
{
	open_flow_port(RX_CHECKSUMS);
	add_rule(0, pattern, ACTIONS(QUEUE(0)));
	return &flow_port;
}

static void
check_vxlan_alone(const struct rte_mbuf *m, const struct frame *frame)
{
	const bool ruled = frame->tunnel != NULL && frame->tunnel->kind == TUNNEL_VXLAN &&
			   frame->ip_version == 4;

	CHECK_EQUAL(is_seen_as_tunnel(m), ruled);
	if (ruled)
		CHECK_EQUAL(m->packet_type & (RTE_PTYPE_L4_MASK | RTE_PTYPE_TUNNEL_MASK),
			    RTE_PTYPE_L4_UDP | RTE_PTYPE_TUNNEL_VXLAN);
}

/* Where rules for two kinds lead to one queue, in-tree mlx5 names neither. */
static void
check_vxlan_and_gre(const struct rte_mbuf *m, const struct frame *frame)
{
	const bool ruled = frame->tunnel != NULL && frame->ip_version == 4 &&
			   (frame->tunnel->kind == TUNNEL_VXLAN || frame->protocol == IPPROTO_GRE);

	CHECK_EQUAL(is_seen_as_tunnel(m), ruled);
	if (ruled && is_pinion)
		check_kind(m, frame);
}

SCENARIO(tunnel_types_by_rule, .needs = "cx5 direct checksum devx", .tags = "rx flow mlx5")
{
	struct port *port = open_with_rule(TO_TUNNEL(ANY(UDP), ANY(VXLAN)));

	run_traffic(port, 60, check_vxlan_alone);
	add_rule(0, TO_TUNNEL(ANY(GRE)), ACTIONS(QUEUE(0)));
	run_traffic(port, 60, check_vxlan_and_gre);
	port_close(port);
}

static void
check_vxlan_is_opened(const struct port *port)
{
	const struct tunnel tunnel = {.kind = TUNNEL_VXLAN, .inner = frame_of(4, IPPROTO_TCP)};
	const struct frame frame = frame_around(&tunnel, 4);
	struct rte_mbuf *m;

	inject_frame(&frame);
	WAIT_FOR(rte_eth_rx_burst(port->id, 0, &m, 1) == 1);
	check_frame(m, &frame, RX_CHECKSUMS);
	check_vxlan_alone(m, &frame);
	rte_pktmbuf_free(m);
}

/* Other rules lead to the same queue, and a start makes the port's filters after all rules. */
SCENARIO(tunnel_types_outlast_other_tirs, .needs = "cx5 direct checksum devx", .tags = "once")
{
	struct port *port;

	sim->set_quirks(0, &(struct sim_quirks){.last_tir_wins = true});
	port = open_with_rule(TO_TUNNEL(ANY(UDP), ANY(VXLAN)));
	check_vxlan_is_opened(port);
	add_rule(0, TO_UDP_PORT(53), ACTIONS(RSS(RTE_ETH_RSS_UDP, all_queues, 2)));
	check_vxlan_is_opened(port);
	port_restart(port);
	check_vxlan_is_opened(port);
	port_close(port);
}

/* The processor may be unable to read such a pool. */
SCENARIO(outer_checksums_refuse_a_pinned_pool, .needs = "cx5 direct checksum", .tags = "once")
{
	const size_t size = (size_t)512 * PAGE;
	char *area = area_mappable(size);
	struct rte_mempool *pool = pool_pinned(area, 512, PAGE);
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){.pool = pool,
							 .descriptors = 64,
							 .rx_offloads = RX_OUTER_CHECKSUMS}));
	CHECK_OK(port_configure(&port));
	CHECK_EQUAL(port_set_up(&port), -EINVAL);
	port_close(&port);
	pool_free(pool);
	area_free(area, size);
}
