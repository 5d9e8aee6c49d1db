/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The data path for a ConnectX-4 or later (datapath=direct), whose bursts write WQEs and read CQEs
 * themselves.
 */
#ifndef PINION_MLX5_DATAPATH_H
#define PINION_MLX5_DATAPATH_H

#include "queue/datapath.h"

extern const struct pinion_datapath pinion_mlx5_datapath;

#endif /* PINION_MLX5_DATAPATH_H */
