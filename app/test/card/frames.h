/* SPDX-License-Identifier: BSD-3-Clause */

/* IP frames, and work queues to receive them on. */
#ifndef FRAMES_H
#define FRAMES_H

#include <arpa/inet.h>

#include "rig.h"

enum {
	IPV4 = IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_DST_IPV4,
	IPV6 = IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6,
	TCP = IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_DST_PORT_TCP,
	UDP = IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP,
	CHECKSUMS_OK = MLX5_CQE_L3_OK | MLX5_CQE_L4_OK,
	IP_AT = 14,
	VECTORS = 8,
	FIRST_IPV6_VECTOR = 5,
};

struct vector {
	const char *source, *destination;
	uint16_t source_port, destination_port;
	uint32_t address_hash, full_hash;
};

extern const struct vector vectors[VECTORS];

/* A work queue, and its completions read straight from the ring. */
struct lane {
	struct ibv_wq *wq;
	struct mlx5dv_cq cq;
	unsigned int next;
};

bool is_ipv6(const struct vector *vector);
void put16(uint8_t *to, uint16_t value);
uint32_t word_at(const void *bytes, size_t offset);
uint32_t sum16(const uint8_t *bytes, size_t length, uint32_t sum);
/* FRAME bytes with good checksums, in the rig's page. */
uint8_t *build(const struct vector *vector, uint8_t protocol);
/* Puts a tag into such a frame, whose last four bytes it pushes out. */
uint8_t *add_tag(uint8_t *frame, uint16_t type, uint16_t tag);

int move_wq(struct ibv_wq *wq, enum ibv_wq_state state);
/* Each descriptor has two segments, so every frame is scattered. */
void fill_lane(const struct lane *lane, unsigned int count);
/* The flags are enum ibv_wq_flags. */
struct lane make_lane(bool compress, uint32_t flags);
struct ibv_rwq_ind_table *make_table(struct ibv_wq **wqs, uint32_t log_size);
/* It hashes with the Toeplitz key that `vectors` belong to. */
struct ibv_qp *hash_qp_on(struct ibv_rwq_ind_table *table, uint64_t fields);
struct ibv_qp *make_hash_qp(const struct lane *lanes, unsigned int log_lanes, uint64_t fields);
struct ibv_flow *steer_to(const struct lane *lanes, unsigned int log_lanes, uint64_t fields);
struct mlx5_cqe64 *cqe_at(const struct lane *lane, unsigned int index);
/* Puts FRAME bytes on the wire, and returns the completion that the lane must then have. */
const struct mlx5_cqe64 *receive(struct lane *lane, const uint8_t *frame);

#endif /* FRAMES_H */
