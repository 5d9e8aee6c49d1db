/* SPDX-License-Identifier: BSD-3-Clause */

/* pinion-sim: reads the arguments, enters private namespaces and watches over the command. */

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "card/core/shared.h"
#include "card/core/speed.h"
#include "launcher/bus_report.h"
#include "launcher/features.h"
#include "launcher/files.h"
#include "launcher/interfaces.h"
#include "launcher/kernel_wires.h"
#include "launcher/linux/agent.h"
#include "launcher/linux/guest.h"
#include "launcher/linux/qemu.h"
#include "launcher/process.h"
#include "net/capture.h"
#include "net/wire.h"

static const char help[] =
	"Usage: pinion-sim [--cards N] [--model cx5|cx3] [--wire loop|pair|kernel]\n"
	"                  [--without LIST] [--pci-id ID] [--speed GBPS] [--pcap FILE]\n"
	"                  [--bus-report FILE] [--kernel none|linux] [--cpus N] [--dual-port]\n"
	"                  -- COMMAND...\n"
	"Runs a command with software ConnectX cards. Card i is 0000:f<i>:00.0, which\n"
	"the command also finds in $PINION_SIM_CARD<i>.\n"
	"\n"
	"  --cards N      how many cards, from 1 to 16 (default 2)\n"
	"  --model cx5    ConnectX-5: mlx5_<i>, with one port (default)\n"
	"  --model cx3    ConnectX-3 Pro: mlx4_<i>, with two ports\n"
	"  --wire loop    each port gets its own frames back (default)\n"
	"  --wire pair    joins cards 0-1, 2-3 and so on\n"
	"  --wire kernel  joins card i to the Linux interface wire<i>\n"
	"  --without LIST withholds the capabilities in a comma-separated list (see below)\n"
	"  --pci-id ID    the PCI device id to show, in hexadecimal; nothing else changes\n"
	"  --speed GBPS   the speed to report: 10 (default), 25, 40, 100, 200 or 400\n"
	"  --pcap FILE    writes every frame that crosses a wire to FILE\n"
	"  --bus-report FILE  writes the PCIe traffic that the work would cause to FILE, as JSON\n"
	"  --kernel none  a preloaded library stands in for the kernel (default)\n"
	"  --kernel linux runs the command in QEMU, on Debian's kernel and its mlx5 drivers\n"
	"  --cpus N       the guest's processors, from 1 to 8 (default 2)\n"
	"  --dual-port    makes the guest's cards 0-1, 2-3 and so on one adapter, for bonds\n"
	"\n"
	"Exits with the command's status, 70 after a violation, or 125 if set-up fails.\n"
	"\n"
	"Examples:\n"
	"  pinion-sim -- ibv_devinfo\n"
	"  pinion-sim --wire pair -- dpdk-testpmd -l 0,1 --no-huge -m 512 -- \\\n"
	"      -i --total-num-mbufs=8192\n"
	"  pinion-sim --kernel linux -- ibv_devinfo\n"
	"  pinion-sim --wire kernel --pcap wires.pcap -- bash\n"
	"  pinion-sim --without empw,header-by-pointer -- bash\n"
	"\n"
	"Capabilities, and what holds without them:\n";

enum {
	DEFAULT_PROCESSORS = 2,
	MAX_PROCESSORS = 8,
};

enum wiring {
	WIRING_LOOP,
	WIRING_PAIR,
	WIRING_KERNEL,
};

struct options {
	unsigned int cards;
	bool connectx3;
	bool in_guest;
	bool dual_port;
	unsigned int processors;
	uint64_t withheld;
	uint16_t pci_device;
	uint32_t link_gbps;
	enum wiring wiring;
	const char *pcap;
	const char *bus_report;
	char **command;
};

static unsigned int
parse_count(const char *option, const char *text, int least, int most)
{
	char *end;
	long count = strtol(text, &end, 10);

	if (end == text || *end != '\0' || count < least || count > most)
		refuse("%s takes a number from %d to %d, not '%s'", option, least, most, text);
	return count;
}

static uint16_t
parse_pci_id(const char *text)
{
	char *end;
	long id = strtol(text, &end, 16);

	if (*end != '\0' || id < 1 || id >= UINT16_MAX)
		refuse("--pci-id takes a hexadecimal number from 1 to fffe, not '%s'", text);
	return id;
}

static uint32_t
parse_speed(const char *text)
{
	char *end;
	const struct link_speed *speed = link_speed_find(strtoul(text, &end, 10));

	if (*end != '\0' || speed == NULL)
		refuse("--speed takes 10, 25, 40, 100, 200 or 400, not '%s'", text);
	return speed->gbps;
}

static enum wiring
parse_wiring(const char *text)
{
	if (strcmp(text, "loop") == 0)
		return WIRING_LOOP;
	if (strcmp(text, "pair") == 0)
		return WIRING_PAIR;
	if (strcmp(text, "kernel") != 0)
		refuse("--wire takes loop, pair or kernel, not '%s'", text);
	return WIRING_KERNEL;
}

