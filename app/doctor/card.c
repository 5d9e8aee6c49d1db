/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "card.h"
#include "ethdev/pci_ids.h"
#include "files.h"
#include "host.h"
#include "report.h"
#include "verbs.h"

#define PCI_CLASS_NETWORK 2

static long long
attribute(const char *folder, const char *name)
{
	return number_in(text("%s/%s", folder, name));
}

bool
is_connectx(const char *function)
{
	return attribute(function, "vendor") == PINION_PCI_VENDOR &&
	       attribute(function, "class") >> 16 == PCI_CLASS_NETWORK;
}

static bool
is_known(const char *function)
{
	for (const struct rte_pci_id *id = pinion_pci_ids; id->vendor_id != 0; id++)
		if (id->vendor_id == attribute(function, "vendor") &&
		    id->device_id == attribute(function, "device"))
			return true;
	return false;
}

/* The list is of the form 0-7,16-23. */
static bool
may_run_on(const char *list)
{
	cpu_set_t allowed;

	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0)
		return true;
	for (char *at = text("%s", list); *at != '\0'; at += *at != '\0') {
		unsigned long cpu = strtoul(at, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : cpu;

		for (; cpu <= last && cpu < CPU_SETSIZE; cpu++)
			if (CPU_ISSET(cpu, &allowed))
				return true;
	}
	return false;
}

static void
check_numa(const char *function)
{
	int node = (int)attribute(function, "numa_node");
	const char *cpus = contents(text("/sys/devices/system/node/node%d/cpulist", node));

	if (count_matches("/sys/devices/system/node/node[0-9]*") < 2)
		report(OK, "numa", NULL, "The host has one NUMA node");
	else if (node < 0)
		report(WARNING, "numa-unknown",
		       "Update the BIOS, or write the slot's node to the function's numa_node in "
		       "sysfs.",
		       "The firmware does not say on which NUMA node the card is");
	else if (!may_run_on(cpus))
		report(WARNING, "numa-cpus",
		       text("Run the lcores on some of the processors %s.", cpus),
		       "The card is on NUMA node %d, where this process may not run", node);
	else if (free_hugepage_bytes(node) == 0 && free_hugepage_bytes(-1) > 0)
		report(WARNING, "numa-hugepages",
		       text("Reserve some there: dpdk-hugepages.py --node %d --reserve 2G.", node),
		       "The card is on NUMA node %d, which has no free hugepages", node);
	else
		report(OK, "numa", NULL, "The card is on NUMA node %d, with the processors %s",
		       node, cpus);
}

/* Returns the Gb/s that the link carries each way before any overhead of packets, or 0. */
static double
check_pcie(const char *function)
{
	double speed = strtod(contents(text("%s/current_link_speed", function)), NULL);
	double best_speed = strtod(contents(text("%s/max_link_speed", function)), NULL);
	long long width = attribute(function, "current_link_width");
	long long best_width = attribute(function, "max_link_width");

	if (speed <= 0 || width <= 0) {
		report(NOTE, "pcie-unknown", "In a virtual machine, run lspci -vv on its host.",
		       "sysfs does not show the PCIe link");
		return 0;
	}
	if (speed < best_speed || width < best_width)
		report(WARNING, "pcie-degraded",
		       "Move the card to a slot that has as much, and check the BIOS's settings.",
		       "The PCIe link has %lld lanes at %g GT/s, and the card can do %lld at %g",
		       width, speed, best_width, best_speed);
	else
		report(OK, "pcie", NULL, "The PCIe link has %lld lanes at %g GT/s", width, speed);
	/* The first two generations send 10 bits for 8, and later ones 130 for 128. */
	return (double)width * speed * (speed < 8 ? 8.0 / 10 : 128.0 / 130);
}

static bool
check_driver(const char *function, const char *family)
{
	const char *driver = last_part(resolved(text("%s/driver", function)));
	const char *wanted = text("%s_core", family);

	if (strcmp(driver, wanted) == 0)
		return true;
	report(ERROR, "driver",
	       text("Run modprobe %s, and then dpdk-devbind.py -b %s %s.", wanted, wanted,
		    last_part(function)),
	       "The card is bound to %s, and Pinion works through the kernel's %s",
	       driver[0] == '\0' ? "no driver" : driver, wanted);
	return false;
}

/* Returns the folder of the bond that the function's interface is in, or NULL. */
static const char *
bond_of(const char *function)
{
	const char *found = matches(text("%s/net/*/master/bonding/..", function))[0];

	return found == NULL ? NULL : resolved(found);
}

