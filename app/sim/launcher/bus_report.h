/* SPDX-License-Identifier: BSD-3-Clause */

/* The file that --bus-report writes. */
#ifndef SIM_LAUNCHER_BUS_REPORT_H
#define SIM_LAUNCHER_BUS_REPORT_H

#include <stdbool.h>
#include <stdio.h>

#include "card/core/shared.h"

/* Writes the counts of the first `cards` cards as JSON, and closes the file. */
bool bus_report_write(FILE *file, const struct shared *shared, unsigned int cards);

#endif /* SIM_LAUNCHER_BUS_REPORT_H */
