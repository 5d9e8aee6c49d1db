/* SPDX-License-Identifier: BSD-3-Clause */

#include <unistd.h>

#include <rte_malloc.h>

#include "device/log.h"
#include "port/adapter.h"
#include "port/events.h"

static int
create_cache(struct pinion_adapter *adapter)
{
	bool devx = adapter->devargs.mr_backend == PINION_BACKEND_DEVX;
	struct pinion_mr_config config = {
		.backend = devx ? &pinion_reg_devx : &pinion_reg_verbs,
		.budget = adapter->devargs.mr_budget,
		.stats = &adapter->mr_stats,
	};

	if (devx && !adapter->device.caps.devx) {
		PINION_LOG(ERR, adapter->device.name,
			   "mr_backend=devx needs DevX, which this card or its firmware lacks. Use "
			   "mr_backend=verbs, or set UCTX_EN=1 with mstconfig");
		return -ENOTSUP;
	}
	return pinion_mr_cache_create(&adapter->device, &config, &adapter->cache);
}

/* Only this variable makes libmlx5 map a new context's doorbell registers uncached. */
static int
open_device(struct pinion_adapter *adapter, const struct rte_device *bus_device)
{
	static const char variable[] = "MLX5_SHUT_UP_BF";
	const struct pinion_devargs *devargs = &adapter->devargs;
	const bool uncached = devargs->sq_db_nc == PINION_DOORBELL_UNCACHED &&
			      devargs->datapath != PINION_DATAPATH_VERBS;
	const struct pinion_import import = {(int)devargs->cmd_fd, devargs->pd_handle};
	const char *value = getenv(variable);
	const char *before = value == NULL ? NULL : strdupa(value);
	int ret;

	if (uncached)
		setenv(variable, "1", 1);
	ret = pinion_device_open(&adapter->device, bus_device->name, devargs->pci_address,
				 devargs->ibdev, bus_device->numa_node,
				 devargs->cmd_fd == PINION_NOT_GIVEN ? NULL : &import);
	if (uncached && before != NULL)
		setenv(variable, before, 1);
	else if (uncached)
		unsetenv(variable);
	return ret;
}

int
pinion_adapter_open(struct pinion_adapter *adapter, const struct rte_device *bus_device)
{
	int ret = open_device(adapter, bus_device);

	pthread_mutex_init(&adapter->ports_mutex, NULL);
	pthread_mutex_init(&adapter->control.thread_mutex, NULL);
	pthread_mutex_init(&adapter->control.mutex, NULL);
	pthread_cond_init(&adapter->control.port_left, NULL);
	/*
	 * Each port has two sockets, and one file is read meanwhile. EAL's interrupt thread reopens
	 * its epoll file for each new handler, and panics if we have taken the last descriptor by
	 * then.
	 */
	if (ret == 0)
		ret = pinion_need_descriptors(bus_device->name, 2 * adapter->device.caps.ports + 1);
	if (ret == 0)
		ret = create_cache(adapter);
	return ret < 0 ? ret : pinion_events_open(adapter);
}

void
pinion_adapter_destroy(struct pinion_adapter *adapter)
{
	if (adapter->events != NULL)
		pinion_events_close(adapter);
	if (adapter->cache != NULL)
		pinion_mr_cache_destroy(adapter->cache);
	pinion_device_close(&adapter->device);
	if (adapter->owns_cmd_fd)
		close((int)adapter->devargs.cmd_fd);
	rte_free(adapter);
}

bool
pinion_adapter_set_port(struct pinion_adapter *adapter, uint8_t verbs_port,
			struct pinion_port *port)
{
	bool any = false;

	pthread_mutex_lock(&adapter->ports_mutex);
	adapter->ports[verbs_port - adapter->device.caps.first_port] = port;
	for (size_t i = 0; i < RTE_DIM(adapter->ports); i++)
		any |= adapter->ports[i] != NULL;
	pthread_mutex_unlock(&adapter->ports_mutex);
	return any;
}

void
pinion_adapter_remove_port(struct pinion_port *port)
{
	if (!pinion_adapter_set_port(port->adapter, port->config.verbs_port, NULL))
		pinion_adapter_destroy(port->adapter);
}
