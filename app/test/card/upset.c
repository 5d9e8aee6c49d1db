/* SPDX-License-Identifier: BSD-3-Clause */

/* Preloaded into a program that knows nothing of the card, to upset its cards. */

#include <stdlib.h>
#include <string.h>

#include <infiniband/mlx5dv.h>

#include "sim_control.h"

static __attribute__((constructor)) void
upset(void)
{
	const struct sim_control *control = sim_control_find();
	const char *failing = getenv("FAIL_DESCRIPTOR");

	/* The launcher loads this too, and has no cards. */
	for (unsigned int card = 0; control != NULL && card < 2; card++) {
		if (failing != NULL)
			control->fail_descriptor(card, strcmp(failing, "rx") == 0 ? SIM_RX : SIM_TX,
						 100, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
	}
}
