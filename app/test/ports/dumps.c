/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port tells about itself: its dump, its descriptors and its module's EEPROM. */

#include <stdio.h>

#include "frames.h"
#include "secondary.h"

#define RING 64
#define MODULE_BYTES 640
#define VENDOR_AT 148
#define USER_PAGE_AT 384

typedef int dump_fn(uint16_t port_id, uint16_t queue, uint16_t offset, uint16_t count, FILE *file);

static char text[256 * KIB];

static int
dump(dump_fn *function, uint16_t port_id, uint16_t offset, uint16_t count)
{
	FILE *file = fmemopen(text, sizeof(text), "w");
	int ret;

	text[0] = '\0';
	ret = function != NULL ? function(port_id, 0, offset, count, file) :
				 rte_eth_dev_priv_dump(port_id, file);
	fclose(file);
	return ret;
}

#define CHECK_SAYS(...) check_says(__LINE__, __VA_ARGS__)
static __rte_format_printf(2, 3) void check_says(int line, const char *format, ...)
{
	char words[256];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	if (strstr(text, words) == NULL)
		fail_at(__FILE__, line, "'%s' is not in:\n%s", words, text);
}

static void
check_names_data_of(const struct rte_mbuf *m)
{
	uint64_t address = rte_pktmbuf_mtod(m, uintptr_t);

	CHECK_SAYS("%08x %08x", (uint32_t)(address >> 32), (uint32_t)address);
}

SCENARIO(port_dump, .needs = "pinion", .tags = "port sample")
{
	struct port port =
		port_open_paused((struct port_options){.queues = 2, .descriptors = RING});

	transmit_from(port.stream, port.pool, 5, LONG_FRAME);
	drain(port.stream);
	inject(port.stream, 100);
	sim->step();
	CHECK_OK(rte_eth_dev_tx_queue_stop(port.id, 1));
	CHECK_OK(dump(NULL, port.id, 0, 0));
	CHECK_SAYS("%s", is_connectx3 ? "ConnectX-3 Pro (mlx4_0), firmware 2.42.5000, " :
					"ConnectX-5 (mlx5_0), firmware 16.35.1012, ");
	CHECK_SAYS("%s data path", has_metadata(&port) ? "direct" : "verbs");
	CHECK_SAYS("Rx queue 0: running, %u descriptors", RING);
	CHECK_SAYS("%s; 5 packets, 0 errors", has_metadata(&port) ? ", 1 waiting to be read" : "");
	CHECK_SAYS("Tx queue 0: running, %u descriptors", RING);
	CHECK_SAYS("Tx queue 1: stopped\n");
	collect(port.stream);
	CHECK_OK(rte_eth_dev_stop(port.id));
	CHECK_OK(dump(NULL, port.id, 0, 0));
	CHECK_SAYS("Rx queue 0: stopped\n");
	port_close(&port);
}

SCENARIO(descriptor_dumps, .needs = "pinion direct", .tags = "port")
{
	struct port port = port_open_paused((struct port_options){.descriptors = RING});
	struct rte_mbuf *sent = packet(port.stream, port.pool, LONG_FRAME), *received;
	uint16_t slots;

	CHECK_EQUAL(rte_eth_tx_burst(port.id, 0, &sent, 1), 1);
	for (slots = RING; dump(rte_eth_tx_descriptor_dump, port.id, 0, 2 * slots) == 0;)
		slots *= 2;
	CHECK_OK(dump(rte_eth_tx_descriptor_dump, port.id, slots - 1, 1));
	CHECK_SAYS("WQE     0: ");
	check_names_data_of(sent);
	sim->step();
	CHECK_OK(dump(rte_eth_rx_descriptor_dump, port.id, 0, 1));
	CHECK_SAYS("CQE     0: ");
	CHECK_SAYS(" %08x", LONG_FRAME);
	CHECK_EQUAL(rte_eth_rx_burst(port.id, 0, &received, 1), 1);
	check_names_data_of(received);
	rte_pktmbuf_free(received);
	CHECK_OK(dump(rte_eth_rx_descriptor_dump, port.id, 2, RING - 2));
	CHECK(strncmp(text, "WQE     3: ", strlen("WQE     3: ")) == 0);
	CHECK_SAYS("WQE     0: ");
	CHECK_EQUAL(dump(rte_eth_rx_descriptor_dump, port.id, UINT16_MAX, UINT16_MAX), -EINVAL);
	port_close(&port);
}

