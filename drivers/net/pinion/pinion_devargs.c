/* SPDX-License-Identifier: BSD-3-Clause */

#include <ctype.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <rte_bitops.h>
#include <rte_common.h>
#include <rte_kvargs.h>
#include <rte_string_fns.h>

#include "pinion_devargs.h"
#include "pinion_log.h"

struct devarg {
	const char *key;
	size_t offset;
	const char *accepts;
	uint64_t max;
	bool is_size;
	const char *words[3];
};

#define MEMBER(name) .offset = offsetof(struct pinion_devargs, name)
#define KEY(name) .key = #name, MEMBER(name)
#define FLAG .accepts = "0 or 1", .max = 1
#define COUNT .accepts = "a number from 0 to 65535", .max = UINT16_MAX

static const struct devarg devargs_in_effect[] = {
	{KEY(mr_backend), .accepts = "verbs or devx", .words = {"verbs", "devx"}},
	{KEY(mr_budget), .accepts = "a number of bytes above 0, such as 512M or 4G",
	 .max = UINT64_MAX, .is_size = true},
	{KEY(mr_miss), .accepts = "copy or drop", .words = {"copy", "drop"}},
	{KEY(mr_mempool_reg_en), FLAG},
	{KEY(datapath), .accepts = "direct or verbs", .words = {"direct", "verbs"}},
	{KEY(rx_vec_en), FLAG},
	/* In-tree mlx5 has four formats. They differ in speed only, and ours is its first. */
	{KEY(rxq_cqe_comp_en), .accepts = "0 (off) or 1 to 4 (on)", .max = 4},
	{KEY(txq_mpw_en), FLAG},
	{KEY(txqs_min_inline), COUNT},
	{KEY(txq_inline_min), COUNT},
	{KEY(txq_inline_max), COUNT},
	{KEY(txq_inline_mpw), COUNT},
	/* Older names that in-tree mlx5 still takes. */
	{.key = "txq_inline", MEMBER(txq_inline_max), COUNT},
	{.key = "txq_max_inline_len", MEMBER(txq_inline_mpw), COUNT},
};

/* The defaults of keys that in-tree mlx5 also has are its own. */
static const struct pinion_devargs defaults = {
	.mr_budget = UINT64_MAX,
	.mr_mempool_reg_en = 1,
	.datapath = PINION_DATAPATH_BEST,
	.rx_vec_en = 1,
	.rxq_cqe_comp_en = 1,
	.txq_mpw_en = 1,
	.txqs_min_inline = 8,
	.txq_inline_max = 290,
	.txq_inline_mpw = 268,
};

/* In-tree mlx5's other keys. Each asks for a function that we lack, or else only tunes. */
static const struct {
	const char *key;
	const char *lacking;
	bool zero_is_off;
} foreign_devargs[] = {
	{"cmd_fd", "an imported verbs context", false},
	{"delay_drop", "delaying instead of dropping", true},
	{"dv_xmeta_en", "extended flow metadata", true},
	{"l3_vxlan_en", "L3 VXLAN flows", true},
	{"lacp_by_user", "LACP frames of a bond", true},
	{"pd_handle", "an imported protection domain", false},
	{"representor", "port representors", false},
	{"tx_pp", "send scheduling", true},
	{.key = "allow_duplicate_pattern"},
	{.key = "decap_en"},
	{.key = "dv_esw_en"},
	{.key = "dv_flow_en"},
	{.key = "fdb_def_rule_en"},
	{.key = "hp_buf_log_sz"},
	{.key = "lro_timeout_usec"},
	{.key = "max_dump_files_num"},
	{.key = "mprq_en"},
	{.key = "mprq_log_stride_num"},
	{.key = "mprq_log_stride_size"},
	{.key = "mprq_max_memcpy_len"},
	{.key = "mr_ext_memseg_en"},
	{.key = "reclaim_mem_mode"},
	{.key = "repr_matching_en"},
	{.key = "rxq_pkt_pad_en"},
	{.key = "rxqs_min_mprq"},
	{.key = "service_core"},
	{.key = "sq_db_nc"},
	{.key = "svc_cycle_time"},
	{.key = "sys_mem_en"},
	{.key = "tx_db_nc"},
	{.key = "tx_skew"},
	{.key = "tx_vec_en"},
	{.key = "txq_mpw_hdr_dseg_en"},
	{.key = "txqs_max_vec"},
	{.key = "vf_nl_en"},
};

/* Takes K, M, G or T, alone or followed by B or iB. All are powers of 1024. */
static bool
apply_unit(const char *unit, uint64_t *number)
{
	static const char prefixes[] = "kmgt";
	const char *prefix = unit[0] == '\0' ? NULL : strchr(prefixes, tolower(unit[0]));

	if (prefix != NULL) {
		if (__builtin_mul_overflow(*number, UINT64_C(1024) << 10 * (prefix - prefixes),
					   number))
			return false;
		unit += strcasecmp(unit + 1, "ib") == 0 ? 2 : 1;
	}
	return unit[0] == '\0' || strcasecmp(unit, "b") == 0;
}

