/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The firmware's commands. A field is its offset and width in bits, counted from the
 * start of the big-endian mailbox, as in the kernel's mlx5_ifc.h and DPDK's mlx5_prm.h.
 */
#ifndef SIM_MAILBOX_H
#define SIM_MAILBOX_H

#include <stdint.h>

struct field {
	uint32_t offset;
	uint32_t width;
};

#define FIELD(offset, width) ((struct field){offset, width})

enum firmware_opcode {
	OP_QUERY_HCA_CAP = 0x100,
	OP_CREATE_MKEY = 0x200,
	OP_CREATE_CQ = 0x400,
	OP_QUERY_NIC_VPORT_CONTEXT = 0x754,
	OP_ALLOC_Q_COUNTER = 0x771,
	OP_QUERY_Q_COUNTER = 0x773,
	OP_ALLOC_PD = 0x800,
	OP_ALLOC_TRANSPORT_DOMAIN = 0x816,
	OP_CREATE_TIR = 0x900,
	OP_CREATE_SQ = 0x904,
	OP_MODIFY_SQ = 0x905,
	OP_CREATE_RQ = 0x908,
	OP_MODIFY_RQ = 0x909,
	OP_CREATE_TIS = 0x912,
	OP_QUERY_TIS = 0x915,
	OP_CREATE_RQT = 0x916,
	OP_MODIFY_RQT = 0x917,
};

enum firmware_status {
	STATUS_OK = 0,
	STATUS_BAD_PARAMETER = 0x3,
	STATUS_BAD_RESOURCE = 0x5,
	STATUS_OVER_LIMIT = 0x8,
	STATUS_BAD_STATE = 0x9,
	STATUS_BAD_INPUT_LENGTH = 0x50,
};

enum {
	MAILBOX_HEADER_BYTES = 0x10,
	/* The commands that carry a context all have this size, before any list. */
	CONTEXT_COMMAND_BYTES = 0x110,
	TIS_COMMAND_BYTES = 0xc0,
	COUNTER_QUERY_BYTES = 0x20,
	CAPABILITY_REPLY_BYTES = 0x1010,
	TIR_KEY_AT = 0x48,
};

#define IN_OPCODE FIELD(0x0, 16)
#define IN_TUNNEL_ID FIELD(0x20, 16)
#define IN_MODIFIER FIELD(0x30, 16)
#define IN_CURRENT_STATE FIELD(0x40, 4)
#define IN_NUMBER FIELD(0x48, 24)
#define IN_CHANGES FIELD(0x80, 64)
#define OUT_STATUS FIELD(0x0, 8)
#define OUT_NUMBER FIELD(0x48, 24)

#define CAP(offset, width) FIELD(0x80 + (offset), width)
#define CAP_LOG_MAX_QP_SIZE CAP(0x88, 8)
#define CAP_LOG_MAX_QP CAP(0x9b, 5)
#define CAP_LOG_MAX_CQ_SIZE CAP(0xc8, 8)
#define CAP_LOG_MAX_CQ CAP(0xdb, 5)
#define CAP_RELAXED_WRITE CAP(0xe8, 1)
#define CAP_RELAXED_READ CAP(0xe9, 1)
#define CAP_LOG_MAX_MKEY CAP(0xea, 6)
#define CAP_LOG_MAX_MKEY_SIZE CAP(0x109, 7)
#define CAP_VPORTS CAP(0x1a3, 1)
#define CAP_PORT_TYPE CAP(0x1b6, 2)
#define CAP_PORTS CAP(0x1b8, 8)
#define CAP_CQE_VERSION CAP(0x1fc, 4)
#define CAP_ETHERNET_OFFLOADS CAP(0x21c, 1)
#define CAP_LOG_PAGE_SIZE CAP(0x258, 8)
#define CAP_LOG_MAX_PD CAP(0x32b, 5)
#define CAP_LOG_MAX_RQT_SIZE CAP(0x393, 5)
#define CAP_LOG_MAX_WQ_SIZE CAP(0x3db, 5)
#define CAP_CLOCK_MHZ CAP(0x4c0, 32)
#define CAP_CLOCK_KHZ CAP(0x4e0, 32)
#define CAP_CQE_128_COMPRESSION CAP(0x5be, 1)
#define CAP_CQE_COMPRESSION CAP(0x5bf, 1)
#define CAP_MAX_COMPRESSED CAP(0x5d0, 16)
#define ETHERNET_CAP_CHECKSUM CAP(0x0, 1)
#define ETHERNET_CAP_VLAN_STRIP CAP(0x1, 1)
#define ETHERNET_CAP_VLAN_INSERT CAP(0x7, 1)
#define ETHERNET_CAP_LOG_MAX_TSO CAP(0xb, 5)
#define ETHERNET_CAP_INLINE_MODE CAP(0x12, 2)
#define ETHERNET_CAP_LOG_RSS_TABLE CAP(0x14, 4)
#define ETHERNET_CAP_KEEP_FCS CAP(0x19, 1)
#define ETHERNET_CAP_EMPW CAP(0x1a, 1)
#define VPORT_INLINE_MODE FIELD(0x85, 3)

