/* SPDX-License-Identifier: BSD-3-Clause */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "uverbs/freeze.h"

enum {
	WAIT_MS = 10000
};

static atomic_bool frozen;
static atomic_uint held;

static void
hold_thread(int signal __attribute__((unused)))
{
	int error = errno;

	held++;
	while (frozen)
		poll(NULL, 0, 5);
	held--;
	errno = error;
}

static bool
is_card_thread(pid_t thread)
{
	char path[64], name[32] = "";
	bool known;
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%d/comm", thread);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	known = read(fd, name, sizeof(name) - 1) > 0;
	close(fd);
	return known && strcmp(name, "pinion-sim\n") == 0;
}

static bool
wait_until_held(unsigned int count)
{
	for (int waited = 0; held != count && waited < WAIT_MS; waited++)
		usleep(1000);
	return held == count;
}

bool
freeze_threads(bool freeze)
{
	const struct sigaction action = {.sa_handler = hold_thread, .sa_flags = SA_RESTART};
	const struct dirent *entry;
	unsigned int count = 0;
	DIR *threads;
	bool all;

	frozen = freeze;
	if (!freeze)
		return wait_until_held(0);
	threads = opendir("/proc/self/task");
	if (threads == NULL)
		return false;
	sigaction(SIGRTMAX, &action, NULL);
	while ((entry = readdir(threads)) != NULL) {
		pid_t thread = strtol(entry->d_name, NULL, 10);

		if (thread > 0 && thread != gettid() && !is_card_thread(thread))
			count += tgkill(getpid(), thread, SIGRTMAX) == 0;
	}
	all = wait_until_held(count);
	closedir(threads);
	return all;
}
