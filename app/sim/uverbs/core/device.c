/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <errno.h>
#include <net/if.h>

#include <infiniband/verbs.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>

#include "card/core/device.h"
#include "card/core/model.h"
#include "card/core/object.h"
#include "card/core/speed.h"
#include "card/core/util.h"
#include "sim_control.h"
#include "uverbs/core/call.h"
#include "uverbs/core/device.h"
#include "uverbs/core/driver.h"
#include "uverbs/core/file.h"
#include "uverbs/core/netdev.h"

#define FIRST_GUID UINT64_C(0x02706900006e0000)

enum {
	/* These are InfiniBand's codes. */
	PHYSICAL_DISABLED = 3,
	PHYSICAL_LINK_UP = 5,
};

static const uint64_t core_support = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;

void
finish_query_context(struct call *call)
{
	call_reply_u32(call, UVERBS_ATTR_QUERY_CONTEXT_NUM_COMP_VECTORS, COMPLETION_VECTORS);
	call_reply(call, UVERBS_ATTR_QUERY_CONTEXT_CORE_SUPPORT, &core_support,
		   sizeof(core_support));
}

void
finish_get_context(struct call *call, const void *response, size_t size)
{
	call->file->ready = true;
	call_reply_u32(call, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, COMPLETION_VECTORS);
	call_reply(call, UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT, &core_support, sizeof(core_support));
	call_reply(call, UVERBS_ATTR_UHW_OUT, response, size);
}

struct ib_uverbs_query_device_resp
describe_any_device(const struct card *card)
{
	uint32_t checksums =
		card_has(card, SIM_FEATURE_CHECKSUM) ? IB_UVERBS_DEVICE_RAW_IP_CSUM : 0;
	uint32_t steering = card_has(card, SIM_FEATURE_FLOW_STEERING) ?
				    IB_UVERBS_DEVICE_MANAGED_FLOW_STEERING :
				    0;

	return (struct ib_uverbs_query_device_resp){
		.node_guid = htobe64(FIRST_GUID + card->index),
		.sys_image_guid = htobe64(FIRST_GUID + card->index),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = -(uint64_t)PAGE_BYTES,
		.vendor_id = 0x02c9,
		.device_cap_flags = IB_UVERBS_DEVICE_SYS_IMAGE_GUID | checksums | steering,
		.max_cq = MAX_OBJECTS,
		.max_mr = 1 << 22,
		.max_pd = MAX_OBJECTS,
		.phys_port_cnt = sim.model->ports,
	};
}

int
query_device(struct call *call)
{
	struct ib_uverbs_query_device_resp response = call->driver->describe_device(call->card);

	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}

int
query_port(struct call *call)
{
	struct card *port =
		card_port(call->card, call_number(call, UVERBS_ATTR_QUERY_PORT_PORT_NUM));
	struct ib_uverbs_query_port_resp response = {
		.max_msg_sz = 1 << 30,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = IBV_MTU_1024,
		.active_width = link_speed_find(sim.shared->link_gbps)->width,
		.active_speed = link_speed_find(sim.shared->link_gbps)->lane_speed,
		.link_layer = card_has(call->card, SIM_FEATURE_ETHERNET) ?
				      IBV_LINK_LAYER_ETHERNET :
				      IBV_LINK_LAYER_INFINIBAND,
	};
	bool up;

	if (port == NULL)
		return -EINVAL;
	netdev_read(port);
	up = port->netdev.flags & IFF_RUNNING;
	response.state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
	response.phys_state = up ? PHYSICAL_LINK_UP : PHYSICAL_DISABLED;
	call_reply(call, UVERBS_ATTR_QUERY_PORT_RESP, &response, sizeof(response));
	return 0;
}

int
alloc_pd(struct call *call)
{
	struct object *pd = object_create(call->context, KIND_PD, sizeof(*pd), NULL);

	handle_assign(pd);
	call_reply_u32(call, UVERBS_ATTR_CORE_OUT, pd->handle);
	call_reply_u32(call, UVERBS_ATTR_UHW_OUT, pd->number);
	return 0;
}
