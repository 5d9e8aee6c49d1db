/* SPDX-License-Identifier: BSD-3-Clause */

/* A raw QP on card 0, made with plain verbs, for scenarios that each run in their own process. */
#ifndef RIG_H
#define RIG_H

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include <infiniband/mlx5dv.h>

#include "scenario.h"
#include "sim_control.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
#define CHECK_EQUAL(got, wanted) check_equal(__FILE__, __LINE__, #got, got, wanted)
#define CHECK_REFUSED(call, error) (CHECK((call) == NULL), CHECK_EQUAL(errno, error))

enum {
	PAGE = 4096,
	DEPTH = 64,
	SLOT = 2048,
	FRAME = 200,
};

struct rig {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_cq *send_cq;
	struct ibv_cq *receive_cq;
	struct ibv_qp *qp;
	struct ibv_flow *flow;
	struct ibv_mr *out; /* a page of pattern */
	struct ibv_mr *in;  /* DEPTH slots */
};

extern struct rig rig;
extern const struct sim_control *card;

_Noreturn void check_failed(const char *file, int line, const char *condition);
void check_equal(const char *file, int line, const char *what, long long got, long long wanted);

struct ibv_context *open_card(bool devx);
/* Pauses the card, and makes all of the rig, with a rule that takes every frame. */
void rig_up(void);
/* Makes the rig on an open card, with a rule of this type and priority that has no pattern. */
void rig_up_on(struct ibv_context *context, enum ibv_flow_attr_type type, uint16_t priority);
void rig_down(void);
struct ibv_qp *make_qp(struct ibv_cq *send_cq, struct ibv_cq *receive_cq);
int move_qp_on(struct ibv_qp *qp, enum ibv_qp_state state, uint8_t port);
int move_qp(struct ibv_qp *qp, enum ibv_qp_state state);
void start_qp(struct ibv_qp *qp);
struct ibv_flow *make_flow(struct ibv_qp *qp, enum ibv_flow_attr_type type, uint16_t priority,
			   const void *specs, size_t size);
struct sim_account account(void);
uint32_t pd_number(struct ibv_pd *pd);

/* Filled with a pattern that differs at each call. */
uint8_t *map_pages(size_t bytes);
struct ibv_mr *register_pages(size_t bytes, unsigned int access);
uint8_t *slot(unsigned int index);
void post_receive(struct ibv_qp *qp, void *buffer, uint32_t length, uint32_t key);
void post_slots(struct ibv_qp *qp, unsigned int count);
void post_send(const void *frame, uint32_t length, uint32_t key, unsigned int flags);
/* Steps the card, and takes a completion that must then be there. */
struct ibv_wc completion(struct ibv_cq *cq);
unsigned int count_completions(struct ibv_cq *cq);
enum ibv_wc_status send_status(const void *frame, uint32_t length, uint32_t key);
/* Sends from the address, and checks that these bytes come back. */
void check_round_trip(const void *address, const void *bytes, uint32_t length, uint32_t key);

#endif /* RIG_H */
