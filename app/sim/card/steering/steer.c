/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "card/core/port.h"
#include "card/core/violation.h"
#include "card/steering/flow_table.h"
#include "card/steering/packet.h"
#include "card/steering/rewrite.h"
#include "card/steering/ste.h"
#include "card/steering/steer.h"
#include "net/tunnel.h"

enum {
	/* The firmware's tables have fewer levels. Only STEs can lead back to an earlier one. */
	MAX_JUMPS = 300
};

struct journey {
	const struct card *port;
	struct verdict *verdict;
	unsigned int jumps;
};

static bool
netdev_takes(const struct card *port, const struct flow_table *table, const struct packet *packet)
{
	return table->follows_netdev && port_netdev_claims(&port->netdev, packet->frame->bytes);
}

/* Follows the misses from this table on. Returns the entry that takes the frame, or NULL. */
static const struct flow_entry *
look_up(const struct journey *journey, const struct flow_table *table, struct packet *packet)
{
	const struct card *port = journey->port;

	while (table != NULL && !netdev_takes(port, table, packet)) {
		const struct flow_group *group;

		if (table->first_ste != 0) {
			table = ste_follow(packet, table->first_ste, journey->verdict);
			if (table == NULL || table->first_ste != 0)
				return NULL;
		}
		LIST_FOREACH(group, &table->groups, link) {
			const struct flow_entry *entry =
				flow_entry_matching(group, packet_headers(packet));

			if (entry != NULL)
				return entry;
		}
		table = table->splits_bond && table->object.context->card != port ?
				port->root_table :
				table->miss;
	}
	if (packet->egress)
		verdict_deliver(journey->verdict, packet, NULL);
	/* The netdev takes its frames even if no table stands behind its own. */
	journey->verdict->missed =
		table == NULL && !port_netdev_claims(&port->netdev, packet->frame->bytes);
	return NULL;
}

/* Headers are modified while the frame is outside its tunnel. Returns false if it is lost. */
static bool
edit(const struct flow_entry *entry, struct packet *packet)
{
	const struct modify_header *modify = entry->modify;
	const struct reformat *reformat = entry->reformat;

	return (!entry->decaps || packet_decap_l2(packet)) &&
	       (reformat == NULL || packet->egress || packet_reformat(packet, reformat)) &&
	       (modify == NULL || rewrite_packet(packet, modify->rewrites, modify->count)) &&
	       (reformat == NULL || !packet->egress || packet_reformat(packet, reformat));
}

static const struct flow_table *
table_behind_netdev(const struct flow_table *table)
{
	while (table != NULL && !table->follows_netdev)
		table = table->miss;
	return table;
}

static void follow(struct journey *journey, const struct flow_table *table, struct packet *packet);

/* Sends a copy on, as the entry may have further destinations. */
static void /* NOLINTNEXTLINE(misc-no-recursion) */
branch(struct journey *journey, const struct flow_table *table, const struct packet *packet,
       uint32_t tag)
{
	struct packet copy = *packet;

	copy.copy = NULL;
	copy.tag = tag;
	follow(journey, table, &copy);
}

static void /* NOLINTNEXTLINE(misc-no-recursion) */
follow(struct journey *journey, const struct flow_table *table, struct packet *packet)
{
	const struct flow_entry *entry;

	if (++journey->jumps > MAX_JUMPS) {
		card_violation(packet->card, "steering: the tables form a circle");
		return;
	}
	entry = look_up(journey, table, packet);
	if (entry == NULL)
		return;
	if (entry->counter != NULL)
		verdict_count(journey->verdict, packet, entry->counter);
	if (!edit(entry, packet))
		return;
	if (entry->tag != 0)
		packet->tag = entry->tag;
	if (entry->allows && packet->egress)
		verdict_deliver(journey->verdict, packet, NULL);
	for (unsigned int i = 0; i < entry->object.held_count; i++) {
		const struct object *held = entry->object.held[i];

		if (held->kind == KIND_TIR)
			verdict_deliver(journey->verdict, packet, (const struct tir *)held);
		else if (held->kind == KIND_FLOW_TABLE)
			branch(journey, (const struct flow_table *)held, packet, packet->tag);
	}
	if (entry->passes_on)
		branch(journey, entry->group->table->miss, packet, 0);
	if (entry->leaves_to_netdev)
		branch(journey, table_behind_netdev(entry->group->table), packet, packet->tag);
}

void
steer_received(const struct card *port, const struct frame *frame, struct verdict *verdict)
{
	const struct card *first = port->bond.steered_by != NULL ? port->bond.steered_by : port;
	struct journey journey = {port, verdict, 0};
	const struct flow_entry *marking;
	struct packet packet;

	verdict->count = verdict->counted = 0;
	packet_init(&packet, first, frame, false);
	marking = look_up(&journey, port->uplink_acl, &packet);
	verdict->missed = false;
	if (marking == NULL || edit(marking, &packet))
		follow(&journey, first->root_table, &packet);
}

void
steer_count(const struct verdict *verdict)
{
	for (unsigned int i = 0; i < verdict->counted; i++) {
		verdict->counts[i].counter->packets++;
		verdict->counts[i].counter->bytes += verdict->counts[i].bytes;
	}
}

uint32_t
steer_sent(const struct object *sq, __be32 metadata, uint8_t *bytes, uint32_t length)
{
	const struct card *card = sq->context->card;
	const struct frame *sent;
	struct verdict verdict;
	struct packet packet;
	struct frame frame;

	if (card->egress_table == NULL)
		return length;
	frame_parse(&frame, bytes, length);
	tunnel_find(&frame, &card->parser);
	verdict.count = verdict.counted = 0;
	packet_init(&packet, card, &frame, true);
	packet.sqn = sq->number;
	packet.registers[REGISTER_A] = metadata;
	follow(&(struct journey){card, &verdict, 0}, card->egress_table, &packet);
	steer_count(&verdict);
	if (verdict.count == 0)
		return 0;
	sent = verdict.to[0].frame;
	if (sent != &frame)
		memcpy(bytes, sent->bytes, sent->length);
	return sent->length;
}
