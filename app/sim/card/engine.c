/* SPDX-License-Identifier: BSD-3-Clause */

/* The state of a process's cards, their lock, and the thread that stands for the hardware. */

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "card/device.h"
#include "net/wire.h"

enum {
	RECEIVE_BUDGET = 512,
	DEFAULT_COMPRESSED_FRAMES = 32,
	MAX_VIOLATION_LINES = 10,
	/* Long enough to see an application on another core answer what it just received. */
	SPIN_NS = 20 * 1000,
	SHORTEST_SLEEP_NS = 10 * 1000,
	LONGEST_SLEEP_NS = 1000 * 1000,
};

struct sim sim;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wakeup = PTHREAD_COND_INITIALIZER;
static atomic_uint waiters;
static bool thread_started;
static __thread __attribute__((tls_model("initial-exec"))) struct {
	unsigned int depth;
	int cancel_state;
} holder;

void
sim_lock(void)
{
	if (holder.depth++ != 0)
		return;
	/* The system calls that we stand in for cannot be cancelled half way. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &holder.cancel_state);
	waiters++;
	pthread_mutex_lock(&mutex);
	waiters--;
}

void
sim_unlock(void)
{
	if (holder.depth == 1) {
		pthread_mutex_unlock(&mutex);
		pthread_setcancelstate(holder.cancel_state, NULL);
	}
	holder.depth--;
}

uint64_t
nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

void
violation(const struct object *where, const char *format, ...)
{
	static const char *const names[KIND_COUNT] = {
		[KIND_KEY] = "key",
		[KIND_CQ] = "completion queue",
		[KIND_SQ] = "send queue",
		[KIND_RQ] = "receive queue",
	};
	uint32_t number = where->number;
	va_list arguments;
	char what[256];

	/* The launcher reads this count, so the verdict survives whatever befalls the process. */
	if (sim.shared->violations++ >= MAX_VIOLATION_LINES)
		return;
	if (where->kind == KIND_KEY)
		number = ((const struct key *)where)->value;
	/* A ConnectX-3 knows both queues of a QP by the QP's number. */
	if (sim.connectx3 && (where->kind == KIND_SQ || where->kind == KIND_RQ))
		number = ((const struct queue *)where)->user_index;
	va_start(arguments, format);
	vsnprintf(what, sizeof(what), format, arguments);
	va_end(arguments);
	dprintf(STDERR_FILENO, "pinion-sim: violation: " PCI_ADDRESS " %s 0x%x: %s\n",
		where->context->card->index, names[where->kind], number, what);
}

static bool
transmit(struct card *card)
{
	return sim.connectx3 ? mlx4_transmit_round(card) : transmit_round(card);
}

static bool
run_round(unsigned int receive_budget, bool patient)
{
	bool moved = false;

	for (unsigned int i = 0; i < sim.card_count; i++)
		moved |= transmit(&sim.cards[i]);
	for (unsigned int i = 0; i < sim.card_count; i++)
		moved |= receive_round(&sim.cards[i], receive_budget, patient);
	return moved;
}

void
engine_step(void)
{
	bool moved;

	do {
		moved = false;
		for (unsigned int i = 0; i < sim.card_count; i++) {
			while (transmit(&sim.cards[i]))
				moved = true;
		}
		for (unsigned int i = 0; i < sim.card_count; i++)
			moved |= receive_round(&sim.cards[i], UINT_MAX, false);
	} while (moved);
}

static bool
has_work(void)
{
	for (unsigned int i = 0; i < sim.card_count && !sim.paused; i++) {
		if (!LIST_EMPTY(&sim.cards[i].contexts))
			return true;
	}
	return false;
}

static void
sleep_for(long duration)
{
	nanosleep(&(struct timespec){.tv_nsec = duration}, NULL);
}

static void *
run(void *unused __attribute__((unused)))
{
	uint64_t last_moved = 0;

	prctl(PR_SET_NAME, "pinion-sim");
	prctl(PR_SET_TIMERSLACK, 1);
	sched_setaffinity(0, sizeof(sim.shared->processors), &sim.shared->processors);
	for (;;) {
		uint64_t idle;
		bool moved;

		sim_lock();
		while (!has_work())
			pthread_cond_wait(&wakeup, &mutex);
		moved = run_round(RECEIVE_BUDGET, true);
		sim_unlock();
		if (moved)
			last_moved = nanoseconds();
		idle = moved ? 0 : nanoseconds() - last_moved;
		if (idle > SPIN_NS)
			sleep_for(MIN(SHORTEST_SLEEP_NS + idle / 16, LONGEST_SLEEP_NS));
		else if (waiters != 0) /* a mutex is not fair, and we would win it every time */
			sleep_for(SHORTEST_SLEEP_NS);
	}
	return NULL;
}

void
engine_wake(void)
{
	pthread_cond_signal(&wakeup);
}

int
engine_start(void)
{
	sigset_t all, before;
	pthread_t thread;
	int error;

	if (thread_started)
		return 0;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	error = pthread_create(&thread, NULL, run, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error != 0)
		return -error;
	pthread_detach(thread);
	thread_started = true;
	return 0;
}

/* The parent's cards go on serving the parent. The child starts with none open. */
static void
forget_parent(void)
{
	wire_join(sim.shared);
	thread_started = false;
	waiters = 0;
	wakeup = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	for (unsigned int i = 0; i < sim.card_count; i++) {
		struct card *card = &sim.cards[i];

		while (!LIST_EMPTY(&card->contexts))
			context_close(LIST_FIRST(&card->contexts));
		card->account = (struct sim_account){0};
	}
	sim_unlock();
}

static struct shared *
map_shared(const char *root)
{
	void *shared = MAP_FAILED;
	char path[PATH_MAX];
	struct stat status;
	int fd;

	snprintf(path, sizeof(path), SHARED_FILE, root);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (fstat(fd, &status) == 0)
		shared = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return shared == MAP_FAILED ? NULL : shared;
}

static void
init_once(void)
{
	unsigned int functions;
	const char *root = getenv(ROOT_VARIABLE);

	sim.shared = root != NULL ? map_shared(root) : NULL;
	if (sim.shared == NULL)
		return;
	raw_copy = dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "memcpy");
	sim.root = strdup(root);
	wire_join(sim.shared);
	sim.connectx3 = sim.shared->connectx3;
	sim.card_count = sim.shared->cards;
	functions = sim.card_count / (sim.connectx3 ? CX3_PORTS : 1);
	for (unsigned int i = 0; i < sim.card_count; i++) {
		sim.cards[i].index = i;
		sim.cards[i].function = &sim.cards[i % functions];
		sim.cards[i].port_number = 1 + i / functions;
		sim.cards[i].port = &sim.shared->ports[i];
		sim.cards[i].max_compressed = DEFAULT_COMPRESSED_FRAMES;
	}
	pthread_atfork(sim_lock, sim_unlock, forget_parent);
}

/* Done on first use: most processes of a run are shells and tools that never want a card. */
void
sim_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, init_once);
}
