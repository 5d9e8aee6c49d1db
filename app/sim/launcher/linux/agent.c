/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/capability.h>

#include "channel/control.h"
#include "channel/packet.h"
#include "launcher/linux/agent.h"
#include "launcher/process.h"

enum {
	STREAMS = 3,
	PORT_WAIT_MS = 60000,
	LEFTOVERS_WAIT_SECONDS = 20,
};

static int ports[CHANNEL_COUNT];
/* Each stream has an end here, and one for the command. */
static int near_ends[STREAMS], far_ends[STREAMS];
static struct guest_command *command;
static pid_t child;

/* A port appears some time after its driver has loaded. */
static int
open_port(enum channel channel)
{
	char pattern[32];
	glob_t found;
	int fd;

	snprintf(pattern, sizeof(pattern), "/dev/vport*p%u", channel + 1);
	for (int waited = 0; glob(pattern, 0, NULL, &found) != 0; waited++) {
		if (waited == PORT_WAIT_MS)
			fail("cannot find %s", pattern);
		usleep(1000);
	}
	fd = open(found.gl_pathv[0], O_RDWR | O_CLOEXEC);
	globfree(&found);
	/* A read would find the end until the host has said that it is there. A write waits. */
	if (fd < 0 || !packet_send(fd, "", 0))
		fail("cannot open %s", pattern);
	return fd;
}

/* Lets the calling thread go before the command's, which may poll without end. */
static void
take_priority(void)
{
	sched_setscheduler(0, SCHED_FIFO,
			   &(struct sched_param){sched_get_priority_max(SCHED_FIFO)});
}

static void
send_status(enum status_kind kind, uint32_t value)
{
	const uint32_t status[] = {kind, value};

	packet_send(ports[CHANNEL_STATUS], status, sizeof(status));
}

static void *
send_heartbeats(void *unused __attribute__((unused)))
{
	take_priority();
	for (;; sleep(1))
		send_status(STATUS_ALIVE, 0);
	return NULL;
}

static void *
obey_launcher(void *unused __attribute__((unused)))
{
	uint32_t *order, length;

	take_priority();
	for (; (order = packet_receive(ports[CHANNEL_STATUS], &length)) != NULL; free(order)) {
		if (order[0] == STATUS_WINDOW)
			ioctl(near_ends[CHANNEL_OUTPUT], TIOCSWINSZ,
			      &(struct winsize){.ws_row = order[1] >> 16, .ws_col = order[1]});
		else
			kill(order[0] == STATUS_SIGNAL_GROUP ? -child : child, (int)order[1]);
	}
	return NULL;
}

static bool
pass_packet(int from, int to)
{
	uint32_t length;
	void *packet = packet_receive(from, &length);
	bool passed = packet != NULL && packet_send(to, packet, length);

	free(packet);
	return passed;
}

static void *
relay_control(void *listener)
{
	take_priority();
	for (;;) {
		int client = accept4(*(int *)listener, NULL, NULL, SOCK_CLOEXEC);

		if (pass_packet(client, ports[CHANNEL_CONTROL]))
			pass_packet(ports[CHANNEL_CONTROL], client);
		close(client);
	}
	return NULL;
}

static void
open_control_socket(void)
{
	const struct sockaddr_un address = {AF_UNIX, CONTROL_SOCKET};
	static int listener;

	listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (bind(listener, (const struct sockaddr *)&address, sizeof(address)) != 0 ||
	    chmod(CONTROL_SOCKET, 0666) != 0 || listen(listener, SOMAXCONN) != 0)
		fail("cannot make " CONTROL_SOCKET);
	start_thread(relay_control, &listener);
}

static void *
carry_stream(void *end)
{
	ptrdiff_t stream = (int *)end - near_ends;

	if (stream == CHANNEL_INPUT) {
		stream_receive(ports[stream], near_ends[stream]);
		close(near_ends[stream]);
	} else {
		stream_send(near_ends[stream], ports[stream]);
	}
	return NULL;
}

