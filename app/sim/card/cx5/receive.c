/* SPDX-License-Identifier: BSD-3-Clause */

#include <endian.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <stddef.h>
#include <string.h>

#include <infiniband/mlx5dv.h>

#include "card/core/device.h"
#include "card/cx5/cq.h"
#include "card/cx5/limits.h"
#include "card/cx5/receive.h"
#include "card/queue.h"
#include "card/receive.h"
#include "card/rss.h"
#include "net/frame.h"
#include "net/lro.h"
#include "net/tunnel.h"
#include "sim_control.h"

enum {
	/* This is a bit of a CQE's hds_ip_ext. */
	CQE_L2_OK = 1 << 0,
	/* These make up its l4_hdr_type_etc. */
	CQE_VLAN_STRIPPED = 1 << 0,
	CQE_IP_OPTIONS = 1 << 1,
	CQE_L3_SHIFT = 2,
	CQE_TCP = 1 << 4,
	CQE_UDP = 2 << 4,
	CQE_TCP_EMPTY_ACK = 3 << 4,
	CQE_TCP_ACK_WITH_DATA = 4 << 4,
	CQE_FRAGMENT = 1 << 7,
	/* These are in its first byte, and in its LRO flags. */
	CQE_TUNNELLED = 1 << 0,
	CQE_OUTER_IPV6 = 1 << 1,
	CQE_LRO_PUSH = 1 << 6,
	CQE_LRO_SEGMENTS_SHIFT = 24, /* above the user index */
	/* These make up its RSS hash type. */
	HASHED_IPV4 = 1 << 2,
	HASHED_IPV6 = 2 << 2,
	HASHED_TCP = 1 << 6,
	HASHED_UDP = 2 << 6,
	HASHED_SPI = 3 << 6,
};

unsigned int
cx5_log_min_strides(const struct card *card)
{
	return card_has(card, SIM_FEATURE_FEW_STRIDES) ? LOG_MIN_STRIDES : LOG_MIN_STRIDES_IF_OLD;
}

bool
cx5_set_strides(struct queue *rq, unsigned int log_strides, unsigned int log_bytes)
{
	const struct card *card = rq->object.context->card;

	if (!card_has(card, SIM_FEATURE_STRIDING_RQ) || rq->receive.segments != 2 ||
	    log_strides < cx5_log_min_strides(card) || log_strides > LOG_MAX_STRIDES ||
	    log_bytes < LOG_MIN_STRIDE_BYTES || log_bytes > LOG_MAX_STRIDE_BYTES)
		return false;
	rq->receive.strides = 1 << log_strides;
	rq->receive.stride_bytes = 1 << log_bytes;
	return true;
}

/* Hashes what the TIR selects of a source and the destination behind it: bit 0, bit 1 or both. */
static uint32_t
hash_pair(const struct tir *tir, unsigned int *position, const uint8_t *pair, unsigned int size,
	  unsigned int selected)
{
	uint8_t folded[2 * UINT8_MAX];
	uint32_t hash = 0;

	/* Linux calls this transformation of the input symmetric OR-XOR. */
	if (tir->symmetric && selected == 3) {
		for (unsigned int i = 0; i < size; i++) {
			folded[i] = pair[i] | pair[size + i];
			folded[size + i] = pair[i] ^ pair[size + i];
		}
		pair = folded;
	}
	for (unsigned int i = 0; i < 2; i++) {
		if (selected >> i & 1)
			hash ^= toeplitz_part(&tir->toeplitz, position, pair + i * size, size);
	}
	return hash;
}

static const uint8_t *
find_spi(const struct frame *frame)
{
	const uint8_t *ah = frame_header_of(frame, IPPROTO_AH, 2 * sizeof(__be32));

	return ah != NULL ? ah + sizeof(__be32) :
			    frame_header_of(frame, IPPROTO_ESP, sizeof(__be32));
}

