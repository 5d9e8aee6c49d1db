/* SPDX-License-Identifier: BSD-3-Clause */

/* The card's counters, read from a kernel that has only one, whose value each test chooses. */

#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>

#include <rte_eal.h>

#include "port/card/statistics.h"
#include "unit.h"

static const struct pinion_device device = {.caps.raw_packet_qps = true};
static const struct pinion_netdev netdev = {.device = &device};
static struct pinion_card_statistics statistics;
static const char *kernel_name;
static uint64_t kernel_value;
/* Unless this is 0, another reader gets it while the next reading is on its way back. */
static uint64_t overtaking_value;

enum rte_proc_type_t
rte_eal_process_type(void)
{
	return RTE_PROC_PRIMARY;
}

static uint64_t
read_at(uint64_t value)
{
	uint64_t values[PINION_MAX_CARD_STATISTICS];

	kernel_value = value;
	pinion_card_statistics_read(&statistics, &netdev, values);
	return values[0];
}

static void
serve_ethtool(void *command)
{
	struct ethtool_sset_info *sets = command;
	struct ethtool_gstrings *names = command;
	struct ethtool_stats *values = command;
	const uint64_t overtaking = overtaking_value;

	if (sets->cmd == ETHTOOL_GSSET_INFO) {
		sets->data[0] = 1;
	} else if (names->cmd == ETHTOOL_GSTRINGS) {
		names->len = 1;
		memcpy(names->data, kernel_name, strlen(kernel_name) + 1);
	} else {
		values->n_stats = 1;
		values->data[0] = kernel_value;
		overtaking_value = 0;
		if (overtaking != 0)
			read_at(overtaking);
	}
}

int
ioctl(int fd __rte_unused, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	if (request == SIOCETHTOOL)
		serve_ethtool(va_arg(arguments, struct ifreq *)->ifr_data);
	va_end(arguments);
	return 0;
}

static void
probe_at(const char *name, uint64_t value)
{
	kernel_name = name;
	kernel_value = value;
	memset(&statistics, 0, sizeof(statistics));
	pinion_card_statistics_init(&statistics, &netdev);
}

static void
counting_goes_on_after_a_wrap(void **state __rte_unused)
{
	probe_at("rx_oversize_pkts_buffer", UINT32_MAX - 10);
	assert_int_equal(read_at(UINT32_MAX), 10);
	assert_int_equal(read_at(5), 15);
	pinion_card_statistics_reset(&statistics, &netdev);
	assert_int_equal(read_at(7), 2);
}

static void
a_late_reading_is_no_wrap(void **state __rte_unused)
{
	probe_at("rx_packets_phy", 1000);
	overtaking_value = 1020;
	assert_int_equal(read_at(1010), 20);
	assert_int_equal(read_at(1030), 30);
}

static void
a_reset_leaves_a_percentage_alone(void **state __rte_unused)
{
	probe_at("outbound_pci_stalled_wr", 40);
	assert_int_equal(read_at(30), 30);
	pinion_card_statistics_reset(&statistics, &netdev);
	assert_int_equal(read_at(30), 30);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(counting_goes_on_after_a_wrap),
		cmocka_unit_test(a_late_reading_is_no_wrap),
		cmocka_unit_test(a_reset_leaves_a_percentage_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
