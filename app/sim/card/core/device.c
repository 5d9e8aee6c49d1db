/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/model.h"
#include "card/core/shared.h"
#include "card/core/util.h"
#include "net/wire.h"

struct sim sim;

void
cards_init(struct shared *shared, const struct card_model *model, const struct host_ops *host)
{
	unsigned int functions = shared->cards / model->ports;

	sim.shared = shared;
	sim.model = model;
	sim.host = host;
	wire_join(&shared->capture);
	sim.card_count = shared->cards;
	for (unsigned int i = 0; i < sim.card_count; i++) {
		sim.cards[i].index = i;
		sim.cards[i].function = &sim.cards[i % functions];
		sim.cards[i].port_number = 1 + i / functions;
		sim.cards[i].port = &shared->ports[i];
		sim.cards[i].max_mini_cqes = DEFAULT_MINI_CQES;
		card_withhold(&sim.cards[i], 0);
	}
}

void
card_withhold(struct card *card, uint64_t features)
{
	const unsigned int mpls = 1 << TUNNEL_MPLS_OVER_GRE | 1 << TUNNEL_MPLS_OVER_UDP;

	card->withheld = features;
	card->parser.unknown_tunnels =
		(card_has(card, SIM_FEATURE_MPLS) ? 0 : mpls) |
		(card_has(card, SIM_FEATURE_GTP) ? 0 : 1 << TUNNEL_GTP_U) |
		(card_has(card, SIM_FEATURE_GENEVE) ? 0 : 1 << TUNNEL_GENEVE) |
		(card_has(card, SIM_FEATURE_VXLAN_GPE) ? 0 : 1 << TUNNEL_VXLAN_GPE);
}

struct card *
card_port(const struct card *card, uint64_t number)
{
	if (number < 1 || number > sim.model->ports)
		return NULL;
	return &sim.cards[card->index + (number - 1) * (sim.card_count / sim.model->ports)];
}

uint64_t
clock_update(struct context *context)
{
	uint64_t cycles = (unsigned __int128)nanoseconds() * CLOCK_KHZ / 1000000;

	__atomic_store_n(context->clock, htobe64(cycles), __ATOMIC_RELAXED);
	return cycles;
}
