/* SPDX-License-Identifier: BSD-3-Clause */

#include <sys/mman.h>

#include "device_memory.h"
#include "exporter.h"

struct device_memory
device_memory_new(size_t size)
{
	struct device_memory memory = {.fd = export_dmabuf(VGEM, size), .size = size};

	/* A guest has yet to load the module. */
	if (memory.fd < 0 && system("modprobe vgem") == 0) /* NOLINT(cert-env33-c) */
		memory.fd = export_dmabuf(VGEM, size);
	CHECK(memory.fd >= 0);
	memory.view = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.fd, 0);
	memory.area = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(memory.view != MAP_FAILED && memory.area != MAP_FAILED);
	return memory;
}

struct device_memory
device_memory_for(const struct port *port, size_t size)
{
	struct device_memory memory = device_memory_new(size);

	CHECK_OK(rte_pmd_pinion_dmabuf_map(port->id, memory.area, size, memory.fd, 0));
	return memory;
}

void
device_memory_free(struct device_memory *memory)
{
	if (memory->fd >= 0)
		CHECK_OK(close(memory->fd));
	CHECK_OK(munmap(memory->view, memory->size));
	area_free(memory->area, memory->size);
}

static char *
data_of(const struct device_memory *memory, const struct rte_mbuf *m)
{
	char *data = rte_pktmbuf_mtod(m, char *);
	size_t offset = (uintptr_t)data - (uintptr_t)memory->area;

	return offset < memory->size ? memory->view + offset : data;
}

struct rte_mbuf *
fill_through(const struct device_memory *memory, struct stream *stream, struct rte_mbuf *head)
{
	char frame[2 * KIB], *next = frame;

	make_frame(stream, frame, head->pkt_len);
	for (const struct rte_mbuf *m = head; m != NULL; next += m->data_len, m = m->next)
		memcpy(data_of(memory, m), next, m->data_len);
	return head;
}

void
read_through(const struct device_memory *memory, const struct rte_mbuf *m, char *frame)
{
	for (; m != NULL; frame += m->data_len, m = m->next)
		memcpy(frame, data_of(memory, m), m->data_len);
}

struct rte_mbuf *
receive_through(const struct device_memory *memory, struct stream *stream)
{
	char frame[2 * KIB];
	struct rte_mbuf *head, whole = {.buf_addr = frame, .nb_segs = 1, .refcnt = 1};

	WAIT_FOR(rte_eth_rx_burst(stream->rx_port, stream->queue, &head, 1) == 1);
	read_through(memory, head, frame);
	whole.pkt_len = whole.data_len = head->pkt_len;
	whole.port = head->port;
	check_packet(stream, &whole);
	return head;
}

unsigned int
regions_of(const struct port *port, enum rte_pmd_pinion_mr_owner owner,
	   struct rte_pmd_pinion_mr *last)
{
	struct rte_pmd_pinion_mr regions[64];
	int count = rte_pmd_pinion_mr_list(port->id, regions, RTE_DIM(regions));
	unsigned int found = 0;

	CHECK(count >= 0 && count <= (int)RTE_DIM(regions));
	for (int i = 0; i < count; i++) {
		found += regions[i].owner == owner;
		if (regions[i].owner == owner && last != NULL)
			*last = regions[i];
	}
	return found;
}

struct sim_key
key_on_card(uint32_t lkey)
{
	struct sim_key keys[64];

	for (size_t i = RTE_MIN(sim->keys(0, keys, RTE_DIM(keys)), RTE_DIM(keys)); i-- > 0;)
		if (keys[i].key == lkey)
			return keys[i];
	FAIL("the card has no key %#x", lkey);
}
