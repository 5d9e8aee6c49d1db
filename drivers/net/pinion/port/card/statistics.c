/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "port/card/statistics.h"

/*
 * The kernel writes as many entries as it has, whatever room we name, and ethtool -L may add some
 * at any moment. Pages that it does not write cost nothing.
 */
#define SPARE_ENTRIES 100000
#define MAX_BOND_MEMBERS 8

/* clang-format off */
#define VPORT(way, unit)                                                                           \
	{way "_unicast_" unit, way "_vport_unicast_" unit, NULL},                                  \
	{way "_multicast_" unit, way "_vport_multicast_" unit, NULL},                              \
	{way "_broadcast_" unit, way "_vport_broadcast_" unit, NULL}
#define PRIORITY(number)                                                                           \
	{"rx_prio" #number "_buf_discard_packets", "rx_prio" #number "_buf_discard", NULL},        \
	{"rx_prio" #number "_cong_discard_packets", "rx_prio" #number "_cong_discard", NULL}
#define SAME(name) {name, name, NULL}
/* clang-format on */

static const struct {
	const char *name;
	const char *in_mlx5_core;
	const char *in_mlx4_en;
} table[] = {
	/* These have in-tree mlx5's names. */
	VPORT("rx", "bytes"),
	VPORT("rx", "packets"),
	VPORT("tx", "bytes"),
	VPORT("tx", "packets"),
	{"rx_wqe_errors", "rx_wqe_err", NULL},
	{"rx_phy_crc_errors", "rx_crc_errors_phy", "rx_crc_errors"},
	{"rx_phy_in_range_len_errors", "rx_in_range_len_errors_phy", "rx_in_range_length_error"},
	{"rx_phy_symbol_errors", "rx_symbol_err_phy", NULL},
	{"tx_phy_errors", "tx_errors_phy", NULL},
	{"tx_phy_packets", "tx_packets_phy", "tx_packets_phy"},
	{"rx_phy_packets", "rx_packets_phy", "rx_packets_phy"},
	{"tx_phy_discard_packets", "tx_discards_phy", NULL},
	{"rx_phy_discard_packets", "rx_discards_phy", NULL},
	{"tx_phy_bytes", "tx_bytes_phy", "tx_bytes_phy"},
	{"rx_phy_bytes", "rx_bytes_phy", "rx_bytes_phy"},
	PRIORITY(0),
	PRIORITY(1),
	PRIORITY(2),
	PRIORITY(3),
	PRIORITY(4),
	PRIORITY(5),
	PRIORITY(6),
	PRIORITY(7),
	SAME("rx_pci_signal_integrity"),
	SAME("tx_pci_signal_integrity"),
	SAME("outbound_pci_buffer_overflow"),
	SAME("outbound_pci_stalled_rd"),
	SAME("outbound_pci_stalled_wr"),
	SAME("outbound_pci_stalled_rd_events"),
	SAME("outbound_pci_stalled_wr_events"),
	SAME("dev_out_of_buffer"),
	/* These are losses that it shows under no name, or under none that Open vSwitch passes on.
	 */
	{"rx_phy_discard_dropped", "rx_discards_phy", "rx_fifo_errors"},
	{"rx_phy_oversize_dropped", "rx_oversize_pkts_phy", "rx_length_errors"},
	{"rx_phy_undersize_dropped", "rx_undersize_pkts_phy", NULL},
	{"rx_phy_fragment_dropped", "rx_fragments_phy", NULL},
	{"rx_no_rule_dropped", "rx_steer_missed_packets", NULL},
	{"rx_small_buffer_dropped", "rx_oversize_pkts_buffer", NULL},
	{"tx_phy_discard_dropped", "tx_discards_phy", NULL},
};

_Static_assert(RTE_DIM(table) <= PINION_MAX_CARD_STATISTICS, "the mask must have a bit for each");

struct reading {
	uint64_t found;
	uint64_t values[RTE_DIM(table)];
};

static void
add_value(struct reading *reading, bool mlx4, const char *name, uint64_t value)
{
	/* Most are those of the kernel's queues, such as rx12_bytes. */
	if (isdigit((unsigned char)name[2]))
		return;
	for (size_t i = 0; i < RTE_DIM(table); i++) {
		const char *wanted = mlx4 ? table[i].in_mlx4_en : table[i].in_mlx5_core;

		if (wanted != NULL && strncmp(name, wanted, ETH_GSTRING_LEN) == 0) {
			reading->found |= RTE_BIT64(i);
			reading->values[i] += value;
		}
	}
}

static bool
add_interface(struct reading *reading, const struct pinion_netdev *netdev, unsigned int index)
{
	union {
		struct ethtool_sset_info info;
		uint32_t room[sizeof(struct ethtool_sset_info) / sizeof(uint32_t) + 1];
	} sets = {.info = {.cmd = ETHTOOL_GSSET_INFO, .sset_mask = RTE_BIT64(ETH_SS_STATS)}};
	struct ethtool_gstrings *names;
	struct ethtool_stats *values;
	size_t room;
	bool ok;

	if (pinion_netdev_ethtool(netdev, index, &sets) < 0 || sets.info.sset_mask == 0)
		return false;
	room = (size_t)sets.room[RTE_DIM(sets.room) - 1] + SPARE_ENTRIES;
	names = malloc(sizeof(*names) + room * ETH_GSTRING_LEN);
	values = malloc(sizeof(*values) + room * sizeof(values->data[0]));
	ok = names != NULL && values != NULL;
	if (ok) {
		*names = (struct ethtool_gstrings){.cmd = ETHTOOL_GSTRINGS,
						   .string_set = ETH_SS_STATS};
		*values = (struct ethtool_stats){.cmd = ETHTOOL_GSTATS};
		ok = pinion_netdev_ethtool(netdev, index, names) == 0 &&
		     pinion_netdev_ethtool(netdev, index, values) == 0 &&
		     names->len == values->n_stats;
	}
	for (size_t i = 0; ok && i < names->len; i++)
		add_value(reading, netdev->device->caps.mlx4_wqes,
			  (const char *)names->data + i * ETH_GSTRING_LEN, values->data[i]);
	free(names);
	free(values);
	return ok;
}

/*
 * A counter falls when it wraps, as some have 32 bits, or when it is cleared, as mlx4_en does when
 * the interface comes up. It has then counted from 0. A bond's sum does not tell how far.
 */
static uint64_t
growth(const struct pinion_netdev *netdev, uint64_t before, uint64_t now)
{
	if (now >= before)
		return now - before;
	return netdev->device->bond[0] == '\0' ? now : 0;
}

/* Returns a mask of those that it has found. The others keep their values. */
static uint64_t
refresh(struct pinion_card_statistics *statistics, const struct pinion_netdev *netdev)
{
	unsigned int members[MAX_BOND_MEMBERS];
	unsigned int count = pinion_netdev_members(netdev, members, RTE_DIM(members));
	uint64_t before[RTE_DIM(table)];
	struct reading reading = {0};

	for (size_t i = 0; i < RTE_DIM(table); i++)
		before[i] = __atomic_load_n(&statistics->latest[i], __ATOMIC_ACQUIRE);
	for (unsigned int i = 0; i < count; i++)
		if (!add_interface(&reading, netdev, members[i]))
			return 0;
	/* Of two readers at once only the first stores, or the older reading would seem a fall. */
	for (size_t i = 0; i < RTE_DIM(table); i++)
		if ((reading.found & RTE_BIT64(i)) &&
		    __atomic_compare_exchange_n(&statistics->latest[i], &before[i],
						reading.values[i], false, __ATOMIC_ACQ_REL,
						__ATOMIC_ACQUIRE))
			__atomic_fetch_add(&statistics->since_reset[i],
					   growth(netdev, before[i], reading.values[i]),
					   __ATOMIC_RELAXED);
	return reading.found;
}

void
pinion_card_statistics_init(struct pinion_card_statistics *statistics,
			    const struct pinion_netdev *netdev)
{
	/* Any other interface only carries the port's datagrams. */
	if (netdev->device->caps.raw_packet_qps)
		statistics->present = refresh(statistics, netdev);
	memset(statistics->since_reset, 0, sizeof(statistics->since_reset));
}

void
pinion_card_statistics_reset(struct pinion_card_statistics *statistics,
			     const struct pinion_netdev *netdev)
{
	if (statistics->present != 0)
		refresh(statistics, netdev);
	for (size_t i = 0; i < RTE_DIM(table); i++)
		__atomic_store_n(&statistics->since_reset[i], 0, __ATOMIC_RELAXED);
}

unsigned int
pinion_card_statistics_name(const struct pinion_card_statistics *statistics, const char **names)
{
	unsigned int count = 0;

	for (size_t i = 0; i < RTE_DIM(table); i++)
		if (statistics->present & RTE_BIT64(i))
			names[count++] = table[i].name;
	return count;
}

/* These two count nothing, but give a share of the last second. */
static bool
is_percentage(const char *name)
{
	return strcmp(name, "outbound_pci_stalled_rd") == 0 ||
	       strcmp(name, "outbound_pci_stalled_wr") == 0;
}

void
pinion_card_statistics_read(struct pinion_card_statistics *statistics,
			    const struct pinion_netdev *netdev, uint64_t *values)
{
	if (statistics->present != 0)
		refresh(statistics, netdev);
	for (size_t i = 0; i < RTE_DIM(table); i++) {
		const uint64_t *kept =
			is_percentage(table[i].name) ? statistics->latest : statistics->since_reset;

		if (statistics->present & RTE_BIT64(i))
			*values++ = __atomic_load_n(&kept[i], __ATOMIC_RELAXED);
	}
}
