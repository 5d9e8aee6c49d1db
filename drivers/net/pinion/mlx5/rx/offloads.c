/* SPDX-License-Identifier: BSD-3-Clause */

/* What a received mbuf says of its packet: type, checksums, hash, VLAN tag, mark and time. */

#include <string.h>

#include <rte_errno.h>
#include <rte_mbuf_dyn.h>

#include "device/log.h"
#include "port/port.h"
#include "queue/rxq.h"

#define MBUF_OFFSET(member)                                                                        \
	(offsetof(struct rte_mbuf, member) - offsetof(struct rte_mbuf, data_off))
#define SAME_PLACE(ours, theirs) (offsetof(struct pinion_rx_fields, ours) == MBUF_OFFSET(theirs))

_Static_assert(SAME_PLACE(ol_flags, ol_flags) && SAME_PLACE(packet_type, packet_type) &&
		       SAME_PLACE(pkt_len, pkt_len) && SAME_PLACE(data_len, data_len) &&
		       SAME_PLACE(rss, hash.rss) && sizeof(struct pinion_rx_fields) == 32,
	       "struct pinion_rx_fields must mirror the mbuf");

/* In byte 29 of a completion. */
#define CQE_VLAN_STRIPPED 0x01

/* A completion's L4 types. The card has three for TCP, by what the segment acknowledges. */
enum {
	L4_NONE,
	L4_TCP,
	L4_UDP,
	L4_TCP_EMPTY_ACK,
	L4_TCP_ACK
};

static uint32_t
packet_type(unsigned int kind)
{
	unsigned int l3 = kind & 3, l4 = kind >> 2 & 7, fragment = kind >> 5 & 1;
	uint32_t type = RTE_PTYPE_L2_ETHER;

	if (l3 == MLX5_CQE_L3_HDR_TYPE_IPV4)
		type |= RTE_PTYPE_L3_IPV4_EXT_UNKNOWN;
	else if (l3 == MLX5_CQE_L3_HDR_TYPE_IPV6)
		type |= RTE_PTYPE_L3_IPV6_EXT_UNKNOWN;
	else
		return type;
	if (fragment)
		return type | RTE_PTYPE_L4_FRAG;
	if (l4 == L4_TCP || l4 == L4_TCP_EMPTY_ACK || l4 == L4_TCP_ACK)
		return type | RTE_PTYPE_L4_TCP;
	return type | (l4 == L4_UDP ? RTE_PTYPE_L4_UDP : RTE_PTYPE_L4_NONFRAG);
}

/* The card only vouches for good checksums. It is also silent on headers that it cannot follow. */
static uint64_t
checksum_flags(unsigned int kind, uint64_t offloads)
{
	uint64_t flags = 0;

	if ((offloads & RTE_ETH_RX_OFFLOAD_IPV4_CKSUM) && (kind & PINION_RX_KIND_L3_OK))
		flags |= RTE_MBUF_F_RX_IP_CKSUM_GOOD;
	if ((offloads & (RTE_ETH_RX_OFFLOAD_TCP_CKSUM | RTE_ETH_RX_OFFLOAD_UDP_CKSUM)) &&
	    (kind & PINION_RX_KIND_L4_OK))
		flags |= RTE_MBUF_F_RX_L4_CKSUM_GOOD;
	return flags;
}

void
pinion_rx_prepare_fields(struct pinion_rxq *rxq)
{
	const struct pinion_port *port = rxq->port;
	struct rte_mbuf model = {
		.data_off = rxq->segments[0].offset,
		.refcnt = 1,
		.nb_segs = 1,
		.port = port->data->port_id,
	};

	/* A running burst may be reading: only the flags differ from before, and they are one
	 * store. */
	for (unsigned int kind = 0; kind < PINION_RX_KINDS; kind++) {
		struct pinion_rx_fields *fields = &rxq->fields[kind];
		uint64_t flags =
			rxq->segments[0].ol_flags | checksum_flags(kind, pinion_rxq_offloads(rxq));

		/* A verbs completion has no hash, and no type that can be relied on. */
		fields->packet_type = port->direct ? packet_type(kind) : RTE_PTYPE_UNKNOWN;
		memcpy(&fields->rearm_data,
		       RTE_PTR_ADD(&model, offsetof(struct rte_mbuf, data_off)),
		       sizeof(fields->rearm_data));
		if (pinion_rss_hashes(port->steering.rss.types, fields->packet_type))
			flags |= RTE_MBUF_F_RX_RSS_HASH;
		__atomic_store_n(&fields->ol_flags, flags, __ATOMIC_RELAXED);
	}
}

