/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * How tests and benchmarks read, step and upset the software cards of their own
 * process. This header is not installed and promises no stability.
 */
#ifndef SIM_CONTROL_H
#define SIM_CONTROL_H

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Modelled PCIe bytes, of all of a card's ports. They are exact if it steps after each burst. */
struct sim_bus_bytes {
	uint64_t up; /* towards the host */
	uint64_t down;
};

/* A card's own account. It outlives the contexts that were opened on the card. */
struct sim_account {
	/* Alive now. */
	uint64_t contexts;
	uint64_t objects;      /* of every kind, without the contexts */
	uint64_t verbs_mrs;    /* mkeys made by ibv_reg_mr */
	uint64_t devx_mkeys;   /* mkeys made by CREATE_MKEY */
	uint64_t pinned_bytes; /* mkeys, umems and rings, charged as the kernel does */
	/* Totals since the process began. */
	uint64_t reclaimed_objects; /* still alive when their context was closed; not UARs */
	uint64_t commands;
	uint64_t verbs_registrations;
	uint64_t send_wqes;
	uint64_t empw_wqes;
	uint64_t inlined_frames; /* with at least one byte in the WQE */
	uint64_t tx_frames;
	uint64_t rx_frames;
	uint64_t rx_compressed_frames;
	uint64_t rx_no_buffer;
	uint64_t rx_no_rule;
	uint64_t error_completions;
	uint64_t rx_oversize;  /* longer than the netdev's MTU allows */
	uint64_t rx_not_ready; /* steered to a queue in the reset or error state */
	uint64_t tso_wqes;
	uint64_t vlan_insertions; /* by the Ethernet segment */
	uint64_t looped_frames;	  /* that turned round inside the card */
	uint64_t lost_to_link;	  /* sent or arriving while the link was down */
	uint64_t rx_not_listed;	  /* for an address that a virtual function does not have */
	uint64_t wide_cqs;	  /* made with CQEs of 128 bytes */
	uint64_t rx_fillers;
	uint64_t uncached_sqs; /* made on a UAR without write combining */
	uint64_t software_parsed_frames;
	uint64_t lro_timeout_us; /* of the latest TIR that has LRO */
	struct sim_bus_bytes rx_bus;
	struct sim_bus_bytes tx_bus;
};

struct sim_key {
	uint64_t start;
	uint64_t length;
	uint32_t key;
	uint32_t pd_number;
	uint32_t access; /* IBV_ACCESS_*, without relaxed ordering */
	bool relaxed_read;
	bool relaxed_write;
	bool devx;
};

