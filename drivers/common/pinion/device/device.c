/* SPDX-License-Identifier: BSD-3-Clause */

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <infiniband/mlx4dv.h>
#include <infiniband/mlx5dv.h>

#include <bus_pci_driver.h>
#include <rte_malloc.h>
#include <rte_string_fns.h>

#include "device/bond.h"
#include "device/cpu.h"
#include "device/device.h"
#include "device/log.h"
#include "device/prm.h"

/* The context's command and event files, and the two sockets of the port's netdev. */
#define DESCRIPTORS_OF_A_PORT 4

/* Otherwise rdma-core keeps its memory for the objects of a card that was removed. */
RTE_INIT(allow_cleanup_after_removal)
{
	setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 0);
}

/* Finds the sysfs folder of a verbs device's PCI function. It is named by the address. */
static bool
find_function(const struct ibv_device *verbs, char folder[PATH_MAX])
{
	char link[PATH_MAX];

	snprintf(link, sizeof(link), "%s/device", verbs->ibdev_path);
	return realpath(link, folder) != NULL;
}

static bool
has_pci_address(const struct ibv_device *verbs, const char *pci_address)
{
	char function[PATH_MAX];

	return find_function(verbs, function) && strcmp(basename(function), pci_address) == 0;
}

static bool
serves_bond(const struct ibv_device *verbs, char function[PATH_MAX], char bond[IF_NAMESIZE])
{
	return find_function(verbs, function) && pinion_bond_find_served(function, bond);
}

static enum pinion_provider
provider_of(struct ibv_device *verbs, const char *pci_address)
{
	if (mlx5dv_is_supported(verbs))
		return PINION_PROVIDER_MLX5;
	/* Only a ConnectX-3 is left among the PCI devices that we take. */
	return has_pci_address(verbs, pci_address) ? PINION_PROVIDER_MLX4 : PINION_PROVIDER_OTHER;
}

static int
create_context(struct pinion_device *device, struct ibv_device *verbs,
	       enum pinion_provider provider, bool *devx)
{
	struct mlx5dv_context_attr with_devx = {.flags = MLX5DV_CONTEXT_FLAGS_DEVX}, plain = {0};
	int ret;

	if (provider == PINION_PROVIDER_MLX5)
		device->context = mlx5dv_open_device(verbs, &with_devx);
	*devx = device->context != NULL;
	if (!*devx)
		device->context = provider == PINION_PROVIDER_MLX5 ?
					  mlx5dv_open_device(verbs, &plain) :
					  ibv_open_device(verbs);
	if (device->context != NULL)
		return 0;
	ret = pinion_errno();
	PINION_LOG(ERR, device->name, "cannot open /dev/infiniband/%s: %s%s", verbs->dev_name,
		   strerror(-ret),
		   ret == -EACCES || ret == -EPERM || ret == -ENOENT ?
			   ". Give this user read and write access to it, and in a "
			   "container pass it through" :
			   "");
	return ret;
}

/* This asks sysfs, as a process that was handed a descriptor may have no node for it. */
static bool
is_file_of(const struct ibv_device *verbs, int fd)
{
	char path[PATH_MAX], numbers[32] = "", wanted[32];
	struct stat status;
	FILE *file;

	snprintf(path, sizeof(path), "%s/dev", verbs->dev_path);
	if (fstat(fd, &status) < 0 || !S_ISCHR(status.st_mode) ||
	    (file = fopen(path, "re")) == NULL)
		return false;
	if (fgets(numbers, sizeof(numbers), file) == NULL)
		numbers[0] = '\0';
	fclose(file);
	snprintf(wanted, sizeof(wanted), "%u:%u\n", major(status.st_rdev), minor(status.st_rdev));
	return strcmp(numbers, wanted) == 0;
}

/* Any context may query the firmware, so only an object shows whether it was opened with DevX. */
static bool
has_devx(struct ibv_context *context)
{
	uint32_t in[DEVX_ST_SZ_DW(mbox_in)] = {0}, out[DEVX_ST_SZ_DW(create_out)] = {0};
	struct mlx5dv_devx_obj *pd;

	DEVX_SET(mbox_in, in, opcode, PINION_CMD_ALLOC_PD);
	pd = mlx5dv_devx_obj_create(context, in, sizeof(in), out, sizeof(out));
	return pd != NULL && mlx5dv_devx_obj_destroy(pd) == 0;
}

static int
import_context(struct pinion_device *device, struct ibv_device *verbs,
	       enum pinion_provider provider, int cmd_fd, bool *devx)
{
	int copy, ret;

