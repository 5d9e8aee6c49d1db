/* SPDX-License-Identifier: BSD-3-Clause */

/**
 * @file
 * Control over the memory that a Pinion port may reach.
 *
 * Any thread of the primary process may call these functions. They take locks and make system
 * calls, so they do not belong in a packet loop, nor in a memory event callback.
 *
 * Each returns a negative errno on failure: -ENODEV for no such port, -ENOTSUP for a port of
 * another driver, -EINVAL for a bad argument, -EDQUOT when mr_budget is used up, and otherwise
 * the kernel's own.
 */
#ifndef RTE_PMD_PINION_H
#define RTE_PMD_PINION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ibv_context;
struct ibv_mr;
struct ibv_pd;
struct rte_mempool;

/** A protection domain (PD) on the port's verbs context. */
struct rte_pmd_pinion_pd {
	struct ibv_pd *verbs; /**< NULL for one made through DevX. */
	uint32_t number;      /**< As an argument, read only if verbs is NULL. */
};

/** Whose end ends a region. */
enum rte_pmd_pinion_mr_owner {
	RTE_PMD_PINION_MR_POOL,	       /**< One or more mempools. */
	RTE_PMD_PINION_MR_MAP,	       /**< A call of rte_dev_dma_map(). */
	RTE_PMD_PINION_MR_HEAP,	       /**< A page of a DPDK heap that was sent from. */
	RTE_PMD_PINION_MR_QUEUE,       /**< A Tx queue's bounce ring. */
	RTE_PMD_PINION_MR_RETIRED,     /**< Nobody, but a descriptor still names its key. */
	RTE_PMD_PINION_MR_DMABUF,      /**< A call of rte_pmd_pinion_dmabuf_map(). */
	RTE_PMD_PINION_MR_APPLICATION, /**< A call of rte_pmd_pinion_mr_attach(). */
	RTE_PMD_PINION_MR_GRANT,       /**< A call of rte_pmd_pinion_pool_grant(). */
};

/** A registered region. */
struct rte_pmd_pinion_mr {
	void *addr;
	size_t length;
	uint32_t lkey;
	uint32_t rkey;
	uint32_t access; /**< IBV_ACCESS_LOCAL_WRITE, _REMOTE_WRITE and _REMOTE_READ. */
	uint32_t pd_number;
	enum rte_pmd_pinion_mr_owner owner;
	uint32_t users; /**< For pools, their references; otherwise 1, or 0 once retired. */
	char name[32];	/**< Of a pool or queue that owns it. */
};

#define RTE_PMD_PINION_MR_CHANGE_RANGE (1u << 0)
#define RTE_PMD_PINION_MR_CHANGE_ACCESS (1u << 1)
#define RTE_PMD_PINION_MR_CHANGE_PD (1u << 2)

/** What rte_pmd_pinion_mr_reregister() is to change. */
struct rte_pmd_pinion_mr_change {
	uint32_t flags; /**< RTE_PMD_PINION_MR_CHANGE_*: which of the others count. */
	uint32_t access;
	void *addr;
	size_t length;
	const struct rte_pmd_pinion_pd *pd; /**< NULL for the port's own. */
};

/** Registers a pool ahead of use, or adds a reference to it. Freeing the pool drops them all. */
int rte_pmd_pinion_pool_register(uint16_t port_id, struct rte_mempool *mp);

/** Drops a reference of rte_pmd_pinion_pool_register(), or returns -ENOENT if there is none. */
int rte_pmd_pinion_pool_release(uint16_t port_id, struct rte_mempool *mp);

/**
 * Gives the pool's buffers remote rights, in place of any earlier ones. They get MRs of their own
 * in the port's PD, which cover the pinned buffers, or else the chunks with their mbufs, to the
 * byte. Freeing the pool, unmapping its memory or closing the port ends the grant.
 *
 * @param access
 *   As for ibv_reg_mr(). Without a remote right in it, the grant ends.
 */
int rte_pmd_pinion_pool_grant(uint16_t port_id, struct rte_mempool *mp, uint32_t access);

/** Finds the key that the port would send a range with, or returns -ENOENT if no one key fits. */
int rte_pmd_pinion_mr_lookup(uint16_t port_id, const void *addr, size_t length, uint32_t *lkey);

/**
 * Describes a region that has all of a range, and at least these rights, or returns -ENOENT. Ask
 * for a remote right to get an rkey that is good for it.
 */
