/* SPDX-License-Identifier: BSD-3-Clause */

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "options.h"
#include "report.h"

enum {
	MAX_COLUMNS = 24,
	MAX_NOTES = 8,
	NOTE_BYTES = 160,
	CELL_BYTES = 64,
	PROGRESS_LINES = 4,
};

struct column {
	const char *key;
	const char *heading; /* NULL keeps it out of the table */
	bool is_text;
	int width;
};

struct row {
	char cells[MAX_COLUMNS][CELL_BYTES];
};

static struct column columns[MAX_COLUMNS];
static unsigned int column_count;
static struct row *rows;
static unsigned int row_count;
static char notes[MAX_NOTES][NOTE_BYTES];
static unsigned int note_count;
static bool progress_is_showing;

static void
clear_progress(void)
{
	if (progress_is_showing)
		fputs("\r\033[K", stderr);
	progress_is_showing = false;
}

void
report_progress(const char *activity, unsigned int done, unsigned int total)
{
	unsigned int steps = isatty(STDERR_FILENO) ? 100 : PROGRESS_LINES;

	if ((uint64_t)done * steps / total == (uint64_t)(done - 1) * steps / total)
		return;
	clear_progress();
	progress_is_showing = steps != PROGRESS_LINES;
	fprintf(stderr, "%s: %u of %u%s", activity, done, total, progress_is_showing ? "" : "\n");
}

static __rte_format_printf(1, 0) void complain(const char *format, va_list arguments)
{
	clear_progress();
	fputs("dpdk-test-pmd-perf: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
}

void
fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	complain(format, arguments);
	va_end(arguments);
	/* Other lcores may be inside the driver, so its destructors must not run. */
	_exit(EXIT_FAILURE);
}

void
fail_usage(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	complain(format, arguments);
	va_end(arguments);
	fputs("Try 'dpdk-test-pmd-perf --help'.\n", stderr);
	exit(EXIT_USAGE);
}

void *
allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (memory == NULL)
		fail("out of memory for %zu items of %zu bytes", count, size);
	return memory;
}

void
report_note(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (note_count < MAX_NOTES)
		vsnprintf(notes[note_count++], NOTE_BYTES, format, arguments);
	va_end(arguments);
}

void
report_row(void)
{
	rows = reallocarray(rows, ++row_count, sizeof(*rows));
	if (rows == NULL)
		fail("out of memory for %u rows", row_count);
	column_count = 0;
}

static void
add_cell(const char *key, const char *heading, bool is_text, const char *text)
{
	struct column *column = &columns[column_count];
	int width = snprintf(rows[row_count - 1].cells[column_count++], CELL_BYTES, "%s", text);

	if (heading != NULL)
		width = RTE_MAX(width, (int)strlen(heading));
	*column = (struct column){key, heading, is_text, RTE_MAX(width, column->width)};
}

void
report_text(const char *key, const char *heading, const char *text)
{
	add_cell(key, heading, true, text);
}

void
report_number(const char *key, const char *heading, int decimals, double number)
{
	char text[CELL_BYTES] = "";

	if (isfinite(number))
		snprintf(text, sizeof(text), "%.*f", decimals, number);
	add_cell(key, heading, false, text);
}

/* NULL stands for the headings. */
static void
print_table_line(const struct row *row)
{
	for (unsigned int i = 0; i < column_count; i++) {
		const struct column *column = &columns[i];

		if (column->heading != NULL)
			printf("%s%*s", i == 0 ? "" : "  ",
			       column->is_text ? -column->width : column->width,
			       row == NULL ? column->heading : row->cells[i]);
	}
	putchar('\n');
}

static void
print_table(void)
{
	for (unsigned int i = 0; i < note_count; i++)
		puts(notes[i]);
	putchar('\n');
	print_table_line(NULL);
	for (unsigned int i = 0; i < row_count; i++)
		print_table_line(&rows[i]);
}

static void
print_json_string(const char *text)
{
	putchar('"');
	for (; *text != '\0'; text++) {
		if (*text == '"' || *text == '\\' || (unsigned char)*text < ' ')
			printf("\\u%04x", *text);
		else
			putchar(*text);
	}
	putchar('"');
}

static void
print_json(void)
{
	puts("[");
	for (unsigned int row = 0; row < row_count; row++) {
		for (unsigned int i = 0; i < column_count; i++) {
			const char *cell = rows[row].cells[i];

			printf("%s\"%s\": ", i == 0 ? "  {" : ", ", columns[i].key);
			if (columns[i].is_text)
				print_json_string(cell);
			else
				fputs(cell[0] == '\0' ? "null" : cell, stdout);
		}
		puts(row + 1 < row_count ? "}," : "}");
	}
	puts("]");
}

static void
print_csv_cell(const char *text)
{
	if (strpbrk(text, "\",\n") == NULL) {
		fputs(text, stdout);
		return;
	}
	putchar('"');
	for (; *text != '\0'; text++) {
		if (*text == '"')
			putchar('"');
		putchar(*text);
	}
	putchar('"');
}

static void
print_csv(void)
{
	for (unsigned int row = 0; row <= row_count; row++) {
		for (unsigned int i = 0; i < column_count; i++) {
			print_csv_cell(row == 0 ? columns[i].key : rows[row - 1].cells[i]);
			putchar(i + 1 < column_count ? ',' : '\n');
		}
	}
}

void
report_print(void)
{
	clear_progress();
	if (options.format == FORMAT_JSON)
		print_json();
	else if (options.format == FORMAT_CSV)
		print_csv();
	else
		print_table();
	free(rows);
	if (fflush(stdout) != 0 || ferror(stdout))
		fail("cannot write the results to standard output");
}
