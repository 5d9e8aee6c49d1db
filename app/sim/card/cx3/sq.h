/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A ConnectX-3's SQ: its doorbells, and the owner bits and stamps that say which WQEs are posted.
 */
#ifndef SIM_CARD_CX3_SQ_H
#define SIM_CARD_CX3_SQ_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/mlx4dv.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/cq.h"
#include "card/cx3/limits.h"
#include "card/queue.h"

#define CX3_OWNER_BIT (UINT32_C(1) << 31)
/* A driver writes this into the first word of each free WQEBB, so that it cannot pass for new. */
#define CX3_STAMP (CX3_OWNER_BIT - 1)

enum {
	/* These bits of a control segment's fence_size count the WQE's segments. */
	CX3_SIZE_MASK = 0x3f
};

/* What the card knows about one WQEBB of the ring. */
struct cx3_wqebb {
	bool used;    /* it has been part of a WQE */
	bool fetched; /* the card has fetched it ahead, and it had no stamp */
	uint8_t copy[CX3_WQEBB_BYTES];
};

/*
 * The queue's user_index is the QP's number, as it is for an RQ. Its size and indexes count
 * strides, and a WQE takes as many of those as it needs.
 */
struct cx3_sq {
	struct queue queue;
	struct queue *rq; /* of the same QP */
	struct card *port;
	unsigned int stride;
	struct cx3_wqebb *wqebbs;
	bool names_destinations; /* a WQE has had a copy of its frame's destination address */
};

/* Returns whether the owner bit of the WQE with this index is that of the current lap. */
bool cx3_wqe_is_posted(const struct cx3_sq *sq, uint16_t index);
/* Returns how many strides the WQE with this control segment takes. */
unsigned int cx3_wqe_strides(const struct cx3_sq *sq,
			     const volatile struct mlx4_wqe_ctrl_seg *control);
/* Consumes the doorbell and the BlueFlame writes on the context's UAR. */
void cx3_poll_doorbells(struct context *context);
void cx3_sq_set_state(struct cx3_sq *sq, enum queue_state state);
/* If the card is eager, takes the WQEs that have no doorbell yet, and fetches what follows them. */
void cx3_sq_fetch_ahead(struct cx3_sq *sq);
/* Copies the nth WQEBB of the SQ's next WQE to its place in `wqe`. Returns false if the card had
 * fetched other bytes ahead. */
bool cx3_fetch_wqebb(struct cx3_sq *sq, unsigned int nth, uint8_t *wqe);
/* An error in the RQ stops both queues of a QP, while one in the SQ stops only the SQ. */
void cx3_sq_follow_rq_error(struct cx3_sq *sq);
/* Makes the SQ of the QP with this number. It has no ring until cx3_sq_attach(). */
struct cx3_sq *cx3_sq_create(struct context *context, struct object *pd, struct cq *cq,
			     uint32_t qpn);
/* Gives the SQ its ring and the RQ of its QP, and makes the card serve it. */
void cx3_sq_attach(struct cx3_sq *sq, struct queue *rq, const struct pin *entries,
		   unsigned int stride);
/* Takes the SQ out of service, which must happen before its ring and its RQ go. */
void cx3_sq_detach(struct cx3_sq *sq);

#endif /* SIM_CARD_CX3_SQ_H */
