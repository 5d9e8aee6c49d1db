/* SPDX-License-Identifier: BSD-3-Clause */

/* A ConnectX-5's CQEs, plain and compressed. */
#ifndef SIM_CARD_CX5_CQ_H
#define SIM_CARD_CX5_CQ_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/mlx5dv.h>
#include <linux/types.h>

#include "card/core/device.h"
#include "card/cq.h"
#include "card/cx5/limits.h"
#include "card/queue.h"

/* A striding RQ's CQE has these in byte_cnt, above the frame's length. */
#define CQE_FILLER (UINT32_C(1) << 31)
#define CQE_STRIDES_SHIFT 16

/* What a mini-CQE has besides the length. The values are the firmware's. */
enum mini_format {
	MINI_HASH,
	MINI_CHECKSUM,
	MINI_FLOW_TAG_STRIDE,
	MINI_CHECKSUM_STRIDE,
	MINI_HEADER_TYPES_STRIDE,
};

struct mini_cqe {
	union {
		__be32 hash;
		struct {
			__be16 detail; /* the checksum, the flow tag's low bits or the header types
					*/
			__be16 stride;
		};
	};
	__be32 length; /* the flow tag's high byte takes the place of the top one */
};

/* A CQE, with the fields that <infiniband/mlx5dv.h> leaves unnamed. */
union cqe {
	struct mlx5_cqe64 plain;
	struct mlx5_err_cqe error;
	struct {
		uint8_t before_hash[12];
		__be32 hash;
		uint8_t hash_type;
		uint8_t before_checksum[3];
		__be16 checksum;
	} rss;
	struct {
		uint8_t packet_info;
		uint8_t before_flags[3];
		uint8_t lro_flags;
		uint8_t lro_ttl;
		__be16 lro_window;
		__be32 lro_acknowledgement;
	} offloads;
	struct mini_cqe minis[8];
	uint64_t words[8];
};

struct cx5_cq {
	struct cq base;
	bool wide; /* entries have 128 bytes, and the CQE is their second half */
	bool compress;
	enum mini_format format;
	bool ignore_overrun;
	/* The open compression session, of base.pending frames. */
	const struct queue *pending_rq;
	uint16_t next_counter; /* the wqe_counter that the next frame must have to join */
	union cqe title;
	struct mini_cqe minis[MAX_MINI_CQES];
};

bool cx5_offers_format(const struct card *card, unsigned int format);
/* Makes a CQ of `entries` CQEs, whose ring the caller then places. */
struct cx5_cq *cx5_cq_create(struct context *context, uint32_t entries, bool wide);
/* Adds a received frame's CQE to the compression session, and closes that when it must end. */
void cx5_add_rx_cqe(struct queue *rq, const union cqe *cqe);
void cx5_write_tx_cqe(struct queue *sq, uint16_t index, uint8_t opcode);
/* Closes the CQ's compression session, if one is open. */
void cx5_flush_cq(struct cq *cq);
void cx5_write_error_cqe(struct queue *queue, uint16_t index, uint8_t opcode, uint8_t syndrome);

#endif /* SIM_CARD_CX5_CQ_H */
