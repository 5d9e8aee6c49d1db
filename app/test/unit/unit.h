/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef UNIT_H
#define UNIT_H

/* cmocka 1.1 wants these before it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#define TEST(name) static void name(void **state __rte_unused)

#endif /* UNIT_H */
