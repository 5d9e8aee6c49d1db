/* SPDX-License-Identifier: BSD-3-Clause */

/* Runs this program again as a secondary process, and functions of it there. One at a time. */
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

#endif /* SECONDARY_H */
