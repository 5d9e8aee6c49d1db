/* SPDX-License-Identifier: BSD-3-Clause */

#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stddef.h>
#include <string.h>

#include "card/core/util.h"
#include "card/steering/rewrite.h"

enum word {
	WORD_DESTINATION_MAC = 0x00,
	WORD_SOURCE_MAC = 0x01,
	WORD_TYPE_AND_TAG = 0x02,
	WORD_ADDRESSES = 0x03, /* both of IPv4, or the high half of IPv6's destination */
	WORD_CLASS_AND_TTL = 0x04,
	WORD_DESTINATION_LOW = 0x05,
	WORD_SOURCE_HIGH = 0x06,
	WORD_SOURCE_LOW = 0x07,
	WORD_PORTS_AND_FLAGS = 0x08,
	WORD_TCP_NUMBERS = 0x09,
	WORD_C0_C1 = 0x0c,
	WORD_C2_C3 = 0x0d,
	WORD_C4_C5 = 0x0e,
	WORD_A_B = 0x16,
};

enum layer {
	LAYER_ETHERNET,
	LAYER_TAG,
	LAYER_TYPE,
	LAYER_IPV4,
	LAYER_IPV6,
	LAYER_PORTS,
	LAYER_TCP,
	LAYER_C_REGISTERS,
	LAYER_REGISTERS,
	LAYERS,
};

enum {
	FIELD_REGISTER_A = 0x49,
	FIELD_REGISTER_B = 0x50,
	/* Two bits behind the EtherType say which type the first tag has. */
	TAG_KIND_SHIFT = 48,
	TAG_KIND_SERVICE = 1,
};

/* Some bits of a word, and where a frame has them. A `field` of 0 is unknown to the firmware. */
static const struct slice {
	uint8_t field;
	uint8_t word;
	uint8_t shift;
	uint8_t bits;
	uint8_t layer;
	uint16_t first_bit;
	bool adds;
} slices[] = {
	{0x01, WORD_SOURCE_MAC, 16, 32, LAYER_ETHERNET, 48, false},
	{0x02, WORD_SOURCE_MAC, 0, 16, LAYER_ETHERNET, 80, false},
	{0x03, WORD_TYPE_AND_TAG, 32, 16, LAYER_TYPE, 0, false},
	{0x04, WORD_DESTINATION_MAC, 16, 32, LAYER_ETHERNET, 0, false},
	{0x05, WORD_DESTINATION_MAC, 0, 16, LAYER_ETHERNET, 32, false},
	{0x06, WORD_CLASS_AND_TTL, 0, 6, LAYER_IPV4, 8, false},
	{0x06, WORD_CLASS_AND_TTL, 0, 6, LAYER_IPV6, 4, false},
	{0x00, WORD_CLASS_AND_TTL, 6, 2, LAYER_IPV4, 14, false},
	{0x00, WORD_CLASS_AND_TTL, 6, 2, LAYER_IPV6, 10, false},
	{0x07, WORD_PORTS_AND_FLAGS, 48, 9, LAYER_TCP, 103, false},
	{0x08, WORD_PORTS_AND_FLAGS, 0, 16, LAYER_TCP, 0, false},
	{0x09, WORD_PORTS_AND_FLAGS, 16, 16, LAYER_TCP, 16, false},
	{0x0a, WORD_CLASS_AND_TTL, 8, 8, LAYER_IPV4, 64, true},
	{0x0b, WORD_PORTS_AND_FLAGS, 0, 16, LAYER_PORTS, 0, false},
	{0x0c, WORD_PORTS_AND_FLAGS, 16, 16, LAYER_PORTS, 16, false},
	{0x0d, WORD_SOURCE_HIGH, 32, 32, LAYER_IPV6, 64, false},
	{0x0e, WORD_SOURCE_HIGH, 0, 32, LAYER_IPV6, 96, false},
	{0x0f, WORD_SOURCE_LOW, 32, 32, LAYER_IPV6, 128, false},
	{0x10, WORD_SOURCE_LOW, 0, 32, LAYER_IPV6, 160, false},
	{0x11, WORD_ADDRESSES, 32, 32, LAYER_IPV6, 192, false},
	{0x12, WORD_ADDRESSES, 0, 32, LAYER_IPV6, 224, false},
	{0x13, WORD_DESTINATION_LOW, 32, 32, LAYER_IPV6, 256, false},
	{0x14, WORD_DESTINATION_LOW, 0, 32, LAYER_IPV6, 288, false},
	{0x15, WORD_ADDRESSES, 0, 32, LAYER_IPV4, 96, false},
	{0x16, WORD_ADDRESSES, 32, 32, LAYER_IPV4, 128, false},
	{0x17, WORD_TYPE_AND_TAG, 0, 12, LAYER_TAG, 20, false},
	{0x00, WORD_TYPE_AND_TAG, 12, 4, LAYER_TAG, 16, false},
	{0x47, WORD_CLASS_AND_TTL, 8, 8, LAYER_IPV6, 56, true},
	{FIELD_REGISTER_A, WORD_A_B, 0, 32, LAYER_REGISTERS, 32 * REGISTER_A, false},
	{FIELD_REGISTER_B, WORD_A_B, 32, 32, LAYER_REGISTERS, 32 * REGISTER_B, false},
	{0x51, WORD_C0_C1, 32, 32, LAYER_REGISTERS, 0, false},
	{0x52, WORD_C0_C1, 0, 32, LAYER_C_REGISTERS, 32, false},
	{0x53, WORD_C2_C3, 32, 32, LAYER_C_REGISTERS, 64, false},
	{0x54, WORD_C2_C3, 0, 32, LAYER_C_REGISTERS, 96, false},
	{0x55, WORD_C4_C5, 32, 32, LAYER_C_REGISTERS, 128, false},
	{0x56, WORD_C4_C5, 0, 32, LAYER_C_REGISTERS, 160, false},
	{0x59, WORD_TCP_NUMBERS, 32, 32, LAYER_TCP, 32, true},
	{0x5b, WORD_TCP_NUMBERS, 0, 32, LAYER_TCP, 64, true},
};

