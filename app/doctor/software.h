/* SPDX-License-Identifier: BSD-3-Clause */

/* Checks the plugin, DPDK and rdma-core. */
#ifndef DOCTOR_SOFTWARE_H
#define DOCTOR_SOFTWARE_H

#define PLUGIN "librte_net_pinion.so"

/* The plugin is named as after EAL's -d. The program, which is to load it, may be NULL. */
void check_software(const char *plugin, const char *program);

#endif /* DOCTOR_SOFTWARE_H */
