/* SPDX-License-Identifier: BSD-3-Clause */

/* What differs between the ConnectX-5 and the ConnectX-3, for the code that they share. */
#ifndef SIM_CARD_CORE_MODEL_H
#define SIM_CARD_CORE_MODEL_H

#include <stdbool.h>
#include <stdint.h>

struct card;
struct cq;
struct delivery;
struct queue;
struct tir;

struct card_model {
	unsigned int ports;
	/* The port takes frames that are this many bytes longer than the netdev's MTU. */
	unsigned int mtu_overhead;
	/* A sent frame can reach an RQ of the same card without crossing the wire. */
	bool has_loopback;
	bool has_out_of_buffer_counter;

	/* Reads the doorbells and executes posted WQEs. Returns whether there were any. */
	bool (*transmit)(struct card *card);
	/* Checks an SQ that queue_set_state() is about to take out of use. It may be NULL. */
	void (*check_stopping_sq)(struct queue *sq);
	/* Computes the RSS hash of a delivery's frame. */
	void (*hash)(struct delivery *delivery, const struct tir *tir);
	/* Reports a received frame for the WQE with this index. */
	void (*write_rx_cqe)(const struct delivery *delivery, uint16_t index);
	void (*write_error_cqe)(struct queue *queue, uint16_t index, uint8_t opcode,
				uint8_t syndrome);
	/* Writes the CQEs that were held back for compression. It may be NULL. */
	void (*flush_cq)(struct cq *cq);
	/* Returns the number of the CQ that an arming doorbell names. */
	uint32_t (*armed_cqn)(uint64_t doorbell);
};

#endif /* SIM_CARD_CORE_MODEL_H */