static void
check_kernel(const struct options *options)
{
	if (!options->in_guest) {
		if (options->processors != 0 || options->dual_port)
			refuse("%s needs --kernel linux",
			       options->dual_port ? "--dual-port" : "--cpus");
		return;
	}
	if (options->connectx3)
		refuse("--model cx3 does not work with --kernel linux");
	if (options->link_gbps > 100)
		refuse("--speed %u does not work with --kernel linux", options->link_gbps);
	if (options->dual_port && options->cards % 2 != 0)
		refuse("--dual-port needs an even number of cards, not %u", options->cards);
	check_features_for_linux(options->withheld);
}

static struct options
parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{"cards", required_argument, NULL, 'c'},
		{"model", required_argument, NULL, 'm'},
		{"wire", required_argument, NULL, 'w'},
		{"pcap", required_argument, NULL, 'p'},
		{"without", required_argument, NULL, 'o'},
		{"pci-id", required_argument, NULL, 'i'},
		{"speed", required_argument, NULL, 's'},
		{"bus-report", required_argument, NULL, 'b'},
		{"kernel", required_argument, NULL, 'k'},
		{"cpus", required_argument, NULL, 'u'},
		{"dual-port", no_argument, NULL, 'd'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct options options = {.link_gbps = 10};
	const char *cards = "2";
	int option;

	for (int at = optind; (option = getopt_long(argc, argv, "+:h", known, NULL)) != -1;
	     at = optind) {
		switch (option) {
		case 'c':
			cards = optarg;
			break;
		case 'k':
			options.in_guest = strcmp(optarg, "linux") == 0;
			if (!options.in_guest && strcmp(optarg, "none") != 0)
				refuse("--kernel takes none or linux, not '%s'", optarg);
			break;
		case 'u':
			options.processors = parse_count("--cpus", optarg, 1, MAX_PROCESSORS);
			break;
		case 'd':
			options.dual_port = true;
			break;
		case 'm':
			options.connectx3 = strcmp(optarg, "cx3") == 0;
			if (!options.connectx3 && strcmp(optarg, "cx5") != 0)
				refuse("--model takes cx5 or cx3, not '%s'", optarg);
			break;
		case 'w':
			options.wiring = parse_wiring(optarg);
			break;
		case 'p':
			if (*optarg == '\0' || *optarg == '-')
				refuse("--pcap takes the name of a file, not '%s'", optarg);
			options.pcap = optarg;
			break;
		case 'o':
			options.withheld |= parse_features(optarg);
			break;
		case 'b':
			if (*optarg == '\0' || *optarg == '-')
				refuse("--bus-report takes the name of a file, not '%s'", optarg);
			options.bus_report = optarg;
			break;
		case 'i':
			options.pci_device = parse_pci_id(optarg);
			break;
		case 's':
			options.link_gbps = parse_speed(optarg);
			break;
		case 'h':
			fputs(help, stdout);
			print_features();
			exit(EXIT_SUCCESS);
		case ':':
			refuse("%s needs a value", argv[at]);
		default:
			refuse("unknown option '%s'", argv[at]);
		}
	}
	/* A guest without cards is for the kernel's other RDMA devices. */
	options.cards = parse_count("--cards", cards, !options.in_guest, MAX_CARDS);
	if (options.wiring == WIRING_PAIR && options.cards % 2 != 0)
		refuse("--wire pair needs an even number of cards, not %u", options.cards);
	check_features(options.withheld, options.connectx3);
	check_kernel(&options);
	if (optind == argc)
		refuse("no command to run");
	options.command = argv + optind;
	return options;
}

/*
 * A file that we open must not take the place of a closed standard stream, or messages would land
 * in it. The command finds the stream closed again.
 */
static void
fill_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			fail("cannot open /dev/null");
	}
}

/* Root stays out of a user namespace, which would cost it CAP_IPC_LOCK and hugetlbfs. */
static void
enter_namespaces(bool real_root)
{
	uid_t user = geteuid();
	gid_t group = getegid();

	if (real_root) {
		if (unshare(CLONE_NEWNS | CLONE_NEWNET) != 0)
			fail("cannot make mount and network namespaces (root needs CAP_SYS_ADMIN)");
		return;
	}
	if (unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET) != 0)
		fail("cannot make a user namespace (allow them to ordinary users, or run as root)");
	/* Only user 0 keeps its capabilities over exec, and drivers configure their netdev. */
	write_file("/proc/self", "setgroups", "deny");
	write_file("/proc/self", "uid_map", "0 %u 1", user);
	write_file("/proc/self", "gid_map", "0 %u 1", group);
}

static void
lay_wires(struct shared *shared, enum wiring wiring, bool in_guest)
{
	wire_join(&shared->capture);
	if (wiring == WIRING_KERNEL) {
		if (!in_guest)
			make_private_run_folder();
		kernel_wires_make(shared, in_guest ? qemu_add_wire : make_tap);
		return;
	}
	for (unsigned int card = 0; card < shared->cards; card++)
		shared->ports[card].peer = wiring == WIRING_PAIR ? card ^ 1 : card;
}

