/* SPDX-License-Identifier: BSD-3-Clause */

/* The telemetry commands: /pinion/version, and /pinion/mr,<port>[,<first region>] for its MRs. */

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include <rte_telemetry.h>

#include "port/counters.h"

/* DPDK cuts a reply off at 16 KiB. */
#define REGIONS_PER_REPLY 64

static bool
parse_number(const char **text, unsigned long max, unsigned long *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoul(*text, &end, 10);
	*text = end;
	return *number <= max;
}

static bool
parse_parameters(const char *text, unsigned long *port_id, unsigned long *first)
{
	*first = 0;
	if (text == NULL || !parse_number(&text, UINT16_MAX, port_id))
		return false;
	return *text == '\0' ||
	       (*text++ == ',' && parse_number(&text, INT32_MAX, first) && *text == '\0');
}

static int
add_region(struct rte_tel_data *regions, unsigned long index, const struct pinion_mr_info *info)
{
	struct rte_tel_data *region = rte_tel_data_alloc();
	char text[32];

	if (region == NULL)
		return -ENOMEM;
	rte_tel_data_start_dict(region);
	snprintf(text, sizeof(text), "%#" PRIxPTR, info->params.start);
	rte_tel_data_add_dict_string(region, "start", text);
	rte_tel_data_add_dict_uint(region, "length", info->params.length);
	rte_tel_data_add_dict_string(region, "owner",
				     pinion_mr_owner_name(info->owner, info->source));
	rte_tel_data_add_dict_string(region, "name", info->name);
	rte_tel_data_add_dict_uint(region, "lkey", info->lkey);
	rte_tel_data_add_dict_uint(region, "access", info->params.access);
	rte_tel_data_add_dict_uint(region, "users", info->users);
	/* An array cannot hold dictionaries in DPDK 22.11. */
	snprintf(text, sizeof(text), "%lu", index);
	return rte_tel_data_add_dict_container(regions, text, region, 0);
}

static int
list_regions(struct pinion_port *port, unsigned long first, struct rte_tel_data *reply)
{
	struct rte_tel_data *regions = rte_tel_data_alloc();
	struct pinion_mr_info *infos = NULL;
	pinion_counts_t sums[PINION_DIRECTIONS];
	struct pinion_mr_stats stats;
	int count = regions == NULL ? -ENOMEM : pinion_mr_list(port->config.cache, &infos);
	unsigned long next = first;

	if (count < 0) {
		rte_tel_data_free(regions);
		return count;
	}
	stats = pinion_counters_of_cache(port);
	pinion_counters_sum(port, sums);
	rte_tel_data_start_dict(regions);
	while (next < (unsigned long)count && next < first + REGIONS_PER_REPLY &&
	       add_region(regions, next, &infos[next]) == 0)
		next++;
	free(infos);

	rte_tel_data_start_dict(reply);
	rte_tel_data_add_dict_string(
		reply, "backend",
		port->config.devargs->mr_backend == PINION_BACKEND_DEVX ? "devx" : "verbs");
	if (port->config.devargs->mr_budget != UINT64_MAX)
		rte_tel_data_add_dict_uint(reply, "budget", port->config.devargs->mr_budget);
	rte_tel_data_add_dict_uint(reply, "count", count);
	rte_tel_data_add_dict_uint(reply, "pinned_bytes", stats.pinned_bytes);
	rte_tel_data_add_dict_uint(reply, "misses", sums[PINION_TX][PINION_LKEY_MISSES]);
	rte_tel_data_add_dict_uint(reply, "failures", stats.failures);
	if (next < (unsigned long)count)
		rte_tel_data_add_dict_uint(reply, "next", next);
	return rte_tel_data_add_dict_container(reply, "regions", regions, 0);
}

static int
on_mr_command(const char *command __rte_unused, const char *parameters, struct rte_tel_data *reply)
{
	unsigned long port_id, first;
	struct pinion_port *port;
	int ret;

	if (!parse_parameters(parameters, &port_id, &first))
		return -EINVAL;
	ret = pinion_port_get(port_id, &port);
	if (ret < 0)
		return ret;
	ret = list_regions(port, first, reply);
	pinion_port_put(port);
	return ret;
}

static int
on_version_command(const char *command __rte_unused, const char *parameters __rte_unused,
		   struct rte_tel_data *reply)
{
	rte_tel_data_start_dict(reply);
	return rte_tel_data_add_dict_string(reply, "version", PINION_VERSION);
}

RTE_INIT(register_telemetry)
{
	rte_telemetry_register_cmd("/pinion/version", on_version_command,
				   "Returns Pinion's version. Takes no parameters");
	rte_telemetry_register_cmd(
		"/pinion/mr", on_mr_command,
		"Lists memory regions. Parameters: int port_id, int first (optional)");
}
