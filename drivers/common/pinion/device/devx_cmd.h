/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The few firmware commands that Pinion sends. A mailbox is an array of big-endian words. Fields
 * are given by bit offset and width, as Linux's include/linux/mlx5/mlx5_ifc.h lays them out;
 * the umem id is from DPDK's drivers/common/mlx5/mlx5_prm.h.
 */
#ifndef PINION_DEVX_CMD_H
#define PINION_DEVX_CMD_H

#include <rte_byteorder.h>

enum pinion_cmd_opcode {
	PINION_CMD_QUERY_HCA_CAP = 0x100,
	PINION_CMD_CREATE_MKEY = 0x200,
	PINION_CMD_QUERY_NIC_VPORT_CONTEXT = 0x754,
	PINION_CMD_ALLOC_PD = 0x800,
};

/* Mailbox sizes, in words. */
#define PINION_CMD_HEADER_WORDS 4
#define PINION_CMD_CAP_REPLY_WORDS (PINION_CMD_HEADER_WORDS + 1024)
#define PINION_CMD_MKEY_WORDS 68

/* Operation modifiers of QUERY_HCA_CAP: the kind, doubled, plus 1 for current values. */
#define PINION_CAPS_GENERAL 0x1
#define PINION_CAPS_ETHERNET 0x3

#define PINION_CMD_OPCODE 0x00, 16
#define PINION_CMD_MODIFIER 0x30, 16
#define PINION_REPLY_STATUS 0x00, 8
#define PINION_REPLY_SYNDROME 0x20, 32
#define PINION_REPLY_NUMBER 0x48, 24

/* These stand in the block that follows the header. */
#define PINION_IN_BODY(offset) (0x80 + (offset))
#define PINION_CAP_RELAXED_WRITE PINION_IN_BODY(0xe8), 1
#define PINION_CAP_RELAXED_READ PINION_IN_BODY(0xe9), 1
#define PINION_CAP_HAS_ETHERNET PINION_IN_BODY(0x21c), 1
#define PINION_CAP_INLINE_MODE PINION_IN_BODY(0x12), 2
#define PINION_VPORT_INLINE_MODE PINION_IN_BODY(0x05), 3
#define PINION_MKEY_RELAXED_WRITE PINION_IN_BODY(0x0d), 1
#define PINION_MKEY_REMOTE_WRITE PINION_IN_BODY(0x12), 1
#define PINION_MKEY_REMOTE_READ PINION_IN_BODY(0x13), 1
#define PINION_MKEY_LOCAL_WRITE PINION_IN_BODY(0x14), 1
#define PINION_MKEY_LOCAL_READ PINION_IN_BODY(0x15), 1
#define PINION_MKEY_ACCESS_MODE PINION_IN_BODY(0x16), 2
#define PINION_MKEY_QP_NUMBER PINION_IN_BODY(0x20), 24
#define PINION_MKEY_TAG PINION_IN_BODY(0x38), 8
#define PINION_MKEY_PD_NUMBER PINION_IN_BODY(0x68), 24
#define PINION_MKEY_START PINION_IN_BODY(0x80)
#define PINION_MKEY_LENGTH PINION_IN_BODY(0xc0)
#define PINION_MKEY_OCTWORDS PINION_IN_BODY(0x1a0), 32
#define PINION_MKEY_RELAXED_READ PINION_IN_BODY(0x1d9), 1
#define PINION_MKEY_LOG_PAGE_SIZE PINION_IN_BODY(0x1db), 5

#define PINION_MKEY_ACTUAL_OCTWORDS 0x300, 32
#define PINION_MKEY_UMEM_ID 0x320, 32

#define PINION_MKEY_MODE_PAGE_LIST 1
#define PINION_MKEY_ANY_QP 0xffffff

/* The field must still be zero. */
static inline void
pinion_cmd_set(rte_be32_t *mailbox, unsigned int offset, unsigned int width, uint32_t value)
{
	mailbox[offset / 32] |= rte_cpu_to_be_32(value << (32 - offset % 32 - width));
}

static inline void
pinion_cmd_set64(rte_be32_t *mailbox, unsigned int offset, uint64_t value)
{
	pinion_cmd_set(mailbox, offset, 32, value >> 32);
	pinion_cmd_set(mailbox, offset + 32, 32, (uint32_t)value);
}

static inline uint32_t
pinion_cmd_get(const rte_be32_t *mailbox, unsigned int offset, unsigned int width)
{
	return rte_be_to_cpu_32(mailbox[offset / 32]) << (offset % 32) >> (32 - width);
}

#endif /* PINION_DEVX_CMD_H */
