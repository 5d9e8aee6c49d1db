/* SPDX-License-Identifier: BSD-3-Clause */

/* Holding a program's threads still. SIGSTOP would stop the card's thread with them. */
#ifndef SIM_UVERBS_FREEZE_H
#define SIM_UVERBS_FREEZE_H

#include <stdbool.h>

/* Returns whether all threads obeyed. The caller has the lock, so none is caught with it. */
bool freeze_threads(bool freeze);

#endif /* SIM_UVERBS_FREEZE_H */
