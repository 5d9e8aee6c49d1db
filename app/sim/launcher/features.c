/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <string.h>

#include "launcher/features.h"
#include "launcher/process.h"
#include "sim_control.h"

enum {
	CX5 = 1 << 0,
	CX3 = 1 << 1,
};

static const struct feature {
	const char *name;
	uint64_t mask;
	unsigned int models;
	const char *effect;
} features[] = {
	{"devx", SIM_FEATURE_DEVX, CX5, "no firmware commands from user space"},
	{"empw", SIM_FEATURE_EMPW, CX5, "one frame for each send descriptor"},
	{"header-by-pointer", SIM_FEATURE_HEADER_BY_POINTER, CX5,
	 "a frame's first 18 bytes must be inline"},
	{"cqe-compression", SIM_FEATURE_CQE_COMPRESSION, CX5, "no compressed completions"},
	{"cqe-128-compression", SIM_FEATURE_CQE_128_COMPRESSION, CX5, "none of 128 bytes"},
	{"short-cache-line", SIM_FEATURE_SHORT_CACHE_LINE, CX5,
	 "completions have 128 bytes by default"},
	{"large-cqe", SIM_FEATURE_LARGE_CQE, CX3, "completions have 32 bytes (cx3 only)"},
	{"relaxed-ordering", SIM_FEATURE_RELAXED_READ | SIM_FEATURE_RELAXED_WRITE, CX5,
	 "every key is strictly ordered"},
	{"checksum", SIM_FEATURE_CHECKSUM, CX5, "none made or checked, and no TSO"},
	{"tso", SIM_FEATURE_TSO, CX5 | CX3, "no TCP segmentation"},
	{"vlan-insert", SIM_FEATURE_VLAN_INSERT, CX5, "a tag must be in the frame or inline"},
	{"vlan-strip", SIM_FEATURE_VLAN_STRIP, CX5, "tags stay in received frames"},
	{"keep-fcs", SIM_FEATURE_KEEP_FCS, CX5, "the FCS is always removed"},
	{"tunnels", SIM_FEATURE_TUNNELS, CX5, "no checksums, types or TSO inside known tunnels"},
	{"software-parser", SIM_FEATURE_SOFTWARE_PARSER, CX5,
	 "a send descriptor cannot say where its headers are"},
	{"lro", SIM_FEATURE_LRO, CX5, "TCP segments are never joined"},
	{"fcs-with-decap", SIM_FEATURE_FCS_WITH_DECAP, CX5,
	 "keeping the FCS does not go with removing tunnels"},
	{"software-steering", SIM_FEATURE_SOFTWARE_STEERING, CX5, "no flow table but the root"},
	{"sys-rawio", SIM_FEATURE_SYS_RAWIO, CX5,
	 "the caller lacks CAP_SYS_RAWIO, and so steering memory"},
	{"bulk-counters", SIM_FEATURE_BULK_COUNTERS, CX5, "flow counters come only singly"},
	{"c-registers", SIM_FEATURE_C_REGISTERS, CX5, "no metadata registers C1 to C7"},
	{"mpls", SIM_FEATURE_MPLS, CX5, "the parser knows no MPLS over GRE or UDP"},
	{"icmp", SIM_FEATURE_ICMP, CX5, "the parser knows no fields of ICMP or ICMPv6"},
	{"gtp", SIM_FEATURE_GTP, CX5, "the parser knows no GTP-U"},
	{"geneve", SIM_FEATURE_GENEVE, CX5, "the parser knows no Geneve"},
	{"vxlan-gpe", SIM_FEATURE_VXLAN_GPE, CX5, "the parser knows no VXLAN-GPE"},
	{"clock", SIM_FEATURE_CLOCK, CX5, "the card's time cannot be read"},
	{"promiscuous", SIM_FEATURE_PROMISCUOUS, CX5,
	 "a virtual function, which gets only its own addresses"},
	{"lenient-reset", SIM_FEATURE_LENIENT_RESET, CX5,
	 "a failed queue is reset only if its true state is named"},
	{"striding-rq", SIM_FEATURE_STRIDING_RQ, CX5, "no multi-packet Rx"},
	{"few-strides", SIM_FEATURE_FEW_STRIDES, CX5, "a striding WQE has at least 512 strides"},
	{"mini-cqe-strides", SIM_FEATURE_MINI_CQE_STRIDES, CX5, "no mini-CQE formats 2, 3 and 4"},
	{"mini-cqe-tags", SIM_FEATURE_MINI_CQE_TAGS, CX5, "no mini-CQE formats 2 and 4"},
	{"end-padding", SIM_FEATURE_END_PADDING, CX5, "received frames cannot be padded"},
	{"ddio", SIM_FEATURE_DDIO, CX5 | CX3, "what the card writes is in no cache"},
	{"hw-counters", SIM_FEATURE_HW_COUNTERS, CX5,
	 "sysfs shows no counters, as in some containers"},
	{"queue-counters", SIM_FEATURE_QUEUE_COUNTERS, CX5, "DevX cannot make a queue counter"},
	{"vport-query", SIM_FEATURE_VPORT_QUERY, CX5, "the firmware refuses to describe the vport"},
	{"wqs", SIM_FEATURE_WQS, CX5, "verbs has no receive work queues, and so no RSS"},
	{"flow-steering", SIM_FEATURE_FLOW_STEERING, CX3, "no flows can be made (cx3 only)"},
	{"ethernet", SIM_FEATURE_ETHERNET, CX5 | CX3, "the ports are in InfiniBand mode"},
	{"net-raw", SIM_FEATURE_NET_RAW, CX5 | CX3, "the caller lacks CAP_NET_RAW"},
};

#define FEATURES_END (features + sizeof(features) / sizeof(features[0]))

void
print_features(void)
{
	for (const struct feature *feature = features; feature < FEATURES_END; feature++)
		printf("  %-21s%s\n", feature->name, feature->effect);
}

uint64_t
parse_features(char *list)
{
	uint64_t mask = 0;

	while (list != NULL) {
		const struct feature *feature = features;
		const char *name = strsep(&list, ",");

		while (feature < FEATURES_END && strcmp(feature->name, name) != 0)
			feature++;
		if (feature == FEATURES_END)
			refuse("--without knows no capability '%s'", name);
		mask |= feature->mask;
	}
	return mask;
}

void
check_features(uint64_t mask, bool connectx3)
{
	for (const struct feature *feature = features; feature < FEATURES_END; feature++) {
		if ((mask & feature->mask) && !(feature->models & (connectx3 ? CX3 : CX5)))
			refuse("--without %s does not apply to --model %s", feature->name,
			       connectx3 ? "cx3" : "cx5");
	}
}

void
check_features_for_linux(uint64_t mask)
{
	/* Without the first five, Linux makes no netdev. The others are its own doing. */
	mask &= SIM_FEATURE_CHECKSUM | SIM_FEATURE_TSO | SIM_FEATURE_VLAN_STRIP |
		SIM_FEATURE_ETHERNET | SIM_FEATURE_VPORT_QUERY | SIM_FEATURE_CLOCK |
		SIM_FEATURE_HW_COUNTERS | SIM_FEATURE_QUEUE_COUNTERS | SIM_FEATURE_WQS |
		SIM_FEATURE_DDIO;
	for (const struct feature *feature = features; feature < FEATURES_END; feature++) {
		if (mask & feature->mask)
			refuse("--without %s does not work with --kernel linux", feature->name);
	}
}
