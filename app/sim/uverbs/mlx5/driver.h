/* SPDX-License-Identifier: BSD-3-Clause */

/* The stand-in for the kernel's mlx5_ib, which drives a ConnectX-5. */
#ifndef SIM_UVERBS_MLX5_DRIVER_H
#define SIM_UVERBS_MLX5_DRIVER_H

#include "uverbs/core/driver.h"

extern const struct uverbs_driver mlx5_driver;

#endif /* SIM_UVERBS_MLX5_DRIVER_H */
