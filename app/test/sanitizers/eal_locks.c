/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * EAL orders its interrupt thread with spinlocks, which ThreadSanitizer cannot see. These functions
 * stand in front of EAL's and tell it that order: a handler runs after it was registered, and has
 * ended once a call that waits for it returns. A handler's other accesses are checked as usual.
 */

#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rte_alarm.h>
#include <rte_interrupts.h>
#include <rte_spinlock.h>

#define EALS(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))
/* A lock that the sanitizer saw would order threads that EAL does not. */
#define UNSEEN __attribute__((no_sanitize("thread")))

struct handler {
	void (*function)(void *);
	void *argument;
	struct handler *next;
};

/* EAL tells handlers apart by their argument, so equal ones must get the same record. */
static UNSEEN struct handler *
handler_of(void (*function)(void *), void *argument)
{
	static rte_spinlock_t lock = RTE_SPINLOCK_INITIALIZER;
	static struct handler *known;
	struct handler *handler;

	rte_spinlock_lock(&lock);
	for (handler = known; handler != NULL; handler = handler->next)
		if (handler->function == function && handler->argument == argument)
			break;
	if (handler == NULL) {
		handler = malloc(sizeof(*handler));
		*handler = (struct handler){function, argument, known};
		known = handler;
	}
	rte_spinlock_unlock(&lock);
	return handler;
}

static UNSEEN void
run(void *record)
{
	struct handler *handler = record;

	__tsan_acquire(handler);
	handler->function(handler->argument);
	__tsan_release(handler);
}

int
rte_intr_callback_register(const struct rte_intr_handle *intr_handle, rte_intr_callback_fn cb,
			   void *cb_arg)
{
	struct handler *handler = handler_of(cb, cb_arg);

	__tsan_release(handler);
	return EALS(rte_intr_callback_register)(intr_handle, run, handler);
}

int
rte_intr_callback_unregister(const struct rte_intr_handle *intr_handle, rte_intr_callback_fn cb,
			     void *cb_arg)
{
	/* EAL's own rte_intr_callback_unregister_sync() comes here too. */
	struct handler *handler = cb == run ? cb_arg : handler_of(cb, cb_arg);

	return EALS(rte_intr_callback_unregister)(intr_handle, run, handler);
}

int
rte_intr_callback_unregister_pending(const struct rte_intr_handle *intr_handle,
				     rte_intr_callback_fn cb_fn, void *cb_arg,
				     rte_intr_unregister_callback_fn ucb_fn)
{
	return EALS(rte_intr_callback_unregister_pending)(intr_handle, run,
							  handler_of(cb_fn, cb_arg), ucb_fn);
}

int
rte_intr_callback_unregister_sync(const struct rte_intr_handle *intr_handle,
				  rte_intr_callback_fn cb, void *cb_arg)
{
	struct handler *handler = handler_of(cb, cb_arg);
	int ret = EALS(rte_intr_callback_unregister_sync)(intr_handle, run, handler);

	__tsan_acquire(handler);
	return ret;
}

int
rte_eal_alarm_set(uint64_t us, rte_eal_alarm_callback cb, void *cb_arg)
{
	struct handler *handler = handler_of(cb, cb_arg);

	__tsan_release(handler);
	return EALS(rte_eal_alarm_set)(us, run, handler);
}

int
rte_eal_alarm_cancel(rte_eal_alarm_callback cb_fn, void *cb_arg)
{
	struct handler *handler = handler_of(cb_fn, cb_arg);
	int count = EALS(rte_eal_alarm_cancel)(run, handler);

	__tsan_acquire(handler);
	return count;
}

/*
 * Under the same spinlock, that thread lists the registered descriptors for epoll. The sanitizer
 * would call that a race with opening and closing them, so it is not shown this call.
 */
int
epoll_ctl(int epfd, int op, int fd, struct epoll_event *event)
{
	return (int)syscall(SYS_epoll_ctl, epfd, op, fd, event);
}