int rte_pmd_pinion_mr_query(uint16_t port_id, const void *addr, size_t length, uint32_t access,
			    struct rte_pmd_pinion_mr *region);

/** Describes up to max regions, and returns how many there are. */
int rte_pmd_pinion_mr_list(uint16_t port_id, struct rte_pmd_pinion_mr *regions, unsigned int max);

/**
 * Makes `len` bytes of a dma-buf, from `offset` on, packet memory at `addr`. The caller may then
 * close `fd`. The driver never reads or writes there, so nothing need be mapped at `addr`, but no
 * other packet memory may have these addresses. A pool whose buffers lie there uses this mapping.
 *
 * @return
 *   0, or one of these, which change nothing:
 *   - -EBADF: `fd` is no dma-buf.
 *   - -ERANGE: the bytes end past the dma-buf's end.
 *   - -EINVAL: `addr` and `offset` differ within a page, or `len` is 0.
 *   - -ENOTSUP: the kernel or the card cannot register a dma-buf.
 *   - -EEXIST, -EADDRINUSE or -EBUSY: another mapping, DPDK's heap or a running Rx queue has some
 *     of the addresses.
 */
int rte_pmd_pinion_dmabuf_map(uint16_t port_id, void *addr, size_t len, int fd, uint64_t offset);

/**
 * Ends such a mapping. Packets that the port has queued are still sent. Returns -EBUSY while a
 * running Rx queue has buffers there, and 0 if the port has been closed.
 */
int rte_pmd_pinion_dmabuf_unmap(uint16_t port_id, void *addr, size_t len);

/**
 * Makes an MR of the application's, in the port's PD, packet memory. Nothing is pinned again, not
 * even for a pool whose buffers lie in it. The MR stays the application's, which must neither
 * change nor destroy it until it is detached or the port is closed. Only with the devarg cmd_fd
 * can it outlive the port.
 *
 * @param addr
 *   The address that work requests use for the MR's first byte: mr->addr, or else its iova.
 * @param access
 *   The rights that it was registered with. Receiving needs IBV_ACCESS_LOCAL_WRITE.
 */
int rte_pmd_pinion_mr_attach(uint16_t port_id, const struct ibv_mr *mr, void *addr,
			     uint32_t access);

/**
 * Undoes that, and returns as rte_pmd_pinion_dmabuf_unmap() does. After 0 the MR may be destroyed.
 * -EINPROGRESS means that a stalled Tx queue still names it, and that the call must be repeated.
 */
int rte_pmd_pinion_mr_detach(uint16_t port_id, void *addr, size_t length);

/**
 * Changes a mapping that rte_dev_dma_map() made, or the rights or PD of a dma-buf's. Packets that
 * the port has queued are unharmed; the application's own queues must not be using the mapping.
 *
 * While a mapping is in another PD than the port's, the port does not use its key. After a change
 * of range, rte_dev_dma_unmap() takes the new one.
 *
 * @param addr
 *   Where the mapping starts now.
 * @param region
 *   If not NULL, gets the mapping as it stands afterwards. A failure leaves it as it was, perhaps
 *   with a new key. Its length is 0 if even that was impossible, or if there is no such mapping.
 * @param key_kept
 *   If not NULL, learns whether the key is still the same.
 * @return
 *   0, -ENOENT if no mapping starts at addr, or -EEXIST if the new range overlaps another.
 */
int rte_pmd_pinion_mr_reregister(uint16_t port_id, void *addr,
				 const struct rte_pmd_pinion_mr_change *change,
				 struct rte_pmd_pinion_mr *region, bool *key_kept);

/** Allocates a PD through the port's mr_backend. Closing the port frees it. */
int rte_pmd_pinion_pd_alloc(uint16_t port_id, struct rte_pmd_pinion_pd *pd);

/** Frees a PD of rte_pmd_pinion_pd_alloc(), or returns -EBUSY while anything is in it. */
int rte_pmd_pinion_pd_free(uint16_t port_id, const struct rte_pmd_pinion_pd *pd);

/** Gets the PD of the port's queues. Destroy what you create in it before you close the port. */
int rte_pmd_pinion_pd_get(uint16_t port_id, struct rte_pmd_pinion_pd *pd);

/** Gets the port's verbs context. Destroy what you create on it before you close the port. */
int rte_pmd_pinion_context_get(uint16_t port_id, struct ibv_context **context);

#ifdef __cplusplus
}
#endif

#endif /* RTE_PMD_PINION_H */
