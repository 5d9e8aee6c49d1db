/* SPDX-License-Identifier: BSD-3-Clause */

/* Opening and closing a card, what it says about itself, and its simplest objects. */

#include <fcntl.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "uverbs/core/events.h"

#define FIRST_GUID UINT64_C(0x02706900006e0000)

enum {
	FD_BUCKETS = 4096,
	UAR_BYTES = UARS_PER_CONTEXT * PAGE_BYTES,
	UAR_OFFSET = FIRST_UAR_PAGE * PAGE_BYTES,
	CLOCK_OFFSET = (MLX5_IB_MMAP_CORE_CLOCK << 8) * PAGE_BYTES,
	/* We map the file from the clock's page to the last UAR. */
	MAPPED_BYTES = UAR_OFFSET + UAR_BYTES - CLOCK_OFFSET,
	MAX_OBJECTS = 1 << 17,
	MAX_SEGMENTS = 30,
	/* InfiniBand's codes. One lane at this speed makes 10 Gb/s. */
	WIDTH_1X = 1,
	SPEED_QDR = 4,
	PHYSICAL_DISABLED = 3,
	PHYSICAL_LINK_UP = 5,
};

/* Lets close() and fstat() pass over other descriptors without the lock. */
static atomic_uint contexts_in_bucket[FD_BUCKETS];

bool
context_may_own(int fd)
{
	return fd >= 0 && contexts_in_bucket[fd % FD_BUCKETS] != 0;
}

struct context *
context_by_fd(int fd)
{
	struct context *context;

	for (unsigned int i = 0; i < sim.card_count; i++) {
		LIST_FOREACH(context, &sim.cards[i].contexts, link) {
			if (context->fd == fd)
				return context;
		}
	}
	return NULL;
}

/* The descriptor is a memfd with the UAR pages in it, so any process that has it can map them. */
int
context_open(struct card *card, int flags)
{
	struct context *context;
	uint8_t *pages = MAP_FAILED;
	int error = card->removed ? -ENXIO : engine_start();
	int fd;

	if (error != 0)
		return error;
	fd = memfd_create("uverbs", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	if (fd < 0)
		return -errno;
	if (ftruncate(fd, UAR_OFFSET + UAR_BYTES) == 0)
		pages = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			     CLOCK_OFFSET);
	if (pages == MAP_FAILED) {
		close(fd);
		return -ENOMEM;
	}
	context = allocate(1, sizeof(*context));
	context->card = card;
	context->fd = fd;
	context->event_fd = -1;
	context->clock = (__be64 *)pages;
	context->uar_pages = pages + (UAR_OFFSET - CLOCK_OFFSET);
	clock_tick(context);
	/* What happened to the link before now is no event for this context. */
	for (unsigned int i = 0; i < sim.card_count; i++) {
		if (sim.cards[i].function == card)
			card_read_netdev(&sim.cards[i]);
	}
	LIST_INSERT_HEAD(&card->contexts, context, link);
	contexts_in_bucket[fd % FD_BUCKETS]++;
	card->account.contexts++;
	engine_wake();
	return fd;
}

void
context_close(struct context *context)
{
	struct sim_account *account = &context->card->account;

	context->closing = true;
	account->reclaimed_objects += objects_destroy_all(context);
	events_free_channels(context);
	account->contexts--;
	contexts_in_bucket[context->fd % FD_BUCKETS]--;
	LIST_REMOVE(context, link);
	if (context->event_fd >= 0)
		close(context->event_fd);
	munmap(context->clock, MAPPED_BYTES);
	free(context->handles.slots);
	free(context);
}

/* The kernel takes every object away, and leaves the descriptors for their owner to close. */
void
card_remove(struct card *card)
{
	struct context *context;

	if (card->removed)
		return;
	card->removed = true;
	LIST_FOREACH(context, &card->contexts, link) {
		context->closing = true;
		objects_destroy_all(context);
	}
	events_broadcast(card, IBV_EVENT_DEVICE_FATAL, 0);
}

