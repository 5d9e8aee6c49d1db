/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An Rx queue of the mlx5 path: a cyclic RQ and its CQ, which the bursts write and read themselves.
 */
#ifndef PINION_MLX5_RX_RXQ_H
#define PINION_MLX5_RX_RXQ_H

#include "mlx5/cq.h"
#include "queue/rxq.h"

/*
 * Bits 2 to 10 of a CQE's bytes 28 and 29 give the packet's kind. From the top, they are: good
 * checksums at L4, L3 and L2, fragment, L4 type (3 bits), and L3 type (2).
 */
#define PINION_RX_KINDS 512
#define PINION_RX_KIND_L3_OK (MLX5_CQE_L3_OK << 6)
#define PINION_RX_KIND_L4_OK (MLX5_CQE_L4_OK << 6)
/* Where a CQE has its RSS hash, which rdma-core's structure does not name. */
#define PINION_CQE_HASH_OFFSET 12
/* These are in its first byte. With the first, the kind is that of the packet in the tunnel. */
#define PINION_CQE_TUNNELLED 1u
#define PINION_CQE_OUTER_IPV6 2u
#define PINION_CQE_TUNNEL_BITS (PINION_CQE_TUNNELLED | PINION_CQE_OUTER_IPV6)

/* These are a CQE's L4 types. The card has three for TCP, by what the segment acknowledges. */
enum {
	PINION_CQE_L4_NONE,
	PINION_CQE_L4_TCP,
	PINION_CQE_L4_UDP,
	PINION_CQE_L4_TCP_EMPTY_ACK,
	PINION_CQE_L4_TCP_ACK
};

/*
 * A compression session of n packets takes n slots of the CQ. The first holds the title CQE, with
 * n as its byte count and the fields that the packets share. Arrays of eight mini-CQEs stand in
 * slots 1, 8, 16 and so on. The card leaves the other slots as they were.
 */
struct pinion_mini_cqe {
	rte_be32_t hash;
	rte_be32_t length;
};

#define PINION_MINI_CQES (sizeof(struct mlx5_cqe64) / sizeof(struct pinion_mini_cqe))

/* What a multi-packet RQ has besides; see mprq.h. */
struct pinion_mprq {
	/* NULL for an ordinary RQ. The first buffers are those of the WQEs, and the rest spares. */
	struct pinion_stride_buffers *buffers;
	uint32_t taken; /* strides */
	uint32_t wqes;
	uint32_t spare;		    /* the next to try or, while `lent`, to take */
	uint32_t attached;	    /* mbufs, to the current buffer */
	uint32_t longest_copied;    /* a longer frame is attached, if possible */
	uint32_t longest_attached;  /* in one stride, which also has the next frame's headroom */
	uint32_t longest_in_pieces; /* so much of a stride, and of an mbuf, is whole pieces */
	uint8_t log_strides;
	uint8_t log_stride_size;
	bool keeps_crc;
	bool lent;	  /* the current buffer has references for the application's mbufs */
	uint32_t reached; /* with LRO, the end of the furthest frame, counted as `taken` is */
};

struct pinion_mlx5_rxq {
	struct pinion_rxq base;

	/* Inside a session, the consumer index is that of the current array of mini-CQEs. */
	struct pinion_cq cq __rte_cache_aligned;
	uint32_t session_left; /* packets of the current compression session */
	uint32_t session_done;
	const struct pinion_rx_fields *session_fields;
	struct mlx5_wqe_data_seg *wqes;
	volatile rte_be32_t *db_record;
	uint32_t session_end; /* the CQ index behind the latest session */

	/* The mbuf fields for each kind of packet, so that types and checksums cost one copy. */
	struct pinion_rx_fields fields[PINION_RX_KINDS] __rte_cache_aligned;
	struct mlx5_cqe64 title_cqe;	       /* a copy, for the extras */
	struct pinion_rx_fields marked_fields; /* of a session, with what its rule adds */
	uint32_t excess_bytes; /* what flow tags and CRCs have added to the burst's sum */
	uint8_t mini_cqe_format;
	struct pinion_mprq mprq;
	/* Packet types, by the CQE's byte 29 and then by its tunnel bits. */
	uint32_t tunnel_types[(UINT8_MAX + 1) * (PINION_CQE_TUNNEL_BITS + 1)];
};

static __rte_always_inline struct pinion_mlx5_rxq *
pinion_mlx5_rxq(struct pinion_rxq *base)
{
	return container_of(base, struct pinion_mlx5_rxq, base);
}

static __rte_always_inline const struct pinion_rx_fields *
pinion_rx_fields_for(const struct pinion_mlx5_rxq *rxq, const volatile struct mlx5_cqe64 *cqe)
{
	const volatile rte_be32_t *ending_in_29 =
		RTE_PTR_ADD(cqe, offsetof(struct mlx5_cqe64, vlan_info) - 4);
	rte_be32_t bytes;
	size_t times_four;

	/*
	 * Masking the kind in place saves two shifts. DPDK's byte swap is assembly, and so never
	 * becomes MOVBE.
	 */
	memcpy(&bytes, (const void *)ending_in_29, sizeof(bytes));
	times_four = be32toh(bytes) & (PINION_RX_KINDS - 1) * 4;
	return RTE_PTR_ADD(rxq->fields, times_four * (sizeof(rxq->fields[0]) / 4));
}

/* Gives the card the WQEs up to this one. */
static __rte_always_inline void
pinion_rx_ring_doorbell(struct pinion_mlx5_rxq *rxq, uint32_t posted)
{
	pinion_cq_release(&rxq->cq);
	/*
	 * The card must find the WQEs, and room for their CQEs, once the doorbell record names
	 * them.
	 */
	rte_io_wmb();
	*rxq->db_record = rte_cpu_to_be_32(posted & UINT16_MAX);
}

#endif /* PINION_MLX5_RX_RXQ_H */