	if (provider != PINION_PROVIDER_MLX5) {
		PINION_LOG(ERR, device->name,
			   "devarg cmd_fd needs a ConnectX-4 or later. Use the port's own context, "
			   "from rte_pmd_pinion_context_get()");
		return -ENOTSUP;
	}
	if (!is_file_of(verbs, cmd_fd)) {
		PINION_LOG(ERR, device->name,
			   "devarg cmd_fd is %d, which is no descriptor of %s, this card's verbs "
			   "device",
			   cmd_fd, verbs->name);
		return -EBADF;
	}
	/* libmlx5 closes the descriptor if it fails, and the application's is to stay open then. */
	copy = fcntl(cmd_fd, F_DUPFD_CLOEXEC, 0);
	device->context = copy < 0 ? NULL : ibv_import_device(copy);
	if (device->context == NULL) {
		ret = pinion_errno();
		PINION_LOG(ERR, device->name,
			   "cannot import the context of devarg cmd_fd: %s. That takes Linux 5.9",
			   strerror(-ret));
		return ret;
	}
	device->imported = true;
	*devx = has_devx(device->context);
	return 0;
}

static int
open_context(struct pinion_device *device, struct ibv_device *verbs, const char *pci_address,
	     const struct pinion_import *import)
{
	enum pinion_provider provider = provider_of(verbs, pci_address);
	char function[PATH_MAX];
	bool devx = false;
	int ret;

	rte_strscpy(device->ibdev_path, verbs->ibdev_path, sizeof(device->ibdev_path));
	serves_bond(verbs, function, device->bond);
	ret = import == NULL ? create_context(device, verbs, provider, &devx) :
			       import_context(device, verbs, provider, import->cmd_fd, &devx);
	if (ret < 0)
		return ret;
	ret = pinion_caps_query(device->name, device->context, provider, devx, &device->caps);
	if (ret < 0)
		PINION_LOG(ERR, device->name, "cannot query the card: %s", strerror(-ret));
	return ret;
}

static void
explain_missing_function(const char *name, const char *pci_address, struct ibv_device **list,
			 int count)
{
	char function[PATH_MAX], bond[IF_NAMESIZE], served[IF_NAMESIZE];
	bool is_bonded;

	snprintf(function, sizeof(function), "%s/%s", rte_pci_get_sysfs_path(), pci_address);
	is_bonded = pinion_bond_find(function, bond);
	for (int i = 0; is_bonded && i < count; i++) {
		if (serves_bond(list[i], function, served) && strcmp(served, bond) == 0) {
			PINION_LOG(
				ERR, name,
				"this function is in the kernel's bond %s, whose verbs device %s "
				"belongs to %s. Give that address, whose port is the whole bond",
				bond, list[i]->name, basename(function));
			return;
		}
	}
	PINION_LOG(ERR, name,
		   "no verbs device has this PCI address. Leave the card bound to mlx5_core, run "
		   "'modprobe -a mlx5_ib ib_uverbs' (for a ConnectX-3: mlx4_core and mlx4_ib), and "
		   "install an ibverbs-providers that is new enough for the card; in a container, "
		   "pass /dev/infiniband through");
}

static int
find_and_open(struct pinion_device *device, const char *pci_address, const char *ibdev,
	      const struct pinion_import *import)
{
	int count = 0, i = 0, ret = -ENODEV;
	struct ibv_device **list = ibv_get_device_list(&count);

	while (i < count && !(pci_address[0] != '\0' ? has_pci_address(list[i], pci_address) :
						       strcmp(list[i]->name, ibdev) == 0))
		i++;
	if (i < count)
		ret = open_context(device, list[i], pci_address, import);
	else if (pci_address[0] == '\0')
		PINION_LOG(ERR, device->name,
			   "no verbs device is named %s. ibv_devices lists those that there are",
			   ibdev);
	else
		explain_missing_function(device->name, pci_address, list, count);
	if (list != NULL)
		ibv_free_device_list(list);
	return ret;
}

void *
pinion_ring_alloc(size_t size, void *argument)
{
	const struct pinion_device *device = argument;
	void *ring =
		rte_malloc_socket("pinion_ring", size, pinion_base_page_size(), device->socket);

	if (ring == NULL && device->socket != SOCKET_ID_ANY)
		ring = rte_malloc("pinion_ring", size, pinion_base_page_size());
	if (ring == NULL)
		errno = ENOMEM;
	return ring;
}

static void
free_ring(void *ring, void *argument __rte_unused)
{
	rte_free(ring);
}

