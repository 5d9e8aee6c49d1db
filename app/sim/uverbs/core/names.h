/* SPDX-License-Identifier: BSD-3-Clause */

/* The names on which the launcher and the preloaded library agree. */
#ifndef SIM_UVERBS_CORE_NAMES_H
#define SIM_UVERBS_CORE_NAMES_H

/* This variable names the run's private folder, below which the next three lie. */
#define ROOT_VARIABLE "PINION_SIM_ROOT"
#define SHARED_FILE "%s/shared"
#define IBDEV_FOLDER "%s/sys/class/infiniband/mlx5_%u"
#define OUT_OF_BUFFER_FILE IBDEV_FOLDER "/ports/1/hw_counters/out_of_buffer"

#define NETDEV_NAME "cx%u"
#define CARRIER_NAME "carrier%u" /* the other end of the netdev's veth */

enum {
	UVERBS_MAJOR = 231,
	UVERBS_FIRST_MINOR = 192,
};

#endif /* SIM_UVERBS_CORE_NAMES_H */
