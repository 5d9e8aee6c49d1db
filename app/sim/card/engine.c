/* SPDX-License-Identifier: BSD-3-Clause */

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/queue.h>
#include <time.h>

#include "card/core/device.h"
#include "card/core/model.h"
#include "card/core/util.h"
#include "card/engine.h"
#include "card/receive.h"
#include "net/wire.h"

enum {
	RECEIVE_BUDGET = 512,
	TICK_NS = 2 * 1000 * 1000,
	/* The thread spins long enough to see an application answer what it just received. */
	SPIN_NS = 20 * 1000,
	SHORTEST_SLEEP_NS = 10 * 1000,
	LONGEST_SLEEP_NS = 1000 * 1000,
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t wakeup = PTHREAD_COND_INITIALIZER;
static atomic_uint waiters;
static bool thread_started;
static void (*deferred)(void);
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
	if (deferred != NULL) {
		void (*function)(void) = deferred;

		deferred = NULL;
		function();
	}
}

void
sim_defer(void (*function)(void))
{
	deferred = function;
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

static bool
run_round(unsigned int receive_budget, bool may_wait)
{
	bool moved = false;

	for (unsigned int i = 0; i < sim.card_count; i++)
		moved |= sim.model->transmit(&sim.cards[i]);
	for (unsigned int i = 0; i < sim.card_count; i++)
		moved |= receive_round(&sim.cards[i], receive_budget, may_wait);
	return moved;
}

void
engine_step(void)
{
	bool moved;

	sim.tick++;
	do {
		moved = false;
		for (unsigned int i = 0; i < sim.card_count; i++) {
			while (sim.model->transmit(&sim.cards[i]))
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
run_thread(void *unused __attribute__((unused)))
{
	uint64_t last_moved = 0, last_tick = 0, now = 0;

	prctl(PR_SET_NAME, "pinion-sim");
	prctl(PR_SET_TIMERSLACK, 1);
	sched_setaffinity(0, sizeof(sim.shared->processors), &sim.shared->processors);
	for (;;) {
		uint64_t idle;
		bool moved;

		sim_lock();
		while (!has_work())
			pthread_cond_wait(&wakeup, &mutex);
		if (now - last_tick > TICK_NS) {
			last_tick = now;
			sim.tick++;
		}
		moved = run_round(RECEIVE_BUDGET, true);
		sim_unlock();
		now = nanoseconds();
		if (moved)
			last_moved = now;
		idle = now - last_moved;
		if (idle > SPIN_NS)
			sleep_for(MIN(SHORTEST_SLEEP_NS + idle / 16, LONGEST_SLEEP_NS));
		else if (waiters != 0) /* A mutex is not fair, and this thread would always win. */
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
	error = pthread_create(&thread, NULL, run_thread, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error != 0)
		return -error;
	pthread_detach(thread);
	thread_started = true;
	return 0;
}

void
engine_after_fork(void)
{
	wire_join(&sim.shared->capture);
	thread_started = false;
	waiters = 0;
	wakeup = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
}
