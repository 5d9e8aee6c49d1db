/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdarg.h>
#include <stdio.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/object.h"
#include "card/core/violation.h"

enum {
	MAX_VIOLATION_LINES = 10
};

void
card_violation(const struct card *card, const char *format, ...)
{
	va_list arguments;
	char line[320];

	/* The count is in the launcher's memory, so the run fails even if this process is killed.
	 */
	if (sim.shared->violations++ >= MAX_VIOLATION_LINES)
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	sim.host->report_violation(card, line);
}

void
violation(const struct object *where, const char *format, ...)
{
	static const char *const names[KIND_COUNT] = {
		[KIND_MKEY] = "key",
		[KIND_CQ] = "completion queue",
		[KIND_SQ] = "send queue",
		[KIND_RQ] = "receive queue",
		[KIND_LOOP_QP] = "steering queue",
	};
	va_list arguments;
	char what[256];

	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	card_violation(where->context->card, "%s 0x%x: %s", names[where->kind], where->label, what);
}
