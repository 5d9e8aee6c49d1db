/* SPDX-License-Identifier: BSD-3-Clause */

/* Verbs flows, as far as both drivers serve them alike. */
#ifndef SIM_UVERBS_CORE_FLOW_H
#define SIM_UVERBS_CORE_FLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/rss.h"
#include "uverbs/core/call.h"
#include "uverbs/core/rules.h"

enum {
	/* The default flow for all traffic is one rule for multicast and one for unicast. */
	MAX_FLOW_RULES = 2
};

struct flow {
	struct object object;
	struct card *port;
	struct installed_rule rules[MAX_FLOW_RULES];
};

/* A CREATE_FLOW whose sizes and handles the core has checked. */
struct flow_request {
	struct call *call;
	const struct ib_uverbs_flow_attr *attr;
	const uint8_t *specs;
	struct tir *tir;
	struct object **counters; /* where the driver leaves those that the flow is to hold */
};

/* The value or the mask of one specification. */
union filter {
	struct ib_uverbs_flow_eth_filter ethernet;
	struct ib_uverbs_flow_ipv4_filter ipv4;
	struct ib_uverbs_flow_ipv6_filter ipv6;
	struct ib_uverbs_flow_tcp_udp_filter ports;
	struct ib_uverbs_flow_tunnel_filter vxlan;
	struct ib_uverbs_flow_gre_filter gre;
	struct ib_uverbs_flow_mpls_filter mpls;
};

typedef int spec_reader(void *state, uint32_t type, const uint8_t *body, size_t size);

/* Makes a flow out of rules, which is not yet published. */
int flow_install(struct context *context, struct card *port, const struct rule *rules,
		 unsigned int count, struct flow **installed);
/* Calls `reader` with the body of each specification, and stops at its first error. */
int flow_read_specs(const struct flow_request *request, spec_reader *reader, void *state);
/*
 * Splits a specification's body into its value and mask, whose size depends on the library's age.
 */
bool flow_split_filter(const uint8_t *body, size_t size, union filter *value, union filter *mask);
/* Adds MATCH_* bits to what a rule matches of the outer headers. */
void flow_match_flags(struct rule *rule, uint16_t mask, uint16_t value);
/* Writes the rules of an ALL_DEFAULT or MC_DEFAULT flow, and returns their count. */
int flow_default_rules(const struct flow_request *request, struct rule *rules);
int create_verbs_flow(struct call *call);

#endif /* SIM_UVERBS_CORE_FLOW_H */