void
cx5_hash(struct delivery *delivery, const struct tir *tir)
{
	const struct frame *frame = delivery->frame;
	unsigned int fields = tir->fields, position = 0;
	struct frame inner;

	if (tir->hashes_inner) {
		tunnel_parse_inner(frame, &inner);
		frame = &inner;
	}
	if (frame->ip_version != tir->ip_version)
		return;
	if (fields & HASH_IP) {
		delivery->hash = hash_pair(tir, &position, frame->addresses, frame->address_bytes,
					   fields & HASH_IP);
		delivery->hash_type = frame->ip_version == 4 ? HASHED_IPV4 : HASHED_IPV6;
	}
	if ((fields & HASH_PORTS) && frame->l4 != NULL && frame->protocol == tir->protocol) {
		delivery->hash ^= hash_pair(tir, &position, frame->l4, sizeof(__be16),
					    (fields & HASH_PORTS) / HASH_SOURCE_PORT);
		delivery->hash_type |= frame->protocol == IPPROTO_TCP ? HASHED_TCP : HASHED_UDP;
	} else if ((fields & HASH_SPI) && find_spi(frame) != NULL) {
		delivery->hash ^=
			toeplitz_part(&tir->toeplitz, &position, find_spi(frame), sizeof(__be32));
		delivery->hash_type |= HASHED_SPI;
	}
}

static uint8_t
encode_header_types(const struct frame *frame)
{
	uint8_t types =
		(frame->fragment ? CQE_FRAGMENT : 0) | (frame->ip_options ? CQE_IP_OPTIONS : 0);

	if (frame->ip_version == 4)
		types |= MLX5_CQE_L3_HDR_TYPE_IPV4 << CQE_L3_SHIFT;
	else if (frame->ip_version == 6)
		types |= MLX5_CQE_L3_HDR_TYPE_IPV6 << CQE_L3_SHIFT;
	if (frame->l4 == NULL)
		return types;
	if (frame->protocol == IPPROTO_UDP)
		return types | CQE_UDP;
	if (!(frame->l4[TCP_FLAGS_AT] & TH_ACK))
		return types | CQE_TCP;
	if (frame->l4 - frame->bytes + frame->l4_length > frame_tcp_payload_at(frame))
		return types | CQE_TCP_ACK_WITH_DATA;
	return types | CQE_TCP_EMPTY_ACK;
}

static uint8_t
check_sums(const struct frame *frame)
{
	return (frame_l3_checksum_ok(frame) ? MLX5_CQE_L3_OK : 0) |
	       (frame_l4_checksum_ok(frame) ? MLX5_CQE_L4_OK : 0);
}

/* For a tunnel, each bit vouches for both levels. Its UDP header may go without a checksum. */
static uint8_t
check_tunnel_sums(const struct frame *outer, const struct frame *inner)
{
	bool has_l4_sum =
		outer->l4 != NULL && load_be16(outer->l4 + offsetof(struct udphdr, check)) != 0;

	return check_sums(inner) & (check_sums(outer) | (has_l4_sum ? 0 : MLX5_CQE_L4_OK));
}

static void
describe_headers(const struct delivery *delivery, union cqe *cqe)
{
	const struct frame *frame = delivery->frame;
	bool tunnelled = tir_offloads_in(delivery->tir, delivery->rq)->tunnels &&
			 frame->tunnel != TUNNEL_NONE && frame->ip != NULL;
	struct frame inner;

	if (tunnelled) {
		tunnel_parse_inner(frame, &inner);
		cqe->offloads.packet_info =
			CQE_TUNNELLED | (frame->ip_version == 6 ? CQE_OUTER_IPV6 : 0);
	}
	cqe->plain.hds_ip_ext = CQE_L2_OK;
	if (card_has(delivery->rq->object.context->card, SIM_FEATURE_CHECKSUM))
		cqe->plain.hds_ip_ext |=
			tunnelled ? check_tunnel_sums(frame, &inner) : check_sums(frame);
	cqe->plain.l4_hdr_type_etc = encode_header_types(tunnelled ? &inner : frame);
}

