/* SPDX-License-Identifier: BSD-3-Clause */

/* The lock on a process's cards, and the thread that stands for their hardware. */
#ifndef SIM_CARD_ENGINE_H
#define SIM_CARD_ENGINE_H

/* Takes the lock, which the thread that holds it may take again. */
void sim_lock(void);
void sim_unlock(void);
/* Has whoever takes the lock next call this first. */
void sim_defer(void (*function)(void));
/* Sends all that is posted and receives all that has arrived, on the caller's thread. */
void engine_step(void);
/* Tells the thread that a context was opened, or that a pause has ended. */
void engine_wake(void);
/* Starts the thread, unless it runs already. */
int engine_start(void);
/* Resets the engine in the child of a fork, which has neither the thread nor any waiter. */
void engine_after_fork(void);

#endif /* SIM_CARD_ENGINE_H */
