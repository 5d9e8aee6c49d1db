/* SPDX-License-Identifier: BSD-3-Clause */

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <linux/magic.h>
#include <linux/netlink.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "card/core/device.h"
#include "card/core/util.h"
#include "card/engine.h"
#include "uverbs/context.h"
#include "uverbs/core/names.h"
#include "uverbs/dispatch.h"
#include "uverbs/ethtool.h"
#include "uverbs/host.h"
#include "uverbs/interpose.h"
#include "uverbs/memory/dmabuf.h"
#include "uverbs/memory/pages.h"
#include "uverbs/mlx5/qp_watch.h"

#define EXPORT __attribute__((visibility("default")))

#define NODE_PREFIX "/dev/infiniband/uverbs"

/* The definition that ours hides: libc's, or that of another preloaded library. */
#define NEXT(name)                                                                                 \
	({                                                                                         \
		static void *_Atomic found;                                                        \
		if (found == NULL)                                                                 \
			found = dlsym(RTLD_NEXT, #name);                                           \
		(__typeof__(&(name)))found;                                                        \
	})

/* On 64-bit systems each call has a second name. */
#define ALIAS(name, target) EXPORT __typeof__(name)(name) __attribute__((alias(#target)))
_Static_assert(sizeof(off_t) == sizeof(off64_t), "only 64-bit systems are supported");

static int
set_errno(int result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

static struct card *
card_at(const char *path)
{
	/* libc declares the path non-null, yet some programs expect EFAULT for one. */
	const char *volatile checked = path;
	unsigned long index;
	char *end;

	if (checked == NULL || strncmp(path, NODE_PREFIX, strlen(NODE_PREFIX)) != 0)
		return NULL;
	path += strlen(NODE_PREFIX);
	index = strtoul(path, &end, 10);
	host_init();
	if (end == path || *end != '\0' || index >= sim.card_count)
		return NULL;
	return sim.cards[index].function == &sim.cards[index] ? &sim.cards[index] : NULL;
}

static int
open_card(struct card *card, int flags)
{
	int result;

	sim_lock();
	result = context_open(card, host_driver(), flags);
	sim_unlock();
	return set_errno(result);
}

static bool
is_exporter(const char *path)
{
	const char *volatile checked = path;

	return checked != NULL && strcmp(path, EXPORTER_NODE) == 0;
}

EXPORT int
open(const char *path, int flags, ...)
{
	struct card *card = card_at(path);
	va_list arguments;
	mode_t mode = 0;

	if (card != NULL)
		return open_card(card, flags);
	if (is_exporter(path))
		return set_errno(exporter_open(flags));
	va_start(arguments, flags);
	if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE)
		mode = va_arg(arguments, mode_t);
	va_end(arguments);
	return NEXT(open)(path, flags, mode);
}
ALIAS(open64, open);

EXPORT int
__open_2(const char *path, int flags)
{
	struct card *card = card_at(path);

	if (is_exporter(path))
		return set_errno(exporter_open(flags));
	return card != NULL ? open_card(card, flags) : NEXT(__open_2)(path, flags);
}
ALIAS(__open64_2, __open_2);

EXPORT int
close(int fd)
{
	if (context_may_own(fd)) {
		struct context *context;

		sim_lock();
		context = context_by_fd(fd);
		if (context != NULL)
			context_drop_descriptor(context, fd);
		sim_unlock();
	}
	return NEXT(close)(fd);
}

static int
note_copy(int fd, int copy)
{
	int result = copy;
	struct context *context;

	if (copy < 0 || !context_may_own(fd))
		return copy;
	sim_lock();
	context = context_by_fd(fd);
	if (context != NULL)
		result = context_add_descriptor(context, copy);
	sim_unlock();
	if (result < 0)
		NEXT(close)(copy);
	return set_errno(result);
}

EXPORT int
dup(int fd)
{
	return note_copy(fd, NEXT(dup)(fd));
}

EXPORT int
fcntl(int fd, int command, ...)
{
	va_list arguments;
	void *argument;
	int result;

	va_start(arguments, command);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	result = NEXT(fcntl)(fd, command, argument);
	return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? note_copy(fd, result) : result;
}
ALIAS(fcntl64, fcntl);

EXPORT int
fstatfs(int fd, struct statfs *system)
{
	int result = NEXT(fstatfs)(fd, system);

	if (result == 0 && is_dmabuf(fd))
		system->f_type = DMA_BUF_MAGIC;
	return result;
}

EXPORT int
fstatfs64(int fd, struct statfs64 *system)
{
	return fstatfs(fd, (struct statfs *)system);
}

static int
describe_node(const struct card *card, struct stat *status)
{
	*status = (struct stat){
		.st_mode = S_IFCHR | 0666,
		.st_nlink = 1,
		.st_rdev = makedev(UVERBS_MAJOR, UVERBS_FIRST_MINOR + card->index),
	};
	return 0;
}

static struct card *
card_behind(int fd)
{
	struct context *context;
	struct card *card;

	if (!context_may_own(fd))
		return NULL;
	sim_lock();
	context = context_by_fd(fd);
	card = context != NULL ? context->card : NULL;
	sim_unlock();
	return card;
}

EXPORT int
stat(const char *path, struct stat *status)
{
	struct card *card = card_at(path);

	return card != NULL ? describe_node(card, status) : NEXT(stat)(path, status);
}

EXPORT int
stat64(const char *path, struct stat64 *status)
{
	return stat(path, (struct stat *)status);
}

EXPORT int
fstat(int fd, struct stat *status)
{
	struct card *card = card_behind(fd);

	return card != NULL ? describe_node(card, status) : NEXT(fstat)(fd, status);
}

EXPORT int
fstat64(int fd, struct stat64 *status)
{
	return fstat(fd, (struct stat *)status);
}

EXPORT int
__xstat(int version __attribute__((unused)), const char *path, struct stat *status)
{
	return stat(path, status);
}

EXPORT int
__fxstat(int version __attribute__((unused)), int fd, struct stat *status)
{
	return fstat(fd, status);
}

EXPORT int
ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;
	int result;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	if ((uint32_t)request == (uint32_t)RDMA_VERBS_IOCTL && context_may_own(fd)) {
		struct context *context;

		sim_lock();
		context = context_by_fd(fd);
		result = context != NULL ? uverbs_ioctl(context, argument) : -ENOTTY;
		sim_unlock();
		return set_errno(result);
	}
	result = dmabuf_ioctl(fd, request, argument);
	if (result == -ENOTTY)
		result = ethtool_before_ioctl(request, argument);
	if (result != -ENOTTY)
		return set_errno(result);
	return ethtool_after_ioctl(request, argument, NEXT(ioctl)(fd, request, argument));
}

