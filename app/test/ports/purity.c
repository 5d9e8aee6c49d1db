/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Single-steps the bursts with the x86 trap flag. A burst may not make a system call, take or
 * wait for a lock, or leave the driver for anything but a copy or the application's own code.
 * That rules out allocating too.
 */

#include <link.h>
#include <signal.h>

#include <infiniband/mlx5dv.h>
#include <rte_tcp.h>

#include "rig.h"

#define TRAP_FLAG 0x100

static struct {
	uintptr_t start, end; /* of the code being watched */
	const void *allowed[8];
	bool was_inside;
	uintptr_t caller_stack; /* while an allowed function runs */
	uint64_t steps;
	const char *offence;
	const void *where;
} trace;

static int
find_code(struct dl_phdr_info *object, size_t size __rte_unused, void *address)
{
	for (int i = 0; i < object->dlpi_phnum; i++) {
		uintptr_t start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;

		if (object->dlpi_phdr[i].p_type == PT_LOAD &&
		    (uintptr_t)address - start < object->dlpi_phdr[i].p_memsz) {
			trace.start = start;
			trace.end = start + object->dlpi_phdr[i].p_memsz;
			return 1;
		}
	}
	return 0;
}

static const char *
judge_instruction(const uint8_t *code)
{
	if (code[0] == 0x0f && code[1] == 0x05)
		return "makes a system call";
	if (code[0] == 0xf3 && code[1] == 0x90)
		return "spins";
	/* A spinlock is an exchange with memory, after any size prefixes. */
	while (code[0] == 0x66 || code[0] == 0xf0 || (code[0] & 0xf0) == 0x40)
		code++;
	return (code[0] & 0xfe) == 0x86 && code[1] < 0xc0 ? "takes a spinlock" : NULL;
}

static void
on_step(int signal __rte_unused, siginfo_t *info __rte_unused, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	uintptr_t at = registers[REG_RIP], stack = registers[REG_RSP];
	bool inside = at >= trace.start && at < trace.end;
	const char *offence = inside ? judge_instruction((const uint8_t *)at) : NULL;

	if (inside && trace.caller_stack == 0)
		trace.caller_stack = stack;
	/* Leaving with the stack above where it was on entry is the return. */
	if (!inside && trace.was_inside && stack <= trace.caller_stack) {
		offence = "calls out";
		for (size_t i = 0; i < RTE_DIM(trace.allowed); i++)
			if (trace.allowed[i] == (const void *)at)
				offence = NULL;
	}
	if (offence != NULL && trace.offence == NULL) {
		trace.offence = offence;
		trace.where = (const void *)at;
		registers[REG_EFL] &= ~TRAP_FLAG;
	}
	trace.steps += inside;
	trace.was_inside = inside;
}

static __rte_noinline void
set_trap_flag(bool on)
{
	uint64_t flags = __builtin_ia32_readeflags_u64();

	trace.caller_stack = 0;
	trace.was_inside = false;
	__builtin_ia32_writeeflags_u64(on ? flags | TRAP_FLAG : flags & ~(uint64_t)TRAP_FLAG);
}

static uint16_t
traced(eth_rx_burst_t burst, void *queue, struct rte_mbuf **packets, uint16_t count)
{
	Dl_info symbol = {0};

	CHECK(dl_iterate_phdr(find_code, (void *)burst));
	set_trap_flag(true);
	count = burst(queue, packets, count);
	set_trap_flag(false);
	if (trace.offence != NULL) {
		dladdr(trace.where, &symbol);
		FAIL("a burst %s, in %s of %s", trace.offence,
		     symbol.dli_sname == NULL ? "a function" : symbol.dli_sname, symbol.dli_fname);
	}
	return count;
}

static void
traced_round(const struct port *port, struct rte_mbuf **packets, uint16_t count)
{
	const struct rte_eth_fp_ops *ops = &rte_eth_fp_ops[port->id];
	struct rte_mbuf *received[64];

	CHECK_EQUAL(traced(ops->tx_pkt_burst, ops->txq.data[0], packets, count), count);
	sim->step();
	count = traced(ops->rx_pkt_burst, ops->rxq.data[0], received, RTE_DIM(received));
	rte_pktmbuf_free_bulk(received, count);
	write_off(port->stream);
}

