/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Usage: PROGRAM EAL-ARGUMENTS -- [--long] [--seed N] [--devargs TEXT] [--loopback | --plug]
 *                                 [--device NAME[,DEVARGS]]... SCENARIOS [ARGUMENT]
 *        PROGRAM --list
 * With --device, once or twice, the scenarios run on real devices and not on software cards.
 * Their frames come back inside the card with --loopback, or through a loopback plug with --plug.
 * Several scenarios, joined by commas, run one after the other.
 * Scenarios probe their cards themselves, so the EAL arguments allow none.
 */

#include <dirent.h>
#include <getopt.h>
#include <sched.h>
#include <stdarg.h>

#include <rte_alarm.h>
#include <rte_cycles.h>
#include <rte_mbuf_dyn.h>

#include "rig.h"

#define WATCHDOG_SECONDS 20

const struct sim_control *sim;
const char *common_devargs = "";
const char *argument = "";
const char *devices[2] = {"0000:f0:00.0", "0000:f1:00.0"};
bool all_loop_back, self_addressed;
bool is_pinion;
bool is_connectx3;

static bool long_run, card_paused;
static uint64_t seed = 1;

static struct resources {
	size_t heap_bytes;
	unsigned int heap_blocks;
	unsigned int descriptors;
	unsigned int threads;
} at_start;

void
fail_at(const char *file, int line, const char *format, ...)
{
	va_list arguments;

	fflush(NULL);
	fprintf(stderr, "FAILED at %s:%d: ", basename(file), line);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	_exit(1);
}

uint64_t
watchdog(void)
{
	return rte_get_timer_cycles() + WATCHDOG_SECONDS * rte_get_timer_hz();
}

void
tick(uint64_t patience, const char *file, int line, const char *text)
{
	if (rte_get_timer_cycles() > patience)
		fail_at(file, line, "waited in vain for %s", text);
	if (card_paused)
		sim->step();
	sched_yield();
}

void
pause_card(bool paused)
{
	card_paused = paused;
	sim->pause(paused);
}

unsigned int
repeats(unsigned int few, unsigned int all)
{
	return long_run ? all : few;
}

uint32_t
random_below(uint32_t limit)
{
	static __thread uint64_t state;

	state = (state == 0 ? seed : state) * 6364136223846793005u + 1442695040888963407u;
	return (state >> 32) * limit >> 32;
}

struct sim_account
account(unsigned int card)
{
	struct sim_account result;

	sim->account(card, &result);
	return result;
}

static unsigned int
count_entries(const char *path)
{
	DIR *folder = opendir(path);
	unsigned int count = 0;

	CHECK(folder != NULL);
	while (readdir(folder) != NULL)
		count++;
	closedir(folder);
	return count;
}

static pthread_barrier_t barrier;

RTE_INIT(make_barrier)
{
	CHECK_OK(pthread_barrier_init(&barrier, NULL, 2));
}

static void
hold_interrupt_thread(void *unused __rte_unused)
{
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
}

/*
 * EAL's interrupt thread closes its epoll descriptor and opens another whenever a handler comes or
 * goes, as when a port closes. A count in between would be one short, so that thread is held in an
 * alarm, where it has the descriptor.
 */
static unsigned int
count_descriptors(void)
{
	unsigned int count;

	CHECK_OK(rte_eal_alarm_set(1, hold_interrupt_thread, NULL));
	pthread_barrier_wait(&barrier);
	count = count_entries("/proc/self/fd");
	pthread_barrier_wait(&barrier);
	/* This returns once the alarm has ended. */
	rte_eal_alarm_cancel(hold_interrupt_thread, NULL);
	return count;
}

static struct resources
resources(void)
{
	struct rte_malloc_socket_stats heap;

	CHECK_OK(rte_malloc_get_socket_stats(rte_socket_id_by_idx(0), &heap));
	return (struct resources){heap.heap_totalsz_bytes, heap.alloc_count, count_descriptors(),
				  count_entries("/proc/self/task")};
}

void
check_card_is_clean(void)
{
	for (unsigned int card = 0; card < 2; card++) {
		CHECK_EQUAL(account(card).contexts, 0);
		CHECK_EQUAL(account(card).objects, 0);
		CHECK_EQUAL(account(card).pinned_bytes, 0);
	}
	/* In-tree mlx5 leaves some objects to the kernel. */
	CHECK(!is_pinion || account(0).reclaimed_objects + account(1).reclaimed_objects == 0);
}

