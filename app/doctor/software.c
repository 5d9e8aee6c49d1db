/* SPDX-License-Identifier: BSD-3-Clause */

#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "files.h"
#include "pinion_compat.h"
#include "report.h"
#include "software.h"

#define EAL "librte_eal.so"
#define OLDEST_RDMA_CORE 44
#define LISTING_BYTES 65536

/* Has the dynamic loader list a program's libraries, with its complaints. No code of theirs runs.
 */
static char *
list_libraries(const char *program, const char *preload)
{
	char *listing = keep(LISTING_BYTES), *words[6], **word = words;
	posix_spawn_file_actions_t actions;
	size_t length = 0;
	Dl_info loader;
	ssize_t got;
	int ends[2];
	pid_t child;

	if (dladdr((void *)getauxval(AT_BASE), &loader) == 0 || pipe(ends) < 0)
		return listing;
	*word++ = text("%s", loader.dli_fname);
	*word++ = text("--list");
	if (preload != NULL) {
		*word++ = text("--preload");
		*word++ = text("%s", preload);
	}
	*word++ = text("%s", program);
	*word = NULL;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	if (posix_spawn(&child, words[0], &actions, NULL, words, environ) != 0)
		child = 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	while ((got = read(ends[0], listing + length, LISTING_BYTES - 1 - length)) > 0)
		length += got;
	close(ends[0]);
	if (child != 0)
		waitpid(child, NULL, 0);
	return listing;
}

/* Returns the path of the library whose name begins so, or NULL. A line is "NAME => PATH (0x...)".
 */
static char *
path_in(const char *listing, const char *name)
{
	const char *line = strstr(listing, text("\t%s", name)), *end, *arrow;

	if (line == NULL || (end = strstr(line, " (0x")) == NULL)
		return NULL;
	arrow = strstr(line, " => ");
	line = arrow != NULL && arrow < end ? arrow + strlen(" => ") : line + 1;
	return text("%.*s", (int)(end - line), line);
}

/* Returns the library, or the version of one, that the loader has complained of, or NULL. */
static const char *
lacking_in(const char *listing)
{
	static const char no_file[] = "loading shared libraries: ", no_version[] = ": version `";
	const char *name = strstr(listing, no_file), *version = strstr(listing, no_version);

	if (name != NULL) {
		name += strlen(no_file);
		return text("%.*s", (int)strcspn(name, ":\n"), name);
	}
	if (version == NULL)
		return NULL;
	/* The library's path comes just before. */
	name = last_part(text("%.*s", (int)(version - listing), listing));
	version += strlen(no_version);
	return text("version %.*s of %s", (int)strcspn(version, "'\n"), version, name);
}

/* Returns the file or the first folder above it that anyone may write to, as EAL does, or NULL. */
static const char *
find_world_writable(const char *file)
{
	char *path = resolved(file);
	struct stat status;

	for (char *end = path + strlen(path); end != NULL; end = strrchr(path, '/')) {
		*end = '\0';
		if (stat(end == path ? "/" : path, &status) == 0 && (status.st_mode & S_IWOTH))
			return end == path ? "/" : path;
	}
	return NULL;
}

/* Returns a release such as 2211 for the EAL in a listing, or 0. */
static unsigned int
dpdk_release_in(const char *listing)
{
	const char *path = path_in(listing, EAL);
	int ends[2], status;
	unsigned int release = 0;
	pid_t child;

	if (path == NULL || pipe(ends) < 0)
		return 0;
	/* Two releases of EAL do not get on in one process. */
	child = fork();
	if (child == 0) {
		void *eal = dlopen(path, RTLD_LAZY);
		unsigned int (*year)(void) = eal == NULL ? NULL : dlsym(eal, "rte_version_year");
		unsigned int (*month)(void) = eal == NULL ? NULL : dlsym(eal, "rte_version_month");

		if (year != NULL && month != NULL)
			release = year() * 100 + month();
		_exit(write(ends[1], &release, sizeof(release)) < 0);
	}
	close(ends[1]);
	if (read(ends[0], &release, sizeof(release)) != sizeof(release))
		release = 0;
	close(ends[0]);
	if (child > 0)
		waitpid(child, &status, 0);
	return release;
}

/* These two functions came with 21.05. */
static const char *
release_name(unsigned int release)
{
	return release == 0 ? "older than 21.05" : text("%u.%02u", release / 100, release % 100);
}

