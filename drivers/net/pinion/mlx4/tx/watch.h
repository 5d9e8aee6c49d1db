/* SPDX-License-Identifier: BSD-3-Clause */

/* What other threads may learn of a ConnectX-3's SQ. These are operations of the queue. */
#ifndef PINION_MLX4_TX_WATCH_H
#define PINION_MLX4_TX_WATCH_H

#include "queue/txq.h"

struct pinion_tx_progress pinion_mlx4_tx_progress(struct pinion_txq *base);
bool pinion_mlx4_tx_holds_lkey(const struct pinion_mr_reader *reader, rte_be32_t lkey);
struct pinion_tx_amount pinion_mlx4_tx_count_from(const struct pinion_txq *base, uint32_t wqebb);

#endif /* PINION_MLX4_TX_WATCH_H */