#define SLICES_END (slices + ARRAY_SIZE(slices))

bool
rewrite_find_field(const struct card *card, unsigned int number, bool egress,
		   struct rewrite_field *field)
{
	const struct slice *slice = slices;

	while (slice < SLICES_END && slice->field != number)
		slice++;
	if (number == 0 || slice == SLICES_END ||
	    number == (egress ? FIELD_REGISTER_B : FIELD_REGISTER_A) ||
	    (slice->layer == LAYER_C_REGISTERS && !card_has(card, SIM_FEATURE_C_REGISTERS)))
		return false;
	*field = (struct rewrite_field){{slice->word, slice->shift}, slice->bits, slice->adds};
	return true;
}

static uint64_t
ones(unsigned int bits)
{
	return (UINT64_C(1) << bits) - 1;
}

/* Returns the whole bytes that a slice touches, as one number. */
static uint64_t
load_bytes(const uint8_t *layer, const struct slice *slice)
{
	uint64_t bytes = 0;

	for (unsigned int at = slice->first_bit / 8; 8 * at < slice->first_bit + slice->bits; at++)
		bytes = bytes << 8 | layer[at];
	return bytes;
}

static unsigned int
bits_behind(const struct slice *slice)
{
	return -(unsigned int)(slice->first_bit + slice->bits) % 8;
}

static uint64_t
load_word(uint8_t *const *layers, unsigned int word)
{
	uint64_t value = 0;

	for (const struct slice *slice = slices; slice < SLICES_END; slice++) {
		if (slice->word == word && layers[slice->layer] != NULL)
			value |= (load_bytes(layers[slice->layer], slice) >> bits_behind(slice) &
				  ones(slice->bits))
				 << slice->shift;
	}
	return value;
}

static void
store_slice(uint8_t *layer, const struct slice *slice, uint64_t value)
{
	uint64_t mask = ones(slice->bits) << bits_behind(slice);
	uint64_t bytes = (load_bytes(layer, slice) & ~mask) | (value << bits_behind(slice) & mask);

	for (int at = (slice->first_bit + slice->bits - 1) / 8; at >= slice->first_bit / 8; at--) {
		layer[at] = bytes;
		bytes >>= 8;
	}
}

