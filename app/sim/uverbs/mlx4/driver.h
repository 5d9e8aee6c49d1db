/* SPDX-License-Identifier: BSD-3-Clause */

/* The stand-in for the kernel's mlx4_ib, which drives a ConnectX-3. */
#ifndef SIM_UVERBS_MLX4_DRIVER_H
#define SIM_UVERBS_MLX4_DRIVER_H

#include "uverbs/core/driver.h"

extern const struct uverbs_driver mlx4_driver;

#endif /* SIM_UVERBS_MLX4_DRIVER_H */
