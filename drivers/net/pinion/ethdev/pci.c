/* SPDX-License-Identifier: BSD-3-Clause */

/* Pinion as a PCI driver: which devices it takes, and how it gets them before in-tree drivers. */

#include <search.h>

#include <ethdev_pci.h>

#include "device/log.h"
#include "ethdev/pci_ids.h"
#include "ethdev/probe.h"
#include "pinion_compat.h"

/* The devices that the bus has bound to Pinion, even if their ports are closed. A search tree. */
static void *bound;

/* ethdev reports the name of the bus's driver, so each value of driver_name needs one. */
static struct rte_pci_driver pinion_driver, alias_driver, trex_alias_driver;

static int
compare_pointers(const void *a, const void *b)
{
	return (a > b) - (a < b);
}

static void
copy_pci_info(struct rte_eth_dev *dev)
{
	rte_eth_copy_pci_info(dev, container_of(dev->device, struct rte_pci_device, device));
}

/* In-tree mlx4 refuses any devarg that it does not know. */
static void
cut_class(char *text)
{
	while (text != NULL && *text != '\0') {
		char *next = strchrnul(text, ',');

		next += *next == ',';
		if (strncmp(text, "class=", strlen("class=")) == 0)
			memmove(text, next, strlen(next) + 1);
		else
			text = next;
	}
}

/* In-tree mlx5 finds its ports by the driver's name, and would take our private data for its own.
 */
static int
refuse_to_mix(const struct rte_pci_device *pci, bool as_alias)
{
	for (uint16_t id = 0; id < RTE_MAX_ETHPORTS; id++) {
		const struct rte_device *other = rte_eth_devices[id].device;

		if (rte_eth_devices[id].state == RTE_ETH_DEV_UNUSED || other == NULL ||
		    other->driver == NULL ||
		    strncmp(other->driver->name, "mlx5_", strlen("mlx5_")) != 0 ||
		    (other->driver == &alias_driver.driver) == as_alias)
			continue;
		PINION_LOG(
			ERR, pci->device.name,
			"driver_name=mlx5_pci and in-tree mlx5 cannot share a process, and %s is "
			"there already. Remove driver_name or class=",
			other->name);
		return -EEXIST;
	}
	return 0;
}

static int
leave_to_in_tree_driver(const struct rte_pci_device *pci)
{
	const struct rte_devargs *given = pci->device.devargs;
	bool mlx4 = pci->id.device_id < PINION_FIRST_MLX5_DEVICE;

	if (!mlx4 && refuse_to_mix(pci, false) < 0)
		return -EEXIST;
	PINION_LOG(WARNING, pci->device.name,
		   "class= leaves this device to in-tree %s. Remove it to select Pinion",
		   mlx4 ? "mlx4" : "mlx5");
	/* The text is part of the devargs' own copy. */
	if (mlx4 && given != NULL)
		cut_class((char *)(uintptr_t)given->args);
	return 1;
}

static int
probe(struct rte_pci_driver *driver, struct rte_pci_device *pci)
{
	const struct rte_devargs *given = pci->device.devargs;
	const char *name = pci->device.name, *text = given == NULL ? NULL : given->args;
	bool again = tfind(pci, &bound, compare_pointers) != NULL;
	struct pinion_devargs devargs;
	int ret;

	/* In-tree mlx5 may be probed again too, as for a representor. */
	if (pci->device.driver != NULL ?
		    pci->device.driver != &driver->driver :
		    strcmp(pinion_devargs_driver_name(text), driver->driver.name) != 0)
		return 1;
	if (pinion_devargs_name_class(text) || (given != NULL && given->cls != NULL)) {
		if (!again)
			return leave_to_in_tree_driver(pci);
		PINION_LOG(ERR, name, "class= cannot take a device from Pinion. Detach it first");
		return -EEXIST;
	}
	ret = pinion_devargs_parse(name, text, &devargs);
	if (ret == 0 && devargs.ibdev[0] != '\0') {
		PINION_LOG(ERR, name, "devarg ibdev belongs to --vdev net_pinion0. Remove it");
		ret = -EINVAL;
	}
	if (ret == 0 && driver == &alias_driver)
		ret = refuse_to_mix(pci, true);
	if (ret < 0)
		return ret;
	snprintf(devargs.pci_address, sizeof(devargs.pci_address), PCI_PRI_FMT, pci->addr.domain,
		 pci->addr.bus, pci->addr.devid, pci->addr.function);
	if (tsearch(pci, &bound, compare_pointers) == NULL)
		return -ENOMEM;
	ret = pinion_probe(&pci->device, &devargs, copy_pci_info);
	if (ret < 0 && !again)
		tdelete(pci, &bound, compare_pointers);
	return ret;
}

static int
remove_device(struct rte_pci_device *pci)
{
	tdelete(pci, &bound, compare_pointers);
	return pinion_remove(&pci->device);
}

static int
dma_map(struct rte_pci_device *pci, void *start, uint64_t iova __rte_unused, size_t length)
{
	return pinion_dma_map(&pci->device, start, length, true);
}

static int
dma_unmap(struct rte_pci_device *pci, void *start, uint64_t iova __rte_unused, size_t length)
{
	return pinion_dma_map(&pci->device, start, length, false);
}

static struct rte_pci_driver pinion_driver = {
	.driver.name = "net_pinion",
	.id_table = pinion_pci_ids,
	.drv_flags = RTE_PCI_DRV_INTR_LSC | RTE_PCI_DRV_INTR_RMV | RTE_PCI_DRV_PROBE_AGAIN,
	.probe = probe,
	.remove = remove_device,
	.dma_map = dma_map,
	.dma_unmap = dma_unmap,
};

static bool
drives_connectx(const struct rte_pci_driver *driver)
{
	for (const struct rte_pci_id *id = driver->id_table; id != NULL && id->vendor_id != 0; id++)
		if (id->vendor_id == PINION_PCI_VENDOR)
			return true;
	return false;
}

/*
 * The first driver that matches a device gets it, and testpmd has mlx5 registered already. DPDK has
 * no call that lists a bus's drivers, so this is the one place that follows the list's links.
 */
RTE_INIT(register_ahead_of_in_tree_drivers)
{
	TAILQ_HEAD(driver_list, PINION_PCI_LIST_ENTRY);
	struct PINION_PCI_LIST_ENTRY *ours = (void *)&pinion_driver, *entry, *earlier;

	RTE_BUILD_BUG_ON(offsetof(struct rte_pci_driver, PINION_PCI_LIST_LINK) !=
			 offsetof(struct PINION_PCI_LIST_ENTRY, next));
	alias_driver = trex_alias_driver = pinion_driver;
	alias_driver.driver.name = "mlx5_pci";
	/* TRex's fork of DPDK gives in-tree mlx5 this name. */
	trex_alias_driver.driver.name = "net_mlx5";
	rte_pci_register(&pinion_driver);
	rte_pci_register(&alias_driver);
	rte_pci_register(&trex_alias_driver);
	if (ours->next.tqe_prev == NULL || *ours->next.tqe_prev != ours) {
		PINION_LOG(WARNING, "pci",
			   "this DPDK lists its drivers in an unknown way, so an in-tree driver "
			   "may take the cards");
		return;
	}
	for (entry = TAILQ_PREV(ours, driver_list, next); entry != NULL; entry = earlier) {
		struct rte_pci_driver *driver = (void *)entry;

		earlier = TAILQ_PREV(entry, driver_list, next);
		if (drives_connectx(driver)) {
			rte_pci_unregister(driver);
			rte_pci_register(driver);
		}
	}
}
