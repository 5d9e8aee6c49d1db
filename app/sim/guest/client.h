/* SPDX-License-Identifier: BSD-3-Clause */

/* One call from a process in the guest to the cards outside it. */
#ifndef SIM_GUEST_CLIENT_H
#define SIM_GUEST_CLIENT_H

#include <stddef.h>
#include <stdint.h>

#include "channel/control.h"

/* Sends a request with `input` behind it, copies what follows the reply's value, or aborts. */
uint64_t control_call(struct control_request request, const void *input, size_t input_bytes,
		      void *output);

#endif /* SIM_GUEST_CLIENT_H */
