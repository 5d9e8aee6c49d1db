/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_errno.h>
#include <rte_malloc.h>

#include "device/log.h"
#include "device/release.h"
#include "ethdev/ops.h"
#include "ethdev/probe.h"
#include "port/adapter.h"
#include "port/life_cycle.h"
#include "secondary/attach.h"

/* Allocates on the card's NUMA node if there is room, and else anywhere. */
static void *
allocate(const struct rte_device *bus_device, size_t size)
{
	void *memory = rte_zmalloc_socket("pinion_port", size, 0, bus_device->numa_node);

	return memory != NULL ? memory : rte_zmalloc("pinion_port", size, 0);
}

static int
no_room(const struct rte_device *bus_device)
{
	PINION_LOG(ERR, bus_device->name,
		   "cannot allocate a port: DPDK's heap or port table is full");
	return -ENOMEM;
}

/* Returns a mask of ports, counted from 0 as the devarg does, or a negative errno. */
static int
choose_ports(const struct pinion_device *device, unsigned int asked)
{
	unsigned int count = RTE_MIN(device->caps.ports, PINION_MAX_PORTS), ethernet = 0;
	struct ibv_port_attr attr;

	if (asked != 0 && (!device->caps.ports_share_function || asked >> count != 0)) {
		PINION_LOG(ERR, device->name,
			   "devarg port picks among the ports of a ConnectX-3, and this device has "
			   "no such port. Remove it");
		return -EINVAL;
	}
	for (unsigned int i = 0; i < count; i++) {
		int ret = -ibv_query_port(device->context, device->caps.first_port + i, &attr);

		if (ret < 0) {
			PINION_LOG(ERR, device->name, "cannot query the card: %s", strerror(-ret));
			return ret;
		}
		if (attr.link_layer == IBV_LINK_LAYER_ETHERNET)
			ethernet |= 1u << i;
	}
	if (ethernet == 0 || (asked & ~ethernet) != 0) {
		PINION_LOG(
			ERR, device->name,
			"the port is in InfiniBand mode. Set its LINK_TYPE to ETH with mstconfig");
		return -ENOTSUP;
	}
	if (device->caps.raw_packet_qps && !device->caps.wqs) {
		PINION_LOG(ERR, device->name,
			   "the kernel offers no receive work queues on %s, with firmware %s. Turn "
			   "dual-port RoCE off, or use a newer kernel",
			   device->context->device->name, device->caps.firmware);
		return -ENOTSUP;
	}
	return (int)(asked != 0 ? asked : ethernet);
}

/* Only a ConnectX-3 has several ports, and only their names have a suffix. */
static void
name_port(char name[RTE_ETH_NAME_MAX_LEN], const struct rte_device *bus_device, bool suffix,
	  unsigned int index)
{
	snprintf(name, RTE_ETH_NAME_MAX_LEN, suffix ? "%s_port%u" : "%s", bus_device->name, index);
}

static int
open_port(struct pinion_adapter *adapter, struct rte_device *bus_device, unsigned int index,
	  void (*copy_bus_info)(struct rte_eth_dev *dev), struct rte_eth_dev **opened)
{
	uint8_t verbs_port = adapter->device.caps.first_port + index;
	char name[RTE_ETH_NAME_MAX_LEN];
	struct rte_eth_dev *dev;
	int ret;

	name_port(name, bus_device, adapter->device.caps.ports_share_function, index);
	dev = rte_eth_dev_allocate(name);
	if (dev == NULL)
		return no_room(bus_device);
	dev->device = bus_device;
	dev->data->numa_node = bus_device->numa_node;
	if (copy_bus_info != NULL)
		copy_bus_info(dev);
	dev->data->dev_private = allocate(bus_device, sizeof(struct pinion_dev_private));
	ret = dev->data->dev_private == NULL ? no_room(bus_device) :
					       pinion_port_open(dev, adapter, verbs_port);
	if (ret < 0) {
		rte_eth_dev_release_port(dev);
		return ret;
	}
	dev->dev_ops = &pinion_dev_ops;
	pinion_adapter_set_port(adapter, verbs_port, pinion_port(dev));
	*opened = dev;
	return 0;
}

static void
close_port(struct rte_eth_dev *dev)
{
	pinion_port_close(dev);
	rte_eth_dev_release_port(dev);
}

static bool
has_port(const struct rte_device *bus_device, const char *name)
{
	uint16_t port_id;

	RTE_ETH_FOREACH_DEV_OF(port_id, bus_device)
	if (strcmp(rte_eth_devices[port_id].data->name, name) == 0)
		return true;
	return false;
}

