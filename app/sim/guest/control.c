/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The interface of sim_control.h in a guest, for tests to preload. The cards answer most calls.
 * What the kernel keeps is asked of the kernel.
 */

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

#include "card/core/shared.h"
#include "guest/client.h"
#include "guest/failures.h"
#include "sim_control.h"
#include "uverbs/freeze.h"

#define REQUEST(call, card, ...) ((struct control_request){call, card, {__VA_ARGS__}})
#define CALL(...) control_call(REQUEST(__VA_ARGS__), NULL, 0, NULL)

enum {
	CARRIER_WAIT_MS = 10000
};

static _Noreturn void
give_up(const char *what)
{
	fprintf(stderr, "pinion-sim: %s does not work under --kernel linux\n", what);
	abort();
}

/* Returns the number behind a label at the start of a line, or -1 if there is no such line. */
static long
read_number(const char *path, const char *label)
{
	FILE *file = fopen(path, "re");
	long number = -1;
	char line[256];

	while (file != NULL && number < 0 && fgets(line, sizeof(line), file) != NULL) {
		if (strncmp(line, label, strlen(label)) == 0)
			number = strtol(line + strlen(label), NULL, 10);
	}
	if (file != NULL)
		fclose(file);
	return number;
}

/* Finds a file in the card's sysfs folder by a pattern. The path is empty if there is none. */
static void
find_in_sysfs(char path[PATH_MAX], unsigned int card, const char *pattern)
{
	char variable[32];
	glob_t found;

	snprintf(variable, sizeof(variable), CARD_VARIABLE, card);
	snprintf(path, PATH_MAX, "/sys/bus/pci/devices/%s/%s", getenv(variable) ?: "none", pattern);
	if (glob(path, 0, NULL, &found) != 0) {
		path[0] = '\0';
		return;
	}
	snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
	globfree(&found);
}

static unsigned int
count_contexts(unsigned int card)
{
	char node[PATH_MAX];
	unsigned int count = 0;
	DIR *folder;

	find_in_sysfs(node, card, "infiniband_verbs/*");
	folder = node[0] != '\0' ? opendir("/proc/self/fd") : NULL;
	if (folder == NULL)
		return 0;
	for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
		char target[PATH_MAX] = "";

		if (readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1) > 0)
			count += strcmp(basename(target), basename(node)) == 0;
	}
	closedir(folder);
	return count;
}

/* Linux charges pinned pages to the process, so each card that it has open shows them all. */
static void
read_account(unsigned int card, struct sim_account *account)
{
	control_call(REQUEST(CONTROL_ACCOUNT, card, 0), NULL, 0, account);
	account->contexts = count_contexts(card);
	if (card == 0 || account->contexts != 0)
		account->pinned_bytes = read_number("/proc/self/status", "VmPin:") * 1024;
}

static size_t
list_keys(unsigned int card, struct sim_key *keys, size_t max)
{
	return control_call(REQUEST(CONTROL_KEYS, card, MIN(max, UINT32_MAX)), NULL, 0, keys);
}

static void
set_paused(bool paused)
{
	CALL(CONTROL_PAUSE, 0, paused);
}

static void
step(void)
{
	CALL(CONTROL_STEP, 0, 0);
}

static bool
inject(unsigned int card, const void *frame, size_t length)
{
	return control_call(REQUEST(CONTROL_INJECT, card, 0), frame, length, NULL);
}

static void
unplug(unsigned int card, bool unplugged)
{
	CALL(CONTROL_UNPLUG, card, unplugged);
}

static void
shape_compression(unsigned int card, unsigned int max_frames, bool wrap)
{
	CALL(CONTROL_SHAPE_COMPRESSION, card, max_frames, wrap);
}

/* Linux has read the card's capabilities long before, so few features can still go. */
static void
withhold(unsigned int card, uint64_t features)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	const uint32_t net_raw = CAP_TO_MASK(CAP_NET_RAW);

	if (features & ~(SIM_FEATURE_NET_RAW | SIM_FEATURE_LENIENT_RESET))
		give_up("withhold()");
	CALL(CONTROL_WITHHOLD, card, features & SIM_FEATURE_LENIENT_RESET);
	syscall(SYS_capget, &header, sets);
	sets[0].effective &= ~net_raw;
	if (!(features & SIM_FEATURE_NET_RAW))
		sets[0].effective |= sets[0].permitted & net_raw;
	syscall(SYS_capset, &header, sets);
}

static bool
has(unsigned int card, uint64_t features)
{
	return CALL(CONTROL_HAS, card, features, features >> 32);
}

/* The limit binds only a process that was started without CAP_IPC_LOCK. */
static void
set_lock_limit(uint64_t bytes)
{
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	limit.rlim_cur = MIN(bytes, limit.rlim_max);
	setrlimit(RLIMIT_MEMLOCK, &limit);
}

static bool
fail_command(unsigned int card, unsigned int nth, int error)
{
	char path[PATH_MAX];

	find_in_sysfs(path, card, "infiniband_verbs/*");
	return failures_arm(basename(path), nth, error);
}

static void
fail_descriptor(unsigned int card, enum sim_direction direction, unsigned int nth, uint8_t syndrome)
{
	CALL(CONTROL_FAIL_DESCRIPTOR, card, direction, nth, syndrome);
}

static void
remove_card(unsigned int card)
{
	char path[PATH_MAX];
	int fd;

	find_in_sysfs(path, card, "remove");
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0 || !write_all(fd, "1", 1))
		give_up("remove() without the right to write to sysfs");
	close(fd);
}

static void
set_cable(unsigned int card, bool plugged)
{
	char path[PATH_MAX];

	CALL(CONTROL_SET_CABLE, card, plugged);
	find_in_sysfs(path, card, "net/*/operstate");
	for (int waited = 0; waited < CARRIER_WAIT_MS && path[0] != '\0'; waited += 10) {
		if ((read_number(path, "up") == 0) == plugged)
			break;
		usleep(10 * 1000);
	}
}

static bool
fail_queue(unsigned int card, enum sim_direction direction, unsigned int queue,
	   enum sim_queue_fault fault)
{
	return CALL(CONTROL_FAIL_QUEUE, card, direction, queue, fault);
}

static void
set_quirks(unsigned int card, const struct sim_quirks *quirks)
{
	control_call(REQUEST(CONTROL_SET_QUIRKS, card, 0), quirks, sizeof(*quirks), NULL);
}

static bool
interleave(void (*function)(void *) __attribute__((unused)), void *argument __attribute__((unused)))
{
	give_up("interleave()");
}

__attribute__((visibility("default"))) const struct sim_control pinion_sim_control = {
	.account = read_account,
	.keys = list_keys,
	.pause = set_paused,
	.step = step,
	.inject = inject,
	.unplug = unplug,
	.shape_compression = shape_compression,
	.withhold = withhold,
	.has = has,
	.set_lock_limit = set_lock_limit,
	.fail_command = fail_command,
	.fail_descriptor = fail_descriptor,
	.remove = remove_card,
	.set_cable = set_cable,
	.freeze = freeze_threads,
	.fail_queue = fail_queue,
	.set_quirks = set_quirks,
	.interleave = interleave,
};
