/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "device/cpu.h"
#include "port/card/summary.h"
#include "port/datapaths.h"
#include "queue/tx_control.h"

static const char *
card_name(const struct pinion_caps *caps)
{
	static const struct {
		uint32_t function, virtual_function;
		const char *name;
	} cards[] = {
		{0x1003, 0x1004, "ConnectX-3"},
		{0x1007, 0, "ConnectX-3 Pro"},
		{0x1013, 0x1014, "ConnectX-4"},
		{0x1015, 0x1016, "ConnectX-4 Lx"},
		{0x1017, 0x1018, "ConnectX-5"},
		{0x1019, 0x101a, "ConnectX-5 Ex"},
		{0x101b, 0x101c, "ConnectX-6"},
		{0x101d, 0, "ConnectX-6 Dx"},
		{0x101f, 0, "ConnectX-6 Lx"},
		{0x1021, 0, "ConnectX-7"},
		{0x1023, 0, "ConnectX-8"},
		{0x1025, 0, "ConnectX-9"},
		{0xa2d2, 0xa2d3, "BlueField"},
		{0xa2d6, 0, "BlueField-2"},
		{0xa2dc, 0, "BlueField-3"},
		{0xa2df, 0, "BlueField-4"},
		{0, 0x101e, "ConnectX-6 Dx or later"},
	};

	for (size_t i = 0; i < RTE_DIM(cards) && caps->raw_packet_qps && caps->part != 0; i++)
		if (caps->part == cards[i].function || caps->part == cards[i].virtual_function)
			return cards[i].name;
	return "RDMA device";
}

__attribute__((format(printf, 2, 3))) static void
append(struct pinion_summary *summary, const char *format, ...)
{
	size_t length = strlen(summary->text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(summary->text + length, sizeof(summary->text) - length, format, arguments);
	va_end(arguments);
}

static void
append_obstacles(struct pinion_summary *summary, const struct pinion_port *port)
{
	const struct pinion_config *config = &port->config;
	const struct pinion_caps *caps = &config->device->caps;
	const struct pinion_devargs *devargs = config->devargs;
	const bool could_be_direct = caps->mlx5_wqes || caps->mlx4_wqes;
	const bool direct = could_be_direct && devargs->datapath != PINION_DATAPATH_VERBS;
	const bool mlx5 = direct && caps->mlx5_wqes;
	const struct {
		bool holds;
		const char *text;
	} obstacles[] = {
		{!could_be_direct, "only ConnectX cards have the direct data path"},
		{could_be_direct && !direct, "datapath=verbs rules out the direct data path"},
		{direct && !pinion_cpu_has_vectors(),
		 "the processor or --force-max-simd-bitwidth rules out vectors"},
		{direct && !devargs->rx_vec_en, "rx_vec_en=0 rules out vector Rx"},
		{mlx5 && !caps->cqe_compression, "the card cannot compress completions"},
		{mlx5 && !devargs->rxq_cqe_comp_en,
		 "rxq_cqe_comp_en=0 rules out compressed completions"},
		{mlx5 && (config->rx_offloads &
			  (RTE_ETH_RX_OFFLOAD_TIMESTAMP | RTE_ETH_RX_OFFLOAD_TCP_LRO)),
		 "timestamps and LRO rule out compressed completions"},
		{mlx5 && !caps->empw, "the card has no eMPW"},
		{mlx5 && !devargs->txq_mpw_en, "txq_mpw_en=0 rules out eMPW"},
		{mlx5 && caps->min_inline > 0, "the card needs headers inline"},
		{mlx5 && devargs->txq_inline_min > 0, "txq_inline_min rules out eMPW"},
		{direct && pinion_tx_offload_flags(config) != 0, "Tx offloads are on"},
		{direct && !(config->tx_offloads & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE),
		 "fast free is off"},
	};
	const char *separator = ". Not faster, as ";

	for (size_t i = 0; i < RTE_DIM(obstacles); i++) {
		if (!obstacles[i].holds)
			continue;
		append(summary, "%s%s", separator, obstacles[i].text);
		separator = "; ";
	}
}

struct pinion_summary
pinion_summarise(const struct pinion_port *port, bool started)
{
	const struct pinion_device *device = port->config.device;
	const struct pinion_datapath *datapath = pinion_datapath(port);
	struct pinion_summary summary = {""};

	append(&summary, "%s (%s), firmware %s, %s data path", card_name(&device->caps),
	       basename(device->ibdev_path), device->caps.firmware, datapath->name);
	if (started)
		append(&summary, ", Rx %s, Tx %s", datapath->bursts[port->bursts[PINION_RX]].name,
		       datapath->bursts[port->bursts[PINION_TX]].name);
	append(&summary, ", %s back end",
	       port->config.devargs->mr_backend == PINION_BACKEND_DEVX ? "DevX" : "verbs");
	if (started)
		append_obstacles(&summary, port);
	return summary;
}