static void
describe_lro(const struct lro_session *session, union cqe *cqe)
{
	cqe->offloads.lro_flags = session->pushed ? CQE_LRO_PUSH : 0;
	cqe->offloads.lro_ttl = session->least_ttl;
	cqe->offloads.lro_window = session->window;
	cqe->offloads.lro_acknowledgement = session->acknowledgement;
	cqe->rss.checksum = lro_payload_sum(session);
	cqe->plain.srqn_uidx = htobe32(session->segments << CQE_LRO_SEGMENTS_SHIFT);
}

static union cqe
describe_frame(const struct delivery *delivery)
{
	const struct frame *frame = delivery->frame;
	const struct queue *rq = delivery->rq;
	enum mini_format format = ((const struct cx5_cq *)rq->cq)->format;
	union cqe cqe = {.words = {0}};

	/* The sum takes time, and nothing asks for it but these formats and Linux's netdev. */
	if (format == MINI_CHECKSUM || format == MINI_CHECKSUM_STRIDE || rq->pd->physical)
		cqe.rss.checksum = frame_sum_from(
			frame, ETH_HLEN + (delivery->vlan_stripped ? VLAN_TAG_BYTES : 0));
	cqe.rss.hash = htobe32(delivery->hash);
	cqe.rss.hash_type = delivery->hash_type;
	describe_headers(delivery, &cqe);
	if (delivery->joined != NULL)
		describe_lro(delivery->joined, &cqe);
	if (delivery->vlan_stripped) {
		cqe.plain.l4_hdr_type_etc |= CQE_VLAN_STRIPPED;
		cqe.plain.vlan_info = htobe16(load_be16(frame->bytes + ETH_HLEN));
	}
	cqe.plain.byte_cnt = htobe32(delivery->length);
	cqe.plain.sop_drop_qpn = htobe32(delivery->tag);
	cqe.plain.imm_inval_pkey = delivery->metadata;
	return cqe;
}

/* Plays the quirk late_lro. Returns whether this CQE is now the one that waits. */
static bool
holds_back(const struct delivery *delivery, const union cqe *cqe)
{
	struct queue *rq = delivery->rq;
	const bool ends_wqe = delivery->first_stride + delivery->strides == rq->receive.strides;

	if (rq->receive.late_turns != 0 && (--rq->receive.late_turns == 0 || ends_wqe)) {
		union cqe late;

		memcpy(&late, rq->receive.late_cqe, sizeof(late));
		rq->receive.late_turns = 0;
		cx5_add_rx_cqe(rq, &late);
	}
	if (delivery->joined == NULL || ends_wqe || rq->receive.late_turns != 0 ||
	    !rq->object.context->card->function->quirks.late_lro)
		return false;
	memcpy(rq->receive.late_cqe, cqe, sizeof(*cqe));
	rq->receive.late_turns = 2;
	return true;
}

void
cx5_write_rx_cqe(const struct delivery *delivery, uint16_t index)
{
	struct queue *rq = delivery->rq;
	union cqe cqe = {.plain.byte_cnt = htobe32(CQE_FILLER)};

	if (delivery->frame != NULL)
		cqe = describe_frame(delivery);
	cqe.plain.srqn_uidx |= htobe32(rq->user_index);
	cqe.plain.wqe_counter = htobe16(index);
	if (rq->receive.strides != 0) {
		cqe.plain.byte_cnt |= htobe32(delivery->strides << CQE_STRIDES_SHIFT);
		cqe.plain.wqe_id = htobe16(index);
		cqe.plain.wqe_counter = htobe16(delivery->first_stride);
	}
	cqe.plain.op_own = MLX5_CQE_RESP_SEND << 4;
	if (rq->receive.strides == 0 || !holds_back(delivery, &cqe))
		cx5_add_rx_cqe(rq, &cqe);
}