/* What a card can be made to lack. It then neither reports nor accepts it. A mask has 64 bits. */
enum sim_feature {
	SIM_FEATURE_DEVX = 1 << 0,
	SIM_FEATURE_EMPW = 1 << 1,
	SIM_FEATURE_CQE_COMPRESSION = 1 << 2,
	SIM_FEATURE_RELAXED_READ = 1 << 3,
	SIM_FEATURE_RELAXED_WRITE = 1 << 4,
	/* Without this, a frame's first 18 bytes must be in its WQE, as on ConnectX-4 Lx. */
	SIM_FEATURE_HEADER_BY_POINTER = 1 << 5,
	/* Without this, the caller counts as lacking CAP_NET_RAW. */
	SIM_FEATURE_NET_RAW = 1 << 6,
	/* Without this, the card is an untrusted virtual function: it gets only its addresses. */
	SIM_FEATURE_PROMISCUOUS = 1 << 7,
	SIM_FEATURE_TSO = 1 << 8,
	/* Both ways. TSO goes with it. */
	SIM_FEATURE_CHECKSUM = 1 << 14,
	/* The page that shows the time, which Linux maps only where pages have 4 KiB. */
	SIM_FEATURE_CLOCK = 1 << 15,
	/* Without this, a cache line has 128 bytes, and so has a CQE by default. */
	SIM_FEATURE_SHORT_CACHE_LINE = 1 << 16,
	/* Without this, a queue changes state only if the kernel names the one that it is in. */
	SIM_FEATURE_LENIENT_RESET = 1 << 17,
	/* Without this, the ports are in InfiniBand mode. */
	SIM_FEATURE_ETHERNET = 1 << 18,
	/* A ConnectX-3 has it only if mlx4_core was loaded with log_num_mgm_entry_size=-1. */
	SIM_FEATURE_FLOW_STEERING = 1 << 19,
	/* By the Ethernet segment. A tag in an inline header always works. */
	SIM_FEATURE_VLAN_INSERT = 1 << 9,
	SIM_FEATURE_VLAN_STRIP = 1 << 10,
	SIM_FEATURE_KEEP_FCS = 1 << 11,
	SIM_FEATURE_CQE_128_COMPRESSION = 1 << 12,
	/* Without this, a ConnectX-3's CQEs are 32 bytes apart, not 64. */
	SIM_FEATURE_LARGE_CQE = 1 << 13,
	/* The hw_counters folder in sysfs. Only --without can take it away. */
	SIM_FEATURE_HW_COUNTERS = 1 << 20,
	/* Without this, the firmware refuses ALLOC_Q_COUNTER. */
	SIM_FEATURE_QUEUE_COUNTERS = 1 << 21,
	/* Without this, the firmware refuses QUERY_NIC_VPORT_CONTEXT. */
	SIM_FEATURE_VPORT_QUERY = 1 << 22,
	/* Without this, the kernel offers no WQs, as mlx5_ib in dual-port RoCE mode. */
	SIM_FEATURE_WQS = 1 << 30,
	/* Multi-packet Rx. */
	SIM_FEATURE_STRIDING_RQ = 1 << 23,
	/* Without this, a striding WQE has at least 512 strides. */
	SIM_FEATURE_FEW_STRIDES = 1 << 24,
	/* Mini-CQEs with a stride index, which are formats 2, 3 and 4. */
	SIM_FEATURE_MINI_CQE_STRIDES = 1 << 25,
	/* Mini-CQEs with a flow tag or header types, which are formats 2 and 4. */
	SIM_FEATURE_MINI_CQE_TAGS = 1 << 26,
	/* Padding a received frame to the end of its cache line. */
	SIM_FEATURE_END_PADDING = 1 << 27,
	/* Without this, what the card writes is in no cache. Only --without can take it away. */
	SIM_FEATURE_DDIO = 1 << 28,
	/* Checksums, packet types and TSO inside the tunnels that the parser knows. */
	SIM_FEATURE_TUNNELS = UINT64_C(1) << 32,
	/* The offsets of a packet's headers in its send WQE, which serve any tunnel. */
	SIM_FEATURE_SOFTWARE_PARSER = UINT64_C(1) << 33,
	SIM_FEATURE_LRO = UINT64_C(1) << 34,
	/* Without this, the firmware warns against keeping the FCS while rules remove tunnels. */
	SIM_FEATURE_FCS_WITH_DECAP = UINT64_C(1) << 35,
	/* Steering memory and looped QPs, which libmlx5 needs for any table but the root. */
	SIM_FEATURE_SOFTWARE_STEERING = UINT64_C(1) << 40,
	/* Without this, the caller counts as lacking CAP_SYS_RAWIO, and gets no steering memory. */
	SIM_FEATURE_SYS_RAWIO = UINT64_C(1) << 41,
	/* Flow counters in bulks, and their dump to memory. */
	SIM_FEATURE_BULK_COUNTERS = UINT64_C(1) << 42,
	/* The metadata registers C1 to C7. */
	SIM_FEATURE_C_REGISTERS = UINT64_C(1) << 43,
	/* What the parser knows only by a profile in the firmware. MPLS is that over GRE and UDP.
	 */
	SIM_FEATURE_MPLS = UINT64_C(1) << 44,
	SIM_FEATURE_ICMP = UINT64_C(1) << 45,
	SIM_FEATURE_GTP = UINT64_C(1) << 46,
	SIM_FEATURE_GENEVE = UINT64_C(1) << 47,
	SIM_FEATURE_VXLAN_GPE = UINT64_C(1) << 48,
};

enum sim_direction {
	SIM_RX,
	SIM_TX,
};

/* A failure that no CQE reports. Only an event does. */
enum sim_queue_fault {
	/*
	 * The queue's CQ fails, and takes no CQE ever again. A queue that needs one enters the
	 * error state, also after a reset. Verbs reports IBV_EVENT_CQ_ERR, and DevX event 0x04.
	 */
	SIM_CQ_ERROR,
	/*
	 * The queue enters the error state and flushes nothing, until it is reset. Verbs reports
	 * IBV_EVENT_QP_FATAL or IBV_EVENT_WQ_FATAL, and DevX event 0x05. As in Linux, a
	 * ConnectX-3's WQ reports nothing.
	 */
	SIM_QUEUE_FATAL,
};

/* Ways in which a port loses a frame, and counts it. */
enum sim_port_loss {
	SIM_LOSS_NONE,
	SIM_LOSS_BAD_FCS,
	SIM_LOSS_BAD_LENGTH_FIELD,
	SIM_LOSS_UNDERSIZE,
	SIM_LOSS_FRAGMENT,
	SIM_LOSS_CONGESTION, /* its own buffer is full */
	/* This takes only frames that are too long for their WQE, in place of an error CQE. */
	SIM_LOSS_SMALL_BUFFER,
	SIM_LOSS_TX_ERROR, /* the only one for sent frames */
	SIM_PORT_LOSSES,
};

