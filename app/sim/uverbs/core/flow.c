/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <errno.h>
#include <string.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>

#include "card/core/device.h"
#include "card/core/object.h"
#include "card/core/util.h"
#include "sim_control.h"
#include "uverbs/core/call.h"
#include "uverbs/core/driver.h"
#include "uverbs/core/file.h"
#include "uverbs/core/flow.h"
#include "uverbs/core/qp.h"

enum {
	MAX_SPECS = 10
};

static void
release_flow(struct object *object)
{
	struct flow *flow = (struct flow *)object;

	for (size_t i = 0; i < ARRAY_SIZE(flow->rules); i++)
		rule_remove(flow->port, &flow->rules[i]);
}

int
flow_install(struct context *context, struct card *port, const struct rule *rules,
	     unsigned int count, struct flow **installed)
{
	struct flow *flow = object_create(context, KIND_FLOW, sizeof(*flow), release_flow);

	flow->port = port;
	for (unsigned int i = 0; i < count; i++) {
		int error = rule_install(port, &rules[i], &flow->rules[i]);

		if (error != 0) {
			object_destroy(&flow->object);
			return error;
		}
	}
	*installed = flow;
	return 0;
}

int
flow_read_specs(const struct flow_request *request, spec_reader *reader, void *state)
{
	const uint8_t *specs = request->specs;
	size_t size = request->attr->size;

	for (unsigned int i = 0; i < request->attr->num_of_specs; i++) {
		struct ib_uverbs_flow_spec_hdr header;
		int error;

		if (size < sizeof(header))
			return -EINVAL;
		memcpy(&header, specs, sizeof(header));
		if (header.size < sizeof(header) || header.size > size || header.reserved != 0)
			return -EINVAL;
		error = reader(state, header.type, specs + sizeof(header),
			       header.size - sizeof(header));
		if (error != 0)
			return error;
		specs += header.size;
		size -= header.size;
	}
	return size == 0 ? 0 : -EINVAL;
}

bool
flow_split_filter(const uint8_t *body, size_t size, union filter *value, union filter *mask)
{
	size /= 2;
	if (size == 0 || size % 4 != 0 || size > sizeof(*value))
		return false;
	memset(value, 0, sizeof(*value));
	memset(mask, 0, sizeof(*mask));
	memcpy(value, body, size);
	memcpy(mask, body + size, size);
	return true;
}

void
flow_match_flags(struct rule *rule, uint16_t mask, uint16_t value)
{
	rule->mask.outer.flags |= htobe16(mask);
	rule->value.outer.flags |= htobe16(value);
}

int
flow_default_rules(const struct flow_request *request, struct rule *rules)
{
	const struct rule unicast = {
		.table = LEFTOVERS_TABLE, .tir = request->tir, .mask.outer.destination_mac = {1}};

	rules[0] = rules[1] = unicast;
	rules[0].value.outer.destination_mac[0] = 1;
	return request->attr->type == IBV_FLOW_ATTR_ALL_DEFAULT ? 2 : 1;
}

int
create_verbs_flow(struct call *call)
{
	struct ib_uverbs_create_flow_resp response = {0};
	struct ib_uverbs_create_flow request;
	const struct ib_uverbs_flow_attr *attr = &request.flow_attr;
	struct rule rules[MAX_FLOW_RULES] = {0};
	struct object *counters = NULL;
	struct verbs_qp *qp;
	struct card *port;
	struct flow *flow;
	size_t length;
	const uint8_t *bytes = call_bytes(call, UVERBS_ATTR_CORE_IN, sizeof(request), &length);
	int count, error;

	if (bytes == NULL)
		return call->error;
	if (!card_has(call->card, call->driver->flow_features))
		return -EOPNOTSUPP;
	if (!card_has(call->card, SIM_FEATURE_NET_RAW))
		return -EPERM;
	memcpy(&request, bytes, sizeof(request));
	qp = call_handle(call, request.qp_handle, KIND_QP);
	port = card_port(call->card, attr->port);
	if (qp == NULL || qp->tir == NULL || request.comp_mask != 0 || port == NULL ||
	    attr->num_of_specs > MAX_SPECS || attr->size > length - sizeof(request))
		return -EINVAL;
	count = call->driver->make_flow_rules(
		&(struct flow_request){call, attr, bytes + sizeof(request), qp->tir, &counters},
		rules);
	if (count < 0)
		return count;
	error = flow_install(call->context, port, rules, count, &flow);
	if (error != 0)
		return error;
	object_hold(&flow->object, qp);
	if (counters != NULL)
		object_hold(&flow->object, counters);
	handle_assign(&flow->object);
	response.flow_handle = flow->object.handle;
	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}
