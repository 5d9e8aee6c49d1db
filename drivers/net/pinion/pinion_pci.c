/* SPDX-License-Identifier: BSD-3-Clause */

/* Pinion as a PCI driver: which devices it takes, and how it gets them before in-tree mlx5. */

#include <ethdev_pci.h>
#include <rte_errno.h>

#include "pinion_log.h"
#include "pinion_port.h"

#define VENDOR_MELLANOX 0x15b3
#define KERNEL_MODULES "* ib_uverbs & mlx5_core & mlx5_ib"

#define FOR_EACH_DEVICE(X)                                                                         \
	X(0x1013) /* ConnectX-4 */                                                                 \
	X(0x1014) /* ConnectX-4 VF */                                                              \
	X(0x1015) /* ConnectX-4 Lx */                                                              \
	X(0x1016) /* ConnectX-4 Lx VF */                                                           \
	X(0x1017) /* ConnectX-5 */                                                                 \
	X(0x1018) /* ConnectX-5 VF */                                                              \
	X(0x1019) /* ConnectX-5 Ex */                                                              \
	X(0x101a) /* ConnectX-5 Ex VF */                                                           \
	X(0x101b) /* ConnectX-6 */                                                                 \
	X(0x101c) /* ConnectX-6 VF */                                                              \
	X(0x101d) /* ConnectX-6 Dx */                                                              \
	X(0x101e) /* VF of ConnectX-6 Dx and later */                                              \
	X(0x101f) /* ConnectX-6 Lx */                                                              \
	X(0x1021) /* ConnectX-7 */

#define PCI_ID(device) {RTE_PCI_DEVICE(VENDOR_MELLANOX, device)},

static const struct rte_pci_id pci_ids[] = {FOR_EACH_DEVICE(PCI_ID){0}};

/*
 * What dpdk-pmdinfo.py reads. DPDK's generator for it is not installed, so the JSON is put
 * together here. It has ids in decimal, each with a comma behind it; the script skips the last
 * row, which matches anything.
 */
#define INFO_HEAD                                                                                  \
	"PMD_INFO_STRING= {\"name\": \"net_pinion\", \"params\": \"" PINION_DEVARGS_HELP           \
	"\", \"kmod\": \"" KERNEL_MODULES "\", \"pci_ids\": ["
#define INFO_TAIL "[65535]]}"
#define DIGIT(number, place) ((number) < (place) ? ' ' : '0' + (number) / (place) % 10)
#define DECIMAL(n) DIGIT(n, 10000), DIGIT(n, 1000), DIGIT(n, 100), DIGIT(n, 10), DIGIT(n, 1)
#define INFO_ROW(device) {'[', DECIMAL(VENDOR_MELLANOX), ',', DECIMAL(device), ']', ','},

static const struct {
	char separator;
	char head[sizeof(INFO_HEAD) - 1];
	char rows[RTE_DIM(pci_ids) - 1][sizeof("[12345,12345],") - 1];
	char tail[sizeof(INFO_TAIL)];
} pmd_info __rte_used = {'\0', INFO_HEAD, {FOR_EACH_DEVICE(INFO_ROW)}, INFO_TAIL};

static int
probe(struct rte_pci_driver *driver __rte_unused, struct rte_pci_device *pci)
{
	const struct rte_devargs *given = pci->device.devargs;
	const char *name = pci->device.name, *text = given == NULL ? NULL : given->args;
	struct pinion_devargs devargs;
	struct rte_eth_dev *dev;
	int ret;

	if (pinion_devargs_name_class(text) || (given != NULL && given->cls != NULL)) {
		PINION_LOG(WARNING, name,
			   "class= leaves this device to in-tree mlx5. Remove it to select Pinion");
		return 1;
	}
	if (rte_eal_process_type() != RTE_PROC_PRIMARY) {
		PINION_LOG(ERR, name, "a secondary process cannot use this port. Block it with -b");
		return -ENOTSUP;
	}
	ret = pinion_devargs_parse(name, text, &devargs);
	if (ret < 0)
		return ret;
	dev = rte_eth_dev_pci_allocate(pci, sizeof(struct pinion_port));
	if (dev == NULL) {
		PINION_LOG(ERR, name, "cannot allocate a port: DPDK's heap or port table is full");
		return -ENOMEM;
	}
	ret = pinion_port_open(dev, &devargs);
	if (ret < 0)
		rte_eth_dev_release_port(dev);
	else
		rte_eth_dev_probing_finish(dev);
	return ret;
}

static int
remove_device(struct rte_pci_device *pci)
{
	return rte_eth_dev_pci_generic_remove(pci, pinion_port_close);
}

static int
change_mapping(struct rte_pci_device *pci, void *start, size_t length,
	       int (*change)(struct pinion_mr_cache *cache, uintptr_t start, size_t length),
	       int if_closed)
{
	const struct rte_eth_dev *dev = rte_eth_dev_allocated(pci->device.name);
	struct pinion_port *port;
	int ret = if_closed;

	if (dev != NULL && pinion_port_get(dev - rte_eth_devices, &port) == 0) {
		ret = change(port->cache, (uintptr_t)start, length);
		pinion_port_put();
	}
	if (ret == 0)
		return 0;
	rte_errno = -ret;
	return -1;
}

/* The card translates virtual addresses itself, so the IOVA plays no part. */
static int
dma_map(struct rte_pci_device *pci, void *start, uint64_t iova __rte_unused, size_t length)
{
	return change_mapping(pci, start, length, pinion_mr_map, -ENODEV);
}

static int
dma_unmap(struct rte_pci_device *pci, void *start, uint64_t iova __rte_unused, size_t length)
{
	/* Closing the port has unmapped everything. */
	return change_mapping(pci, start, length, pinion_mr_unmap, 0);
}

static struct rte_pci_driver pinion_driver = {
	.driver.name = "net_pinion",
	.id_table = pci_ids,
	.drv_flags = RTE_PCI_DRV_INTR_RMV,
	.probe = probe,
	.remove = remove_device,
	.dma_map = dma_map,
	.dma_unmap = dma_unmap,
};

static bool
is_rival(const struct rte_pci_driver *driver)
{
	for (const struct rte_pci_id *id = driver->id_table; id != NULL && id->vendor_id != 0; id++)
		if (id->vendor_id == VENDOR_MELLANOX)
			return true;
	return false;
}

/* The first driver that matches a device gets it, and testpmd has mlx5 registered already. */
RTE_INIT(register_ahead_of_rivals)
{
	TAILQ_HEAD(driver_list, rte_pci_driver);
	struct rte_pci_driver *driver, *earlier;

	rte_pci_register(&pinion_driver);
	for (driver = TAILQ_PREV(&pinion_driver, driver_list, next); driver != NULL;
	     driver = earlier) {
		earlier = TAILQ_PREV(driver, driver_list, next);
		if (is_rival(driver)) {
			rte_pci_unregister(driver);
			rte_pci_register(driver);
		}
	}
}