#define MKEY(offset, width) FIELD(0x80 + (offset), width)
#define MKEY_FREE MKEY(0x1, 1)
#define MKEY_MODE_HIGH MKEY(0x3, 3)
#define MKEY_RELAXED_WRITE MKEY(0xd, 1)
#define MKEY_ATOMIC MKEY(0x11, 1)
#define MKEY_REMOTE_WRITE MKEY(0x12, 1)
#define MKEY_REMOTE_READ MKEY(0x13, 1)
#define MKEY_LOCAL_WRITE MKEY(0x14, 1)
#define MKEY_LOCAL_READ MKEY(0x15, 1)
#define MKEY_MODE_LOW MKEY(0x16, 2)
#define MKEY_QP MKEY(0x20, 24)
#define MKEY_VARIANT MKEY(0x38, 8)
#define MKEY_WHOLE_SPACE MKEY(0x60, 1)
#define MKEY_SIGNATURE MKEY(0x61, 1)
#define MKEY_PD MKEY(0x68, 24)
#define MKEY_START MKEY(0x80, 64)
#define MKEY_LENGTH MKEY(0xc0, 64)
#define MKEY_OCTWORDS MKEY(0x1a0, 32)
#define MKEY_RELAXED_READ MKEY(0x1d9, 1)
#define MKEY_LOG_PAGE_SIZE MKEY(0x1db, 5)
#define MKEY_ACTUAL_OCTWORDS FIELD(0x300, 32)
#define MKEY_UMEM FIELD(0x320, 32)
#define MKEY_UMEM_OFFSET FIELD(0x340, 64)

#define CQ(offset, width) FIELD(0x80 + (offset), width)
#define CQ_ENTRY_SIZE CQ(0x8, 3)
#define CQ_COLLAPSED CQ(0xb, 1)
#define CQ_IGNORE_OVERRUN CQ(0xe, 1)
#define CQ_COMPRESS CQ(0x11, 1)
#define CQ_MINI_FORMAT CQ(0x12, 2)
#define CQ_COMPRESSED_LAYOUT CQ(0x19, 7)
#define CQ_RECORD_UMEM CQ(0x20, 32)
#define CQ_MINI_FORMAT_HIGH CQ(0x5c, 2)
#define CQ_LOG_SIZE CQ(0x63, 5)
#define CQ_UAR CQ(0x68, 24)
#define CQ_RECORD_OFFSET CQ(0x1c0, 64)
#define CQ_RING_OFFSET FIELD(0x280, 64)
#define CQ_RING_UMEM FIELD(0x2c0, 32)

/* Where the contexts of queues, tables, TIRs and TISes start. */
#define CONTEXT(offset, width) FIELD(0x100 + (offset), width)
#define QUEUE_STATE CONTEXT(0x8, 4)
#define QUEUE_HAIRPIN CONTEXT(0xe, 1)
#define QUEUE_REAL_TIME CONTEXT(0x1a, 1)
#define QUEUE_USER_INDEX CONTEXT(0x28, 24)
#define QUEUE_CQ CONTEXT(0x48, 24)
#define SQ_FLUSH_IN_ERROR CONTEXT(0x3, 1)
#define SQ_ALLOW_MULTI_PACKET CONTEXT(0x4, 1)
#define SQ_TIS CONTEXT(0x168, 24)
#define RQ_SCATTER_FCS CONTEXT(0x2, 1)
#define RQ_KEEP_VLAN CONTEXT(0x3, 1)
#define RQ_MEMORY_TYPE CONTEXT(0x4, 4)
#define RQ_FLUSH_IN_ERROR CONTEXT(0xd, 1)
#define RQ_COUNTER CONTEXT(0x60, 8)
#define WQ(offset, width) CONTEXT(0x180 + (offset), width)
#define WQ_TYPE WQ(0x0, 4)
#define WQ_PD WQ(0x48, 24)
#define WQ_UAR WQ(0x68, 24)
#define WQ_RECORD_OFFSET WQ(0x80, 64)
#define WQ_LOG_STRIDE WQ(0x10c, 4)
#define WQ_LOG_SIZE WQ(0x11b, 5)
#define WQ_RECORD_UMEM WQ(0x140, 32)
#define WQ_RING_UMEM WQ(0x160, 32)
#define WQ_RING_OFFSET WQ(0x180, 64)
#define RQT_CAPACITY CONTEXT(0xb0, 16)
#define RQT_SIZE CONTEXT(0xd0, 16)
#define RQT_ENTRY(index) CONTEXT(0x788 + 32 * (index), 24)
#define TIR_INDIRECT CONTEXT(0x20, 4)
#define TIR_LRO CONTEXT(0x94, 4)
#define TIR_QUEUE CONTEXT(0xe8, 24)
#define TIR_SYMMETRIC CONTEXT(0x100, 1)
#define TIR_TABLE CONTEXT(0x108, 24)
#define TIR_HASH_FUNCTION CONTEXT(0x120, 4)
#define TIR_SELF_LOOPBACK CONTEXT(0x126, 2)
#define TIR_HASH_IPV6 CONTEXT(0x280, 1)
#define TIR_HASH_UDP CONTEXT(0x281, 1)
#define TIR_HASH_FIELDS CONTEXT(0x282, 30)
#define TIR_INNER_HASH_FIELDS CONTEXT(0x2a2, 30)
#define TRANSPORT_DOMAIN CONTEXT(0x128, 24)
#define TIS_OUT_TRANSPORT_DOMAIN FIELD(0x1a8, 24)

#define COUNTER_CLEAR FIELD(0xc0, 1)
#define COUNTER_NUMBER FIELD(0xf8, 8)
#define COUNTER_OUT_OF_BUFFER FIELD(0x180, 32)

#endif /* SIM_MAILBOX_H */
