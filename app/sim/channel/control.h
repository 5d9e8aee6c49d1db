/* SPDX-License-Identifier: BSD-3-Clause */

/* The calls of sim_control.h, as they pass from a guest to its cards on CHANNEL_CONTROL. */
#ifndef SIM_CHANNEL_CONTROL_H
#define SIM_CHANNEL_CONTROL_H

#include <stdint.h>

#include "channel/packet.h"

/* Any process in the guest connects here for one call. */
#define CONTROL_SOCKET GUEST_FOLDER "/control"

enum control_call {
	CONTROL_ACCOUNT,
	CONTROL_KEYS,
	CONTROL_PAUSE,
	CONTROL_STEP,
	CONTROL_INJECT,
	CONTROL_UNPLUG,
	CONTROL_SHAPE_COMPRESSION,
	CONTROL_WITHHOLD,
	CONTROL_HAS,
	CONTROL_FAIL_DESCRIPTOR,
	CONTROL_SET_CABLE,
	CONTROL_FAIL_QUEUE,
	CONTROL_SET_QUIRKS,
	CONTROL_FAIL_FIRMWARE,
	CONTROL_RESET,
};

/* The frame or the quirks follow. The reply is a uint64_t, and then the account or the keys. */
struct control_request {
	uint32_t call;
	uint32_t card;
	uint32_t arguments[3];
};

/* The reply's value for a card that does not exist. */
#define CONTROL_NO_CARD UINT64_MAX

#endif /* SIM_CHANNEL_CONTROL_H */