int
get_context(struct call *call)
{
	const uint64_t core_support = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;
	struct mlx5_ib_alloc_ucontext_req_v2 request;
	struct mlx5_ib_alloc_ucontext_resp response = {
		.qp_tab_size = MAX_OBJECTS,
		.bf_reg_size = 512,
		.cache_line_size = card_has(call->card, SIM_FEATURE_SHORT_CACHE_LINE) ? 64 : 128,
		.max_sq_desc_sz = MAX_SEND_WQE_BYTES,
		.max_rq_desc_sz = MAX_RECEIVE_WQE_BYTES,
		.max_send_wqebb = 1 << LOG_MAX_QUEUE,
		.max_recv_wr = 1 << LOG_MAX_QUEUE,
		.num_ports = 1,
		.response_length = MIN(sizeof(response), call_size(call, UVERBS_ATTR_UHW_OUT)),
		.cqe_version = 1,
		.cmds_supp_uhw =
			MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE | MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
		.eth_min_inline = card_has(call->card, SIM_FEATURE_HEADER_BY_POINTER) ?
					  MLX5_USER_INLINE_MODE_NONE :
					  MLX5_USER_INLINE_MODE_L2,
		.log_uar_size = PAGE_SHIFT,
		.num_uars_per_page = 1,
	};

	call_struct(call, UVERBS_ATTR_UHW_IN, &request, sizeof(request),
		    sizeof(struct mlx5_ib_alloc_ucontext_req));
	if (call->error != 0)
		return call->error;
	if (call->context->ready)
		return -EINVAL;
	/* Libraries from before 2020, which want fixed UARs, are not served. */
	if ((request.flags & ~MLX5_IB_ALLOC_UCTX_DEVX) || request.comp_mask != 0 ||
	    !(request.lib_caps & MLX5_LIB_CAP_DYN_UAR))
		return -EOPNOTSUPP;
	if (request.flags != 0 && !card_has(call->card, SIM_FEATURE_DEVX))
		return -EINVAL;
	if (card_has(call->card, SIM_FEATURE_CLOCK))
		response.comp_mask = MLX5_IB_ALLOC_UCONTEXT_RESP_MASK_CORE_CLOCK_OFFSET;
	call->context->ready = true;
	call->context->devx = request.flags != 0;
	call_reply_u32(call, UVERBS_ATTR_GET_CONTEXT_NUM_COMP_VECTORS, COMPLETION_VECTORS);
	call_reply(call, UVERBS_ATTR_GET_CONTEXT_CORE_SUPPORT, &core_support, sizeof(core_support));
	call_reply(call, UVERBS_ATTR_UHW_OUT, &response, sizeof(response));
	return 0;
}

struct ib_uverbs_query_device_resp
describe_device(const struct card *card)
{
	uint32_t checksums =
		card_has(card, SIM_FEATURE_CHECKSUM) ? IB_UVERBS_DEVICE_RAW_IP_CSUM : 0;
	uint32_t steering = card_has(card, SIM_FEATURE_FLOW_STEERING) ?
				    IB_UVERBS_DEVICE_MANAGED_FLOW_STEERING :
				    0;

	return (struct ib_uverbs_query_device_resp){
		.fw_ver = CX5_FIRMWARE,
		.node_guid = htobe64(FIRST_GUID + card->index),
		.sys_image_guid = htobe64(FIRST_GUID + card->index),
		.max_mr_size = UINT64_MAX,
		.page_size_cap = -(uint64_t)PAGE_BYTES,
		.vendor_id = 0x02c9,
		.vendor_part_id =
			card_has(card, SIM_FEATURE_PROMISCUOUS) ? PCI_DEVICE : PCI_DEVICE_VF,
		.max_qp = MAX_OBJECTS,
		.max_qp_wr = 1 << LOG_MAX_QUEUE,
		.device_cap_flags = IB_UVERBS_DEVICE_SYS_IMAGE_GUID | checksums | steering,
		.max_sge = MAX_SEGMENTS,
		.max_cq = MAX_OBJECTS,
		.max_cqe = (1 << LOG_MAX_CQ) - 1,
		.max_mr = 1 << 22,
		.max_pd = MAX_OBJECTS,
		.phys_port_cnt = 1,
	};
}

int
query_device(struct call *call)
{
	struct ib_uverbs_query_device_resp response = describe_device(call->card);

	call_reply(call, UVERBS_ATTR_CORE_OUT, &response, sizeof(response));
	return 0;
}

