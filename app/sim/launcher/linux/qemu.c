/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The machine is QEMU's microvm, because QEMU 10 crashes on q35 when it makes a PCI proxy without
 * KVM.
 */

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "card/core/util.h"
#include "launcher/linux/qemu.h"
#include "launcher/process.h"

#define PROGRAM "qemu-system-x86_64"
/*
 * A fault of the kernel ends the guest at once. Without norandmaps, QEMU would translate each
 * library again for each process. An empty slot takes the bus numbers below 0xf0.
 */
#define KERNEL_OPTIONS                                                                             \
	"console=ttyS0 loglevel=5 panic=-1 oops=panic panic_on_warn=1 reboot=t mitigations=off "   \
	"norandmaps tsc=reliable no_timer_check cryptomgr.notests hugepages=256 "                  \
	"pci=assign-busses,hpbussize=239"

enum {
	MAX_WORDS = 512,
	MAX_INHERITED = 64,
	/* These count functions on bus 0, eight to a slot. */
	FIRST_ROOT_PORT = 8 * 8,
	FIRST_WIRE = 12 * 8,
};

static const char *words[MAX_WORDS] = {PROGRAM};
static unsigned int word_count = 1;
static int inherited[MAX_INHERITED];
static unsigned int inherited_count;

static __attribute__((format(printf, 2, 3))) void
add(const char *option, const char *format, ...)
{
	va_list arguments;
	char *value;

	va_start(arguments, format);
	if (vasprintf(&value, format, arguments) < 0)
		fail("cannot make QEMU's command line");
	va_end(arguments);
	words[word_count++] = option;
	words[word_count++] = value;
}

/* Makes a pair of sockets, and returns the one that QEMU inherits. */
static int
connect_socket(int type, int *ours)
{
	int ends[2];

	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) != 0)
		fail("cannot make a socket for QEMU");
	*ours = ends[0];
	return inherited[inherited_count++] = ends[1];
}

int
qemu_add_wire(unsigned int index)
{
	unsigned int place = FIRST_WIRE + index;
	int ours;

	add("-netdev", "socket,id=wire%u,fd=%d", index,
	    connect_socket(SOCK_DGRAM | SOCK_NONBLOCK, &ours));
	add("-device",
	    "virtio-net-pci,netdev=wire%u,mac=02:70:69:6e:ff:%02x,addr=%x.%x,multifunction=on,"
	    "romfile=",
	    index, index, place / 8, place % 8);
	return ours;
}

/* The guest reads the host's time stamp counter, and has no timer to measure its rate against. */
static unsigned long
measure_tsc_khz(void)
{
#ifdef __x86_64__
	uint64_t times[2], cycles[2];

	for (int i = 0; i < 2; i++) {
		usleep(i * 20 * 1000);
		/* A reading counts only if the thread was not preempted in it. */
		do {
			times[i] = nanoseconds();
			cycles[i] = __builtin_ia32_rdtsc();
		} while (nanoseconds() - times[i] > 10000);
	}
	return (cycles[1] - cycles[0]) * 1000000 / (times[1] - times[0]);
#else
	refuse("--kernel linux needs an x86-64 host, as the guest runs the host's programs");
#endif
}

static void
add_machine(const struct image *image, unsigned int processors)
{
	words[word_count++] = "-nodefaults";
	words[word_count++] = "-no-user-config";
	words[word_count++] = "-no-reboot";
	add("-display", "none");
	add("-machine", "microvm,pcie=on,rtc=on,memory-backend=ram");
	add("-object", "memory-backend-memfd,id=ram,size=2G,share=on");
	/* With more threads, QEMU drops a BAR access that overlaps another processor's. */
	add("-accel", "tcg,thread=single");
	/* QEMU is slow at copying byte by byte, which erms invites. */
	add("-cpu", "Haswell-noTSX,erms=off,check=off");
	add("-smp", "%u", processors);
	add("-kernel", "%s", image->kernel);
	inherited[inherited_count++] = image->initramfs;
	add("-initrd", "/proc/self/fd/%d", image->initramfs);
	add("-append", KERNEL_OPTIONS " tsc_early_khz=%lu", measure_tsc_khz());
}

static void
add_share(const char *tag, const char *path)
{
	add("-fsdev", "local,id=%s,path=%s,security_model=none,multidevs=remap", tag, path);
	add("-device", "virtio-9p-pci,fsdev=%s,mount_tag=%s", tag, tag);
}

static void
add_channels(struct qemu *qemu)
{
	add("-device", "virtio-serial-pci,max_ports=%u", CHANNEL_COUNT + 1);
	for (unsigned int i = 0; i < CHANNEL_COUNT; i++) {
		add("-chardev", "socket,id=channel%u,fd=%d", i,
		    connect_socket(SOCK_STREAM, &qemu->channels[i]));
		add("-device", "virtserialport,chardev=channel%u,nr=%u", i, i + 1);
	}
}

static void
add_cards(struct proxy_sockets *sockets, const struct shared *shared)
{
	add("-chardev", "socket,id=qtest,fd=%d", connect_socket(SOCK_STREAM, &sockets->qtest));
	add("-object", "qtest,id=interrupts,chardev=qtest,log=none");
	add("-device", "pcie-root-port,addr=%x,chassis=%u", FIRST_ROOT_PORT / 8 - 1, MAX_CARDS + 1);
	for (unsigned int i = 0; i < shared->cards; i++) {
		unsigned int place = FIRST_ROOT_PORT + i, function = shared->dual_port ? i % 2 : 0;

		add("-device",
		    "pcie-root-port,id=slot%u,bus=pcie.0,addr=%x.%x,multifunction=on,chassis=%u,"
		    "hotplug=off",
		    i, place / 8, place % 8, i + 1);
		add("-device",
		    "x-pci-proxy-dev,id=card%u,bus=slot%u,addr=0.%u,multifunction=on,fd=%d", i,
		    i - function, function, connect_socket(SOCK_STREAM, &sockets->cards[i]));
	}
}

/* QEMU gets a session of its own, so that the terminal's signals go only to the command. */
static _Noreturn void
become_qemu(pid_t launcher, int console)
{
	sigset_t none;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != launcher)
		_exit(EXIT_SETUP);
	setsid();
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(console, fd);
	for (unsigned int i = 0; i < inherited_count; i++)
		fcntl(inherited[i], F_SETFD, 0);
	execvp(PROGRAM, (char **)(uintptr_t)words);
	dprintf(console, "cannot run " PROGRAM ": %s. Install qemu-system-x86\n", strerror(errno));
	_exit(EXIT_SETUP);
}

void
qemu_start(struct qemu *qemu, const struct image *image, const struct shared *shared,
	   unsigned int processors)
{
	int console = connect_socket(SOCK_STREAM, &qemu->console);
	pid_t launcher = getpid();

	add_machine(image, processors);
	add("-serial", "stdio");
	add_share("root", "/");
	add_share("usr", "/usr");
	add_channels(qemu);
	add_cards(&qemu->proxy, shared);
	qemu->process = fork();
	if (qemu->process < 0)
		fail("cannot start a process");
	if (qemu->process == 0)
		become_qemu(launcher, console);
	for (unsigned int i = 0; i < inherited_count; i++)
		close(inherited[i]);
}
