/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs this program again as a secondary process, and functions of it there. */
#ifndef SECONDARY_H
#define SECONDARY_H

#include "rig.h"

/* It probes card 0 as it starts, or else no card. */
void secondary_start(bool with_card);
/* Steps share only what is in DPDK's memory. */
void secondary_begin(void (*step)(void));
void secondary_finish(void);
void in_secondary(void (*step)(void));
/* It must leave through rte_eal_cleanup(), with no error. */
void secondary_exit(void);
/* The step must end in SIGKILL. */
void secondary_dies_in(void (*step)(void));
void secondary_kill(void);
/* Stops it wherever it is, as Ctrl-Z does, or lets it go on. */
void secondary_suspend(bool suspended);
/* There may be two secondaries. This turns the calls above to the other one. */
void secondary_swap(void);
/* Runs an unlisted scenario as another primary, with memory of its own. */
pid_t primary_start(const char *scenario);

#endif /* SECONDARY_H */
