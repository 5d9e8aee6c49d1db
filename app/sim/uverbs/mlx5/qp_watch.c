/* SPDX-License-Identifier: BSD-3-Clause */

#include <sched.h>
#include <stdbool.h>
#include <sys/param.h>

#include "card/cx5/doorbell.h"
#include "card/cx5/flow/loop_qp.h"
#include "card/engine.h"
#include "uverbs/mlx5/qp_watch.h"

enum {
	MAX_WATCHES = 64
};

/* SQs may share the page, so its doorbells are only read here. */
static struct watch {
	const uint8_t *_Atomic page;
	_Atomic uint64_t seen;
} watches[MAX_WATCHES];

/* The threads that are reading pages without the lock. A page must stay mapped for them. */
static atomic_uint readers;
atomic_uint qp_watch_end;

static struct watch *
find(const uint8_t *page)
{
	for (struct watch *watch = watches; watch < watches + MAX_WATCHES; watch++) {
		if (watch->page == page)
			return watch;
	}
	return NULL;
}

void
qp_watch_add(const struct uar *uar)
{
	struct watch *watch = find(uar->page) ?: find(NULL);

	if (watch == NULL)
		return;
	watch->page = uar->page;
	qp_watch_end = MAX(qp_watch_end, watch - watches + 1);
}

void
qp_watch_remove(const struct uar *uar)
{
	struct watch *watch = find(uar->page);

	if (watch == NULL)
		return;
	watch->page = NULL;
	while (readers != 0)
		sched_yield();
}

static bool
has_news(struct watch *watch)
{
	const uint8_t *page = watch->page;
	uint64_t sum = 0;

	if (page == NULL)
		return false;
	for (unsigned int i = 0; i < BLUEFLAME_REGISTERS; i++)
		sum += __atomic_load_n(blueflame_register(page, i), __ATOMIC_RELAXED);
	if (sum == watch->seen)
		return false;
	watch->seen = sum;
	return true;
}

void
qp_watch_poll(void)
{
	bool news = false;

	readers++;
	for (unsigned int i = 0; i < qp_watch_end; i++)
		news |= has_news(&watches[i]);
	readers--;
	if (!news)
		return;
	sim_lock();
	for (unsigned int i = 0; i < sim.card_count; i++)
		loop_qps_serve(&sim.cards[i]);
	sim_unlock();
}

void
qp_watch_after_fork(void)
{
	readers = 0;
}
