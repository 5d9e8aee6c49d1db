/* SPDX-License-Identifier: BSD-3-Clause */

/* All that the application prints: results on standard output, the rest on standard error. */
#ifndef REPORT_H
#define REPORT_H

#include <stddef.h>

#include <rte_common.h>

/* Every row must be given the same cells. A key names a cell in JSON and CSV. */
void report_row(void);
void report_text(const char *key, const char *heading, const char *text);
void report_number(const char *key, const char *heading, int decimals, double number);
/* A line above the table. JSON and CSV carry the same facts in cells without a heading. */
void report_note(const char *format, ...) __rte_format_printf(1, 2);
void report_print(void);

void report_progress(const char *activity, unsigned int done, unsigned int total);

__rte_noreturn void fail(const char *format, ...) __rte_format_printf(1, 2);
__rte_noreturn void fail_usage(const char *format, ...) __rte_format_printf(1, 2);
/* Zeroed memory from libc. Fails the run if there is none. */
void *allocate(size_t count, size_t size);

#endif /* REPORT_H */
