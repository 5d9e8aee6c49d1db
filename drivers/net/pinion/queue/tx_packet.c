/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Checks any one packet, and finds keys for its data: a chain, a buffer that spans keys or has
 * none. What cannot be sent is dropped and counted here, so that it never holds up its neighbours.
 */

#include <rte_errno.h>
#include <rte_ip.h>
#include <rte_memcpy.h>
#include <rte_tcp.h>

#include "mlx5/tx/wqe.h"
#include "port/port.h"

#define TUNNEL_FLAGS                                                                               \
	(RTE_MBUF_F_TX_OUTER_IPV4 | RTE_MBUF_F_TX_OUTER_IPV6 | RTE_MBUF_F_TX_TUNNEL_MASK)
/* The other Tx flags only describe the packet. */
#define ALL_REQUESTS                                                                               \
	(RTE_MBUF_F_TX_OFFLOAD_MASK & ~(RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IPV6 | TUNNEL_FLAGS))

/* Returns the length of the longest frame that comes of it, less any tag, or 0. */
static uint32_t
measure_tso(const struct pinion_txq *txq, struct pinion_tx_packet *packet)
{
	const struct rte_mbuf *head = packet->head;
	uint32_t headers = head->l2_len + head->l3_len + head->l4_len;

	if (head->tso_segsz == 0 || head->l2_len < RTE_ETHER_HDR_LEN ||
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
	uint64_t requests = head->ol_flags & txq->requests;
	const struct rte_mbuf *m = head;
	uint32_t frame;

	*packet = (struct pinion_tx_packet){
		.head = head, .tag_length = requests & RTE_MBUF_F_TX_VLAN ? RTE_VLAN_HLEN : 0};
	if (head->nb_segs > txq->max_chain)
		return false;
	for (uint32_t i = 0; i < head->nb_segs; i++, m = m->next) {
		if (m == NULL)
			return false;
		packet->length += m->data_len;
		packet->external |= RTE_MBUF_HAS_EXTBUF(m) != 0;
	}
	frame = requests & RTE_MBUF_F_TX_TCP_SEG ? measure_tso(txq, packet) : packet->length;
	return frame >= RTE_ETHER_HDR_LEN && tx_length_fits(txq, frame + packet->tag_length);
}

static bool
is_supported(const struct pinion_txq *txq, uint64_t flags)
{
	uint64_t requests = flags & ALL_REQUESTS;

	/* The card would work on the outer headers. */
	if ((flags & TUNNEL_FLAGS) && (requests & ~RTE_MBUF_F_TX_VLAN))
		return false;
	/* UDP's value has TCP's bit, and also that of SCTP. */
	if ((requests & RTE_MBUF_F_TX_L4_MASK) == RTE_MBUF_F_TX_UDP_CKSUM)
		requests &= ~RTE_MBUF_F_TX_SCTP_CKSUM;
	return (requests & ~txq->requests) == 0;
}

uint16_t
pinion_tx_prepare(void *queue, struct rte_mbuf **packets, uint16_t count)
{
	for (uint16_t i = 0; i < count; i++) {
		bool supported = is_supported(queue, packets[i]->ol_flags);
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
	txq->counters.total[reason]++;
	*tx_mbufs_at(txq, txq->head++) = head;
	tx_mark_mixed(txq);
	return PINION_TX_DROPPED;
}

enum pinion_tx_outcome
pinion_tx_measure(struct pinion_txq *txq, struct rte_mbuf *head, struct pinion_tx_packet *packet)
{
	return likely(can_be_sent(txq, head, packet)) ? PINION_TX_READY :
							drop(txq, head, PINION_BAD_PACKETS);
}

/* The pool that owns an mbuf's data, or NULL. */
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

/* Whether this burst is a secondary process's. Asking EAL would be a call out of the driver. */
static bool
has_guest(const struct pinion_txq *txq)
{
	const struct pinion_gate *gate = &txq->port->gates->at[PINION_TX][txq->index];

	return __atomic_load_n(&gate->tickets[PINION_USER], __ATOMIC_RELAXED) != 0;
}

static void
report_miss(struct pinion_txq *txq, uintptr_t address, const struct rte_mempool *pool)
{
	uint32_t reported = txq->misses_reported;
	uint32_t waiting = reported - __atomic_load_n(&txq->misses_served, __ATOMIC_ACQUIRE);

	/* A miss that finds no room will happen again. One for each page is enough. */
	if (waiting == PINION_MISSES ||
	    (waiting > 0 &&
	     (txq->misses[(reported - 1) % PINION_MISSES].address ^ address) < RTE_PGSIZE_4K))
		return;
	txq->misses[reported % PINION_MISSES] =
		(struct pinion_tx_miss){address, pool, has_guest(txq)};
	__atomic_store_n(&txq->misses_reported, reported + 1, __ATOMIC_RELEASE);
}

/* Once any pool has been freed, a new one may stand where the refused one did. */
static bool
is_refused(const struct pinion_txq *txq, const struct rte_mempool *pool)
{
	const uint64_t *pools_freed = &txq->port->adapter->mr_stats.pools_freed;

	return __atomic_load_n(&txq->pools_freed, __ATOMIC_ACQUIRE) ==
		       __atomic_load_n(pools_freed, __ATOMIC_RELAXED) &&
	       tx_pool_was_refused(txq, pool);
}

/* Points at a buffer, in as many pieces as it has keys. Returns how far it came. */
static uint32_t
point_at(const struct pinion_txq *txq, struct pinion_tx_packet *packet, uintptr_t address,
	 uint32_t length, uint32_t max_count)
{
	uint32_t done = 0;

	while (done < length && packet->count < max_count) {
		const struct pinion_mr_range *window =
			pinion_mr_table_lookup(txq->keys, address + done, length - done);
		uint32_t piece = length - done;

		if (unlikely(window == NULL)) {
			window = pinion_mr_table_lookup(txq->keys, address + done, 1);
			if (window == NULL)
				break;
			piece = RTE_MIN((uintptr_t)piece, window->end - (address + done));
		}
		tx_set_pointer(&packet->segments[packet->count++], address + done, piece,
			       window->lkey);
		done += piece;
	}
	return done;
}

/* Adds a pointer to room in the bounce ring, for the caller to fill. NULL if the ring is full. */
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
	tx_set_pointer(&packet->segments[packet->count++], (uintptr_t)copy, length,
		       txq->bounce_key);
	packet->bounce_head = RTE_ALIGN_CEIL(head + length, RTE_CACHE_LINE_SIZE);
	packet->copied = true;
	return copy;
}

/* Adds an mbuf's data from an offset on, and leaves a pointer for each mbuf that follows. */
static enum pinion_tx_outcome
add_data(struct pinion_txq *txq, struct pinion_tx_packet *packet, struct rte_mbuf *m,
	 uint32_t offset, uint32_t following)
{
	const struct rte_mempool *pool;
	uintptr_t address = rte_pktmbuf_mtod_offset(m, uintptr_t, offset);
	uint32_t length = m->data_len - offset, first = packet->count;
	uint32_t keyed = point_at(txq, packet, address, length, packet->max_count - following);
	bool out_of_keys = packet->count < packet->max_count - following;
	char *copy;

	/* That includes an empty mbuf, whose length the card would take for 2 GiB. */
	if (likely(keyed == length))
		return PINION_TX_READY;
	packet->count = first;
	pool = data_pool(m);
	report_miss(txq, address + keyed, pool);
	/* A pinned pool is about to get its keys, and the processor may be unable to read it. */
	if (pool != NULL && RTE_MBUF_HAS_EXTBUF(m) && out_of_keys && !is_refused(txq, pool))
		return PINION_TX_MUST_WAIT;
	if (txq->bounce == NULL) {
		txq->counters.total[PINION_KEY_MISSES]++;
		return drop(txq, packet->head, PINION_NO_KEY_PACKETS);
	}
	copy = reserve_bounce(txq, packet, length);
	if (copy == NULL)
		return PINION_TX_MUST_WAIT;
	rte_memcpy(copy, (const void *)address, length);
	packet->missed = true;
	return PINION_TX_READY;
}

enum pinion_tx_outcome
pinion_tx_gather(struct pinion_txq *txq, struct pinion_tx_packet *packet, uint32_t offset)
{
	enum pinion_tx_outcome outcome = PINION_TX_READY;
	struct rte_mbuf *m = packet->head;

	packet->bounce_head = txq->bounce_head;
	for (uint32_t left = m->nb_segs; left > 0 && outcome == PINION_TX_READY;
	     left--, m = m->next) {
		uint32_t skipped = RTE_MIN(offset, (uint32_t)m->data_len);

		offset -= skipped;
		outcome = add_data(txq, packet, m, skipped, left - 1);
	}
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
	/* This is rare enough to copy all of it, which needs no further pointer. */
	if (txq->bounce == NULL)
		return drop(txq, packet->head, PINION_BAD_PACKETS);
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
pinion_tx_keep(struct pinion_txq *txq, const struct pinion_tx_packet *packet, uint32_t blocks)
{
	uint64_t *total = txq->counters.total;

	if (unlikely(packet->copied)) {
		total[PINION_KEY_MISSES] += packet->missed;
		total[PINION_COPIED_PACKETS]++;
		txq->bounce_head = packet->bounce_head;
	}
	*tx_mbufs_at(txq, txq->head) = packet->head;
	tx_commit(txq, blocks, 1, packet->length + packet->tag_length);
	tx_mark_mixed(txq);
	/* The statistics count what goes on the wire. */
	if (packet->tso_headers != 0) {
		uint64_t further =
			(packet->length - packet->tso_headers - 1) / packet->head->tso_segsz;

		total[PINION_PACKETS] += further;
		total[PINION_BYTES] += further * (packet->tso_headers + packet->tag_length);
	}
}
