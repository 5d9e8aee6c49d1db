/* SPDX-License-Identifier: BSD-3-Clause */

/* RQTs and TIRs, which choose the RQ for a frame that steering has matched. */
#ifndef SIM_CARD_RSS_H
#define SIM_CARD_RSS_H

#include <stdint.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/queue.h"
#include "net/frame.h"

/* An RQ table, which the low bits of the RSS hash index. */
struct rqt {
	struct object object;
	uint32_t size;
	uint32_t capacity;
	struct queue **queues;
};

/* The values are those of the field selector in a ConnectX-5's TIR context. */
enum hash_field {
	HASH_SOURCE_IP = 1 << 0,
	HASH_DESTINATION_IP = 1 << 1,
	HASH_SOURCE_PORT = 1 << 2,
	HASH_DESTINATION_PORT = 1 << 3,
	HASH_SPI = 1 << 4, /* of ESP or AH */
	HASH_IP = HASH_SOURCE_IP | HASH_DESTINATION_IP,
	HASH_PORTS = HASH_SOURCE_PORT | HASH_DESTINATION_PORT,
};

/* The frames that a TIR takes from its own context. The values are the firmware's. */
enum self_loopback {
	LOOPBACK_UNICAST = 1 << 0,
	LOOPBACK_MULTICAST = 1 << 1,
};

/* The IP versions whose TCP segments a TIR joins. The values are the firmware's. */
enum lro_version {
	LRO_IPV4 = 1 << 0,
	LRO_IPV6 = 1 << 1,
};

/* A TIR is the destination of a steering rule: one RQ, or an RQT and the hash that indexes it. */
struct tir {
	struct object object;
	struct queue *rq;
	struct rqt *rqt;
	const struct object *domain; /* its transport domain, or NULL if that is its context */
	unsigned int fields;	     /* the hash's input, in the model's own encoding */
	uint8_t ip_version;
	uint8_t protocol;
	bool hashes_inner; /* the packet inside a tunnel, and no other */
	bool symmetric;
	uint8_t self_loopback;
	struct tir_offloads offloads;
	struct toeplitz toeplitz;
};

struct rqt *rqt_create(struct context *context, uint32_t capacity);
/* Replaces the RQT's entries, and holds the new RQs. */
void rqt_fill(struct rqt *rqt, struct queue *const *queues, uint32_t size);
/* Makes this TIR the last one of its RQs. */
void tir_pass_offloads_on(const struct tir *tir);
/* Returns the offloads for a frame that comes into this RQ by this TIR. */
const struct tir_offloads *tir_offloads_in(const struct tir *tir, const struct queue *rq);

#endif /* SIM_CARD_RSS_H */