/* If the kernel answered here, libibverbs would take its list of devices and not read sysfs. */
EXPORT int
socket(int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
		return set_errno(-EPROTONOSUPPORT);
	return NEXT(socket)(domain, type, protocol);
}

/* No DMA may run between a change to pinned memory and our note of it. */
static bool
lock_if_watched(const void *start, size_t length)
{
	bool watched = pages_are_watched(start, length);

	if (watched)
		sim_lock();
	return watched;
}

static void
unlock_if(bool locked)
{
	int error = errno;

	if (locked)
		sim_unlock();
	errno = error;
}

static void
note_replaced(const void *start, size_t length)
{
	if (lock_if_watched(start, length)) {
		pages_replaced(start, length);
		sim_unlock();
	}
}

EXPORT void *
mmap(void *start, size_t length, int protection, int flags, int fd, off_t offset)
{
	__typeof__(&mmap) next = NEXT(mmap);
	bool locked = (flags & MAP_FIXED) && lock_if_watched(start, length);
	void *mapped = next(start, length, protection, flags, fd, offset);

	/* Any new mapping counts, as libc may have unmapped the old one without our knowledge. */
	if (mapped != MAP_FAILED)
		note_replaced(mapped, length);
	unlock_if(locked);
	if (mapped != MAP_FAILED && !(flags & MAP_ANONYMOUS) && is_dmabuf(fd)) {
		sim_lock();
		pages_renew((uintptr_t)mapped, length, true);
		sim_unlock();
	}
	return mapped;
}
ALIAS(mmap64, mmap);

