/* SPDX-License-Identifier: BSD-3-Clause */

/* A short way to write rte_flow rules, and the port that the flow scenarios try them on. */
#ifndef RULES_H
#define RULES_H

#include <rte_flow.h>

#include "frames.h"

#define QUEUES 4
#define LARGEST_MARK 0xffffef

/* NOLINTBEGIN(bugprone-macro-parentheses): an initializer cannot have any. */
/* clang-format off */
/* The value and the mask are initializers, inside FIELDS() if they have commas. */
#define ITEM(TYPE, type, value, mask)                                                              \
	{RTE_FLOW_ITEM_TYPE_##TYPE, &(struct rte_flow_item_##type)value, NULL,                     \
	 &(struct rte_flow_item_##type)mask}
#define FIELDS(...) {__VA_ARGS__}
#define MATCH(TYPE, type, field, value, mask) ITEM(TYPE, type, {.field = value}, {.field = mask})
#define ANY(TYPE) {.type = RTE_FLOW_ITEM_TYPE_##TYPE}
#define PATTERN(...) ((const struct rte_flow_item[]){__VA_ARGS__, ANY(END)})
#define UDP_PORT(port) MATCH(UDP, udp, hdr.dst_port, RTE_BE16(port), UINT16_MAX)
#define TO_UDP_PORT(port) PATTERN(ANY(ETH), ANY(IPV4), UDP_PORT(port))

#define ACTION(TYPE, type, ...)                                                                    \
	{RTE_FLOW_ACTION_TYPE_##TYPE, &(struct rte_flow_action_##type){__VA_ARGS__}}
#define DO(TYPE) {.type = RTE_FLOW_ACTION_TYPE_##TYPE}
#define QUEUE(number) ACTION(QUEUE, queue, .index = (number))
#define MARK(number) ACTION(MARK, mark, .id = (number))
#define ACTIONS(...) ((const struct rte_flow_action[]){__VA_ARGS__, DO(END)})
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */

#define RSS(hashed, queues, count)                                                                 \
	ACTION(RSS, rss, .types = (hashed), .key = rss_key, .key_len = RSS_KEY_BYTES,              \
	       .queue = (queues), .queue_num = (count))

extern const uint16_t all_queues[QUEUES];
extern struct port flow_port;

/* RSS is on, but its table sends everything to queue 0, so other queues get only what rules say. */
void open_flow_port(uint64_t offloads);
#define add_rule(rank, ...)                                                                        \
	RULE((struct rte_flow_attr){.ingress = 1, .priority = (rank)}, __VA_ARGS__)
/* Validates and creates a rule, which must succeed. */
#define RULE(...) rule_at(__FILE__, __LINE__, __VA_ARGS__)
struct rte_flow *rule_at(const char *file, int line, struct rte_flow_attr attr,
			 const struct rte_flow_item *pattern,
			 const struct rte_flow_action *actions);
void flush(void);
void destroy(struct rte_flow *flow);
struct frame udp_to(uint16_t destination_port);

/* Makes this the only rule. */
#define SELECT(...) (flush(), add_rule(0, PATTERN(__VA_ARGS__), ACTIONS(QUEUE(2))))
#define CHECK_HIT(frame) CHECK_EQUAL(queue_of(&flow_port, frame), 2)
#define CHECK_MISS(frame) CHECK_EQUAL(queue_of(&flow_port, frame), 0)
/* A copy of the frame with one field changed. */
#define WITH(original, field, value) WITH_COPY(NAME_OF_COPY(__COUNTER__), original, field, value)
#define NAME_OF_COPY(number) JOINED(copy, number)
#define JOINED(a, b) a##b
#define WITH_COPY(copy, original, field, value)                                                    \
	__extension__({                                                                            \
		struct frame copy = (original);                                                    \
		(copy).field = (value);                                                            \
		copy;                                                                              \
	})

#endif /* RULES_H */