/* Any argument turns every offload on, and makes frames span several buffers. */
static struct port
open_traced_port(void)
{
	struct port_options options = {.descriptors = 128,
				       .tx_offloads = RTE_ETH_TX_OFFLOAD_MULTI_SEGS};

	if (argument[0] == '\0')
		return port_open(options);
	options.descriptors = 1024;
	options.pool = pool_new(4096, RTE_PKTMBUF_HEADROOM + LONG_FRAME, 0);
	options.rx_offloads = RTE_ETH_RX_OFFLOAD_CHECKSUM | RTE_ETH_RX_OFFLOAD_VLAN_STRIP |
			      RTE_ETH_RX_OFFLOAD_SCATTER | RTE_ETH_RX_OFFLOAD_TIMESTAMP;
	options.tx_offloads |= RTE_ETH_TX_OFFLOAD_IPV4_CKSUM | RTE_ETH_TX_OFFLOAD_UDP_CKSUM |
			       RTE_ETH_TX_OFFLOAD_TCP_TSO | RTE_ETH_TX_OFFLOAD_VLAN_INSERT;
	return port_open(options);
}

/* Gives each packet a tag and checksums, and turns the long ones into TCP for segmentation. */
static void
ask_for_offloads(struct rte_mbuf **packets, size_t count)
{
	for (size_t i = 0; i < count && argument[0] != '\0'; i++) {
		struct rte_mbuf *m = packets[i];
		struct rte_ipv4_hdr *ip = rte_pktmbuf_mtod_offset(m, void *, RTE_ETHER_HDR_LEN);
		struct rte_tcp_hdr *tcp = (void *)(ip + 1);

		m->ol_flags |= RTE_MBUF_F_TX_VLAN | RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM;
		m->tx_offload = rte_mbuf_tx_offload(RTE_ETHER_HDR_LEN, sizeof(*ip), sizeof(*tcp),
						    700, 0, 0, 0);
		if (m->pkt_len < 1000 || i % 3 == 0)
			continue;
		m->ol_flags |= RTE_MBUF_F_TX_TCP_SEG;
		ip->next_proto_id = IPPROTO_TCP;
		tcp->data_off = sizeof(*tcp) / 4 << 4;
	}
}

SCENARIO(bursts_are_pure, .needs = "direct", .tags = "once", .memory = "huge")
{
	struct port port = open_traced_port();
	struct rte_mempool *late = POOL(256);
	char *heap = rte_malloc(NULL, 8 * MIB, 0), *unknown = area_new(PAGE),
	     *mapped = area_mappable(PAGE);
	struct rte_mbuf *probe = segment_at(late, unknown, 1, NULL), *packets[40];
	const struct rte_mempool_ops *ops = rte_mempool_get_ops(late->ops_index);
	const void *allowed[] = {dlsym(RTLD_DEFAULT, "memcpy"),
				 dlsym(RTLD_DEFAULT, "memmove"),
				 dlsym(RTLD_DEFAULT, "memset"),
				 ops->enqueue,
				 ops->dequeue,
				 probe->shinfo->free_cb};

	memcpy(trace.allowed, allowed, sizeof(allowed));
	rte_pktmbuf_free(probe);
	CHECK_OK(sigaction(SIGTRAP,
			   &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO},
			   NULL));
	CHECK_OK(dma_map(&port, mapped, PAGE));
	pause_card(true);
	for (size_t round = 0; round < 8; round++) {
		for (size_t i = 0; i < 34; i++)
			packets[i] = packet(port.stream, port.pool, round % 2 ? 64 : LONG_FRAME);
		packets[34] = packet(port.stream, late, LONG_FRAME);
		packets[35] = packet_at(port.stream, heap + round * MIB, LONG_FRAME);
		packets[36] = packet_at(port.stream, unknown, LONG_FRAME);
		packets[37] = packet_at(port.stream, mapped, LONG_FRAME);
		packets[38] =
			fill(port.stream, chain(segment(late, 100), segment(port.pool, 1000)));
		packets[39] = segment(late, 0);
		ask_for_offloads(packets, RTE_DIM(packets) - 1);
		sim->shape_compression(0, round % 3 * 16, true);
		traced_round(&port, packets, RTE_DIM(packets));
	}

	/* Errors in both directions. */
	sim->fail_descriptor(0, SIM_RX, 1, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	sim->fail_descriptor(0, SIM_TX, 2, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	for (int i = 0; i < 3; i++) {
		packets[0] = packet(port.stream, late, LONG_FRAME);
		traced_round(&port, packets, i < 2);
	}
	rte_pktmbuf_free(packets[0]);
	WAIT_FOR(xstat(&port, "tx_queue_recoveries") + xstat(&port, "rx_queue_recoveries") == 2);
	traced_round(&port, packets, 0);
	CHECK(trace.steps > 5000 && xstat(&port, "mr_misses") >= 8);

	port_close(&port);
	if (port.options.pool != NULL)
		pool_free(port.options.pool);
	pool_free(late);
	rte_free(heap);
	area_free(unknown, PAGE);
	area_free(mapped, PAGE);
}
