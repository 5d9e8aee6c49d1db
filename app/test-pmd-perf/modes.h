/* SPDX-License-Identifier: BSD-3-Clause */

/* Each measures every port, adds its rows to the report, and leaves the ports stopped. */
#ifndef MODES_H
#define MODES_H

void measure_bursts(void);
void measure_registration(void);
void measure_footprint(void);

#endif /* MODES_H */