static bool dumping;

static void *
keep_dumping(void *port_id)
{
	while (__atomic_load_n(&dumping, __ATOMIC_RELAXED)) {
		CHECK_OK(dump(NULL, *(uint16_t *)port_id, 0, 0));
		dump(rte_eth_rx_descriptor_dump, *(uint16_t *)port_id, 0, RING);
		dump(rte_eth_tx_descriptor_dump, *(uint16_t *)port_id, 0, RING);
		usleep(200);
	}
	return NULL;
}

/* Telemetry asks from a thread of its own. */
SCENARIO(dumps_beside_traffic_and_stops, .needs = "pinion", .tags = "once races")
{
	struct port port = port_open((struct port_options){.descriptors = RING});
	pthread_t thread;

	dumping = true;
	CHECK_OK(pthread_create(&thread, NULL, keep_dumping, &port.id));
	for (unsigned int i = 0; i < repeats(20, 200); i++) {
		transmit_from(port.stream, port.pool, 100, 100);
		drain(port.stream);
		CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, 0) ||
			 rte_eth_dev_tx_queue_stop(port.id, 0));
		CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 0) ||
			 rte_eth_dev_tx_queue_start(port.id, 0));
	}
	__atomic_store_n(&dumping, false, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	port_close(&port);
}

static void
check_module(uint16_t port_id)
{
	uint8_t bytes[MODULE_BYTES];
	struct rte_dev_eeprom_info part = {.data = bytes, .length = sizeof(bytes)};
	struct rte_eth_dev_module_info module;

	CHECK_OK(rte_eth_dev_get_module_info(port_id, &module));
	CHECK(module.type == RTE_ETH_MODULE_SFF_8636 && module.eeprom_len == MODULE_BYTES);
	CHECK_OK(rte_eth_dev_get_module_eeprom(port_id, &part));
	CHECK(bytes[0] == 0x11 && memcmp(&bytes[VENDOR_AT], "Pinion ", 7) == 0);
	part.offset = USER_PAGE_AT + 100;
	part.length = 3;
	CHECK_OK(rte_eth_dev_get_module_eeprom(port_id, &part));
	CHECK(bytes[0] == 100 && bytes[2] == 102 && bytes[3] == 0);
	part.offset = MODULE_BYTES - 2;
	CHECK_EQUAL(rte_eth_dev_get_module_eeprom(port_id, &part), -EINVAL);
}

SCENARIO(module_eeprom, .tags = "port mlx5 linux")
{
	struct port port = port_open((struct port_options){0});

	check_module(port.id);
	port_close(&port);
}

static void
look_from_outside(void)
{
	check_module(0);
	CHECK_EQUAL(xstat(&(struct port){0}, "rx_unicast_packets"), 3);
	CHECK_OK(dump(NULL, 0, 0, 0));
	CHECK_SAYS("3 waiting to be read");
	CHECK_OK(dump(rte_eth_rx_descriptor_dump, 0, 0, 1));
	CHECK_SAYS("CQE     0: ");
	CHECK_OK(rte_eth_xstats_reset(0));
}

SCENARIO(secondary_looks_inside, .needs = "pinion cx5 direct", .tags = "once secondary",
	 .memory = "huge")
{
	struct port port = port_open_paused((struct port_options){0});

	for (int i = 0; i < 3; i++)
		inject(port.stream, 100);
	sim->step();
	secondary_start(true);
	in_secondary(look_from_outside);
	secondary_exit();
	CHECK_EQUAL(xstat(&port, "rx_unicast_packets"), 0);
	collect(port.stream);
	port_close(&port);
}
