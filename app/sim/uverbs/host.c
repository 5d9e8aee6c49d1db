/* SPDX-License-Identifier: BSD-3-Clause */

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "card/core/device.h"
#include "card/core/host.h"
#include "card/core/shared.h"
#include "card/core/util.h"
#include "card/engine.h"
#include "sim_control.h"
#include "uverbs/context.h"
#include "uverbs/core/driver.h"
#include "uverbs/core/events.h"
#include "uverbs/core/names.h"
#include "uverbs/core/netdev.h"
#include "uverbs/host.h"
#include "uverbs/memory/dmabuf.h"
#include "uverbs/memory/mappings.h"
#include "uverbs/memory/pages.h"
#include "uverbs/mlx4/driver.h"
#include "uverbs/mlx5/driver.h"
#include "uverbs/mlx5/qp_watch.h"

static char *root;
static const struct uverbs_driver *driver;

static void *
map_pin(const struct pin *pin, size_t offset)
{
	return (void *)(pin->start + offset);
}

static size_t
pin_page_size(const struct pin *pin)
{
	return backing_page_size(pin->start, pin->length);
}

static void
read_port(struct card *card, bool now)
{
	if (now)
		netdev_read(card);
	else
		netdev_refresh(card);
}

/* Rewrites the counter's sysfs file in place, so that a reader may keep it open. */
static bool
publish_out_of_buffer(const struct card *card)
{
	char path[PATH_MAX], text[16];
	int fd, length;
	bool written;

	snprintf(path, sizeof(path), OUT_OF_BUFFER_FILE, root, card->index);
	length = snprintf(text, sizeof(text), "%u\n", card->port->out_of_buffer);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	written = write(fd, text, length) == length && ftruncate(fd, length) == 0;
	close(fd);
	return written;
}

static void
report_violation(const struct card *card, const char *text)
{
	dprintf(STDERR_FILENO, "pinion-sim: violation: " PCI_ADDRESS " %s\n", card->index, text);
}

static const struct host_ops process_host = {
	.dma_read = dma_read,
	.dma_write = dma_write,
	.map = map_pin,
	.unpin = unpin_any,
	.page_size = pin_page_size,
	.memory_epoch = pages_current_epoch,
	.is_stale = pin_is_stale,
	.read_port = read_port,
	.raise_completion = events_raise_completion,
	.publish_out_of_buffer = publish_out_of_buffer,
	.report_violation = report_violation,
};

static void
close_inherited(void)
{
	for (unsigned int i = 0; i < sim.card_count; i++) {
		struct card *card = &sim.cards[i];

		while (!LIST_EMPTY(&card->contexts))
			context_close(LIST_FIRST(&card->contexts));
		card->account = (struct sim_account){0};
	}
}

/* The parent's cards go on serving the parent. The child starts with none open. */
static void
forget_parent(void)
{
	bool steers = false;

	engine_after_fork();
	qp_watch_after_fork();
	for (unsigned int i = 0; i < sim.card_count; i++)
		steers |= !LIST_EMPTY(&sim.cards[i].loop_qps);
	/*
	 * libmlx5 has its looped QPs' doorbell records on the heap, whose pages ibv_fork_init()
	 * then keeps from a child. Our objects may lie there too, and a child that only execs must
	 * live.
	 */
	if (steers)
		sim_defer(close_inherited);
	else
		close_inherited();
	sim_unlock();
}

static struct shared *
map_shared(const char *folder)
{
	void *shared = MAP_FAILED;
	char path[PATH_MAX];
	struct stat status;
	int fd;

	snprintf(path, sizeof(path), SHARED_FILE, folder);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	if (fstat(fd, &status) == 0)
		shared = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return shared == MAP_FAILED ? NULL : shared;
}

static void
init_once(void)
{
	const char *folder = getenv(ROOT_VARIABLE);
	struct shared *shared = folder != NULL ? map_shared(folder) : NULL;

	if (shared == NULL)
		return;
	raw_copy = dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), "memcpy");
	root = strdup(folder);
	driver = shared->connectx3 ? &mlx4_driver : &mlx5_driver;
	cards_init(shared, driver->model, &process_host);
	pthread_atfork(sim_lock, sim_unlock, forget_parent);
}

void
host_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, init_once);
}

const struct uverbs_driver *
host_driver(void)
{
	return driver;
}
