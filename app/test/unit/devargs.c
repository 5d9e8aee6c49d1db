/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_log.h>

#include "base/devargs.h"
#include "unit.h"

static char message[1024];
static struct pinion_devargs parsed;

static int
parse(const char *text)
{
	FILE *log;
	int ret;

	memset(message, 0, sizeof(message));
	log = fmemopen(message, sizeof(message) - 1, "w");
	rte_openlog_stream(log);
	ret = pinion_devargs_parse("card", text, &parsed);
	rte_openlog_stream(NULL);
	fclose(log);
	return ret;
}

static void
check_refused(const char *text, int error, const char *key, const char *words)
{
	if (parse(text) != error || strstr(message, key) == NULL || strstr(message, words) == NULL)
		fail_msg("'%s' gives: %s", text, message);
	assert_ptr_equal(strchr(message, '\n'), message + strlen(message) - 1);
}

TEST(defaults)
{
	assert_int_equal(parse(NULL), 0);
	assert_int_equal(parsed.mr_backend, PINION_BACKEND_VERBS);
	assert_int_equal(parsed.mr_miss, PINION_MISS_COPY);
	assert_int_equal(parsed.mr_budget, UINT64_MAX);
	assert_int_equal(parsed.mr_mempool_reg_en, 1);
	assert_int_equal(parsed.txqs_min_inline, 8);
	assert_int_equal(parsed.txq_inline_max, 290);
	assert_int_equal(parsed.txq_inline_mpw, 268);
	assert_string_equal(message, "");
}

TEST(values_as_people_type_them)
{
	static const char *const half_a_gibibyte[] = {
		"mr_budget=512M",	"mr_budget=512m",	"mr_budget=512MB",
		"mr_budget=512MiB",	"mr_budget=524288k",	"mr_budget=536870912",
		"mr_budget=0x200mib",	"mr_budget=0X20000000", "mr_budget=0512M",
		"mr_budget=536870912B", "mr_budget=512M,",	"mr_budget=512 MB",
		"mr_budget= +512M\r",
	};

	for (size_t i = 0; i < RTE_DIM(half_a_gibibyte); i++) {
		assert_int_equal(parse(half_a_gibibyte[i]), 0);
		assert_int_equal(parsed.mr_budget, 512 << 20);
	}
	assert_int_equal(parse("mr_backend=DevX,mr_miss=DROP,txq_inline=0x80,mr_budget=4G"), 0);
	assert_int_equal(parsed.mr_backend, PINION_BACKEND_DEVX);
	assert_int_equal(parsed.mr_miss, PINION_MISS_DROP);
	assert_int_equal(parsed.txq_inline_max, 128);
	assert_int_equal(parsed.mr_budget, UINT64_C(4) << 30);
}

TEST(values_that_the_in_tree_drivers_take)
{
	assert_int_equal(parse("rx_vec_en=2,rxq_cqe_comp_en=0x84,txqs_min_inline=100000"), 0);
	assert_int_equal(parsed.rx_vec_en, 1);
	assert_int_equal(parsed.rxq_cqe_comp_en, 4);
	assert_int_equal(parsed.txqs_min_inline, 100000);
	assert_int_equal(parse("port=1,port=0x1"), 0);
	assert_int_equal(parsed.port, 2);
	assert_int_equal(parse("port=1,port=0"), 0);
	assert_int_equal(parsed.port, 3);
	assert_string_equal(message, "");
	assert_int_equal(parse("txq_inline_max=100,txq_inline=200"), 0);
	assert_int_equal(parsed.txq_inline_max, 200);
	assert_non_null(strstr(message, "txq_inline is an older name of txq_inline_max"));
	assert_int_equal(parse("txq_mpw_en=1,mr_miss=drop,datapath=verbs"), 0);
	assert_non_null(strstr(message, "txq_mpw_en has no effect"));
	assert_null(strstr(message, "mr_miss"));
}

TEST(a_bad_value_names_the_key_and_what_it_accepts)
{
	static const char *const sizes[] = {
		"mr_budget=",
		"mr_budget",
		"mr_budget=-1",
		"mr_budget=0",
		"mr_budget=1.5G",
		"mr_budget=16777216T",
		"mr_budget=5Q",
		"mr_budget=M",
		"mr_budget=5Mi",
		"mr_budget=5MBs",
		"mr_budget=99999999999999999999",
	};

	for (size_t i = 0; i < RTE_DIM(sizes); i++)
		check_refused(sizes[i], -EINVAL, "mr_budget", "512M");
	check_refused("mr_backend=1", -EINVAL, "mr_backend", "verbs or devx");
	check_refused("mr_miss=", -EINVAL, "mr_miss", "copy or drop");
	check_refused("datapath=fast", -EINVAL, "datapath", "accepts direct or verbs");
	check_refused("rx_vec_en=true", -EINVAL, "rx_vec_en", "0 or 1");
	check_refused("rxq_cqe_comp_en=5", -EINVAL, "rxq_cqe_comp_en", "1 to 4");
	check_refused("rxq_cqe_comp_en=0x101", -EINVAL, "rxq_cqe_comp_en", "1 to 4");
	check_refused("txq_inline_max=4294967296", -EINVAL, "txq_inline_max", "0 to 4294967295");
	check_refused("txq_inline_max=1k", -EINVAL, "txq_inline_max", "0 to 4294967295");
	check_refused("txq_inline_max=0x", -EINVAL, "txq_inline_max", "'0x'");
	check_refused("port=2", -EINVAL, "port", "0 or 1");
	check_refused("port=", -EINVAL, "port", "no value");
	check_refused("ibdev= ", -EINVAL, "ibdev", "no value");
}

TEST(unknown_and_repeated_keys_are_named)
{
	check_refused("mr_miss=drop,mr_bakend=devx", -EINVAL, "'mr_bakend'",
		      "mr_backend=verbs|devx");
	check_refused("mr_budget=mr_miss=drop", -EINVAL, "mr_budget", "key=value,");
	check_refused("mr_budget=4G mr_miss=drop", -EINVAL, "mr_budget", "key=value,");
	check_refused("=1", -EINVAL, "''", "accepts");
	check_refused("mr_miss=drop,mr_miss=drop", -EINVAL, "mr_miss", "twice");
}

TEST(in_tree_keys_are_noticed_or_refused_by_name)
{
	assert_int_equal(parse("decap_en=1,delay_drop=0"), 0);
	assert_non_null(strstr(message, "decap_en"));
	check_refused("tx_pp=-500", -ENOTSUP, "tx_pp", "send scheduling");
	check_refused("delay_drop=1", -ENOTSUP, "delay_drop", "class=eth");
	check_refused("representor=[0,1]", -ENOTSUP, "representor", "lacks");
	check_refused("representor=0", -ENOTSUP, "representor", "lacks");
	assert_true(pinion_devargs_name_class("anything=1,class=eth:regex"));
	assert_false(pinion_devargs_name_class("mr_miss=class"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(defaults),
		cmocka_unit_test(values_as_people_type_them),
		cmocka_unit_test(values_that_the_in_tree_drivers_take),
		cmocka_unit_test(a_bad_value_names_the_key_and_what_it_accepts),
		cmocka_unit_test(unknown_and_repeated_keys_are_named),
		cmocka_unit_test(in_tree_keys_are_noticed_or_refused_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
