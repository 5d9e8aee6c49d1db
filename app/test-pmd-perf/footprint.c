/* SPDX-License-Identifier: BSD-3-Clause */

/* The memory that a driver takes from probe to start: its rings, but not the pools. */

#include <malloc.h>

#include <rte_bus.h>
#include <rte_dev.h>
#include <rte_devargs.h>
#include <rte_malloc.h>

#include "modes.h"
#include "ports.h"
#include "report.h"

static double
dpdk_heap_bytes(void)
{
	struct rte_malloc_socket_stats stats;
	size_t bytes = 0;

	for (unsigned int i = 0; i < rte_socket_count(); i++)
		if (rte_malloc_get_socket_stats(rte_socket_id_by_idx(i), &stats) == 0)
			bytes += stats.heap_allocsz_bytes;
	return (double)bytes;
}

static double
libc_heap_bytes(void)
{
	struct mallinfo2 info = mallinfo2();

	return (double)(info.uordblks + info.hblkhd);
}

/* EAL probed the device before anything could be measured. Returns what probes it again. */
static char *
remove_device(struct port *port)
{
	const struct rte_devargs *devargs;
	struct rte_device *device;
	char *description;

	port_check(port, rte_eth_dev_info_get(port->id, &port->info), "find its device");
	device = port->info.device;
	devargs = rte_dev_devargs(device);
	if (asprintf(&description, "%s:%s,%s", rte_bus_name(rte_dev_bus(device)),
		     rte_dev_name(device),
		     devargs != NULL && devargs->args != NULL ? devargs->args : "") < 0)
		fail("out of memory");
	port_check(port, rte_eth_dev_close(port->id), "close");
	port_check(port, rte_dev_remove(device), "remove its device");
	return description;
}

void
measure_footprint(void)
{
	report_note("Bytes allocated from probe to start, with the rings and without the pools.");
	for (struct port *port = ports; port < ports + port_count; port++) {
		char *description = remove_device(port);
		double dpdk_before = dpdk_heap_bytes(), libc_before = libc_heap_bytes(), dpdk, libc;

		port_check(port, rte_dev_probe(description), "probe its device again");
		port_check(port, rte_eth_dev_get_port_by_name(port->name, &port->id),
			   "find it again");
		port_configure(port);
		port_set_up_rx(port, port->rx_pool);
		port_start(port);
		dpdk = dpdk_heap_bytes() - dpdk_before;
		libc = libc_heap_bytes() - libc_before;
		port_stop(port);
		free(description);
		port_report(port);
		report_number("dpdk_bytes", "DPDK heap", 0, dpdk);
		report_number("libc_bytes", "libc heap", 0, libc);
	}
}