static void
check_program(const char *program, unsigned int release)
{
	const char *listing = list_libraries(program, NULL);

	if (lacking_in(listing) != NULL)
		report(ERROR, "program-libraries",
		       "Install that library, or run the doctor with the program's "
		       "LD_LIBRARY_PATH.",
		       "%s needs %s, which the loader cannot find", program, lacking_in(listing));
	else if (path_in(listing, EAL) == NULL)
		report(WARNING, "program-static",
		       "If it has DPDK linked in statically, link Pinion in too: pkg-config "
		       "--static "
		       "--libs pinion.",
		       "%s loads no shared DPDK, so -d cannot give it the plugin", program);
	else if (dpdk_release_in(listing) != release)
		report(ERROR, "program-dpdk",
		       "Build Pinion against the DPDK that the program runs.",
		       "%s runs DPDK %s, and the plugin is for %s", program,
		       release_name(dpdk_release_in(listing)), release_name(release));
	else
		report(OK, "program", NULL, "%s runs that DPDK too", program);
}

/* EAL loads every driver in one folder, and no call tells which. It is the same in our own build.
 */
static void
check_driver_folder(const char *plugin)
{
	const char *automatic = resolved(RTE_EAL_PMD_PATH "/" PLUGIN);

	if (count_matches(RTE_EAL_PMD_PATH "/librte_mempool_ring.so*") == 0)
		report(WARNING, "mempool-driver",
		       "Install DPDK's librte-mempool-ring package, or load that library with -d.",
		       "%s lacks DPDK's default mempool driver, so no pool can be made",
		       RTE_EAL_PMD_PATH);
	if (automatic[0] == '\0')
		return;
	if (strcmp(automatic, resolved(plugin)) == 0)
		report(NOTE, "autoload",
		       "To keep a device on the in-tree driver, add class=eth to its devargs.",
		       "Every DPDK program on this host loads Pinion, with no -d");
	else
		report(ERROR, "plugin-twice",
		       "Leave -d out, or remove the other copy, which pinion-autoload may have "
		       "linked.",
		       "Every DPDK program also loads %s, and EAL does not start with two copies",
		       automatic);
}

static void
check_plugin(const char *plugin, const char *program)
{
	const char *listing = list_libraries(resolved("/proc/self/exe"), plugin);
	const char *path = path_in(listing, plugin), *open_folder;
	const char *lacking = lacking_in(listing);
	const bool by_path = strchr(plugin, '/') != NULL;
	unsigned int release;

	if (by_path && access(plugin, R_OK) < 0) {
		report(ERROR, "plugin-unreadable",
		       "Check the path, and let this user read the file and the folders above it.",
		       "%s cannot be read: %s", plugin, strerror(errno));
		return;
	}
	if (lacking != NULL) {
		report(ERROR, "plugin-libraries",
		       "Install that library, or build Pinion against those that this host has.",
		       "%s needs %s, which the loader cannot find", plugin, lacking);
		return;
	}
	if (path == NULL || path_in(listing, EAL) == NULL) {
		report(ERROR, "plugin-missing",
		       "Install librte-net-pinion0 or run ldconfig, put its folder in "
		       "LD_LIBRARY_PATH, or name the file with --plugin.",
		       "The loader finds no DPDK plugin %s that this user can read", plugin);
		return;
	}
	release = dpdk_release_in(listing);
	report(OK, "plugin", NULL, "The plugin is %s, for DPDK %s", path, release_name(release));
	open_folder = find_world_writable(path);
	if (open_folder != NULL)
		report(by_path ? ERROR : NOTE, "plugin-world-writable",
		       "Move it, or give -d its bare name, with its folder in LD_LIBRARY_PATH.",
		       "Anyone may write to %s, so EAL refuses the plugin's full path",
		       open_folder);
	if (release > PINION_NEWEST_DPDK)
		report(WARNING, "dpdk-unknown", "Look for a newer Pinion.",
		       "DPDK %s is newer than any that this Pinion was tested on",
		       release_name(release));
	check_driver_folder(path);
	if (program != NULL)
		check_program(program, release);
}

/* The library's file is named libibverbs.so.1.ABI.RELEASE.0, and no call tells the release. */
static void
check_rdma_core(void)
{
	unsigned long release = 0;
	const char *name = "";
	Dl_info library;

	if (dladdr(dlsym(RTLD_NEXT, "ibv_get_device_list"), &library) != 0)
		name = last_part(resolved(library.dli_fname));
	for (int dots = 0; dots < 4 && name != NULL; dots++)
		name = strchr(name + (name[0] == '.'), '.');
	if (name != NULL)
		release = strtoul(name + 1, NULL, 10);
	if (release >= OLDEST_RDMA_CORE)
		report(OK, "rdma-core", NULL, "rdma-core is release %lu", release);
	else
		report(WARNING, "rdma-core-old",
		       "Install libibverbs1 and ibverbs-providers 44 or later.",
		       "rdma-core is %s, and Pinion was tested from release %d on",
		       release == 0 ? "of an unknown release" : text("release %lu", release),
		       OLDEST_RDMA_CORE);
}

void
check_software(const char *plugin, const char *program)
{
	check_plugin(plugin, program);
	check_rdma_core();
}