/* What a real card may do, and this one does only when it is told to. At first all is zero. */
struct sim_quirks {
	/* On a CQ with compression, like Rx errors share a session, whose title is an error CQE. */
	bool compress_errors;
	/* A filler may be a session's last mini-CQE, in formats 3 and 4. */
	bool compress_fillers;
	/* Unless this is 0, sessions end early, at points that depend on it alone. */
	unsigned int session_seed;
	/*
	 * An SQ stays up to this many WQEBBs behind its driver, and a CQ's memory this many writes
	 * behind the card. Each catches up in the first step() that brings it nothing new, or
	 * within 4 ms of that under the cards' thread.
	 */
	unsigned int tx_lag;
	unsigned int cqe_lag;
	/*
	 * A ConnectX-3 runs a WQE as soon as its first word is written, without a doorbell. It also
	 * fetches 2 KB ahead: a later WQEBB of a WQE that changes while it has no stamp is a
	 * violation.
	 */
	bool eager_fetch;
	/*
	 * Writes to steering memory wait until one behind them asks for a CQE, which only
	 * mlx5dv_dr_domain_sync() makes sure of. Else they land in the second step(), or within 6
	 * ms.
	 */
	bool late_steering;
	/*
	 * An RQ has the LRO and the tunnel offloads of the TIR that was last made for it, whichever
	 * TIR a frame comes by.
	 */
	bool last_tir_wins;
	/*
	 * In a striding RQ, what LRO has joined takes no spare stride. Its CQE waits until another
	 * has overtaken it and a third is due, or until its WQE ends.
	 */
	bool late_lro;
	/* Every frame is lost in this way. */
	enum sim_port_loss loss;
};

/*
 * On a ConnectX-3, `card` is the card's first port. Add the number of cards for its second
 * port, which has its own wire, frame counts and failing WQEs.
 */
struct sim_control {
	void (*account)(unsigned int card, struct sim_account *account);
	/* Fills at most max entries, and returns the number of live mkeys. */
	size_t (*keys)(unsigned int card, struct sim_key *keys, size_t max);

	/* While paused, the cards' thread sleeps, and frames move only in step(). */
	void (*pause)(bool paused);
	/* On the caller's thread: send all that is posted, then receive all that has arrived. */
	void (*step)(void);
	/* Puts a frame on the wire towards a card. False when the wire is full. */
	bool (*inject)(unsigned int card, const void *frame, size_t length);
	/* While unplugged, a card's sent frames are read, counted and then lost. */
	void (*unplug)(unsigned int card, bool unplugged);
	/*
	 * Bounds compression sessions to max_frames (below 2: none are made), and says
	 * whether one may run across the end of its ring. At first: 32 and no.
	 */
	void (*shape_compression)(unsigned int card, unsigned int max_frames, bool wrap);

	/* Takes a mask of enum sim_feature. Call it before the card is opened. */
	void (*withhold)(unsigned int card, uint64_t features);
	/* Whether none of these is withheld, by the call above or by --without. */
	bool (*has)(unsigned int card, uint64_t features);
	/* The most bytes that the process may pin. At first UINT64_MAX. */
	void (*set_lock_limit)(uint64_t bytes);
	/*
	 * Fails the nth command from now (1 is the next, 0 disarms) with this errno.
	 * Commands that destroy or free are neither counted nor failed.
	 * Returns whether the failure armed before was still waiting.
	 */
	bool (*fail_command)(unsigned int card, unsigned int nth, int error);
	/*
	 * Ends the nth WQE from now (1 is the next) in an error CQE
	 * with this syndrome, which puts its queue into the error state.
	 */
	void (*fail_descriptor)(unsigned int card, enum sim_direction direction, unsigned int nth,
				uint8_t syndrome);
	/* The card disappears, as after a hot unplug. */
	void (*remove)(unsigned int card);
	/*
	 * Pulls or plugs the cable, for every process: the netdev loses or gains its carrier, and
	 * so does that of a paired card. Returns once the kernel says so.
	 */
	void (*set_cable)(unsigned int card, bool plugged);
	/*
	 * Holds every thread of this process still, but for the caller and the cards' own, or lets
	 * them go. Returns whether all obeyed. One may hold any lock, so do little meanwhile.
	 */
	bool (*freeze)(bool frozen);
	/*
	 * Fails a working queue, or returns false if there is no such one. Queues count from 0 in
	 * the order in which they were made. Only ready ones count, and no RQ that never had a WQE.
	 */
	bool (*fail_queue)(unsigned int card, enum sim_direction direction, unsigned int queue,
			   enum sim_queue_fault fault);
	void (*set_quirks)(unsigned int card, const struct sim_quirks *quirks);
	/*
	 * Calls the function, and step() after each of its instructions, so that the card sees
	 * every store in its order. It must not allocate or run a command. False on any but an x86
	 * processor.
	 */
	bool (*interleave)(void (*function)(void *), void *argument);
};

/* NULL when the process does not run under pinion-sim. */
static inline const struct sim_control *
sim_control_find(void)
{
	return (const struct sim_control *)dlsym(RTLD_DEFAULT, "pinion_sim_control");
}

#endif /* SIM_CONTROL_H */
