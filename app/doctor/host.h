/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks what the kernel gives this process: hugepages, capabilities and limits. */
#ifndef DOCTOR_HOST_H
#define DOCTOR_HOST_H

void check_host(void);
/* Returns the free bytes in the hugepages of a NUMA node or, with -1, of the whole host. */
long long free_hugepage_bytes(int node);

#endif /* DOCTOR_HOST_H */
