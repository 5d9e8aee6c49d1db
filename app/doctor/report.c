/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/queue.h>

#include "files.h"
#include "report.h"

struct finding {
	STAILQ_ENTRY(finding) next;
	enum level level;
	const char *id;
	const char *address;
	const char *cure;
	char message[1024];
};

static const char *const level_names[] = {"ok", "note", "warning", "error"};
static STAILQ_HEAD(, finding) findings = STAILQ_HEAD_INITIALIZER(findings);
static const char *subject;

void
report_subject(const char *address)
{
	subject = address == NULL ? NULL : text("%s", address);
}

void
report(enum level level, const char *id, const char *cure, const char *format, ...)
{
	struct finding *finding = keep(sizeof(*finding));
	va_list arguments;

	*finding = (struct finding){.level = level, .id = id, .address = subject, .cure = cure};
	va_start(arguments, format);
	vsnprintf(finding->message, sizeof(finding->message), format, arguments);
	va_end(arguments);
	STAILQ_INSERT_TAIL(&findings, finding, next);
}

bool
report_has_error(const char *address)
{
	const struct finding *finding;

	STAILQ_FOREACH(finding, &findings, next)
		if (finding->level == ERROR && strcmp(finding->address ?: "", address ?: "") == 0)
			return true;
	return false;
}

/* A path need not be UTF-8, so any byte beyond ASCII is taken for a character of its own. */
static void
print_member(const char *name, const char *value, const char *end)
{
	printf("\"%s\": %s", name, value == NULL ? "null" : "\"");
	for (const unsigned char *at = (const void *)value; at != NULL && *at != '\0'; at++) {
		if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
			printf("\\u%04x", *at);
		else
			putchar(*at);
	}
	printf("%s%s", value == NULL ? "" : "\"", end);
}

static void
print_json(bool can_start)
{
	const struct finding *finding;

	printf("{\"version\": \"%s\", \"can_start\": %s, \"findings\": [\n", PINION_VERSION,
	       can_start ? "true" : "false");
	STAILQ_FOREACH(finding, &findings, next) {
		printf("  {");
		print_member("id", finding->id, ", ");
		print_member("level", level_names[finding->level], ", ");
		print_member("device", finding->address, ", ");
		print_member("message", finding->message, ", ");
		print_member("cure", finding->cure, STAILQ_NEXT(finding, next) ? "},\n" : "}\n");
	}
	printf("]}\n");
}

void
report_print(bool json, bool can_start)
{
	const struct finding *finding;
	const char *heading = NULL;

	if (json) {
		print_json(can_start);
		return;
	}
	printf("Host\n");
	STAILQ_FOREACH(finding, &findings, next) {
		if (finding->address != heading)
			printf("%s\n", finding->address);
		heading = finding->address;
		printf("  %-8s %s\n", level_names[finding->level], finding->message);
		if (finding->cure != NULL)
			printf("  %-8s Cure: %s\n", "", finding->cure);
	}
	printf("A Pinion port %s start.\n", can_start ? "can" : "cannot");
}
