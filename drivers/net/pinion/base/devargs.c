/* SPDX-License-Identifier: BSD-3-Clause */

/* doc/devargs.md lists every key, and a test holds it to the tables here. */

#include <ctype.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include <rte_bitops.h>
#include <rte_common.h>
#include <rte_kvargs.h>
#include <rte_string_fns.h>

#include "base/devargs.h"
#include "device/log.h"

/* In-tree mlx5 has four formats of compressed completions, and a bit for a second layout. */
#define LAST_COMPRESSION_FORMAT 4
#define ENHANCED_COMPRESSION 0x80

struct syntax {
	const char *accepts;
	bool (*read)(const char *text, uint64_t *value); /* NULL for a choice of words */
	const char *words[3];
	/* In-tree mlx5 reads any word as 0, so such command lines are in use, and only get a
	 * warning. */
	bool lenient;
};

/* Takes the number at the start of the text, and returns what follows it, or NULL. */
static const char *
read_digits(const char *text, uint64_t *value)
{
	char *rest;

	/* strtoull() would take a minus sign, and read a leading zero as octal. */
	text += text[0] == '+';
	if (!isdigit((unsigned char)text[0]))
		return NULL;
	errno = 0;
	*value = strtoull(text, &rest, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	return errno == 0 ? rest : NULL;
}

static bool
read_number(const char *text, uint64_t *value)
{
	const char *rest = read_digits(text, value);

	return rest != NULL && rest[0] == '\0' && *value <= UINT32_MAX;
}

static bool
read_signed(const char *text, uint64_t *magnitude)
{
	return read_number(text + (text[0] == '-'), magnitude);
}

static bool
read_flag(const char *text, uint64_t *value)
{
	if (!read_number(text, value))
		return false;
	*value = *value != 0;
	return true;
}

static bool
read_period(const char *text, uint64_t *value)
{
	return read_number(text, value) && *value >= 1 && *value <= 1000;
}

static bool
read_doorbell(const char *text, uint64_t *value)
{
	return read_number(text, value) && *value <= PINION_DOORBELL_FLUSHED_IF_SHORT;
}

/* In-tree mlx5's modes 3 and 4 are for tunnel offload and the template API. */
static bool
read_metadata_mode(const char *text, uint64_t *value)
{
	return read_number(text, value) && *value <= 2;
}

/* The second layout differs in speed only, and we have the first. */
static bool
read_compression(const char *text, uint64_t *value)
{
	if (!read_number(text, value) || (*value & ~ENHANCED_COMPRESSION) > LAST_COMPRESSION_FORMAT)
		return false;
	*value = *value == ENHANCED_COMPRESSION ? 1 : *value & ~ENHANCED_COMPRESSION;
	return true;
}

/* Takes K, M, G or T, alone or followed by B or iB. All are powers of 1024. */
static bool
read_size(const char *text, uint64_t *value)
{
	static const char prefixes[] = "kmgt";
	const char *unit = read_digits(text, value), *prefix;

	if (unit == NULL || *value == 0)
		return false;
	unit += unit[0] == ' ';
	prefix = unit[0] == '\0' ? NULL : strchr(prefixes, tolower((unsigned char)unit[0]));
	if (prefix != NULL) {
		if (__builtin_mul_overflow(*value, UINT64_C(1024) << 10 * (prefix - prefixes),
					   value))
			return false;
		unit += strcasecmp(unit + 1, "ib") == 0 ? 2 : 1;
	}
	return unit[0] == '\0' || strcasecmp(unit, "b") == 0;
}

/* Adds to the mask, as the key may be repeated. */
static bool
read_port(const char *text, uint64_t *mask)
{
	uint64_t port;

	if (!read_number(text, &port) || port > 1)
		return false;
	*mask |= RTE_BIT64(port);
	return true;
}

static bool
read_value(const struct syntax *syntax, const char *text, uint64_t *value)
{
	if (syntax->read != NULL)
		return syntax->read(text, value);
	for (size_t i = 0; i < RTE_DIM(syntax->words) && syntax->words[i] != NULL; i++)
		if (strcasecmp(text, syntax->words[i]) == 0) {
			*value = i;
			return true;
		}
	return false;
}

static const struct syntax number = {"a number from 0 to 4294967295", .read = read_number};
static const struct syntax signed_number = {"a number of up to 32 bits, with or without a sign",
					    .read = read_signed};
static const struct syntax flag = {"0 or 1", .read = read_flag};
static const struct syntax tuning = {"a number from 0 to 4294967295", .read = read_number,
				     .lenient = true};
static const struct syntax doorbell = {"0, 1 or 2", .read = read_doorbell, .lenient = true};
static const struct syntax compression = {"0 (off), or 1 to 4 or 0x80 to 0x84 (on)",
					  .read = read_compression};
static const struct syntax metadata_mode = {"0, 1 or 2", .read = read_metadata_mode};
static const struct syntax size = {"a number of bytes above 0, such as 512M or 4G",
				   .read = read_size};
static const struct syntax period = {"1 to 1000 milliseconds", .read = read_period};
static const struct syntax backend = {"verbs or devx", .words = {"verbs", "devx"}};
static const struct syntax miss = {"copy or drop", .words = {"copy", "drop"}};
static const struct syntax datapath = {"direct or verbs", .words = {"direct", "verbs"}};
static const struct syntax driver_name = {"net_pinion, mlx5_pci or net_mlx5",
					  .words = {"net_pinion", "mlx5_pci", "net_mlx5"}};
static const struct syntax port = {"0 or 1", .read = read_port};

const char pinion_devargs_help[] =
	"mr_backend=verbs|devx mr_budget=<size> mr_miss=copy|drop mr_mempool_reg_en=0|1 "
	"datapath=direct|verbs port=0|1 ibdev=<name> vf_nl_en=0|1 control_period_ms=<1-1000> "
	"cmd_fd=<int> pd_handle=<int> driver_name=net_pinion|mlx5_pci|net_mlx5 "
	"allow_duplicate_pattern=0|1 dv_xmeta_en=<0-2> "
	"rx_vec_en=0|1 rxq_cqe_comp_en=<0-4> rxq_pkt_pad_en=0|1 mprq_en=0|1 rxqs_min_mprq=<int> "
	"mprq_log_stride_num=<int> mprq_log_stride_size=<int> mprq_max_memcpy_len=<int> "
	"lro_timeout_usec=<int> sq_db_nc=<0-2> txq_mpw_en=0|1 "
	"txqs_min_inline=<int> txq_inline_min=<int> txq_inline_max=<int> txq_inline_mpw=<int>";

#define MEMBER(name) offsetof(struct pinion_devargs, name)

static const struct {
	const char *key;
	size_t offset;
	const struct syntax *syntax;
	bool direct_only;
} devargs_in_effect[] = {
	{"allow_duplicate_pattern", MEMBER(allow_duplicate_pattern), &tuning, false},
	{"cmd_fd", MEMBER(cmd_fd), &number, false},
	{"control_period_ms", MEMBER(control_period_ms), &period, false},
	{"datapath", MEMBER(datapath), &datapath, false},
	{"driver_name", MEMBER(driver_name), &driver_name, false},
	{"dv_xmeta_en", MEMBER(dv_xmeta_en), &metadata_mode, false},
	{"mr_backend", MEMBER(mr_backend), &backend, false},
	{"mr_budget", MEMBER(mr_budget), &size, false},
	{"mr_mempool_reg_en", MEMBER(mr_mempool_reg_en), &flag, false},
	{"mr_miss", MEMBER(mr_miss), &miss, false},
	{"pd_handle", MEMBER(pd_handle), &number, false},
	{"port", MEMBER(port), &port, false},
	{"vf_nl_en", MEMBER(vf_nl_en), &flag, false},
	{"lro_timeout_usec", MEMBER(lro_timeout_usec), &tuning, true},
	{"mprq_en", MEMBER(mprq_en), &tuning, true},
	{"mprq_log_stride_num", MEMBER(mprq_log_stride_num), &tuning, true},
	{"mprq_log_stride_size", MEMBER(mprq_log_stride_size), &tuning, true},
	{"mprq_max_memcpy_len", MEMBER(mprq_max_memcpy_len), &tuning, true},
	{"rx_vec_en", MEMBER(rx_vec_en), &flag, true},
	{"rxq_cqe_comp_en", MEMBER(rxq_cqe_comp_en), &compression, true},
	{"rxq_pkt_pad_en", MEMBER(rxq_pkt_pad_en), &tuning, true},
	{"rxqs_min_mprq", MEMBER(rxqs_min_mprq), &tuning, true},
	{"sq_db_nc", MEMBER(sq_db_nc), &doorbell, true},
	{"txq_inline_max", MEMBER(txq_inline_max), &number, true},
	{"txq_inline_min", MEMBER(txq_inline_min), &number, true},
	{"txq_inline_mpw", MEMBER(txq_inline_mpw), &number, true},
	{"txq_mpw_en", MEMBER(txq_mpw_en), &flag, true},
	{"txqs_min_inline", MEMBER(txqs_min_inline), &number, true},
	/* Older names that in-tree mlx5 still takes. */
	{"tx_db_nc", MEMBER(sq_db_nc), &doorbell, true},
	{"txq_inline", MEMBER(txq_inline_max), &number, true},
	{"txq_max_inline_len", MEMBER(txq_inline_mpw), &number, true},
};

/* The defaults of keys that in-tree mlx5 also has are its own, except for the two of rte_flow. */
static const struct pinion_devargs defaults = {
	.mr_budget = UINT64_MAX,
	.mr_mempool_reg_en = 1,
	.cmd_fd = PINION_NOT_GIVEN,
	.pd_handle = PINION_NOT_GIVEN,
	.control_period_ms = 32,
	.datapath = PINION_DATAPATH_BEST,
	.vf_nl_en = 1,
	.dv_xmeta_en = 1,
	.rx_vec_en = 1,
	.rxq_cqe_comp_en = 1,
	.rxqs_min_mprq = 12,
	.mprq_max_memcpy_len = 128,
	.txq_mpw_en = 1,
	.txqs_min_inline = 8,
	.txq_inline_max = 290,
	.txq_inline_mpw = 268,
};

/*
 * The other keys of in-tree mlx5 and mlx4, from DPDK 22.11 to 25.11. Each only tunes, or else asks
 * for a function that we lack: with any value if it has no syntax, otherwise unless it is 0.
 */
static const struct {
	const char *key;
	const struct syntax *syntax;
	const char *lacking;
} foreign_devargs[] = {
	{"delay_drop", &number, "delaying instead of dropping"},
	{"lacp_by_user", &number, "LACP frames of a bond"},
	{"representor", NULL, "port representors"},
	{"tx_pp", &signed_number, "send scheduling"},
	{"tx_skew", &signed_number, NULL},
};

/* These only tune, and take a number. */
/* clang-format off */
static const char *const foreign_tuning_keys[] = {
	"decap_en", "dv_esw_en", "dv_flow_en", "fdb_def_rule_en",
	"hp_buf_log_sz", "l3_vxlan_en",
	"max_dump_files_num", "mr_ext_memseg_en",
	"probe_opt_en", "reclaim_mem_mode", "repr_matching_en", "service_core", "svc_cycle_time",
	"sys_mem_en", "tx_burst_bound", "tx_typical_pkt_sz", "tx_vec_en", "txq_mem_algn",
	"txq_mpw_hdr_dseg_en", "txqs_max_vec",
};
/* clang-format on */

static int
bad_value(const char *device, const char *key, const char *text, const char *accepts)
{
	if (text[0] == '\0')
		PINION_LOG(ERR, device, "devarg %s has no value. It accepts %s", key, accepts);
	else
		PINION_LOG(ERR, device, "bad value '%s' for devarg %s, which accepts %s", text, key,
			   accepts);
	return -EINVAL;
}

static int
parse_own(const char *device, const char *key, const char *text, const struct syntax *syntax,
	  uint64_t *member)
{
	uint64_t value = *member;

	if (read_value(syntax, text, &value))
		*member = value;
	else if (syntax->lenient && text[0] != '\0')
		PINION_LOG(WARNING, device,
			   "bad value '%s' for devarg %s, which accepts %s, and keeps its default",
			   text, key, syntax->accepts);
	else
		return bad_value(device, key, text, syntax->accepts);
	return 0;
}

static int
parse_foreign(const char *device, const char *key, const char *text, const struct syntax *syntax,
	      const char *lacking)
{
	uint64_t value = 1;

	if (syntax != NULL && !syntax->read(text, &value)) {
		if (lacking != NULL || text[0] == '\0')
			return bad_value(device, key, text, syntax->accepts);
		/* In-tree mlx5 reads any word as 0, so such command lines are in use. */
		PINION_LOG(WARNING, device,
			   "bad value '%s' for devarg %s, which has no effect anyway", text, key);
		return 0;
	}
	if (lacking == NULL || value == 0) {
		PINION_LOG(NOTICE, device, "devarg %s is in-tree mlx5's, and has no effect", key);
		return 0;
	}
	PINION_LOG(ERR, device,
		   "devarg %s asks for %s, which Pinion lacks. Remove it, or add class=eth to use "
		   "in-tree mlx5",
		   key, lacking);
	return -ENOTSUP;
}

static int
parse_pair(const char *device, const char *key, const char *text, struct pinion_devargs *devargs)
{
	if (strcmp(key, "ibdev") == 0) {
		if (rte_strscpy(devargs->ibdev, text, sizeof(devargs->ibdev)) > 0)
			return 0;
		return bad_value(device, key, text, "the name of a verbs device");
	}
	for (size_t i = 0; i < RTE_DIM(devargs_in_effect); i++)
		if (strcmp(key, devargs_in_effect[i].key) == 0)
			return parse_own(device, key, text, devargs_in_effect[i].syntax,
					 RTE_PTR_ADD(devargs, devargs_in_effect[i].offset));
	for (size_t i = 0; i < RTE_DIM(foreign_devargs); i++)
		if (strcmp(key, foreign_devargs[i].key) == 0)
			return parse_foreign(device, key, text, foreign_devargs[i].syntax,
					     foreign_devargs[i].lacking);
	for (size_t i = 0; i < RTE_DIM(foreign_tuning_keys); i++)
		if (strcmp(key, foreign_tuning_keys[i]) == 0)
			return parse_foreign(device, key, text, &number, NULL);
	PINION_LOG(ERR, device, "unknown devarg '%s'. Pinion accepts %s", key, pinion_devargs_help);
	return -EINVAL;
}

/* A value from a configuration file may come with blanks, or with a carriage return. */
static const char *
trim(char *text)
{
	size_t length;

	if (text == NULL)
		return "";
	length = strlen(text);
	while (length > 0 && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, " \t");
}

/* In-tree mlx5 takes both names of a key together, so this is no error. */
static void
warn_of_two_names(const char *device, const struct rte_kvargs *list)
{
	for (size_t i = 0; i < RTE_DIM(devargs_in_effect); i++) {
		for (size_t older = i + 1; older < RTE_DIM(devargs_in_effect); older++) {
			const char *key = devargs_in_effect[i].key;
			const char *older_key = devargs_in_effect[older].key;

			if (devargs_in_effect[i].offset == devargs_in_effect[older].offset &&
			    rte_kvargs_count(list, key) > 0 &&
			    rte_kvargs_count(list, older_key) > 0)
				PINION_LOG(WARNING, device,
					   "devarg %s is an older name of %s. The later one counts",
					   older_key, key);
		}
	}
}

static void
mention_direct_keys(const char *device, const struct rte_kvargs *list)
{
	for (size_t i = 0; i < RTE_DIM(devargs_in_effect); i++) {
		const char *key = devargs_in_effect[i].key;

		if (devargs_in_effect[i].direct_only && rte_kvargs_count(list, key) > 0)
			PINION_LOG(NOTICE, device, "devarg %s has no effect with datapath=verbs",
				   key);
	}
}

/* rte_kvargs would read a=b=c as b=c. */
static bool
lacks_a_comma(const char *text)
{
	for (const char *sign = strchr(text, '='); sign != NULL; sign = strchr(sign + 1, '='))
		if (sign[1 + strcspn(sign + 1, ",=")] == '=')
			return true;
	return false;
}

bool
pinion_devargs_name_class(const char *text)
{
	struct rte_kvargs *list = text == NULL ? NULL : rte_kvargs_parse(text, NULL);
	bool found = list != NULL && rte_kvargs_count(list, "class") > 0;

	rte_kvargs_free(list);
	return found;
}

const char *
pinion_devargs_driver_name(const char *text)
{
	struct rte_kvargs *list = text == NULL ? NULL : rte_kvargs_parse(text, NULL);
	uint64_t choice = 0;

	for (unsigned int i = 0; list != NULL && i < list->count; i++)
		if (list->pairs[i].key != NULL && strcmp(list->pairs[i].key, "driver_name") == 0)
			read_value(&driver_name, trim(list->pairs[i].value), &choice);
	rte_kvargs_free(list);
	return driver_name.words[choice];
}

int
pinion_devargs_parse(const char *device, const char *text, struct pinion_devargs *devargs)
{
	struct rte_kvargs *list = rte_kvargs_parse(text == NULL ? "" : text, NULL);
	int ret = 0;

	*devargs = defaults;
	if (list == NULL || (text != NULL && lacks_a_comma(text))) {
		PINION_LOG(ERR, device, "cannot read devargs '%s'. Give up to %d as key=value,...",
			   text, RTE_KVARGS_MAX);
		rte_kvargs_free(list);
		return -EINVAL;
	}
	for (unsigned int i = 0; i < list->count && ret == 0; i++) {
		const char *key = list->pairs[i].key == NULL ? "" : list->pairs[i].key;
		const char *value = trim(list->pairs[i].value);

		/* EAL's layered syntax leaves the key that chose the driver in the list. */
		if (strcmp(key, "driver") == 0) {
			if (strcasestr(value, "pinion") == NULL)
				PINION_LOG(WARNING, device,
					   "devarg driver=%s does not choose the driver, and "
					   "Pinion takes the device. Add class=eth to use the "
					   "in-tree one",
					   value);
			continue;
		}
		ret = parse_pair(device, key, value, devargs);
		if (ret == 0 && rte_kvargs_count(list, key) > 1 && strcmp(key, "port") != 0) {
			PINION_LOG(ERR, device, "devarg %s is given twice. Keep one", key);
			ret = -EINVAL;
		}
	}
	if (ret == 0 &&
	    (devargs->cmd_fd == PINION_NOT_GIVEN) != (devargs->pd_handle == PINION_NOT_GIVEN)) {
		PINION_LOG(ERR, device,
			   "devarg cmd_fd and devarg pd_handle go together. Give both");
		ret = -EINVAL;
	}
	if (ret == 0)
		warn_of_two_names(device, list);
	if (ret == 0 && devargs->datapath == PINION_DATAPATH_VERBS)
		mention_direct_keys(device, list);
	rte_kvargs_free(list);
	return ret;
}
