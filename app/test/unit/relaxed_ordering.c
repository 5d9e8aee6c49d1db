/* SPDX-License-Identifier: BSD-3-Clause */

/* The processor here is whatever it is, so both back ends are asked for both kinds. */

#include <sys/ioctl.h>

#include <infiniband/mlx5dv.h>

#include "device/cpu.h"
#include "mr/backend/devx.h"
#include "mr/backend/verbs.h"
#include "unit.h"

static unsigned int verbs_access;
static uint8_t mkey_context[64];

struct ibv_mr *
ibv_reg_mr_iova2(struct ibv_pd *pd __rte_unused, void *addr __rte_unused,
		 size_t length __rte_unused, uint64_t iova __rte_unused, unsigned int access)
{
	verbs_access = access;
	errno = ENOMEM;
	return NULL;
}

/* The DevX back end asks the kernel itself for a umem, and to destroy it. */
int
ioctl(int fd __rte_unused, unsigned long request __rte_unused, ...)
{
	function_called();
	return 0;
}

struct mlx5dv_devx_obj *
mlx5dv_devx_obj_create(struct ibv_context *context __rte_unused, const void *in,
		       size_t inlen __rte_unused, void *out __rte_unused,
		       size_t outlen __rte_unused)
{
	memcpy(mkey_context, (const char *)in + 16, sizeof(mkey_context));
	errno = ENOMEM;
	return NULL;
}

TEST(processors_are_told_apart)
{
	/* CPUID signatures: Haswell desktop and server, and Broadwell mobile, server and Xeon D. */
	static const uint32_t slow[] = {0x306c3, 0x306f2, 0x40651, 0x40661,
					0x306d4, 0x40671, 0x406f1, 0x50663};
	/* Ivy Bridge, Skylake server, Ice Lake server, and a Haswell's model in family 15. */
	static const uint32_t others[] = {0x306e4, 0x50654, 0x606a6, 0x30fc3};

	for (size_t i = 0; i < RTE_DIM(slow); i++)
		assert_true(pinion_cpu_is_haswell_or_broadwell(slow[i]));
	for (size_t i = 0; i < RTE_DIM(others); i++)
		assert_false(pinion_cpu_is_haswell_or_broadwell(others[i]));
}

TEST(mkeys_ask_for_it_only_where_it_helps)
{
	for (int helps = 0; helps < 2; helps++) {
		struct pinion_device device = {
			.context = &(struct ibv_context){0},
			.relaxed_ordering = helps,
			.caps = {.relaxed_read = true, .relaxed_write = true},
		};
		struct pinion_reg reg = {
			.params = {4096, 4096, 4096, .access = IBV_ACCESS_LOCAL_WRITE}};

		assert_int_equal(pinion_reg_verbs.create(&device, &reg, NULL), -ENOMEM);
		assert_int_equal(verbs_access, IBV_ACCESS_LOCAL_WRITE |
						       (helps ? IBV_ACCESS_RELAXED_ORDERING : 0));

		expect_function_calls(ioctl, 2);
		assert_int_equal(pinion_reg_devx.create(&device, &reg, NULL), -ENOMEM);
		/* Bits 0x0d and 0x1d9, counted from the top of the first byte. */
		assert_int_equal(mkey_context[1] >> 2 & 1, helps);
		assert_int_equal(mkey_context[59] >> 6 & 1, helps);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(processors_are_told_apart),
		cmocka_unit_test(mkeys_ask_for_it_only_where_it_helps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