int
pinion_pd_from_verbs(struct ibv_pd *verbs, struct pinion_pd *pd)
{
	struct mlx5dv_pd details = {0};
	struct mlx5dv_obj object = {.pd = {.in = verbs, .out = &details}};
	int ret;

	/* Other providers keep the card's number to themselves, and the handle is as unique. */
	*pd = (struct pinion_pd){.verbs = verbs, .number = verbs->handle};
	if (!mlx5dv_is_supported(verbs->context->device))
		return 0;
	ret = -mlx5dv_init_obj(&object, MLX5DV_OBJ_PD);
	pd->number = details.pdn;
	return ret;
}

static int
prepare_context(struct pinion_device *device, const char *pci_address,
		const struct pinion_import *import)
{
	struct mlx5dv_ctx_allocators mlx5 = {pinion_ring_alloc, free_ring, device};
	struct mlx4dv_ctx_allocators mlx4 = {pinion_ring_alloc, free_ring, device};
	enum pinion_provider provider = provider_of(device->context->device, pci_address);
	struct ibv_pd *pd;
	int ret = 0;

	if (provider == PINION_PROVIDER_MLX5)
		ret = -mlx5dv_set_context_attr(device->context, MLX5DV_CTX_ATTR_BUF_ALLOCATORS,
					       &mlx5);
	if (provider == PINION_PROVIDER_MLX4)
		ret = -mlx4dv_set_context_attr(device->context, MLX4DV_SET_CTX_ATTR_BUF_ALLOCATORS,
					       &mlx4);
	if (ret == 0) {
		pd = import == NULL ? ibv_alloc_pd(device->context) :
				      ibv_import_pd(device->context, import->pd_handle);
		ret = pd == NULL ? pinion_errno() : pinion_pd_from_verbs(pd, &device->pd);
	}
	if (ret < 0 && import != NULL)
		PINION_LOG(ERR, device->name,
			   "cannot import the PD of devarg pd_handle: %s. Give the handle of an "
			   "ibv_pd in the context of cmd_fd",
			   strerror(-ret));
	else if (ret < 0)
		PINION_LOG(ERR, device->name, "cannot allocate a protection domain: %s",
			   strerror(-ret));
	return ret;
}

/* libmlx5 opens a device even if it got no UAR page for it, and then every CQ fails. */
static int
try_context(const struct pinion_device *device)
{
	struct ibv_cq *cq = ibv_create_cq(device->context, 1, NULL, NULL, 0);
	int ret = cq == NULL ? pinion_errno() : -ibv_destroy_cq(cq);

	if (ret < 0)
		PINION_LOG(ERR, device->name,
			   "cannot create a completion queue: %s. Check RLIMIT_MEMLOCK (ulimit -l) "
			   "and the kernel's log",
			   strerror(-ret));
	return ret;
}

int
pinion_need_descriptors(const char *name, unsigned int count)
{
	int fds[2 * DESCRIPTORS_OF_A_PORT], ret = 0;
	unsigned int opened = 0;

	count = RTE_MIN(count, RTE_DIM(fds));
	while (opened < count && (fds[opened] = eventfd(0, EFD_CLOEXEC)) >= 0)
		opened++;
	if (opened < count && (errno == EMFILE || errno == ENFILE)) {
		ret = pinion_errno();
		PINION_LOG(ERR, name,
			   "cannot open the port's files: %s. Raise RLIMIT_NOFILE (ulimit -n)",
			   strerror(-ret));
	}
	while (opened > 0)
		close(fds[--opened]);
	return ret;
}

int
pinion_device_open(struct pinion_device *device, const char *name, const char *pci_address,
		   const char *ibdev, int socket, const struct pinion_import *import)
{
	int ret;

	*device = (struct pinion_device){
		.socket = socket,
		.relaxed_ordering = pinion_cpu_wants_relaxed_ordering(),
	};
	rte_strscpy(device->name, name, sizeof(device->name));
	ret = pinion_need_descriptors(name, DESCRIPTORS_OF_A_PORT);
	if (ret == 0)
		ret = find_and_open(device, pci_address, ibdev, import);
	if (ret == 0)
		ret = try_context(device);
	if (ret == 0)
		ret = prepare_context(device, pci_address, import);
	if (ret < 0)
		pinion_device_close(device);
	return ret;
}

void
pinion_device_close(struct pinion_device *device)
{
	if (device->pd.verbs != NULL && device->imported)
		ibv_unimport_pd(device->pd.verbs);
	else if (device->pd.verbs != NULL)
		ibv_dealloc_pd(device->pd.verbs);
	if (device->context != NULL)
		ibv_close_device(device->context);
	device->pd.verbs = NULL;
	device->context = NULL;
}
