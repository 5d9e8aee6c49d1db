/* SPDX-License-Identifier: BSD-3-Clause */

/* The rarer parts of the Rx burst: pools with several keys or external buffers, and errors. */

#include "pinion_rx.h"

/* A queue uses only its pool's own windows, which cannot change while it runs. */
static const struct pinion_mr_window *
find_window(const struct pinion_rxq *rxq, uintptr_t address)
{
	const struct pinion_mr_window *window = rxq->windows;

	for (uint32_t count = rxq->window_count; count > 1; count -= count / 2)
		if (window[count / 2].start <= address)
			window += count / 2;
	return window;
}

void
pinion_rx_write_descriptors(struct pinion_rxq *rxq, uint32_t slot, uint32_t count)
{
	const struct pinion_mr_window *window = rxq->windows;
	rte_be32_t room = rte_cpu_to_be_32(rxq->room);

	for (uint32_t end = slot + count; slot < end; slot++) {
		uintptr_t address = (uintptr_t)rxq->mbufs[slot]->buf_addr + rxq->headroom;

		/* A buffer in no window gets a key that does not cover it, so the card objects. */
		if (address < window->start || address >= window->end)
			window = find_window(rxq, address);
		rxq->wqes[slot] = (struct mlx5_wqe_data_seg){
			.byte_count = room,
			.lkey = window->key,
			.addr = rte_cpu_to_be_64(address),
		};
	}
}

bool
pinion_rx_refill_any(struct pinion_rxq *rxq, uint32_t slot, uint32_t count)
{
	if (rte_mempool_get_bulk(rxq->mp, (void **)&rxq->mbufs[slot], count) < 0)
		return false;
	pinion_rx_write_descriptors(rxq, slot, count);
	return true;
}

bool
pinion_rx_take_error(struct pinion_rxq *rxq)
{
	const volatile struct mlx5_err_cqe *cqe =
		(const volatile void *)pinion_cq_at(&rxq->cq, rxq->cq.index);
	uint8_t syndrome = cqe->syndrome;

	rxq->counters.total[PINION_BAD_PACKETS]++;
	/* These stop the queue. After any other, such as an overlong frame, the card goes on. */
	if (syndrome == MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR ||
	    syndrome == MLX5_CQE_SYNDROME_LOCAL_PROT_ERR ||
	    syndrome == MLX5_CQE_SYNDROME_WR_FLUSH_ERR) {
		rxq->syndrome = syndrome;
		return false;
	}
	__atomic_store_n(&rxq->frame_syndrome, syndrome, __ATOMIC_RELAXED);
	rte_mbuf_raw_free(rxq->mbufs[rxq->taken++ & (rxq->cq.size - 1)]);
	rxq->cq.index++;
	return true;
}