int
query_device_ex(struct call *call)
{
	struct ib_uverbs_ex_query_device_resp core = {
		.base = describe_device(call->card),
		.response_length = MIN(sizeof(core), call_size(call, UVERBS_ATTR_CORE_OUT)),
		.rss_caps.supported_qpts = 1 << IBV_QPT_RAW_PACKET,
		.rss_caps.max_rwq_indirection_tables = MAX_OBJECTS,
		.rss_caps.max_rwq_indirection_table_size = 1 << LOG_MAX_RQT,
		.max_wq_type_rq = MAX_OBJECTS,
		.timestamp_mask = INT64_MAX,
		.hca_core_clock = CLOCK_KHZ,
	};
	struct mlx5_ib_query_device_resp driver = {
		.response_length = MIN(sizeof(driver), call_size(call, UVERBS_ATTR_UHW_OUT)),
		.rss_caps.rx_hash_fields_mask = 2 * MLX5_RX_HASH_DST_PORT_UDP - 1,
		.rss_caps.rx_hash_function = MLX5_RX_HASH_FUNC_TOEPLITZ,
	};

	core.device_cap_flags_ex = core.base.device_cap_flags;
	if (card_has(call->card, SIM_FEATURE_CHECKSUM))
		core.raw_packet_caps |= IB_UVERBS_RAW_PACKET_CAP_IP_CSUM;
	if (card_has(call->card, SIM_FEATURE_VLAN_STRIP))
		core.raw_packet_caps |= IB_UVERBS_RAW_PACKET_CAP_CVLAN_STRIPPING;
	if (card_has(call->card, SIM_FEATURE_KEEP_FCS)) {
		core.raw_packet_caps |= IB_UVERBS_RAW_PACKET_CAP_SCATTER_FCS;
		core.device_cap_flags_ex |= IB_UVERBS_DEVICE_RAW_SCATTER_FCS;
	}
	if (card_segments(call->card)) {
		driver.tso_caps.max_tso = 1 << LOG_MAX_TSO;
		driver.tso_caps.supported_qpts = 1 << IBV_QPT_RAW_PACKET;
	}
	if (card_compresses(call->card, true))
		driver.flags |= MLX5_IB_QUERY_DEV_RESP_FLAGS_CQE_128B_COMP;
	if (card_has(call->card, SIM_FEATURE_CQE_COMPRESSION)) {
		driver.cqe_comp_caps.max_num = MAX_COMPRESSED_FRAMES;
		driver.cqe_comp_caps.supported_format = MLX5_IB_CQE_RES_FORMAT_HASH;
	}
	/* The older form of multi-packet send is not modelled, so it is not offered alone. */
	if (card_has(call->card, SIM_FEATURE_EMPW))
		driver.mlx5_ib_support_multi_pkt_send_wqes =
			MLX5_IB_ALLOW_MPW | MLX5_IB_SUPPORT_EMPW;
	call_reply(call, UVERBS_ATTR_CORE_OUT, &core, sizeof(core));
	call_reply(call, UVERBS_ATTR_UHW_OUT, &driver, sizeof(driver));
	return 0;
}

int
describe_port(struct call *call, struct card *port)
{
	struct ib_uverbs_query_port_resp response = {
		.max_msg_sz = 1 << 30,
		.max_mtu = IBV_MTU_4096,
		.active_mtu = IBV_MTU_1024,
		.active_width = WIDTH_1X,
		.active_speed = SPEED_QDR,
		.link_layer = card_has(call->card, SIM_FEATURE_ETHERNET) ?
				      IBV_LINK_LAYER_ETHERNET :
				      IBV_LINK_LAYER_INFINIBAND,
	};
	bool up;

	card_read_netdev(port);
	up = port->netdev.flags & IFF_RUNNING;
	response.state = up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
	response.phys_state = up ? PHYSICAL_LINK_UP : PHYSICAL_DISABLED;
	call_reply(call, UVERBS_ATTR_QUERY_PORT_RESP, &response, sizeof(response));
	return 0;
}

int
query_port(struct call *call)
{
	if (call_number(call, UVERBS_ATTR_QUERY_PORT_PORT_NUM) != 1)
		return -EINVAL;
	return describe_port(call, call->card);
}

int
alloc_async_event(struct call *call)
{
	int ends[2];

	if (call->context->event_fd >= 0)
		return -EINVAL;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
		return -errno;
	call->context->event_fd = ends[0];
	call_reply_id(call, UVERBS_ATTR_ASYNC_EVENT_ALLOC_FD_HANDLE, ends[1]);
	return 0;
}

int
alloc_pd(struct call *call)
{
	struct object *pd = object_create(call->context, KIND_PD, sizeof(*pd), NULL);

	object_publish(pd);
	call_reply_u32(call, UVERBS_ATTR_CORE_OUT, pd->handle);
	call_reply_u32(call, UVERBS_ATTR_UHW_OUT, pd->number);
	return 0;
}

static void
release_uar(struct object *object)
{
	struct context *context = object->context;

	context->uar_in_use[(((struct uar *)object)->page - context->uar_pages) / PAGE_BYTES] =
		false;
}

int
alloc_uar(struct call *call)
{
	uint64_t type = call_number(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE);
	struct context *context = call->context;
	unsigned int index = 0;
	struct uar *uar;
	uint64_t offset;

	if (call->error != 0)
		return call->error;
	if (type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF && type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC)
		return -EOPNOTSUPP;
	while (index < UARS_PER_CONTEXT && context->uar_in_use[index])
		index++;
	if (index == UARS_PER_CONTEXT)
		return -ENOMEM;
	context->uar_in_use[index] = true;
	uar = object_create(context, KIND_UAR, sizeof(*uar), release_uar);
	uar->page = context->uar_pages + index * PAGE_BYTES;
	offset = UAR_OFFSET + index * PAGE_BYTES;
	call_reply(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset, sizeof(offset));
	call_reply_u32(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, PAGE_BYTES);
	call_reply_u32(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, uar->object.number);
	call_reply_object(call, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, &uar->object);
	return 0;
}
