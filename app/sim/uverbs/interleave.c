/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <signal.h>
#include <ucontext.h>

#include "card/engine.h"
#include "uverbs/interleave.h"

#ifdef __x86_64__

enum {
	TRAP_FLAG = 1 << 8
};

static volatile sig_atomic_t stepping;

/* The flag is in the interrupted context, so the handler itself runs at full speed. */
static void
step_cards(int signal __attribute__((unused)), siginfo_t *info __attribute__((unused)),
	   void *context)
{
	greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
	int error = errno;

	*flags = stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
	sim_lock();
	engine_step();
	sim_unlock();
	errno = error;
}

bool
interleave_with_cards(void (*function)(void *), void *argument)
{
	struct sigaction action = {.sa_sigaction = step_cards, .sa_flags = SA_SIGINFO}, before;

	if (sigaction(SIGTRAP, &action, &before) != 0)
		return false;
	stepping = true;
	__asm__ volatile("int3" : : : "memory");
	function(argument);
	stepping = false;
	sigaction(SIGTRAP, &before, NULL);
	return true;
}

#else

bool
interleave_with_cards(void (*function)(void *) __attribute__((unused)),
		      void *argument __attribute__((unused)))
{
	return false;
}

#endif
