/* SPDX-License-Identifier: BSD-3-Clause */

/* The ways in which people name a device, probe it again, or probe it with little to spare. */

#include <fcntl.h>
#include <sys/resource.h>

#include <rte_dev.h>
#include <rte_pci.h>

#include "frames.h"
#include "shared_port.h"

static const char *name_as_typed;

/*
 * DPDK up to 22.11.7, 23.11.3 and 24.11.1 names a device as the user typed it. The PCI bus takes
 * the name from this function, so standing in front of it makes any release do the same.
 */
void
rte_pci_device_name(const struct rte_pci_addr *address, char *name, size_t size)
{
	if (name_as_typed != NULL && address->bus == 0xf0)
		snprintf(name, size, "%s", name_as_typed);
	else
		snprintf(name, size, PCI_PRI_FMT, address->domain, address->bus, address->devid,
			 address->function);
}

/* Starts a port that is probed already, and sends through it. */
static struct port
adopt(uint16_t id)
{
	struct port port = {.id = id, .options = {.queues = 1, .descriptors = 128}};

	CHECK(id < RTE_MAX_ETHPORTS);
	port.device = port_info(&port).device;
	port.stream = calloc(1, sizeof(*port.stream));
	CHECK(port.stream != NULL);
	CHECK_OK(port_configure(&port));
	CHECK_OK(port_set_up(&port));
	CHECK_OK(port_start(&port));
	transmit_from(port.stream, port.pool, 50, LONG_FRAME);
	drain(port.stream);
	return port;
}

static int
probe_as(const char *name)
{
	char text[512];

	snprintf(text, sizeof(text), "%s,%s", name, common_devargs);
	return rte_dev_probe(text);
}

static void
use_only_port(void)
{
	struct port port = adopt(rte_eth_find_next(0));

	CHECK(strcmp(port_info(&port).driver_name, "net_pinion") == 0);
	port_close(&port);
}

/* test_probing.py has the spellings of -a, where the device has its usual name. */
SCENARIO(every_spelling_of_an_address, .tags = "port")
{
	static const char *const names[] = {"f0:00.0", "0000:F0:00.0", "F0:00.0", "0:f0:0.0",
					    "00000000:f0:00.0"};
	char text[256];

	for (size_t i = 0; i < RTE_DIM(names); i++) {
		const char *name = names[i];

		printf("%s\n", name);
		name_as_typed = name;
		CHECK_OK(probe_as(name));
		use_only_port();
		CHECK_OK(rte_eal_hotplug_add("pci", name, common_devargs));
		use_only_port();
		snprintf(text, sizeof(text), "pci:%s", name);
		CHECK_OK(probe_as(text));
		use_only_port();
		snprintf(text, sizeof(text), "bus=pci,addr=%s/driver=net_pinion", name);
		CHECK_OK(probe_as(text));
		use_only_port();
	}
	name_as_typed = NULL;
}

static void
close_only_the_port(struct port *port)
{
	CHECK_OK(rte_eth_dev_stop(port->id));
	CHECK_OK(rte_eth_dev_close(port->id));
	pool_free(port->pool);
	free(port->stream);
}

/* These are testpmd's `port stop`, `port close` and `port attach`. */
SCENARIO(closed_port_is_probed_again, .tags = "port mlx5")
{
	struct port port = port_open((struct port_options){0});

	for (int round = 0; round < 3; round++) {
		/* Whether this fails with EEXIST is up to DPDK's release. */
		probe_as(devices[0]);
		CHECK_EQUAL(rte_eth_dev_count_avail(), 1);
		close_only_the_port(&port);
		CHECK_OK(probe_as(devices[0]));
		port = adopt(rte_eth_find_next(0));
	}
	port_close(&port);
}

SCENARIO(closed_port_returns_beside_the_other, .needs = "two-ports", .tags = "port")
{
	struct port ports[2];

	CHECK_OK(probe_as(devices[0]));
	for (uint16_t i = 0; i < 2; i++)
		ports[i] = adopt(i);
	for (uint16_t round = 0; round < 4; round++) {
		struct background traffic = {.stream = ports[!(round % 2)].stream};

		background_start(&traffic);
		close_only_the_port(&ports[round % 2]);
		CHECK_OK(probe_as(devices[0]));
		CHECK_EQUAL(rte_eth_dev_count_avail(), 2);
		ports[round % 2] = adopt(round % 2);
		background_stop(&traffic);
		CHECK_EQUAL(account(0).contexts, 1);
	}
	close_only_the_port(&ports[1]);
	port_close(&ports[0]);
}

/* The bus would hand the device's removal to the driver that had it first. */
SCENARIO(probing_again_never_changes_the_driver, .needs = "direct", .tags = "once")
{
	struct port port = port_open((struct port_options){0});
	struct rte_device *device = port.device;

	close_only_the_port(&port);
	rte_dev_probe("0000:f0:00.0,class=eth");
	CHECK_EQUAL(rte_eth_dev_count_avail(), 0);
	CHECK_OK(rte_dev_remove(device));

	CHECK_OK(rte_dev_probe("0000:f0:00.0,class=eth"));
	port = adopt(0);
	close_only_the_port(&port);
	CHECK_OK(rte_dev_probe("0000:f0:00.0"));
	port = adopt(0);
	CHECK(strcmp(port_info(&port).driver_name, "mlx5_pci") == 0);
	port_close(&port);
	is_pinion = false;
}

SCENARIO(secondary_follows_a_second_probe, .needs = "direct", .tags = "secondary", .memory = "huge")
{
	begin_with_secondary((struct port_options){0});
	probe_as(devices[0]);
	in_secondary(exchange);
	CHECK_OK(rte_eth_dev_stop(PORT->id));
	CHECK_OK(rte_eth_dev_close(PORT->id));
	free(PORT->stream);
	open_shared_port((struct port_options){0});
	in_secondary(exchange);
	end_with_secondary();
}

/* The argument is the speed in Gb/s. The port must know it even before the link has been up. */
SCENARIO(link_speed, .tags = "once", .arguments = {"10"})
{
	const uint32_t speed = 1000 * atoi(argument);
	/* This is 0 if DPDK's release has no flag for the speed. */
	const uint32_t flag = rte_eth_speed_bitflag(speed, RTE_ETH_LINK_FULL_DUPLEX);
	struct port port;

	sim->set_cable(0, false);
	port = port_open((struct port_options){0});
	CHECK_EQUAL(port_info(&port).speed_capa & flag, flag);
	sim->set_cable(0, true);
	WAIT_FOR(link_of(port.id).link_speed == speed);
	port_close(&port);
}

/* test_probing.py reads the messages. The bus's own scan comes first, and needs two. */
SCENARIO(probe_with_few_descriptors, .tags = "port")
{
	struct rlimit before;
	int ret = -1, failures = 0;

	CHECK_OK(getrlimit(RLIMIT_NOFILE, &before));
	for (int left = 2; ret < 0; left++) {
		struct rlimit low = {0, before.rlim_max};

		CHECK(left < 20);
		for (int unused = 0; unused < left; low.rlim_cur++)
			unused += fcntl((int)low.rlim_cur, F_GETFD) < 0;
		CHECK_OK(setrlimit(RLIMIT_NOFILE, &low));
		printf("descriptors left: %d\n", left);
		ret = probe_as(devices[0]);
		failures += ret < 0;
	}
	CHECK_OK(setrlimit(RLIMIT_NOFILE, &before));
	CHECK(failures > 0);
	use_only_port();
}
