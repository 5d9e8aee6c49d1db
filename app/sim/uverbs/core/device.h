/* SPDX-License-Identifier: BSD-3-Clause */

/* The commands about a card and its ports that both drivers serve alike, and PDs. */
#ifndef SIM_UVERBS_CORE_DEVICE_H
#define SIM_UVERBS_CORE_DEVICE_H

#include <stddef.h>

#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"
#include "uverbs/core/call.h"

enum {
	COMPLETION_VECTORS = 8,
	MAX_OBJECTS = 1 << 17,
};

/* Gives the core's replies to QUERY_CONTEXT. */
void finish_query_context(struct call *call);
/* Ends a successful GET_CONTEXT with the core's replies and the driver's own. */
void finish_get_context(struct call *call, const void *response, size_t size);
/* Returns the attributes that both models have in common, for a driver to complete. */
struct ib_uverbs_query_device_resp describe_any_device(const struct card *card);
int query_device(struct call *call);
int query_port(struct call *call);
int alloc_pd(struct call *call);

#endif /* SIM_UVERBS_CORE_DEVICE_H */
