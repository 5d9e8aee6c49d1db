/* SPDX-License-Identifier: BSD-3-Clause */

/* Counts the instructions that the calling thread runs in user space. */
#ifndef INSTRUCTIONS_H
#define INSTRUCTIONS_H

#include <stdint.h>

/* Chooses a way to count and returns its name. Fails the run if there is none. */
const char *instructions_init(void);
void instructions_begin(void);
/* The count since instructions_begin(), with a constant share of both calls. */
uint64_t instructions_end(void);

#endif /* INSTRUCTIONS_H */
