/* SPDX-License-Identifier: BSD-3-Clause */

/* A dma-buf as a GPU's would be: packets name it by addresses that the processor cannot read. */
#ifndef DEVICE_MEMORY_H
#define DEVICE_MEMORY_H

#include "rig.h"
#include "rte_pmd_pinion.h"

struct device_memory {
	int fd;
	size_t size;
	char *area; /* any access here is a segmentation fault */
	char *view; /* the same bytes, as the device's own code would see them */
};

struct device_memory device_memory_new(size_t size);
/* Also maps all of it for the port. */
struct device_memory device_memory_for(const struct port *port, size_t size);
void device_memory_free(struct device_memory *memory);
/* As fill(), for a chain that lies partly or wholly in that memory. */
struct rte_mbuf *fill_through(const struct device_memory *memory, struct stream *stream,
			      struct rte_mbuf *head);
/* Copies a packet's bytes, wherever they lie. */
void read_through(const struct device_memory *memory, const struct rte_mbuf *m, char *frame);
/* Waits for the stream's next frame, wherever its segments lie, and checks it. */
struct rte_mbuf *receive_through(const struct device_memory *memory, struct stream *stream);
/* Returns how many of the port's regions have this owner, and describes the last. */
unsigned int regions_of(const struct port *port, enum rte_pmd_pinion_mr_owner owner,
			struct rte_pmd_pinion_mr *last);
/* Returns the card's own record of a key, which must exist. */
struct sim_key key_on_card(uint32_t lkey);

#endif /* DEVICE_MEMORY_H */
