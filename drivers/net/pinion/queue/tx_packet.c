/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_errno.h>
#include <rte_ip.h>
#include <rte_memcpy.h>
#include <rte_tcp.h>

#include "queue/tx_free.h"
#include "queue/tx_miss.h"
#include "queue/tx_packet.h"
#include "queue/tx_tunnel.h"

/* The other Tx flags only describe the packet. */
#define ALL_REQUESTS                                                                               \
	(RTE_MBUF_F_TX_OFFLOAD_MASK &                                                              \
	 ~(RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IPV6 | PINION_TX_TUNNEL_FLAGS))

/*
 * Returns the length of the longest frame that TSO makes of the packet, less any tag, or 0 if it is
 * unfit.
 */
static uint32_t
measure_tso(const struct pinion_txq *txq, struct pinion_tx_packet *packet)
{
	const struct rte_mbuf *head = packet->head;
	const bool tunnelled = head->ol_flags & txq->offload_flags & PINION_TX_TUNNEL_FLAGS;
	uint32_t before_ip =
		head->l2_len + (tunnelled ? head->outer_l2_len + head->outer_l3_len : 0);
	uint32_t headers = before_ip + head->l3_len + head->l4_len;

	if (head->tso_segsz == 0 ||
	    before_ip < RTE_ETHER_HDR_LEN + (tunnelled ? sizeof(struct rte_ipv4_hdr) : 0) ||
	    head->l3_len < sizeof(struct rte_ipv4_hdr) ||
	    head->l4_len < sizeof(struct rte_tcp_hdr) || headers > PINION_TSO_MAX_HEADERS ||
	    headers > packet->length || packet->length > txq->max_tso)
		return 0;
	/* The card cannot segment a payload of nothing. */
	if (headers < packet->length)
		packet->tso_headers = headers;
	return RTE_MIN(packet->length, headers + head->tso_segsz);
}

static bool
can_be_sent(const struct pinion_txq *txq, struct rte_mbuf *head, struct pinion_tx_packet *packet)
{
	uint64_t requests = head->ol_flags & txq->offload_flags;
	const struct rte_mbuf *m = head;
	uint32_t frame;

	*packet = (struct pinion_tx_packet){
		.head = head, .tag_length = requests & RTE_MBUF_F_TX_VLAN ? RTE_VLAN_HLEN : 0};
	if (head->nb_segs > txq->max_chain ||
	    ((requests & PINION_TX_TUNNEL_FLAGS) &&
	     tx_tunnel_parser(&txq->config->limits, head, requests) > PINION_TX_BY_OFFSETS))
		return false;
	for (uint32_t i = 0; i < head->nb_segs; i++, m = m->next) {
		if (m == NULL)
			return false;
		packet->length += m->data_len;
		packet->external |= RTE_MBUF_HAS_EXTBUF(m) != 0;
	}
	frame = requests & RTE_MBUF_F_TX_TCP_SEG ? measure_tso(txq, packet) : packet->length;
	return frame >= RTE_ETHER_HDR_LEN &&
	       tx_length_fits(txq,
			      RTE_MAX(frame + packet->tag_length, (uint32_t)txq->padded_length));
}

