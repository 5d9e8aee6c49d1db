/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Warns of a DPDK release that Pinion does not know, and ends a process that runs another release
 * than Pinion was built for.
 *
 * If the library names differ, the loader brings in ours beside the application's. Some calls
 * then reach libraries that were never initialised, and others the application's, whose
 * structures differ. The newcomers' constructors have already run and upset the application's
 * EAL, so declining to register would not save the process, and DPDK's log cannot be trusted.
 */

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "device/log.h"
#include "device/mempool_cache.h"
#include "device/release.h"
#include "pinion_compat.h"

void
pinion_release_check(const char *device)
{
	PINION_LOG(INFO, device, "Pinion %s, built for DPDK %u.%02u", PINION_VERSION, RTE_VER_YEAR,
		   RTE_VER_MONTH);
	if (!PINION_DPDK_IS_KNOWN)
		PINION_LOG(WARNING, device,
			   "DPDK %u.%02u is newer than any that this Pinion knows, so mbufs are "
			   "freed by its slower public calls. Look for a newer Pinion",
			   RTE_VER_YEAR, RTE_VER_MONTH);
	if (!pinion_mempool_cache_check())
		PINION_LOG(WARNING, device,
			   "this DPDK fills a mempool's cache in an unknown way, so mbufs are "
			   "freed by its slower public calls");
}

static unsigned int
ask(void *library, const char *name)
{
	unsigned int (*function)(void) = dlsym(library, name);

	return function == NULL ? 0 : function();
}

static int
check_library(struct dl_phdr_info *info, size_t size __rte_unused, void *argument __rte_unused)
{
	static const char eal[] = "librte_eal.so";
	const char *slash = strrchr(info->dlpi_name, '/');
	unsigned int year, month;
	char found[32] = "an older DPDK";
	void *library;

	if (strncmp(slash == NULL ? info->dlpi_name : slash + 1, eal, strlen(eal)) != 0)
		return 0;
	library = dlopen(info->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
	if (library == NULL)
		return 0;
	year = ask(library, "rte_version_year");
	month = ask(library, "rte_version_month");
	dlclose(library);
	if (year * 100 + month == PINION_DPDK_RELEASE)
		return 0;

	/* These two functions came with 21.05. */
	if (year != 0)
		snprintf(found, sizeof(found), "DPDK %u.%02u", year, month);
	fprintf(stderr,
		"net_pinion: built for DPDK %u.%02u, but this program runs %s (%s). "
		"Rebuild Pinion against that release\n",
		PINION_DPDK_RELEASE / 100, PINION_DPDK_RELEASE % 100, found, info->dlpi_name);
	fflush(NULL);
	/* Destructors would call into the mixture too. */
	_exit(EXIT_FAILURE);
}

/* The earliest priority, so before the driver registers with a bus. */
RTE_INIT_PRIO(refuse_another_release, LOG)
{
	dl_iterate_phdr(check_library, NULL);
}
