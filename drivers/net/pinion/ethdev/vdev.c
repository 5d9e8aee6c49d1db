/* SPDX-License-Identifier: BSD-3-Clause */

/* Pinion as a virtual device, for a verbs device that has no PCI parent. */

#include <bus_vdev_driver.h>

#include "device/log.h"
#include "ethdev/probe.h"

static int
probe(struct rte_vdev_device *vdev)
{
	const char *name = rte_vdev_device_name(vdev);
	struct pinion_devargs devargs;
	int ret = pinion_devargs_parse(name, rte_vdev_device_args(vdev), &devargs);

	/* A secondary process gets the device from the primary, without its devargs. */
	if (ret == 0 && devargs.ibdev[0] == '\0' && rte_eal_process_type() == RTE_PROC_PRIMARY) {
		PINION_LOG(ERR, name,
			   "devarg ibdev is missing. Name a device that ibv_devices lists, as in "
			   "ibdev=rxe0");
		ret = -EINVAL;
	}
	if (ret == 0 && devargs.driver_name != 0) {
		PINION_LOG(ERR, name, "devarg driver_name is only for PCI devices. Remove it");
		ret = -EINVAL;
	}
	return ret < 0 ? ret : pinion_probe(&vdev->device, &devargs, NULL);
}

static int
remove_device(struct rte_vdev_device *vdev)
{
	return pinion_remove(&vdev->device);
}

static int
dma_map(struct rte_vdev_device *vdev, void *start, uint64_t iova __rte_unused, size_t length)
{
	return pinion_dma_map(&vdev->device, start, length, true);
}

static int
dma_unmap(struct rte_vdev_device *vdev, void *start, uint64_t iova __rte_unused, size_t length)
{
	return pinion_dma_map(&vdev->device, start, length, false);
}

static struct rte_vdev_driver pinion_vdev_driver = {
	.driver.name = "net_pinion",
	.probe = probe,
	.remove = remove_device,
	.dma_map = dma_map,
	.dma_unmap = dma_unmap,
};

RTE_INIT(register_vdev)
{
	rte_vdev_register(&pinion_vdev_driver);
}