static bool
is_supported(const struct pinion_txq *txq, const struct rte_mbuf *m)
{
	uint64_t requests = m->ol_flags & ALL_REQUESTS;

	if (m->ol_flags & PINION_TX_TUNNEL_FLAGS) {
		if (tx_tunnel_parser(&txq->config->limits, m, m->ol_flags) == PINION_TX_UNSUPPORTED)
			return false;
	} else if (requests & RTE_MBUF_F_TX_OUTER_IP_CKSUM) {
		return false;
	}
	/* UDP's value has TCP's bit, and also that of SCTP. */
	if ((requests & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_UDP_CKSUM)
		requests &= ~RTE_MBUF_F_TX_SCTP_CKSUM;
	return (requests & ~txq->offload_flags) == 0;
}

uint16_t
pinion_tx_prepare(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	for (uint16_t i = 0; i < count; i++) {
		bool supported = is_supported(queue, packets[i]);
		struct pinion_tx_packet packet;

		if (!supported || !can_be_sent(queue, packets[i], &packet)) {
			rte_errno = supported ? EINVAL : ENOTSUP;
			return i;
		}
	}
	return count;
}

static enum pinion_tx_outcome
drop(struct pinion_txq *txq, struct rte_mbuf *head, enum pinion_counter reason)
{
	pinion_count_loss(&txq->counters, txq->config, PINION_TX, txq->index, reason, 1);
	tx_free_soon(txq, head);
	return PINION_TX_DROPPED;
}

enum pinion_tx_outcome
pinion_tx_check_packet(struct pinion_txq *txq, struct rte_mbuf *head,
		       struct pinion_tx_packet *packet)
{
	return likely(can_be_sent(txq, head, packet)) ? PINION_TX_READY :
							drop(txq, head, PINION_BAD_PACKETS);
}

/* Returns the pool that owns an mbuf's data, or NULL. */
static const struct rte_mempool *
data_pool(struct rte_mbuf *m)
{
	const struct rte_mbuf *owner;

	if (!RTE_MBUF_HAS_EXTBUF(m))
		return RTE_MBUF_CLONED(m) ? rte_mbuf_from_indirect(m)->pool : m->pool;
	if (RTE_MBUF_HAS_PINNED_EXTBUF(m))
		return m->pool;
	/* A clone of a pinned buffer has its shared info inside the mbuf that owns it. */
	owner = m->shinfo->fcb_opaque;
	if ((uintptr_t)m->shinfo - (uintptr_t)owner - sizeof(*owner) <= UINT16_MAX &&
	    (uintptr_t)owner % RTE_CACHE_LINE_MIN_SIZE == 0 && owner->shinfo == m->shinfo &&
	    owner->buf_addr == m->buf_addr)
		return owner->pool;
	return NULL;
}

/* Adds a data segment for each MR that the buffer lies in. Returns how many bytes they cover. */
static uint32_t
add_data_segs(const struct pinion_txq *txq, struct pinion_tx_packet *packet, uintptr_t address,
	      uint32_t length, uint32_t max_count)
{
	uint32_t done = 0;

	while (done < length && packet->count < max_count) {
		const struct pinion_mr_range *range = pinion_mr_table_find(
			txq->mr_table, address + done, length - done, PINION_MR_UNREADABLE);
		uint32_t piece = length - done;

		if (unlikely(range == NULL)) {
			range = pinion_mr_table_find(txq->mr_table, address + done, 1,
						     PINION_MR_UNREADABLE);
			if (range == NULL)
				break;
			piece = RTE_MIN((uintptr_t)piece, range->end - (address + done));
		}
		tx_set_data_seg(&packet->segments[packet->count++], address + done, piece,
				range->lkey);
		done += piece;
	}
	return done;
}

/*
 * Adds a data segment for room in the bounce ring, which the caller fills. Returns NULL if the ring
 * is full.
 */
static char *
reserve_bounce(const struct pinion_txq *txq, struct pinion_tx_packet *packet, uint32_t length)
{
	uint32_t head = packet->bounce_head, mask = txq->bounce_size - 1;
	uint32_t before_wrap = txq->bounce_size - (head & mask);
	char *copy;

	if (length > before_wrap)
		head += before_wrap;
	if (head + length - txq->bounce_done > txq->bounce_size)
		return NULL;
	copy = txq->bounce + (head & mask);
	tx_set_data_seg(&packet->segments[packet->count++], (uintptr_t)copy, length,
			txq->bounce_lkey);
	packet->bounce_head = RTE_ALIGN_CEIL(head + length, RTE_CACHE_LINE_SIZE);
	packet->copied = true;
	return copy;
}

static enum pinion_tx_outcome
drop_for_want_of_lkey(struct pinion_txq *txq, const struct pinion_tx_packet *packet)
{
	txq->counters.total[PINION_LKEY_MISSES]++;
	return drop(txq, packet->head, PINION_NO_LKEY_PACKETS);
}

/*
 * Drops the packet unless the processor may read these bytes of it, as far as the cache knows.
 * Bytes for which this burst has found an lkey were queued before any unmap, and are still sent.
 */
static enum pinion_tx_outcome
check_readable(struct pinion_txq *txq, const struct pinion_tx_packet *packet, uintptr_t address,
	       uint32_t length, bool had_lkey)
{
	unsigned int reasons;

	/* The table comes first, as a range enters the other set before it leaves the table. */
	if (unlikely(pinion_mr_table_has_unreadable(txq->mr_table, address, length)))
		return drop(txq, packet->head, PINION_UNREADABLE_PACKETS);
	reasons = pinion_no_copy_reasons(&pinion_mr_shared_of(txq->mr_table)->no_copy, address,
					 length);
	if (likely(reasons == 0))
		return PINION_TX_READY;
	if (reasons == PINION_NO_COPY_CHANGING)
		return PINION_TX_MUST_WAIT;
	/* An unmapped range that has an lkey again is in use, as a pool. */
	if (reasons == PINION_NO_COPY_UNMAPPED &&
	    (had_lkey || pinion_mr_table_lookup(txq->mr_table, address, length) != NULL))
		return PINION_TX_READY;
	pinion_tx_report_miss(txq, address, NULL);
	return drop_for_want_of_lkey(txq, packet);
}

/* Does that for the first bytes of the packet, which the caller is to copy whatever their lkey. */
static enum pinion_tx_outcome
check_front_readable(struct pinion_txq *txq, const struct pinion_tx_packet *packet, uint32_t length,
		     bool had_lkeys)
{
	enum pinion_tx_outcome outcome = PINION_TX_READY;

	for (const struct rte_mbuf *m = packet->head; length > 0 && outcome == PINION_TX_READY;
	     m = m->next) {
		uint32_t part = RTE_MIN(length, (uint32_t)m->data_len);

		if (part > 0 && RTE_MBUF_HAS_EXTBUF(m))
			outcome = check_readable(txq, packet, rte_pktmbuf_mtod(m, uintptr_t), part,
						 had_lkeys);
		length -= part;
	}
	return outcome;
}

/*
 * Adds an mbuf's data from an offset on, and keeps a data segment free for each mbuf that follows.
 */
static enum pinion_tx_outcome
add_data(struct pinion_txq *txq, struct pinion_tx_packet *packet, struct rte_mbuf *m,
	 uint32_t offset, uint32_t following)
{
	const struct rte_mempool *pool;
	uintptr_t address = rte_pktmbuf_mtod_offset(m, uintptr_t, offset);
	uint32_t length = m->data_len - offset, first = packet->count;
	uint32_t covered =
		add_data_segs(txq, packet, address, length, packet->max_count - following);
	bool lacks_lkey = packet->count < packet->max_count - following;
	enum pinion_verdict verdict = PINION_VERDICT_COPY;
	enum pinion_tx_outcome outcome;
	char *copy;

	/*
	 * An empty mbuf ends here without a data segment, as the card would read a length of 0 as 2
	 * GiB.
	 */
	if (likely(covered == length))
		return PINION_TX_READY;
	packet->count = first;
	pool = data_pool(m);
	pinion_tx_report_miss(txq, address + covered, pool);
	/*
	 * A pinned pool is about to be registered, and the processor may be unable to copy from it.
	 */
	if (pool != NULL && RTE_MBUF_HAS_EXTBUF(m) && lacks_lkey)
		verdict = pinion_tx_verdict(txq, pool);
	if (verdict == PINION_VERDICT_WAIT)
		return PINION_TX_MUST_WAIT;
	if (verdict == PINION_VERDICT_DROP || txq->bounce == NULL)
		return drop_for_want_of_lkey(txq, packet);
	outcome = check_readable(txq, packet, address, length, false);
	if (outcome != PINION_TX_READY)
		return outcome;
	copy = reserve_bounce(txq, packet, length);
	if (copy == NULL)
		return PINION_TX_MUST_WAIT;
	rte_memcpy(copy, (const void *)address, length);
	packet->missed = true;
	return PINION_TX_READY;
}

/* Whoever writes the WQE reads these, be it a direct path or the provider. */
static uint32_t
bytes_always_read(const struct pinion_txq *txq, const struct pinion_tx_packet *packet)
{
	const struct pinion_caps *caps = &txq->config->device->caps;

	return RTE_MIN(packet->length,
		       caps->min_inline > 0 ? PINION_INLINE_HEADER : caps->contiguous_header);
}

enum pinion_tx_outcome
pinion_tx_gather(struct pinion_txq *txq, struct pinion_tx_packet *packet, uint32_t offset)
{
	enum pinion_tx_outcome outcome = PINION_TX_READY;
	struct rte_mbuf *m = packet->head;

	packet->bounce_head = txq->bounce_head;
	for (uint32_t left = m->nb_segs, inlined = offset; left > 0 && outcome == PINION_TX_READY;
	     left--, m = m->next) {
		uint32_t skipped = RTE_MIN(inlined, (uint32_t)m->data_len);

		inlined -= skipped;
		outcome = add_data(txq, packet, m, skipped, left - 1);
	}
	if (unlikely(packet->external) && outcome == PINION_TX_READY)
		return check_front_readable(
			txq, packet, RTE_MAX(offset, bytes_always_read(txq, packet)), offset == 0);
	return outcome;
}

enum pinion_tx_outcome
pinion_tx_gather_with_front(struct pinion_txq *txq, struct pinion_tx_packet *packet, uint32_t front)
{
	enum pinion_tx_outcome outcome = pinion_tx_gather(txq, packet, 0);
	const struct rte_mbuf *m = packet->head, *first = m;
	char *copy;

	if (outcome != PINION_TX_READY)
		return outcome;
	while (first->data_len == 0)
		first = first->next;
	if (likely(first->data_len >= front))
		return outcome;
	/*
	 * A short first mbuf is rare enough to copy the whole packet, which needs no further data
	 * segment.
	 */
	if (txq->bounce == NULL)
		return drop(txq, packet->head, PINION_BAD_PACKETS);
	outcome = check_front_readable(txq, packet, packet->length, false);
	if (outcome != PINION_TX_READY)
		return outcome;
	packet->count = 0;
	packet->bounce_head = txq->bounce_head;
	copy = reserve_bounce(txq, packet, packet->length);
	if (copy == NULL)
		return PINION_TX_MUST_WAIT;
	for (uint32_t left = m->nb_segs; left > 0; left--, m = m->next) {
		rte_memcpy(copy, rte_pktmbuf_mtod(m, const void *), m->data_len);
		copy += m->data_len;
	}
	return PINION_TX_READY;
}

void
pinion_tx_commit_packet(struct pinion_txq *txq, const struct pinion_tx_packet *packet,
			uint32_t slots)
{
	uint64_t *total = txq->counters.total;

	if (unlikely(packet->copied)) {
		total[PINION_LKEY_MISSES] += packet->missed;
		total[PINION_COPIED_PACKETS]++;
		txq->bounce_head = packet->bounce_head;
	}
	tx_commit(txq, slots, slots, 1, packet->length + packet->tag_length);
	if (packet->copied || packet->external || !tx_is_simple(packet->head, txq->bulk_pool))
		tx_hurry(txq);
	if (packet->inlined) {
		tx_free_soon(txq, packet->head);
	} else {
		*tx_mbufs_at(txq, txq->head++) = packet->head;
		tx_mark_mixed(txq);
	}
	/* The statistics count what goes on the wire. */
	if (packet->tso_headers != 0) {
		uint64_t further =
			(packet->length - packet->tso_headers - 1) / packet->head->tso_segsz;

		total[PINION_PACKETS] += further;
		total[PINION_BYTES] += further * (packet->tso_headers + packet->tag_length);
	}
}