void
pinion_rx_want_extras(struct pinion_rxq *rxq, enum pinion_rx_extra extras)
{
	__atomic_fetch_or(&rxq->extras, extras, __ATOMIC_SEQ_CST);
}

int
pinion_rx_prepare_extras(struct pinion_rxq *rxq)
{
	uint64_t offloads = pinion_rxq_offloads(rxq);

	rxq->extras = offloads & RTE_ETH_RX_OFFLOAD_VLAN_STRIP ? PINION_RX_VLAN : 0;
	memset(&rxq->block_title, 0, sizeof(rxq->block_title));
	if (!(offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP))
		return 0;
	rxq->extras |= PINION_RX_TIMESTAMP;
	if (rte_mbuf_dyn_rx_timestamp_register(&rxq->timestamp_offset, &rxq->timestamp_flag) == 0)
		return 0;
	PINION_LOG(ERR, rxq->port->data->name, "mbufs have no room for a timestamp: %s",
		   rte_strerror(rte_errno));
	return -rte_errno;
}

int
pinion_rx_update_vlan_strip(struct pinion_rxq *rxq)
{
	struct ibv_wq_attr attr = {.attr_mask = IBV_WQ_ATTR_FLAGS,
				   .flags_mask = IBV_WQ_FLAGS_CVLAN_STRIPPING};
	int ret;

	if (rxq->wq == NULL)
		return 0;
	if (pinion_rxq_offloads(rxq) & RTE_ETH_RX_OFFLOAD_VLAN_STRIP) {
		pinion_rx_want_extras(rxq, PINION_RX_VLAN);
		attr.flags = IBV_WQ_FLAGS_CVLAN_STRIPPING;
	}
	/* The firmware changes no queue that is in reset. Such a one catches up when it starts. */
	if (rxq->wq->state != IBV_WQS_RDY || rxq->strips == (attr.flags != 0))
		return 0;
	ret = -ibv_modify_wq(rxq->wq, &attr);
	if (ret == 0)
		rxq->strips = attr.flags != 0;
	else
		PINION_LOG(ERR, rxq->port->data->name,
			   "cannot change VLAN stripping on Rx queue %u: %s", rxq->index,
			   strerror(-ret));
	return ret;
}

static __rte_always_inline uint64_t
flow_flags(struct rte_mbuf *m, const struct mlx5_cqe64 *cqe)
{
	uint32_t tag = rte_be_to_cpu_32(cqe->sop_drop_qpn) & PINION_TAG_FLAG;
	/* The kind does not tell which rule took the packet, but without a hash the field is 0. */
	uint64_t flags = m->hash.rss != 0 ? RTE_MBUF_F_RX_RSS_HASH : 0;

	if (tag == 0)
		return flags;
	if (tag == PINION_TAG_FLAG)
		return flags | RTE_MBUF_F_RX_FDIR;
	m->hash.fdir.hi = tag - 1;
	return flags | RTE_MBUF_F_RX_FDIR | RTE_MBUF_F_RX_FDIR_ID;
}

void
pinion_rx_add_extras(const struct pinion_rxq *rxq, struct rte_mbuf **packets, uint32_t count,
		     const struct mlx5_cqe64 *cqe, size_t step)
{
	unsigned int extras = __atomic_load_n(&rxq->extras, __ATOMIC_RELAXED);

	for (size_t i = 0; i < count; i++, cqe += step) {
		struct rte_mbuf *m = packets[i];
		uint64_t flags = m->ol_flags;

		if (cqe->l4_hdr_type_etc & CQE_VLAN_STRIPPED) {
			flags |= RTE_MBUF_F_RX_VLAN | RTE_MBUF_F_RX_VLAN_STRIPPED;
			m->vlan_tci = rte_be_to_cpu_16(cqe->vlan_info);
		}
		if (extras & PINION_RX_FLOW)
			flags = (flags & ~RTE_MBUF_F_RX_RSS_HASH) | flow_flags(m, cqe);
		if (extras & PINION_RX_TIMESTAMP) {
			*RTE_MBUF_DYNFIELD(m, rxq->timestamp_offset, rte_mbuf_timestamp_t *) =
				rte_be_to_cpu_64(cqe->timestamp);
			flags |= rxq->timestamp_flag;
		}
		m->ol_flags = flags;
	}
}
