/* SPDX-License-Identifier: BSD-3-Clause */

/* The direct data path of a ConnectX-3: the bursts write WQEs and read CQEs themselves. */
#ifndef PINION_MLX4_DATAPATH_H
#define PINION_MLX4_DATAPATH_H

#include "queue/datapath.h"

extern const struct pinion_datapath pinion_mlx4_datapath;

#endif /* PINION_MLX4_DATAPATH_H */
