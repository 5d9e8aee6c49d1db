/* SPDX-License-Identifier: BSD-3-Clause */

#include <inttypes.h>

#include <rte_alarm.h>
#include <rte_cycles.h>

#include "device/log.h"
#include "mr/backend/progress.h"

/* The kernel pins an MR in one call. From this size on, an alarm speaks up during that call. */
#define WATCHED_BYTES ((size_t)32 << 20)
#define ALARM_US 250000

static void
log_if_due(struct pinion_progress *progress)
{
	uint64_t seconds = (rte_get_tsc_cycles() - progress->began) / rte_get_tsc_hz();

	if (seconds <= progress->seconds_logged)
		return;
	progress->seconds_logged = seconds;
	PINION_LOG(NOTICE, progress->device,
		   "registration has taken %" PRIu64 " s so far, for %zu of %zu bytes (%s%s%s)",
		   seconds, progress->done, progress->total, progress->owner,
		   progress->name[0] == '\0' ? "" : " ", progress->name);
}

static void
on_alarm(void *progress)
{
	log_if_due(progress);
	rte_eal_alarm_set(ALARM_US, on_alarm, progress);
}

void
pinion_progress_enter(struct pinion_progress *progress, size_t bytes)
{
	if (progress->began == 0)
		progress->began = rte_get_tsc_cycles();
	if (bytes >= WATCHED_BYTES)
		rte_eal_alarm_set(ALARM_US, on_alarm, progress);
}

void
pinion_progress_leave(struct pinion_progress *progress, size_t bytes)
{
	/* This waits for an alarm that is running, and also cancels the one that it sets. */
	if (bytes >= WATCHED_BYTES)
		rte_eal_alarm_cancel(on_alarm, progress);
	progress->done += bytes;
	log_if_due(progress);
}
