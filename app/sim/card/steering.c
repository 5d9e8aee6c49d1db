/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Tables are tried in order. In a table, rules with the same mask form a group, and the oldest
 * group that matches wins. Equal rules are one entry with several destinations, each of which
 * gets the frame.
 */

#include <endian.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stddef.h>
#include <string.h>

#include "card/core/device.h"
#include "card/core/port.h"
#include "card/core/util.h"
#include "card/steering.h"
#include "net/frame.h"
#include "net/wire.h"

_Static_assert(offsetof(union match, flow_label) == MATCH_OUTER_BYTES,
	       "the firmware's layout has 64 bytes");

static bool
same_match(const union match *a, const union match *b)
{
	return memcmp(a->words, b->words, sizeof(a->words)) == 0;
}

static bool
rule_matches(const struct rule *rule, const union match *headers)
{
	for (size_t i = 0; i < ARRAY_SIZE(headers->words); i++) {
		if ((headers->words[i] & rule->mask.words[i]) != rule->value.words[i])
			return false;
	}
	return true;
}

static bool
same_entry(const struct rule *a, const struct rule *b)
{
	return a->table == b->table && same_match(&a->mask, &b->mask) &&
	       same_match(&a->value, &b->value);
}

int
steering_check(const struct rule *rule)
{
	/* The kernel refuses a value with bits outside its mask. */
	if (!rule_matches(rule, &rule->value))
		return -EINVAL;
	return rule->mask.not_modelled != 0 ? -EOPNOTSUPP : 0;
}

int
steering_add(struct card *card, struct rule *rule)
{
	struct rule *other, *in_table = NULL, *in_group = NULL, *in_entry = NULL, *before;
	unsigned int destinations = 0;

	if (LIST_EMPTY(&card->rules) && !wire_listen(&card->port->inbound))
		return -EBUSY;
	LIST_FOREACH(other, &card->rules, link) {
		if (other->table <= rule->table)
			in_table = other;
		if (other->table == rule->table && same_match(&other->mask, &rule->mask))
			in_group = other;
		if (!same_entry(other, rule))
			continue;
		if ((other->tir == NULL) != (rule->tir == NULL) ||
		    (rule->tagged && other->tag != rule->tag))
			return -EEXIST;
		/* The flow tag belongs to the table entry, so its destinations share it. */
		rule->tag = other->tag;
		if (++destinations == MAX_DESTINATIONS)
			return -ENOSPC;
		in_entry = other;
	}
	before = in_entry != NULL ? in_entry : in_group != NULL ? in_group : in_table;
	if (before != NULL)
		LIST_INSERT_AFTER(before, rule, link);
	else
		LIST_INSERT_HEAD(&card->rules, rule, link);
	rule->linked = true;
	return 0;
}

void
steering_remove(struct card *card, struct rule *rule)
{
	if (!rule->linked)
		return;
	LIST_REMOVE(rule, link);
	if (LIST_EMPTY(&card->rules))
		wire_stop_listening(&card->port->inbound);
}

static void
extract_headers(union match *headers, const struct frame *frame)
{
	uint16_t flags = frame->ip_version << MATCH_IP_VERSION_SHIFT;

	*headers = (union match){.words = {0}};
	headers->ether_type = htobe16(frame->ether_type);
	memcpy(headers->destination_mac, frame->bytes, ETH_ALEN);
	memcpy(headers->source_mac, frame->bytes + ETH_ALEN, ETH_ALEN);
	if (frame->tag_type != 0) {
		flags |= frame->tag_type == ETH_P_8021Q ? MATCH_CUSTOMER_VLAN : MATCH_SERVICE_VLAN;
		headers->vlan = htobe16(load_be16(frame->bytes + ETH_HLEN));
	}
	if (frame_tcp_payload_at(frame) != 0)
		flags |= load_be16(frame->l4 + TCP_FLAGS_AT - 1) &
			 ((1 << MATCH_IP_VERSION_SHIFT) - 1);
	headers->flags = htobe16(flags | (frame->fragment ? MATCH_FRAGMENT : 0));
	headers->protocol = frame->protocol;
	if (frame->ip_version == 4) {
		headers->traffic_class = frame->ip[1];
		headers->ipv4_header_words = frame->ip[0] << 4;
		headers->hop_limit = frame->ip[offsetof(struct ip, ip_ttl)];
		memcpy(headers->source_ip + MATCH_IPV4_AT, frame->addresses, 4);
		memcpy(headers->destination_ip + MATCH_IPV4_AT, frame->addresses + 4, 4);
	} else if (frame->ip_version == 6) {
		headers->traffic_class = load_be16(frame->ip) >> 4;
		headers->hop_limit = frame->ip[offsetof(struct ip6_hdr, ip6_hlim)];
		memcpy(&headers->flow_label, frame->ip, sizeof(headers->flow_label));
		headers->flow_label &= htobe32(MATCH_FLOW_LABEL);
		memcpy(headers->source_ip, frame->addresses, 16);
		memcpy(headers->destination_ip, frame->addresses + 16, 16);
	}
	if (frame->l4 != NULL)
		memcpy(frame->protocol == IPPROTO_TCP ? headers->tcp_ports : headers->udp_ports,
		       frame->l4, sizeof(headers->tcp_ports));
}

static unsigned int
add_destination(const struct rule **found, unsigned int count, const struct rule *rule)
{
	for (unsigned int i = 0; i < count; i++) {
		if (found[i]->tir == rule->tir)
			return count;
	}
	if (rule->tir != NULL && count < MAX_DESTINATIONS)
		found[count++] = rule;
	return count;
}

unsigned int
steering_match(const struct card *card, const struct frame *frame,
	       const struct rule *found[MAX_DESTINATIONS])
{
	const struct rule *rule, *winner = NULL;
	unsigned int count = 0;
	union match headers;

	extract_headers(&headers, frame);
	LIST_FOREACH(rule, &card->rules, link) {
		if (winner != NULL && rule->table == winner->table) {
			if (rule_matches(rule, &headers) && same_entry(rule, winner))
				count = add_destination(found, count, rule);
			else if (!winner->passes_on)
				break;
			continue;
		}
		if (winner != NULL && !winner->passes_on)
			break;
		if (!rule_matches(rule, &headers))
			continue;
		/* The netdev's own tables come after the users', but before the leftovers. */
		if (rule->table == LEFTOVERS_TABLE &&
		    port_netdev_claims(&card->netdev, frame->bytes))
			break;
		winner = rule;
		count = add_destination(found, count, rule);
	}
	return count;
}
