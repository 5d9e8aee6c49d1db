/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "launcher/linux/guest.h"
#include "launcher/linux/qemu.h"
#include "launcher/process.h"
#include "pci/control.h"
#include "sim_control.h"

enum {
	/* A guest that is silent for so long has hung. */
	BOOT_SECONDS = 300,
	SILENT_SECONDS = 60,
	KEPT_CONSOLE_BYTES = 8192,
	RUNNING = -1,
};

static struct qemu qemu;
static struct guest_command command;
static struct termios cooked;
static bool started;
static pthread_t carriers[CHANNEL_ERRORS + 1];
static char console[2 * KEPT_CONSOLE_BYTES];
static size_t console_length;

struct shared *
guest_make_shared(unsigned int cards, uint64_t withheld, uint16_t pci_device)
{
	struct shared *shared = mmap(NULL, shared_size(cards), PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		fail("cannot make the wires");
	shared->cards = cards;
	shared->withheld = withheld;
	shared->pci_device = withheld & SIM_FEATURE_PROMISCUOUS ? PCI_DEVICE_VF : PCI_DEVICE;
	if (pci_device != 0)
		shared->pci_device = pci_device;
	return shared;
}

static bool
is_same_file(int one, int other)
{
	struct stat a, b;

	return fstat(one, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

static void
set_environment(uint64_t withheld)
{
	char *path;

	if (asprintf(&path, GUEST_FOLDER "/bin:%s", getenv("PATH") ?: "/usr/bin:/bin") < 0)
		fail("cannot set PATH");
	setenv("PATH", path, 1);
	free(path);
	/* Programs bind Unix sockets there, which the host's folders do not allow. */
	setenv("TMPDIR", "/run/tmp", 0);
	if (withheld & SIM_FEATURE_SHORT_CACHE_LINE)
		setenv("MLX5_CQE_SIZE", "128", 1);
}

/* The agent opens each channel with an empty packet. */
static bool
is_greeted(enum channel channel)
{
	uint32_t length;
	void *greeting = packet_receive(qemu.channels[channel], &length);
	bool greeted = greeting != NULL;

	free(greeting);
	return greeted;
}

static void *
serve_control(void *unused __attribute__((unused)))
{
	if (is_greeted(CHANNEL_CONTROL))
		control_serve(qemu.channels[CHANNEL_CONTROL]);
	return NULL;
}

void
guest_start(struct shared *shared, unsigned int processors, char **words)
{
	struct image image;

	command.umask = umask(0);
	command.terminal = tcgetpgrp(STDIN_FILENO) == getpgrp() && isatty(STDOUT_FILENO);
	command.errors_follow = is_same_file(STDOUT_FILENO, STDERR_FILENO);
	command.without_net_raw = shared->withheld & SIM_FEATURE_NET_RAW;
	command.without_sys_rawio = shared->withheld & SIM_FEATURE_SYS_RAWIO;
	set_environment(shared->withheld);
	image_make(&image, command, words);
	qemu_start(&qemu, &image, shared, processors);
	errno = -proxy_make_cards(shared);
	if (errno != 0)
		fail("cannot start a thread");
	start_thread(proxy_run, &qemu.proxy);
	start_thread(serve_control, NULL);
}

static void
send_order(enum status_kind kind, uint32_t value)
{
	const uint32_t order[] = {kind, value};

	packet_send(qemu.channels[CHANNEL_STATUS], order, sizeof(order));
}

static void *
carry_stream(void *channel)
{
	int stream = (int)((int *)channel - qemu.channels);

	if (!is_greeted(stream))
		return NULL;
	if (stream == CHANNEL_INPUT) {
		stream_send(stream, *(int *)channel);
		return NULL;
	}
	while (!stream_receive(*(int *)channel, stream)) {
		if (errno == EPIPE)
			send_order(STATUS_SIGNAL_GROUP, SIGPIPE);
	}
	return NULL;
}

static void
send_window(void)
{
	struct winsize size;

	if (command.terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
		send_order(STATUS_WINDOW, (uint32_t)size.ws_row << 16 | size.ws_col);
}

/* From here on, the guest's terminal does the echoing and makes the signals. */
static void
join_streams(void)
{
	started = true;
	if (command.terminal && tcgetattr(STDIN_FILENO, &cooked) == 0) {
		struct termios raw = cooked;

		cfmakeraw(&raw);
		tcsetattr(STDIN_FILENO, TCSANOW, &raw);
	}
	send_window();
	for (int i = CHANNEL_INPUT; i <= CHANNEL_ERRORS; i++)
		carriers[i] = start_thread(carry_stream, &qemu.channels[i]);
}

/* Keeps the newest messages. Returns false once QEMU has gone. */
static bool
read_console(void)
{
	ssize_t length;

	if (console_length == sizeof(console)) {
		memmove(console, console + KEPT_CONSOLE_BYTES, KEPT_CONSOLE_BYTES);
		console_length = KEPT_CONSOLE_BYTES;
	}
	length = read(qemu.console, console + console_length, sizeof(console) - console_length);
	console_length += length > 0 ? length : 0;
	return length > 0;
}

static int
pass_signal(int signals)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGCHLD ||
	    info.ssi_signo == SIGPIPE)
		return RUNNING;
	if (info.ssi_signo == SIGWINCH)
		send_window();
	else if (!started)
		return EXIT_SIGNAL_BASE + (int)info.ssi_signo;
	else /* What the terminal sends is for the whole process group. */
		send_order(info.ssi_code == SI_KERNEL ? STATUS_SIGNAL_GROUP : STATUS_SIGNAL,
			   info.ssi_signo);
	return RUNNING;
}

static int
read_status(struct pollfd *watch)
{
	uint32_t length, *report = packet_receive(watch->fd, &length);
	int status = RUNNING;

	if (report == NULL) {
		watch->fd = -1;
	} else if (length != 0) {
		if (!started)
			join_streams();
		if (report[0] == STATUS_EXIT)
			status = (int)report[1];
	}
	free(report);
	return status;
}

/* Returns the exit status, or else RUNNING and what went wrong. */
static int
watch_guest(int signals, const char **trouble)
{
	struct pollfd watches[] = {{qemu.channels[CHANNEL_STATUS], POLLIN, 0},
				   {signals, POLLIN, 0},
				   {qemu.console, POLLIN, 0}};
	int status = RUNNING, silent_seconds = 0;
	time_t last = time(NULL);

	while (status == RUNNING && *trouble == NULL) {
		poll(watches, sizeof(watches) / sizeof(watches[0]), 1000);
		/* However long the launcher was stopped, that counts as one second. */
		silent_seconds += time(NULL) != last;
		last = time(NULL);
		if (watches[0].revents != 0) {
			silent_seconds = 0;
			status = read_status(&watches[0]);
		} else if (watches[1].revents != 0) {
			status = pass_signal(signals);
		} else if (watches[2].revents != 0 && !read_console()) {
			*trouble = started ? "the guest's kernel has failed" :
					     "the guest did not start";
		} else if (silent_seconds > (started ? SILENT_SECONDS : BOOT_SECONDS)) {
			*trouble = "the guest hangs";
		}
	}
	return status;
}

int
guest_wait(const sigset_t *signals)
{
	const char *trouble = NULL;
	sigset_t watched = *signals;
	int status;

	sigaddset(&watched, SIGWINCH);
	sigaddset(&watched, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &watched, NULL);
	status = watch_guest(signalfd(-1, &watched, SFD_CLOEXEC), &trouble);
	kill(qemu.process, SIGKILL);
	waitpid(qemu.process, NULL, 0);
	if (started) {
		/* The output may be a pipe that nobody reads, so from here a signal ends us. */
		sigdelset(&watched, SIGPIPE);
		pthread_sigmask(SIG_UNBLOCK, &watched, NULL);
		pthread_join(carriers[CHANNEL_OUTPUT], NULL);
		pthread_join(carriers[CHANNEL_ERRORS], NULL);
		if (command.terminal)
			tcsetattr(STDIN_FILENO, TCSANOW, &cooked);
	}
	if (trouble == NULL)
		return status;
	fprintf(stderr, "pinion-sim: %s. Its last messages:\n%.*s\n", trouble, (int)console_length,
		console);
	return started ? EXIT_VIOLATION : EXIT_SETUP;
}