static int
attach(struct rte_device *bus_device)
{
	bool again = rte_eth_find_next_of(0, bus_device) < RTE_MAX_ETHPORTS;
	char name[RTE_ETH_NAME_MAX_LEN];
	int ret = 0, attached = 0;

	/* The last round tries the name without a suffix. */
	for (unsigned int i = 0; i <= PINION_MAX_PORTS && ret == 0; i++) {
		name_port(name, bus_device, i < PINION_MAX_PORTS, i);
		if (has_port(bus_device, name))
			continue;
		ret = pinion_secondary_attach(bus_device, name, &pinion_secondary_ops);
		attached += ret == 0;
		ret = ret == -ENOENT ? 0 : ret;
	}
	if (again)
		return ret == 0 && attached == 0 ? -EEXIST : ret;
	if (ret == 0 && attached == 0) {
		PINION_LOG(ERR, bus_device->name,
			   "the primary process has no Pinion port on this device. Give both the "
			   "same -d and -a");
		ret = -ENODEV;
	}
	if (ret < 0)
		pinion_secondary_remove(bus_device);
	return ret;
}

/* Opens those of the chosen ports that are not open. A failure closes the new ones again. */
static int
open_ports(struct pinion_adapter *adapter, struct rte_device *bus_device, unsigned int asked,
	   void (*copy_bus_info)(struct rte_eth_dev *dev))
{
	struct rte_eth_dev *devs[PINION_MAX_PORTS];
	int ports = choose_ports(&adapter->device, asked), ret = RTE_MIN(ports, 0);
	unsigned int count = 0;

	for (unsigned int i = 0; i < PINION_MAX_PORTS && ret == 0; i++) {
		if ((ports & 1 << i) && adapter->ports[i] == NULL) {
			ret = open_port(adapter, bus_device, i, copy_bus_info, &devs[count]);
			count += ret == 0;
		}
	}
	/* Otherwise the adapter goes with its last port. */
	if (rte_eth_find_next_of(0, bus_device) == RTE_MAX_ETHPORTS && count == 0)
		pinion_adapter_destroy(adapter);
	else if (ret == 0)
		adapter->owns_cmd_fd = adapter->device.imported;
	for (unsigned int i = 0; i < count; i++)
		(ret < 0 ? close_port : rte_eth_dev_probing_finish)(devs[i]);
	return ret == 0 && count == 0 ? -EEXIST : ret;
}

/* A ConnectX-3's port that was closed comes back beside the other, and shares its settings. */
static int
probe_again(struct pinion_adapter *adapter, struct rte_device *bus_device,
	    struct pinion_devargs devargs, void (*copy_bus_info)(struct rte_eth_dev *dev))
{
	int ret = open_ports(adapter, bus_device, devargs.port, copy_bus_info);

	devargs.port = adapter->devargs.port;
	if (ret == 0 && memcmp(&devargs, &adapter->devargs, sizeof(devargs)) != 0)
		PINION_LOG(WARNING, bus_device->name,
			   "the device's other port is open, so its devargs count for both");
	return ret;
}

int
pinion_probe(struct rte_device *bus_device, const struct pinion_devargs *devargs,
	     void (*copy_bus_info)(struct rte_eth_dev *dev))
{
	uint16_t sibling = rte_eth_find_next_of(0, bus_device);
	struct pinion_adapter *adapter;
	int ret;

	pinion_release_check(bus_device->name);
	if (rte_eal_process_type() != RTE_PROC_PRIMARY)
		return attach(bus_device);
	if (sibling < RTE_MAX_ETHPORTS)
		return probe_again(pinion_port(&rte_eth_devices[sibling])->adapter, bus_device,
				   *devargs, copy_bus_info);
	adapter = allocate(bus_device, sizeof(*adapter));
	if (adapter == NULL)
		return no_room(bus_device);
	adapter->devargs = *devargs;
	ret = pinion_adapter_open(adapter, bus_device);
	if (ret == 0)
		return open_ports(adapter, bus_device, devargs->port, copy_bus_info);
	pinion_adapter_destroy(adapter);
	return ret;
}

int
pinion_remove(struct rte_device *bus_device)
{
	uint16_t port_id;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY) {
		pinion_secondary_remove(bus_device);
		return 0;
	}
	RTE_ETH_FOREACH_DEV_OF(port_id, bus_device)
	close_port(&rte_eth_devices[port_id]);
	return 0;
}

int
pinion_dma_map(const struct rte_device *bus_device, void *start, size_t length, bool map)
{
	uint16_t port_id = rte_eth_find_next_of(0, bus_device);
	struct pinion_port *port;
	/* Closing the last port has unmapped everything. */
	int ret = map ? -ENODEV : 0;

	if (rte_eal_process_type() != RTE_PROC_PRIMARY) {
		PINION_LOG(ERR, bus_device->name,
			   "only the primary process can map memory for the card");
		ret = -ENOTSUP;
	} else if (pinion_port_get(port_id, &port) == 0) {
		unsigned int ports = 0;

		RTE_ETH_FOREACH_DEV_OF(port_id, bus_device)
		ports++;
		ret = map ? pinion_mr_map(port->config.cache, (uintptr_t)start, length, ports) :
			    pinion_mr_unmap(port->config.cache, (uintptr_t)start, length,
					    PINION_MR_SOURCE_PAGES);
		pinion_port_put(port);
	}
	if (ret == 0)
		return 0;
	rte_errno = -ret;
	return -1;
}