static void
make_streams(void)
{
	int master, slave;

	for (int i = 0; i < STREAMS; i++) {
		int ends[2];

		if (pipe2(ends, O_CLOEXEC) != 0)
			fail("cannot make a pipe");
		near_ends[i] = ends[i == CHANNEL_INPUT];
		far_ends[i] = ends[i != CHANNEL_INPUT];
	}
	if (!command->terminal)
		return;
	if (openpty(&master, &slave, NULL, NULL, NULL) != 0)
		fail("cannot make a terminal");
	for (int i = CHANNEL_INPUT; i <= CHANNEL_OUTPUT; i++) {
		dup3(master, near_ends[i], O_CLOEXEC);
		dup3(slave, far_ends[i], O_CLOEXEC);
	}
	close(master);
	close(slave);
}

static char **
take_strings(char **next, uint32_t count)
{
	char **strings = calloc(count + 1, sizeof(*strings));

	for (uint32_t i = 0; i < count && strings != NULL; i++, *next += strlen(*next) + 1)
		strings[i] = *next;
	return strings;
}

static _Noreturn void
become_command(void)
{
	char *folder = (char *)(command + 1), *next = folder + strlen(folder) + 1;
	char **words = take_strings(&next, command->words);

	environ = take_strings(&next, command->variables);
	setsid();
	for (int i = 0; i < STREAMS; i++)
		dup2(far_ends[i == CHANNEL_ERRORS && command->errors_follow ? CHANNEL_OUTPUT : i],
		     i);
	if (command->terminal)
		ioctl(STDIN_FILENO, TIOCSCTTY, 0);
	umask(command->umask);
	if (command->without_net_raw)
		prctl(PR_CAPBSET_DROP, CAP_NET_RAW);
	if (command->without_sys_rawio)
		prctl(PR_CAPBSET_DROP, CAP_SYS_RAWIO);
	if (chdir(folder) != 0)
		fail("the guest cannot enter %s", folder);
	run_command(words);
}

static void
read_command(void)
{
	int fd = open(GUEST_FOLDER "/command", O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		fail("cannot read the command");
	command = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (command == MAP_FAILED)
		fail("cannot map the command");
}

/* The kernel's clean-up after these processes belongs to the run, as it may yet go wrong. */
static void
end_leftovers(void)
{
	kill(-1, SIGKILL);
	for (int waited = 0; waited < LEFTOVERS_WAIT_SECONDS * 100; waited++) {
		pid_t ended;

		while ((ended = waitpid(-1, NULL, WNOHANG)) > 0)
			continue;
		if (ended < 0)
			return;
		usleep(10 * 1000);
	}
}

_Noreturn void
agent_main(void)
{
	pthread_t carriers[STREAMS];
	int status = 0;

	/* A shell in the guest may run anything, but only this process may end all others. */
	if (getpid() != 1)
		refuse(AGENT_NAME " runs only as the first process of a guest");
	read_command();
	for (enum channel channel = 0; channel < CHANNEL_COUNT; channel++)
		ports[channel] = open_port(channel);
	make_streams();
	open_control_socket();
	child = fork();
	if (child < 0)
		fail("cannot start a process");
	if (child == 0)
		become_command();
	start_thread(obey_launcher, NULL);
	start_thread(send_heartbeats, NULL);
	for (int i = 0; i < STREAMS; i++) {
		close(far_ends[i]);
		carriers[i] = start_thread(carry_stream, &near_ends[i]);
	}
	send_status(STATUS_ALIVE, 0);
	while (wait(&status) != child)
		continue;
	end_leftovers();
	pthread_join(carriers[CHANNEL_OUTPUT], NULL);
	pthread_join(carriers[CHANNEL_ERRORS], NULL);
	sync();
	send_status(STATUS_EXIT, exit_status_of(status));
	for (;;)
		pause();
}
