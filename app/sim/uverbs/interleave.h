/* SPDX-License-Identifier: BSD-3-Clause */

/* Letting the cards run between any two instructions of a program, as hardware does. */
#ifndef SIM_UVERBS_INTERLEAVE_H
#define SIM_UVERBS_INTERLEAVE_H

#include <stdbool.h>

/* Runs the function with a step of the cards after each instruction. False if this cannot be. */
bool interleave_with_cards(void (*function)(void *), void *argument);

#endif /* SIM_UVERBS_INTERLEAVE_H */
