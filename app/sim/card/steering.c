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
#include <search.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "card/core/device.h"
#include "card/core/port.h"
#include "card/core/util.h"
#include "card/steering.h"
#include "net/frame.h"
#include "net/wire.h"

_Static_assert(offsetof(union match, flow_label) == MATCH_OUTER_BYTES,
	       "the firmware's layout has 64 bytes");

struct rule_group {
	LIST_ENTRY(rule_group) link;
	unsigned int table;
	union match mask;
	void *entries; /* a search tree of struct table_entry */
};

struct table_entry {
	union match value;
	struct rule *rules; /* the oldest comes first */
};

static int
compare_matches(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(union match));
}

static struct table_entry *
find_entry(const struct rule_group *group, const union match *headers)
{
	union match key;
	struct table_entry **found;

	for (size_t i = 0; i < ARRAY_SIZE(key.words); i++)
		key.words[i] = headers->words[i] & group->mask.words[i];
	found = tfind(&key, &group->entries, compare_matches);
	return found != NULL ? *found : NULL;
}

int
steering_check(const struct rule *rule)
{
	/* The kernel refuses a value with bits outside its mask. */
	for (size_t i = 0; i < ARRAY_SIZE(rule->value.words); i++) {
		if (rule->value.words[i] & ~rule->mask.words[i])
			return -EINVAL;
	}
	return rule->mask.not_modelled != 0 ? -EOPNOTSUPP : 0;
}

static struct rule_group *
find_or_add_group(struct card *card, const struct rule *rule)
{
	struct rule_group *group, *before = NULL;

	LIST_FOREACH(group, &card->rules, link) {
		if (group->table == rule->table && compare_matches(&group->mask, &rule->mask) == 0)
			return group;
		if (group->table <= rule->table)
			before = group;
	}
	group = allocate(1, sizeof(*group));
	group->table = rule->table;
	group->mask = rule->mask;
	if (before != NULL)
		LIST_INSERT_AFTER(before, group, link);
	else
		LIST_INSERT_HEAD(&card->rules, group, link);
	return group;
}

int
steering_add(struct card *card, struct rule *rule)
{
	unsigned int destinations = 0;
	struct rule_group *group;
	struct table_entry *entry;
	struct rule **end;

	if (LIST_EMPTY(&card->rules) && !wire_listen(&card->port->inbound))
		return -EBUSY;
	group = find_or_add_group(card, rule);
	entry = find_entry(group, &rule->value);
	if (entry == NULL) {
		entry = allocate(1, sizeof(*entry));
		entry->value = rule->value;
		if (tsearch(entry, &group->entries, compare_matches) == NULL)
			abort();
	}
	for (end = &entry->rules; *end != NULL; end = &(*end)->next_equal) {
		const struct rule *other = *end;

		if ((other->tir == NULL) != (rule->tir == NULL) ||
		    (rule->tagged && other->tag != rule->tag))
			return -EEXIST;
		/* The flow tag belongs to the table entry, so its destinations share it. */
		rule->tag = other->tag;
		if (++destinations == MAX_DESTINATIONS)
			return -ENOSPC;
	}
	*end = rule;
	rule->next_equal = NULL;
	rule->group = group;
	return 0;
}

void
steering_remove(struct card *card, struct rule *rule)
{
	struct rule_group *group = rule->group;
	struct table_entry *entry;
	struct rule **place;

	if (group == NULL)
		return;
	entry = find_entry(group, &rule->value);
	for (place = &entry->rules; *place != rule; place = &(*place)->next_equal)
		continue;
	*place = rule->next_equal;
	rule->group = NULL;
	if (entry->rules == NULL) {
		tdelete(entry, &group->entries, compare_matches);
		free(entry);
	}
	if (group->entries == NULL) {
		LIST_REMOVE(group, link);
		free(group);
	}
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
	const struct rule_group *group, *winner = NULL;
	unsigned int count = 0;
	union match headers;

	extract_headers(&headers, frame);
	LIST_FOREACH(group, &card->rules, link) {
		const struct table_entry *entry;

		if (winner != NULL && group->table == winner->table)
			continue;
		entry = find_entry(group, &headers);
		if (entry == NULL)
			continue;
		/* The netdev's own tables come after the users', but before the leftovers. */
		if (group->table == LEFTOVERS_TABLE &&
		    port_netdev_claims(&card->netdev, frame->bytes))
			break;
		winner = group;
		for (const struct rule *rule = entry->rules; rule != NULL; rule = rule->next_equal)
			count = add_destination(found, count, rule);
		if (!entry->rules->passes_on)
			break;
	}
	return count;
}