EXPORT int
munmap(void *start, size_t length)
{
	__typeof__(&munmap) next = NEXT(munmap);
	bool locked = lock_if_watched(start, length);
	int result = next(start, length);

	if (locked && result == 0)
		pages_replaced(start, length);
	unlock_if(locked);
	return result;
}

EXPORT void *
mremap(void *start, size_t old_length, size_t new_length, int flags, ...)
{
	__typeof__(&mremap) next = NEXT(mremap);
	size_t kept = roundup(MIN(old_length, new_length), PAGE_BYTES);
	size_t longer = MAX(old_length, new_length);
	void *target = NULL, *mapped;
	va_list arguments;
	bool locked;

	va_start(arguments, flags);
	if (flags & MREMAP_FIXED)
		target = va_arg(arguments, void *);
	va_end(arguments);
	locked = lock_if_watched(start, old_length) ||
		 (target != NULL && lock_if_watched(target, new_length));
	mapped = next(start, old_length, new_length, flags, target);
	if (mapped == start && longer > kept) {
		note_replaced((char *)start + kept, longer - kept);
	} else if (mapped != start && mapped != MAP_FAILED) {
		note_replaced(start, old_length);
		note_replaced(mapped, new_length);
	}
	unlock_if(locked);
	return mapped;
}

EXPORT int
madvise(void *start, size_t length, int advice)
{
	__typeof__(&madvise) next = NEXT(madvise);
	bool discards = advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED;
	bool locked = (discards || advice == MADV_REMOVE) && (uintptr_t)start % PAGE_BYTES == 0 &&
		      lock_if_watched(start, length);
	int result;

	if (locked && discards)
		pages_discarding(start, length);
	result = next(start, length, advice);
	if (locked && advice == MADV_REMOVE && result == 0)
		pages_replaced(start, length);
	unlock_if(locked);
	return result;
}

/* Only whole pages go, and a file's block size is the size of its pages. */
EXPORT int
fallocate(int fd, int mode, off_t offset, off_t length)
{
	__typeof__(&fallocate) next = NEXT(fallocate);
	struct stat file;
	bool locked = (mode & FALLOC_FL_PUNCH_HOLE) && NEXT(fstat)(fd, &file) == 0 &&
		      lock_if_watched(NULL, SIZE_MAX);
	int result = next(fd, mode, offset, length);

	if (locked && result == 0)
		pages_cut_from_file(&file, roundup(offset, file.st_blksize),
				    (offset + length) / file.st_blksize * file.st_blksize, false);
	unlock_if(locked);
	return result;
}
ALIAS(fallocate64, fallocate);

EXPORT int
ftruncate(int fd, off_t length)
{
	__typeof__(&ftruncate) next = NEXT(ftruncate);
	struct stat file;
	bool locked = NEXT(fstat)(fd, &file) == 0 && length < file.st_size &&
		      lock_if_watched(NULL, SIZE_MAX);
	int result = next(fd, length);

	if (locked && result == 0)
		pages_cut_from_file(&file, roundup(length, file.st_blksize), UINT64_MAX, true);
	unlock_if(locked);
	return result;
}
ALIAS(ftruncate64, ftruncate);

EXPORT int
mprotect(void *start, size_t length, int protection)
{
	__typeof__(&mprotect) next = NEXT(mprotect);
	bool locked = lock_if_watched(start, length);
	int result = next(start, length, protection);

	if (locked && result == 0)
		pages_protected(start, length, protection);
	unlock_if(locked);
	return result;
}

EXPORT int
pthread_spin_unlock(pthread_spinlock_t *lock)
{
	int result = NEXT(pthread_spin_unlock)(lock);

	if (qp_watch_end != 0)
		qp_watch_poll();
	return result;
}
