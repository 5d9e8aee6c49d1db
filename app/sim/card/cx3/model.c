/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/ethernet.h>

#include "card/core/model.h"
#include "card/core/shared.h"
#include "card/cq.h"
#include "card/cx3/cq.h"
#include "card/cx3/hash.h"
#include "card/cx3/model.h"
#include "card/cx3/transmit.h"
#include "net/frame.h"

static uint32_t
armed_cqn(uint64_t doorbell)
{
	return doorbell >> 32 & CQ_INDEX_MASK;
}

const struct card_model cx3_model = {
	.ports = CX3_PORTS,
	.mtu_overhead = ETH_HLEN + 2 * VLAN_TAG_BYTES,
	.transmit = cx3_transmit,
	.hash = cx3_hash,
	.write_rx_cqe = cx3_write_rx_cqe,
	.write_error_cqe = cx3_write_error_cqe,
	.armed_cqn = armed_cqn,
};
