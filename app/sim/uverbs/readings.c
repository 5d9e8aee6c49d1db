/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stddef.h>
#include <string.h>

#include <linux/ethtool.h>

#include "card/core/module.h"
#include "card/core/util.h"
#include "uverbs/readings.h"

#define AT(member) offsetof(struct port_counters, member)
#define ALWAYS_ZERO SIZE_MAX
/* clang-format off */
#define VPORT(name, kind)                                                                          \
	{"rx_vport_" name "_packets", AT(vport[kind][SIM_RX].frames)},                             \
	{"rx_vport_" name "_bytes", AT(vport[kind][SIM_RX].bytes)},                                \
	{"tx_vport_" name "_packets", AT(vport[kind][SIM_TX].frames)},                             \
	{"tx_vport_" name "_bytes", AT(vport[kind][SIM_TX].bytes)}
/* clang-format on */

struct statistic {
	char name[ETH_GSTRING_LEN];
	size_t offset;
};

static const struct statistic of_mlx5[] = {
	{"rx_wqe_err", ALWAYS_ZERO},
	{"rx_steer_missed_packets", AT(matched_no_rule)},
	{"rx_oversize_pkts_buffer", AT(lost[SIM_LOSS_SMALL_BUFFER])},
	VPORT("unicast", UNICAST),
	VPORT("multicast", MULTICAST),
	VPORT("broadcast", BROADCAST),
	{"tx_packets_phy", AT(wire[SIM_TX].frames)},
	{"rx_packets_phy", AT(wire[SIM_RX].frames)},
	{"rx_crc_errors_phy", AT(lost[SIM_LOSS_BAD_FCS])},
	{"tx_bytes_phy", AT(wire[SIM_TX].bytes)},
	{"rx_bytes_phy", AT(wire[SIM_RX].bytes)},
	{"rx_in_range_len_errors_phy", AT(lost[SIM_LOSS_BAD_LENGTH_FIELD])},
	{"rx_oversize_pkts_phy", AT(oversize)},
	{"rx_symbol_err_phy", ALWAYS_ZERO},
	{"rx_discards_phy", AT(lost[SIM_LOSS_CONGESTION])},
	{"tx_discards_phy", AT(sent_without_link)},
	{"tx_errors_phy", AT(lost[SIM_LOSS_TX_ERROR])},
	{"rx_undersize_pkts_phy", AT(lost[SIM_LOSS_UNDERSIZE])},
	{"rx_fragments_phy", AT(lost[SIM_LOSS_FRAGMENT])},
};

static const struct statistic of_mlx4[] = {
	{"rx_length_errors", AT(oversize)},
	{"rx_crc_errors", AT(lost[SIM_LOSS_BAD_FCS])},
	{"rx_fifo_errors", AT(lost[SIM_LOSS_CONGESTION])},
	{"rx_in_range_length_error", AT(lost[SIM_LOSS_BAD_LENGTH_FIELD])},
	{"rx_packets_phy", AT(wire[SIM_RX].frames)},
	{"rx_bytes_phy", AT(wire[SIM_RX].bytes)},
	{"tx_packets_phy", AT(wire[SIM_TX].frames)},
	{"tx_bytes_phy", AT(wire[SIM_TX].bytes)},
};

unsigned int
readings_count(void)
{
	return sim.shared->connectx3 ? ARRAY_SIZE(of_mlx4) : ARRAY_SIZE(of_mlx5);
}

static const struct statistic *
statistic(size_t index)
{
	return sim.shared->connectx3 ? &of_mlx4[index] : &of_mlx5[index];
}

static int
count_names(struct ethtool_sset_info *sets)
{
	if (sets->sset_mask != 1 << ETH_SS_STATS)
		return -ENOTTY;
	sets->data[0] = readings_count();
	return 0;
}

/* Like Linux, this and the next take no notice of the room that the caller names. */
static int
read_names(struct ethtool_gstrings *names)
{
	if (names->string_set != ETH_SS_STATS)
		return -ENOTTY;
	names->len = readings_count();
	for (size_t i = 0; i < names->len; i++)
		memcpy(names->data + i * ETH_GSTRING_LEN, statistic(i)->name, ETH_GSTRING_LEN);
	return 0;
}

static int
read_values(const struct card *card, struct ethtool_stats *values)
{
	const uint8_t *counters = (const uint8_t *)&card->port->counters;

	values->n_stats = readings_count();
	for (size_t i = 0; i < values->n_stats; i++) {
		size_t offset = statistic(i)->offset;

		values->data[i] =
			offset == ALWAYS_ZERO ? 0 : *(const uint64_t *)(counters + offset);
	}
	return 0;
}

static int
read_module(const struct card *card, struct ethtool_eeprom *part)
{
	uint8_t memory[MODULE_BYTES];

	if (part->len == 0 || (uint64_t)part->offset + part->len > sizeof(memory))
		return -EINVAL;
	module_read(card->index, memory);
	memcpy(part->data, memory + part->offset, part->len);
	return 0;
}

int
readings_serve(const struct card *card, void *request)
{
	struct ethtool_modinfo *module = request;

	switch (*(const uint32_t *)request) {
	case ETHTOOL_GSSET_INFO:
		return count_names(request);
	case ETHTOOL_GSTRINGS:
		return read_names(request);
	case ETHTOOL_GSTATS:
		return read_values(card, request);
	case ETHTOOL_GMODULEINFO:
		module->type = ETH_MODULE_SFF_8636;
		module->eeprom_len = MODULE_BYTES;
		return 0;
	case ETHTOOL_GMODULEEEPROM:
		return read_module(card, request);
	default:
		return -ENOTTY;
	}
}
