/* SPDX-License-Identifier: BSD-3-Clause */

/* Collects the findings, and prints them for people or as JSON. doc/doctor.md lists them all. */
#ifndef DOCTOR_REPORT_H
#define DOCTOR_REPORT_H

#include <stdbool.h>

enum level {
	OK,
	NOTE,	 /* worth knowing, and perhaps as intended */
	WARNING, /* a port starts, but is slow, limited, or may fail later */
	ERROR,	 /* no port starts */
};

/* The findings that follow are about this PCI address or, with NULL, about the host. */
void report_subject(const char *address);
/* The id is a name that scripts can rely on. Only a finding that is OK has no cure. */
__attribute__((format(printf, 4, 5))) void report(enum level level, const char *id,
						  const char *cure, const char *format, ...);
/* Whether there is an error about that address or, with NULL, about the host. */
bool report_has_error(const char *address);
void report_print(bool json, bool can_start);

#endif /* DOCTOR_REPORT_H */