void
check_nothing_left(void)
{
	struct resources now;

	check_card_is_clean();
	/* In-tree mlx5 keeps memory between probes. */
	if (!is_pinion)
		return;
	now = resources();
	CHECK_EQUAL(now.heap_blocks, at_start.heap_blocks);
	CHECK(now.heap_bytes <= at_start.heap_bytes);
	CHECK(now.descriptors <= at_start.descriptors);
	WAIT_FOR(resources().threads == at_start.threads);
}

/* ethdev and the software card allocate some things once, for the life of the process. */
static void
warm_up(void)
{
	struct rte_eth_dev_info info;
	struct port port;

	CHECK_OK(port_probe(&port, (struct port_options){0}));
	CHECK_OK(rte_eth_dev_info_get(port.id, &info));
	is_pinion = strcmp(info.driver_name, "net_pinion") == 0;
	is_connectx3 = strstr(rte_dev_bus_info(info.device) ?: "", "device_id=100") != NULL;
	printf("driver: %s\n", info.driver_name);
	port_close(&port);
	CHECK_OK(rte_mbuf_dyn_rx_timestamp_register(NULL, NULL));
	at_start = resources();
}

void
forgive_heap_leaks(void)
{
	const struct resources now = resources();

	/* EAL has a descriptor for each hugepage. */
	at_start.descriptors += (now.heap_bytes - at_start.heap_bytes) / RTE_PGSIZE_2M;
	at_start.heap_blocks = now.heap_blocks;
	at_start.heap_bytes = now.heap_bytes;
}

static void
print_offloads(const char *direction, uint64_t offloads, const char *(*name_of)(uint64_t))
{
	for (; offloads != 0; offloads &= offloads - 1)
		printf(" %s:%s", direction, name_of(offloads & -offloads));
}

void
report_offloads(const char *title, uint64_t rx, uint64_t tx)
{
	printf("%s:", title);
	print_offloads("rx", rx, rte_eth_dev_rx_offload_name);
	print_offloads("tx", tx, rte_eth_dev_tx_offload_name);
	printf("\n");
}

/* For flow rules, libmlx5 registers memory of its own through verbs, whatever the back end. */
static bool may_have_steered;

static void
run_scenario(const char *name)
{
	const struct scenario *scenario = scenario_find(name);

	if (scenario == NULL)
		FAIL("there is no scenario %s", name);
	printf("scenario: %s\n", name);
	rx_offloads_used = tx_offloads_used = 0;
	strangers = (struct strangers){0};
	may_have_steered |=
		scenario->needs != NULL && strstr(scenario->needs, "flow-rules") != NULL;
	scenario->run();
	/* The primary that started it does the checking. */
	if (rte_eal_process_type() == RTE_PROC_SECONDARY)
		return;
	check_nothing_left();
	if (self_addressed)
		printf("strangers' frames: %" PRIu64 "\n", strangers.packets);
	report_offloads("offloads used", rx_offloads_used, tx_offloads_used);
	pause_card(false);
}

static void
add_real_device(const char *text)
{
	if (sim == NULL) {
		devices[0] = text;
		devices[1] = NULL;
	} else {
		CHECK(devices[1] == NULL);
		devices[1] = text;
	}
	sim = &real_card;
}

int
main(int argc, char **argv)
{
	static const struct option options[] = {
		{"long", no_argument, NULL, 'l'},
		{"seed", required_argument, NULL, 's'},
		{"devargs", required_argument, NULL, 'd'},
		{"device", required_argument, NULL, 'D'},
		{"loopback", no_argument, NULL, 'L'},
		{"plug", no_argument, NULL, 'P'},
		{0},
	};
	int used, option;

	scenario_list_if_asked(argc, argv);
	used = rte_eal_init(argc, argv);
	setvbuf(stdout, NULL, _IOLBF, 0);
	CHECK(used >= 0);
	argc -= used;
	argv += used;
	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		CHECK(option != '?');
		long_run |= option == 'l';
		if (option == 's')
			seed = strtoull(optarg, NULL, 0);
		if (option == 'd')
			common_devargs = optarg;
		if (option == 'D')
			add_real_device(optarg);
		all_loop_back |= option == 'L';
		self_addressed |= option == 'L' || option == 'P';
	}
	if (sim == NULL)
		sim = sim_control_find();
	CHECK(sim != NULL && optind < argc);
	if (optind + 1 < argc)
		argument = argv[optind + 1];

	if (rte_eal_process_type() == RTE_PROC_PRIMARY)
		warm_up();
	for (char *names = argv[optind]; names != NULL;)
		run_scenario(strsep(&names, ","));
	if (strstr(common_devargs, "mr_backend=devx") != NULL && !may_have_steered)
		CHECK_EQUAL(account(0).verbs_registrations + account(1).verbs_registrations, 0);
	CHECK_OK(rte_eal_cleanup());
	printf("scenario passed\n");
	return 0;
}
