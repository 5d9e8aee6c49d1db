/* SPDX-License-Identifier: BSD-3-Clause */

/* Violations: mistakes of a driver that hardware would get wrong in silence. */
#ifndef SIM_CARD_CORE_VIOLATION_H
#define SIM_CARD_CORE_VIOLATION_H

#include "card/core/object.h"

/* Fails the run, and says what happened at an mkey, CQ, SQ or RQ. */
void violation(const struct object *where, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* The same, for what happened at no object. */
void card_violation(const struct card *card, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

#endif /* SIM_CARD_CORE_VIOLATION_H */