static void
explain_missing_ibdev(const char *function, const char *family)
{
	const char *bond = bond_of(function), *module = text("%s_ib", family);
	const char *served =
		bond == NULL ? NULL : matches(text("%s/lower_*/device/infiniband/*", bond))[0];

	if (served != NULL)
		report(ERROR, "bond-member",
		       text("Give DPDK %s, whose port is the whole bond.",
			    last_part(resolved(text("%s/device", served)))),
		       "This function is in the kernel's bond %s, whose verbs device is another's",
		       last_part(bond));
	else if (!exists(text("%s/module/%s", verbs_sysfs(), module)))
		report(ERROR, "module-ib", text("Run modprobe %s on the host.", module),
		       "The kernel module %s is not loaded", module);
	else
		report(ERROR, "verbs-device-hidden",
		       "In a container, move it in with rdma dev set NAME netns. Otherwise see "
		       "dmesg.",
		       "%s is loaded, but this namespace has no verbs device for the card", module);
}

/* Returns the name of the function's file in /dev/infiniband, or NULL after an error. */
static const char *
check_modules(const char *function, const char *family)
{
	const char *ibdev = matches(text("%s/infiniband/*", function))[0];

	if (ibdev == NULL) {
		explain_missing_ibdev(function, family);
		return NULL;
	}
	for (char **file = matches(text("%s/class/infiniband_verbs/uverbs*", verbs_sysfs()));
	     *file != NULL; file++) {
		if (strcmp(contents(text("%s/ibdev", *file)), last_part(ibdev)) != 0)
			continue;
		report(OK, "modules", NULL,
		       "%s_core, %s_ib and ib_uverbs give it the verbs device %s", family, family,
		       last_part(ibdev));
		return last_part(*file);
	}
	report(ERROR, "module-uverbs", "Run modprobe ib_uverbs on the host.",
	       "The kernel module ib_uverbs is not loaded");
	return NULL;
}

static void
check_link(const char *folder, double bus_gbps)
{
	const char *name = last_part(folder);
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	double gbps = (double)attribute(folder, "speed") / 1000;
	struct ifreq request = {0};

	memcpy(request.ifr_name, name, strnlen(name, IFNAMSIZ - 1));
	if (fd >= 0) {
		ioctl(fd, SIOCGIFFLAGS, &request);
		close(fd);
	}
	if (!(request.ifr_flags & IFF_UP))
		report(WARNING, "interface-down", text("Run ip link set %s up.", name),
		       "The interface %s is down, and a port raises it only with CAP_NET_ADMIN",
		       name);
	else if (!(request.ifr_flags & IFF_RUNNING))
		report(WARNING, "no-link",
		       text("Check the cable and the far end. ethtool %s may give a reason.", name),
		       "The interface %s has no link", name);
	else
		report(OK, "interface", NULL, "The interface %s has a link", name);
	if (bus_gbps > 0 && gbps > bus_gbps)
		report(WARNING, "pcie-slower-than-link", "Line rate needs a wider or a newer slot.",
		       "%s runs at %g Gb/s, and the PCIe link carries under %.0f", name, gbps,
		       bus_gbps);
}

static void
check_interfaces(const char *function, const char *family, double bus_gbps)
{
	const char *bond = bond_of(function);
	unsigned int found = 0;

	/* A bond that the card knows nothing of leaves each function its verbs device. */
	if (bond != NULL && count_matches(text("%s/lower_*/device/mlx5_core.eth.*", bond)) > 1 &&
	    count_matches(text("%s/lower_*/device/infiniband/*", bond)) == 1) {
		report(NOTE, "bond", "For a port on each function, take them out of the bond.",
		       "The port is the whole bond %s", last_part(bond));
		check_link(bond, bus_gbps);
		return;
	}
	for (char **net = matches(text("%s/net/*", function)); *net != NULL; net++) {
		/* A representor has a port name such as pf0vf1. */
		if (strstr(contents(text("%s/phys_port_name", *net)), "pf") != NULL ||
		    if_nametoindex(last_part(*net)) == 0)
			continue;
		check_link(*net, bus_gbps);
		found++;
	}
	if (found == 0)
		report(ERROR, "interface-missing",
		       text("Move it here with ip link set NAME netns, and mount sysfs afresh.%s",
			    strcmp(family, "mlx4") == 0 ? " It also needs modprobe mlx4_en." : ""),
		       "The card has no network interface in this namespace");
}

void
check_card(const char *function)
{
	const long long id = attribute(function, "device");
	const char *family = id < PINION_FIRST_MLX5_DEVICE ? "mlx4" : "mlx5", *node;
	double bus_gbps;

	if (!exists(function)) {
		report(ERROR, "no-such-device",
		       "Run pinion-doctor without an address, to see the cards that there are.",
		       "%s has no device with this address", pci_sysfs());
		return;
	}
	if (!is_known(function)) {
		report(ERROR, "card-unknown", "Use another card, or look for a newer Pinion.",
		       "Pinion does not drive the device %04llx:%04llx",
		       attribute(function, "vendor"), id);
		return;
	}
	report(OK, "card", NULL, "Pinion drives the device %04x:%04llx", PINION_PCI_VENDOR, id);
	check_numa(function);
	bus_gbps = check_pcie(function);
	if (!check_driver(function, family))
		return;
	node = check_modules(function, family);
	if (node != NULL)
		check_verbs(node);
	check_interfaces(function, family, bus_gbps);
}
