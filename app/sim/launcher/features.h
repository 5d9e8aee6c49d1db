/* SPDX-License-Identifier: BSD-3-Clause */

/* The capabilities that --without can withhold, by name. */
#ifndef SIM_LAUNCHER_FEATURES_H
#define SIM_LAUNCHER_FEATURES_H

#include <stdbool.h>
#include <stdint.h>

void print_features(void);
/* Returns the mask of enum sim_feature for a comma-separated list. */
uint64_t parse_features(char *list);
/* Exits if the mask has a capability that the model does not know. */
void check_features(uint64_t mask, bool connectx3);
/* Exits if the mask has a capability that a real kernel cannot do without. */
void check_features_for_linux(uint64_t mask);

#endif /* SIM_LAUNCHER_FEATURES_H */