static bool
parse_value(const struct devarg *devarg, const char *text, uint64_t *value)
{
	char *rest;

	for (*value = 0; devarg->words[*value] != NULL; ++*value)
		if (strcasecmp(text, devarg->words[*value]) == 0)
			return true;
	/* strtoull() would take a sign, and read a leading zero as octal. */
	if (devarg->words[0] != NULL || !isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*value = strtoull(text, &rest, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	if (errno != 0)
		return false;
	if (devarg->is_size)
		return apply_unit(rest, value) && *value > 0;
	return rest[0] == '\0' && *value <= devarg->max;
}

static int
parse_foreign(const char *device, const char *key, const char *text)
{
	static const struct devarg zero = {.max = 0};
	uint64_t value;

	for (size_t i = 0; i < RTE_DIM(foreign_devargs); i++) {
		const char *lacking = foreign_devargs[i].lacking;

		if (strcmp(key, foreign_devargs[i].key) != 0)
			continue;
		if (text[0] == '\0') {
			PINION_LOG(ERR, device, "devarg %s has no value. Remove it", key);
			return -EINVAL;
		}
		if (lacking == NULL ||
		    (foreign_devargs[i].zero_is_off && parse_value(&zero, text, &value))) {
			PINION_LOG(NOTICE, device, "devarg %s is in-tree mlx5's, and has no effect",
				   key);
			return 0;
		}
		PINION_LOG(ERR, device,
			   "devarg %s asks for %s, which Pinion lacks. Remove it, or add class=eth "
			   "to use in-tree mlx5",
			   key, lacking);
		return -ENOTSUP;
	}
	PINION_LOG(ERR, device, "unknown devarg '%s'. Pinion accepts " PINION_DEVARGS_HELP, key);
	return -EINVAL;
}

static int
bad_value(const char *device, const char *key, const char *text, const char *accepts)
{
	PINION_LOG(ERR, device, "bad value '%s' for devarg %s, which accepts %s", text, key,
		   accepts);
	return -EINVAL;
}

static int
parse_pair(const char *device, const char *key, const char *text, struct pinion_devargs *devargs)
{
	static const struct devarg port = {FLAG};
	uint64_t number;

	if (strcmp(key, "port") == 0) {
		if (!parse_value(&port, text, &number))
			return bad_value(device, key, text, port.accepts);
		devargs->port |= RTE_BIT64(number);
		return 0;
	}
	if (strcmp(key, "ibdev") == 0)
		return rte_strscpy(devargs->ibdev, text, sizeof(devargs->ibdev)) > 0 ?
			       0 :
			       bad_value(device, key, text, "the name of a verbs device");
	for (size_t i = 0; i < RTE_DIM(devargs_in_effect); i++) {
		const struct devarg *devarg = &devargs_in_effect[i];

		if (strcmp(key, devarg->key) == 0)
			return parse_value(devarg, text, RTE_PTR_ADD(devargs, devarg->offset)) ?
				       0 :
				       bad_value(device, key, text, devarg->accepts);
	}
	return parse_foreign(device, key, text);
}

bool
pinion_devargs_name_class(const char *text)
{
	struct rte_kvargs *list = text == NULL ? NULL : rte_kvargs_parse(text, NULL);
	bool found = list != NULL && rte_kvargs_count(list, "class") > 0;

	rte_kvargs_free(list);
	return found;
}

int
pinion_devargs_parse(const char *device, const char *text, struct pinion_devargs *devargs)
{
	struct rte_kvargs *list = rte_kvargs_parse(text == NULL ? "" : text, NULL);
	int ret = 0;

	*devargs = defaults;
	if (list == NULL) {
		PINION_LOG(ERR, device, "cannot read devargs '%s'. Give up to %d as key=value,...",
			   text, RTE_KVARGS_MAX);
		return -EINVAL;
	}
	for (unsigned int i = 0; i < list->count && ret == 0; i++) {
		const char *key = list->pairs[i].key == NULL ? "" : list->pairs[i].key;
		const char *value = list->pairs[i].value == NULL ? "" : list->pairs[i].value;

		/* EAL's layered syntax leaves the key that chose the driver in the list. */
		if (strcmp(key, "driver") == 0)
			continue;
		ret = parse_pair(device, key, value, devargs);
		if (ret == 0 && rte_kvargs_count(list, key) > 1 && strcmp(key, "port") != 0) {
			PINION_LOG(ERR, device, "devarg %s is given twice. Keep one", key);
			ret = -EINVAL;
		}
	}
	rte_kvargs_free(list);
	return ret;
}
