/* SPDX-License-Identifier: BSD-3-Clause */

/* A step travels as its distance from secondary_start(), as the two load at different addresses. */

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "secondary.h"

#define MAX_WORDS 64
#define WATCHDOG_MS 60000

static pid_t child, other_child;
static int channel, other_channel;
static bool is_second;

SCENARIO(serve_steps, .unlisted = true)
{
	intptr_t distance;

	is_pinion = strcmp(argument, "pinion") == 0;
	while (write(STDIN_FILENO, "", 1) == 1 &&
	       read(STDIN_FILENO, &distance, sizeof(distance)) == sizeof(distance))
		((void (*)(void))((intptr_t)secondary_start + distance))();
}

/* Returns how many words come before "--". */
static size_t
read_eal_arguments(const char **words, char lcore)
{
	static char line[4096];
	FILE *file = fopen("/proc/self/cmdline", "re");
	size_t count = 0;

	CHECK(file != NULL && fread(line, 1, sizeof(line), file) < sizeof(line));
	fclose(file);
	for (char *word = line; strcmp(word, "--") != 0; word += strlen(word) + 1) {
		CHECK(count < MAX_WORDS / 2);
		/* Processes must not share an lcore id, which picks the cache of a pool. */
		if (strncmp(word, "0@", 2) == 0)
			word[0] = lcore;
		words[count++] = word;
	}
	return count;
}

void
secondary_start(bool with_card)
{
	const char *words[MAX_WORDS] = {NULL};
	size_t count = read_eal_arguments(words, is_second ? '2' : '1');
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (with_card)
		words[count++] = "--allow=0000:f0:00.0";
	words[count++] = "--proc-type=secondary";
	words[count++] = "--";
	words[count++] = "serve_steps";
	words[count++] = is_pinion ? "pinion" : "other";
	CHECK_OK(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
	CHECK_OK(posix_spawn_file_actions_init(&actions));
	CHECK_OK(posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO));
	CHECK_OK(posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1));
	CHECK_OK(posix_spawn(&child, "/proc/self/exe", &actions, NULL, (char **)(uintptr_t)words,
			     environ));
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	channel = ends[0];
	secondary_finish();
}

void
secondary_begin(void (*step)(void))
{
	intptr_t distance = (intptr_t)step - (intptr_t)secondary_start;

	CHECK_EQUAL(send(channel, &distance, sizeof(distance), MSG_NOSIGNAL), sizeof(distance));
}

static bool
answers(void)
{
	char byte;

	if (poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, WATCHDOG_MS) != 1)
		FAIL("the secondary hangs");
	return read(channel, &byte, 1) == 1;
}

static int
reap(void)
{
	int status;

	close(channel);
	WAIT_FOR((usleep(1000), waitpid(child, &status, WNOHANG) == child));
	return status;
}

void
secondary_finish(void)
{
	if (!answers())
		FAIL("the secondary ended with wait status %#x", reap());
}

void
in_secondary(void (*step)(void))
{
	secondary_begin(step);
	secondary_finish();
}

void
secondary_exit(void)
{
	CHECK_OK(reap());
}

void
secondary_dies_in(void (*step)(void))
{
	secondary_begin(step);
	CHECK(!answers());
	CHECK_EQUAL(reap(), SIGKILL);
}

void
secondary_suspend(bool suspended)
{
	int status;

	CHECK_OK(kill(child, suspended ? SIGSTOP : SIGCONT));
	CHECK_EQUAL(waitpid(child, &status, suspended ? WUNTRACED : WCONTINUED), child);
	CHECK(WIFSTOPPED(status) || WIFCONTINUED(status));
}

void
secondary_swap(void)
{
	RTE_SWAP(child, other_child);
	RTE_SWAP(channel, other_channel);
	is_second = !is_second;
}

pid_t
primary_start(const char *scenario)
{
	const char *words[MAX_WORDS] = {NULL};
	size_t count = read_eal_arguments(words, '0');
	pid_t primary;

	words[count++] = "--file-prefix=other";
	words[count++] = "--";
	words[count++] = scenario;
	CHECK_OK(posix_spawn(&primary, "/proc/self/exe", NULL, NULL, (char **)(uintptr_t)words,
			     environ));
	return primary;
}

void
secondary_kill(void)
{
	CHECK_OK(kill(child, SIGKILL));
	CHECK_EQUAL(reap(), SIGKILL);
}