static void
apply(uint8_t *const *layers, const struct rewrite *rewrite)
{
	uint64_t mask = ones(rewrite->bits) << rewrite->to.shift;
	uint64_t word = load_word(layers, rewrite->to.word), value = rewrite->data;

	if (rewrite->operation == REWRITE_COPY)
		value = load_word(layers, rewrite->from.word) >> rewrite->from.shift;
	else if (rewrite->operation == REWRITE_ADD)
		value += word >> rewrite->to.shift;
	word = (word & ~mask) | (value << rewrite->to.shift & mask);
	for (const struct slice *slice = slices; slice < SLICES_END; slice++) {
		if (slice->word == rewrite->to.word && layers[slice->layer] != NULL)
			store_slice(layers[slice->layer], slice, word >> slice->shift);
	}
	if (rewrite->to.word == WORD_TYPE_AND_TAG && (mask >> TAG_KIND_SHIFT) &&
	    layers[LAYER_TAG] != NULL)
		store_be16(layers[LAYER_TAG], (word >> TAG_KIND_SHIFT & 3) == TAG_KIND_SERVICE ?
						      ETH_P_8021AD :
						      ETH_P_8021Q);
}

static uint16_t
fold(uint32_t sum)
{
	while (sum > UINT16_MAX)
		sum = (sum & UINT16_MAX) + (sum >> 16);
	return sum;
}

static uint16_t
add_words(uint32_t sum, const uint8_t *bytes, uint32_t length)
{
	for (uint32_t i = 0; i < length; i += 2)
		sum += load_be16(bytes + i);
	return fold(sum);
}

/* These two sum up all that an action can change under each checksum. */
static uint16_t
l3_sum(const struct frame *frame)
{
	return frame->ip_version == 4 ? add_words(0, frame->ip, sizeof(struct ip)) : 0;
}

static uint16_t
l4_sum(const struct frame *frame)
{
	if (frame->l4 == NULL)
		return 0;
	return add_words(add_words(0, frame->addresses, 2 * frame->address_bytes), frame->l4,
			 frame->protocol == IPPROTO_TCP ? sizeof(struct tcphdr) :
							  sizeof(struct udphdr));
}

/* A checksum is adjusted as in RFC 1624, so one that was wrong stays wrong. */
static void
adjust(uint8_t *checksum, uint16_t before, uint16_t after)
{
	if (before != after)
		store_be16(checksum,
			   ~fold((uint16_t)~load_be16(checksum) + (uint16_t)~before + after));
}

static void
adjust_l4(const struct frame *frame, uint16_t before)
{
	bool udp = frame->protocol == IPPROTO_UDP;
	uint8_t *checksum =
		frame->l4 + (udp ? offsetof(struct udphdr, check) : offsetof(struct tcphdr, check));

	/* For UDP, 0 stands for no checksum. */
	if (udp && load_be16(checksum) == 0)
		return;
	adjust(checksum, before, l4_sum(frame));
	if (udp && load_be16(checksum) == 0)
		store_be16(checksum, UINT16_MAX);
}

static void
find_layers(struct packet *packet, uint8_t **layers)
{
	const struct frame *frame = packet->frame;
	unsigned int tags = (frame->tag_type != 0) + (frame->second_tag_type != 0);

	layers[LAYER_ETHERNET] = frame->bytes;
	layers[LAYER_TAG] = tags != 0 ? frame->bytes + VLAN_TAG_AT : NULL;
	layers[LAYER_TYPE] = frame->bytes + VLAN_TAG_AT + tags * VLAN_TAG_BYTES;
	layers[LAYER_IPV4] = frame->ip_version == 4 ? frame->ip : NULL;
	layers[LAYER_IPV6] = frame->ip_version == 6 ? frame->ip : NULL;
	layers[LAYER_PORTS] = frame->l4;
	layers[LAYER_TCP] = frame->protocol == IPPROTO_TCP ? frame->l4 : NULL;
	layers[LAYER_REGISTERS] = (uint8_t *)packet->registers;
	layers[LAYER_C_REGISTERS] =
		card_has(packet->card, SIM_FEATURE_C_REGISTERS) ? layers[LAYER_REGISTERS] : NULL;
}

bool
rewrite_packet(struct packet *packet, const struct rewrite *rewrites, unsigned int count)
{
	const struct frame *frame;
	uint8_t *layers[LAYERS];
	uint16_t l3, l4;

	if (!packet_begin_edit(packet))
		return false;
	frame = packet->frame;
	find_layers(packet, layers);
	l3 = l3_sum(frame);
	l4 = l4_sum(frame);
	for (unsigned int i = 0; i < count; i++) {
		if (rewrites[i].operation != REWRITE_NOTHING)
			apply(layers, &rewrites[i]);
	}
	if (frame->ip_version == 4)
		adjust(frame->ip + offsetof(struct ip, ip_sum), l3, l3_sum(frame));
	if (frame->l4 != NULL)
		adjust_l4(frame, l4);
	packet_end_edit(packet);
	return true;
}
