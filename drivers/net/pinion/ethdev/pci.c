/* SPDX-License-Identifier: BSD-3-Clause */

/* Pinion as a PCI driver: which devices it takes, and how it gets them before in-tree drivers. */

#include <ethdev_pci.h>

#include "device/log.h"
#include "port/port.h"

#define VENDOR_MELLANOX 0x15b3
#define KERNEL_MODULES "* ib_uverbs & (mlx5_ib | mlx4_ib)"

/* The ids below this one are of the cards that in-tree mlx4 drives. */
#define FIRST_MLX5_DEVICE 0x1013

#define FOR_EACH_DEVICE(X)                                                                         \
	X(0x1003) /* ConnectX-3 */                                                                 \
	X(0x1004) /* ConnectX-3 VF */                                                              \
	X(0x1007) /* ConnectX-3 Pro */                                                             \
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
	X(0x1021) /* ConnectX-7 */                                                                 \
	X(0xa2d2) /* BlueField */                                                                  \
	X(0xa2d3) /* BlueField VF */                                                               \
	X(0xa2d6) /* BlueField-2 */                                                                \
	X(0xa2dc) /* BlueField-3 */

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

static void
describe(struct rte_eth_dev *dev)
{
	rte_eth_copy_pci_info(dev, RTE_DEV_TO_PCI(dev->device));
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

static int
leave_to_rival(const struct rte_pci_device *pci)
{
	const struct rte_devargs *given = pci->device.devargs;
	bool mlx4 = pci->id.device_id < FIRST_MLX5_DEVICE;

	PINION_LOG(WARNING, pci->device.name,
		   "class= leaves this device to in-tree %s. Remove it to select Pinion",
		   mlx4 ? "mlx4" : "mlx5");
	/* The text is part of the devargs' own copy. */
	if (mlx4 && given != NULL)
		cut_class((char *)(uintptr_t)given->args);
	return 1;
}

static int
probe(struct rte_pci_driver *driver __rte_unused, struct rte_pci_device *pci)
{
	const struct rte_devargs *given = pci->device.devargs;
	const char *name = pci->device.name, *text = given == NULL ? NULL : given->args;
	struct pinion_devargs devargs;
	int ret;

	if (pinion_devargs_name_class(text) || (given != NULL && given->cls != NULL))
		return leave_to_rival(pci);
	ret = pinion_devargs_parse(name, text, &devargs);
	if (ret == 0 && devargs.ibdev[0] != '\0') {
		PINION_LOG(ERR, name, "devarg ibdev belongs to --vdev net_pinion0. Remove it");
		ret = -EINVAL;
	}
	return ret < 0 ? ret : pinion_adapter_probe(&pci->device, &devargs, describe);
}

static int
remove_device(struct rte_pci_device *pci)
{
	return pinion_adapter_remove(&pci->device);
}

static int
dma_map(struct rte_pci_device *pci, void *start, uint64_t iova __rte_unused, size_t length)
{
	return pinion_adapter_map(&pci->device, start, length, true);
}

static int
dma_unmap(struct rte_pci_device *pci, void *start, uint64_t iova __rte_unused, size_t length)
{
	return pinion_adapter_map(&pci->device, start, length, false);
}

static struct rte_pci_driver pinion_driver = {
	.driver.name = "net_pinion",
	.id_table = pci_ids,
	.drv_flags = RTE_PCI_DRV_INTR_LSC | RTE_PCI_DRV_INTR_RMV,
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
