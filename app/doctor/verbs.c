/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <infiniband/mlx5dv.h>

#include "files.h"
#include "report.h"
#include "verbs.h"

#define UPLINK_VPORT 0xffff

/* The first number names the card's generation. These are from DPDK's guides to mlx5 and mlx4. */
static const char *const oldest_firmware[] = {
	"2.42.5000",  "12.21.1000", "14.21.1000", "16.21.1000", "18.25.1010",
	"20.27.0090", "22.27.0090", "24.28.1002", "26.27.0090", "28.33.2028",
};

static void
check_firmware(const struct ibv_device *device)
{
	const char *version = contents(text("%s/fw_ver", device->ibdev_path));

	for (size_t i = 0; i < sizeof(oldest_firmware) / sizeof(oldest_firmware[0]); i++) {
		if (strtoul(version, NULL, 10) == strtoul(oldest_firmware[i], NULL, 10) &&
		    strverscmp(version, oldest_firmware[i]) < 0) {
			report(WARNING, "firmware-old", "Update it with mstflint.",
			       "The firmware %s is older than %s, which DPDK asks for", version,
			       oldest_firmware[i]);
			return;
		}
	}
	report(OK, "firmware", NULL, "The firmware is %s, on the board %s", version,
	       contents(text("%s/board_id", device->ibdev_path)));
}

static bool
check_node(const char *name)
{
	const char *path = text("/dev/infiniband/%s", name);
	int fd = open(path, O_RDWR | O_CLOEXEC), error = errno;

	if (fd >= 0)
		close(fd);
	else if (error == ENOENT)
		report(ERROR, "node-missing",
		       text("Pass it into the container: --device %s.", path), "There is no %s",
		       path);
	else
		report(ERROR, "node-forbidden",
		       "Let this user read and write it. A container needs --device, and not just "
		       "a "
		       "mount.",
		       "%s cannot be opened: %s", path, strerror(error));
	return fd >= 0;
}

/* Returns the number of the uplink in verbs, or 0. The other ports are representors'. */
static unsigned int
find_uplink(struct ibv_context *context, unsigned int ports)
{
	for (unsigned int port = 1; port <= ports; port++) {
		struct mlx5dv_port info = {0};

		if (mlx5dv_query_port(context, port, &info) != 0 ||
		    !(info.flags & MLX5DV_QUERY_PORT_VPORT) || info.vport != UPLINK_VPORT)
			continue;
		report(NOTE, "switchdev",
		       "For the whole card, return to legacy mode with devlink dev eswitch set.",
		       "The card is in switchdev mode, so the port is its uplink, and gets the "
		       "frames "
		       "that the switch has no rule for");
		return port;
	}
	report(ERROR, "switchdev-no-uplink",
	       "Use Linux 5.14 or later, and at most 250 VFs and subfunctions, or legacy mode.",
	       "The card is in switchdev mode, and none of its first %u verbs ports is the uplink",
	       ports);
	return 0;
}

static bool
check_link_layer(struct ibv_context *context, unsigned int first, unsigned int count)
{
	struct ibv_port_attr port;

	for (unsigned int i = first; i < first + count; i++) {
		if (ibv_query_port(context, i, &port) == 0 &&
		    port.link_layer == IBV_LINK_LAYER_ETHERNET) {
			report(OK, "link-layer", NULL, "The link layer is Ethernet");
			return true;
		}
	}
	report(ERROR, "infiniband",
	       "Set LINK_TYPE_P1=ETH, or P2, with mstconfig, and restart the card.",
	       "The port is in InfiniBand mode");
	return false;
}

static void
check_queues(struct ibv_context *context)
{
	struct ibv_pd *pd = ibv_alloc_pd(context);
	struct ibv_cq *cq = pd == NULL ? NULL : ibv_create_cq(context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RAW_PACKET,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {.max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1}};
	struct ibv_qp *qp = cq == NULL ? NULL : ibv_create_qp(pd, &attr);
	int error = errno;

	if (qp != NULL)
		report(OK, "queues", NULL, "This process may create raw Ethernet queues");
	else if (cq != NULL && error == EPERM)
		report(ERROR, "queues-forbidden",
		       "Run as root, or grant CAP_NET_RAW, outside any user namespace.",
		       "The kernel allows this process no raw Ethernet queue");
	else
		report(ERROR, "queues-refused", "Raise ulimit -l, and otherwise see dmesg.",
		       "No queue can be created: %s", strerror(error));
	if (qp != NULL)
		ibv_destroy_qp(qp);
	if (cq != NULL)
		ibv_destroy_cq(cq);
	if (pd != NULL)
		ibv_dealloc_pd(pd);
}

static void
check_context(struct ibv_context *context, const struct ibv_device_attr_ex *card, bool devx)
{
	const bool mlx5 = mlx5dv_is_supported(context->device);
	unsigned int ports = card->orig_attr.phys_port_cnt, first = 1;

	if (card->max_wq_type_rq == 0) {
		report(ERROR, "no-work-queues", "Turn dual-port RoCE off, or use a newer kernel.",
		       "The kernel offers no receive work queues on this card");
		return;
	}
	if (mlx5 && ports > 1)
		first = find_uplink(context, ports);
	if (first == 0 || !check_link_layer(context, first, mlx5 ? 1 : ports))
		return;
	check_queues(context);
	if (!mlx5 && !(card->device_cap_flags_ex & IBV_DEVICE_MANAGED_FLOW_STEERING))
		report(ERROR, "no-flow-steering", "Load mlx4_core with log_num_mgm_entry_size=-1.",
		       "Flow steering is off, so no frame can reach a port");
	if (!mlx5 || devx)
		return;
	report(NOTE, "no-devx", "Set UCTX_EN=1 with mstconfig, and restart the card.",
	       "The firmware has no DevX, which mr_backend=devx and some offloads need");
	if (count_matches(text("%s/ports/*/hw_counters", context->device->ibdev_path)) == 0)
		report(WARNING, "no-counters",
		       "Show the card's hw_counters in the container's sysfs, or turn DevX on.",
		       "Frames that find no buffer will go uncounted");
}

static void
check_device(struct ibv_device *device)
{
	struct mlx5dv_context_attr with_devx = {.flags = MLX5DV_CONTEXT_FLAGS_DEVX}, plain = {0};
	const bool mlx5 = mlx5dv_is_supported(device);
	struct ibv_context *context = mlx5 ? mlx5dv_open_device(device, &with_devx) : NULL;
	const bool devx = context != NULL;
	struct ibv_device_attr_ex card;
	int error;

	check_firmware(device);
	if (!devx)
		context = mlx5 ? mlx5dv_open_device(device, &plain) : ibv_open_device(device);
	error = context == NULL ? errno ?: EIO : ibv_query_device_ex(context, NULL, &card);
	if (error == 0)
		check_context(context, &card, devx);
	else
		report(ERROR, "card-fails", "See dmesg. mstfwreset or a reboot restarts the card.",
		       "The card cannot be opened or queried: %s", strerror(error));
	if (context != NULL)
		ibv_close_device(context);
}

void
check_verbs(const char *name)
{
	struct ibv_device **list, **device;

	if (!check_node(name))
		return;
	list = device = ibv_get_device_list(NULL);
	while (list != NULL && *device != NULL && strcmp((*device)->dev_name, name) != 0)
		device++;
	if (list != NULL && *device != NULL)
		check_device(*device);
	else
		report(ERROR, "provider",
		       "Install an ibverbs-providers that is new enough for the card.",
		       "rdma-core has no provider that takes %s", name);
	if (list != NULL)
		ibv_free_device_list(list);
}
