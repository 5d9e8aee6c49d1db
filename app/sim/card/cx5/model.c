/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/ethernet.h>

#include "card/core/model.h"
#include "card/cx5/cq.h"
#include "card/cx5/doorbell.h"
#include "card/cx5/model.h"
#include "card/cx5/receive.h"
#include "card/cx5/transmit.h"
#include "net/frame.h"

static uint32_t
armed_cqn(uint64_t doorbell)
{
	return (uint32_t)doorbell;
}

const struct card_model cx5_model = {
	.ports = 1,
	.mtu_overhead = ETH_HLEN + VLAN_TAG_BYTES,
	.has_loopback = true,
	.has_out_of_buffer_counter = true,
	.transmit = cx5_transmit,
	.check_stopping_sq = cx5_check_stopping_sq,
	.hash = cx5_hash,
	.write_rx_cqe = cx5_write_rx_cqe,
	.write_error_cqe = cx5_write_error_cqe,
	.flush_cq = cx5_flush_cq,
	.armed_cqn = armed_cqn,
};