static pid_t
start_command(char **command, const sigset_t *original_mask)
{
	pid_t launcher = getpid();
	pid_t child = fork();

	if (child < 0)
		fail("cannot start a process");
	if (child > 0)
		return child;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != launcher)
		_exit(EXIT_SETUP);
	sigprocmask(SIG_SETMASK, original_mask, NULL);
	run_command(command);
}

static int
wait_for_command(pid_t command, const sigset_t *signals)
{
	for (;;) {
		siginfo_t info;
		pid_t ended;
		int status;

		if (sigwaitinfo(signals, &info) < 0)
			continue;
		/* What the terminal sends has already reached the whole process group. */
		if (info.si_signo != SIGCHLD && info.si_code != SI_KERNEL)
			kill(command, info.si_signo);
		while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
			if (ended == command)
				return exit_status_of(status);
		}
	}
}

static bool
is_our_child(pid_t process)
{
	siginfo_t info;

	return waitid(P_PID, process, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

/* Kills what the command left running. Orphans become our children, one generation at a time. */
static void
end_descendants(void)
{
	while (waitpid(-1, NULL, WNOHANG) >= 0) {
		DIR *processes = opendir("/proc");
		const struct dirent *entry;

		if (processes == NULL)
			return;
		while ((entry = readdir(processes)) != NULL) {
			pid_t process = strtol(entry->d_name, NULL, 10);

			if (process > 0 && is_our_child(process)) {
				kill(process, SIGKILL);
				waitpid(process, NULL, 0);
			}
		}
		closedir(processes);
	}
}

static struct shared *
make_cards(const struct options *options)
{
	bool real_root = geteuid() == 0;
	struct shared *shared;

	if (options->in_guest)
		return guest_make_shared(options->cards, options->withheld, options->pci_device);
	find_library();
	enter_namespaces(real_root);
	shared = make_private_files(options->cards, options->connectx3, options->withheld,
				    options->pci_device, real_root);
	make_netdevs(shared->cards);
	return shared;
}

static void
export_addresses(const struct options *options)
{
	for (unsigned int card = 0; card < MAX_CARDS; card++) {
		char name[32], address[PCI_ADDRESS_BYTES];

		snprintf(name, sizeof(name), CARD_VARIABLE, card);
		format_pci_address(address, card, options->dual_port);
		/* A run inside another must not see the outer one's cards. */
		if (card >= options->cards)
			unsetenv(name);
		else if (setenv(name, address, 1) != 0)
			fail("cannot set %s", name);
	}
}

static int
launch(struct options options)
{
	static const int watched[] = {SIGCHLD, SIGHUP,	SIGINT,	 SIGQUIT,
				      SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
	sigset_t signals, original_mask;
	struct shared *shared;
	pthread_t capture_thread = 0;
	FILE *bus_report = NULL;
	pid_t command = 0;
	int status;

	fill_closed_streams();
	/* The capture is opened first, so that its path means what it does to the user. */
	if (options.pcap != NULL && !capture_open(options.pcap))
		fail("cannot write the capture to '%s'", options.pcap);
	if (options.bus_report != NULL && (bus_report = fopen(options.bus_report, "we")) == NULL)
		fail("cannot write the bus report to '%s'", options.bus_report);
	export_addresses(&options);
	shared = make_cards(&options);
	shared->reports_bus = bus_report != NULL;
	shared->link_gbps = options.link_gbps;
	shared->dual_port = options.dual_port;
	shared->capture.reader = getpid();
	shared->capture.enabled = options.pcap != NULL;
	lay_wires(shared, options.wiring, options.in_guest);
	sched_getaffinity(0, sizeof(shared->processors), &shared->processors);

	sigemptyset(&signals);
	for (size_t i = 0; i < sizeof(watched) / sizeof(watched[0]); i++)
		sigaddset(&signals, watched[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &original_mask);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (options.in_guest)
		guest_start(shared, options.processors ?: DEFAULT_PROCESSORS, options.command);
	else
		command = start_command(options.command, &original_mask);
	if (shared->capture.enabled)
		capture_thread = start_thread(capture_run, &shared->capture.ring);
	if (options.wiring == WIRING_KERNEL)
		kernel_wires_start();
	status = options.in_guest ? guest_wait(&signals) : wait_for_command(command, &signals);
	end_descendants();
	/* The capture may be a pipe that nobody reads, so from here a signal ends us. */
	if (shared->capture.enabled)
		pthread_sigmask(SIG_SETMASK, &original_mask, NULL);
	if (options.wiring == WIRING_KERNEL)
		kernel_wires_stop();
	if (shared->capture.enabled) {
		capture_stop();
		pthread_join(capture_thread, NULL);
		if (!capture_is_complete())
			status = EXIT_SETUP;
	}
	if (bus_report != NULL && !bus_report_write(bus_report, shared, options.cards))
		fail("cannot write the bus report to '%s'", options.bus_report);
	return shared->violations != 0 ? EXIT_VIOLATION : status;
}

int
main(int argc, char **argv)
{
	if (strcmp(basename(argv[0]), AGENT_NAME) == 0)
		agent_main();
	return launch(parse_options(argc, argv));
}
