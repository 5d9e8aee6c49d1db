/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <linux/capability.h>
#include <linux/netlink.h>

#include "files.h"
#include "host.h"
#include "report.h"

#define MIB (1LL << 20)
/* The rings of one queue each way and the smallest of pools take more than this. */
#define LEAST_LOCK_LIMIT MIB

static void
check_kernel(void)
{
	struct utsname system = {0};
	unsigned long major;
	char *rest;

	uname(&system);
	major = strtoul(system.release, &rest, 10);
	if (major > 5 || (major == 5 && strtoul(rest + 1, NULL, 10) >= 14))
		report(OK, "kernel", NULL, "The kernel is Linux %s", system.release);
	else
		report(WARNING, "kernel-old", "Use Linux 6.1 or later, on which Pinion is tested.",
		       "Linux %s is older than 5.14, which switchdev mode needs. A dma-buf needs "
		       "5.12",
		       system.release);
}

long long
free_hugepage_bytes(int node)
{
	const char *top =
		node < 0 ? "/sys/kernel/mm" : text("/sys/devices/system/node/node%d", node);
	long long bytes = 0;

	for (char **size = matches(text("%s/hugepages/hugepages-*kB", top)); *size != NULL;
	     size++) {
		long long pages = number_in(text("%s/free_hugepages", *size));

		if (pages > 0)
			bytes += pages * 1024 * strtoll(strrchr(*size, '-') + 1, NULL, 10);
	}
	return bytes;
}

static bool
has_writable_hugetlbfs(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;
	bool found = false;

	if (mounts == NULL)
		return false;
	while (!found && (entry = getmntent(mounts)) != NULL)
		found = strcmp(entry->mnt_type, "hugetlbfs") == 0 &&
			access(entry->mnt_dir, W_OK) == 0;
	endmntent(mounts);
	return found;
}

/* Kubernetes sets each of these limits to 0 for a pod that asks for no hugepages. */
static bool
cgroup_forbids_hugepages(void)
{
	char **limits = matches("/sys/fs/cgroup/hugetlb.*B.max"), **limit = limits;

	while (*limit != NULL && number_in(*limit) == 0)
		limit++;
	return limit != limits && *limit == NULL;
}

static void
check_hugepages(void)
{
	long long bytes = free_hugepage_bytes(-1);

	if (bytes == 0) {
		report(WARNING, "hugepages-none",
		       "Reserve some on the host, as with dpdk-hugepages.py --setup 2G.",
		       "No hugepage is free, so a program starts only with --no-huge");
		return;
	}
	report(OK, "hugepages", NULL, "%lld MiB of hugepages are free", bytes / MIB);
	if (cgroup_forbids_hugepages())
		report(WARNING, "hugepages-cgroup",
		       "Give the container a hugepage limit, such as hugepages-2Mi in Kubernetes.",
		       "This cgroup may use no hugepages, so a program starts only with --no-huge");
	if (!has_writable_hugetlbfs())
		report(WARNING, "hugepages-unmounted",
		       "Mount one at /dev/hugepages for this user, or pass it into the container.",
		       "This user can write to no hugetlbfs, so a program needs --in-memory");
}

static bool
has_capability(unsigned int capability)
{
	const char *line = strstr(contents("/proc/self/status"), "CapEff:");

	return line != NULL && strtoull(line + strlen("CapEff:"), NULL, 16) >> capability & 1;
}

/* The first user namespace maps all 2^32 - 1 users to themselves. */
static bool
is_in_user_namespace(void)
{
	const char *map = contents("/proc/self/uid_map");

	return map[0] != '\0' && strstr(map, " 4294967295") == NULL;
}

static void
check_lock_limit(void)
{
	static const char cure[] =
		"Run ulimit -l unlimited, set LimitMEMLOCK=infinity in the systemd unit, or grant "
		"CAP_IPC_LOCK (docker run --cap-add IPC_LOCK).";
	struct rlimit limit = {0};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (limit.rlim_cur == RLIM_INFINITY ||
	    (has_capability(CAP_IPC_LOCK) && !is_in_user_namespace()))
		report(OK, "lock-limit", NULL, "Any amount of memory may be pinned");
	else if (limit.rlim_cur < LEAST_LOCK_LIMIT)
		report(ERROR, "lock-limit-tiny", cure,
		       "Only %llu KiB may be pinned, which is too little for a port",
		       (unsigned long long)limit.rlim_cur / 1024);
	else
		report(WARNING, "lock-limit-low", cure,
		       "Only %llu MiB may be pinned, and each card pins every packet pool",
		       (unsigned long long)limit.rlim_cur / MIB);
}

/* Returns 0 or an errno. Such a socket receives nothing, as it is bound to no protocol or group. */
static int
try_socket(int domain, int protocol)
{
	int fd = socket(domain, SOCK_DGRAM | SOCK_CLOEXEC, protocol);

	return fd < 0 ? errno : close(fd);
}

static void
check_privileges(void)
{
	int error = try_socket(AF_PACKET, 0);

	if (error == 0)
		report(OK, "net-raw", NULL, "This process may open packet sockets");
	else
		report(ERROR, "net-raw-missing",
		       "Run as root, or grant CAP_NET_RAW (docker run --cap-add NET_RAW).",
		       "This process may open no packet socket: %s", strerror(error));
	error = try_socket(AF_NETLINK, NETLINK_ROUTE);
	if (error != 0)
		report(ERROR, "netlink-forbidden",
		       "Allow AF_NETLINK in the sandbox, as in systemd's RestrictAddressFamilies.",
		       "A port cannot follow its link through netlink: %s", strerror(error));
	if (!has_capability(CAP_NET_ADMIN))
		report(NOTE, "net-admin-missing",
		       "Set these with ip and ethtool beforehand, or grant CAP_NET_ADMIN.",
		       "A port cannot change its interface's state, MTU or pause frames");
	if (!has_capability(CAP_SYS_RAWIO))
		report(NOTE, "sys-rawio-missing",
		       "If the program has such rules, grant CAP_SYS_RAWIO.",
		       "A port can have no flow rule above group 0");
	if (is_in_user_namespace())
		report(NOTE, "user-namespace",
		       "For a real card, use a container that is not rootless, or --userns=host.",
		       "This is a user namespace, whose capabilities the kernel may not count for "
		       "a card");
}

void
check_host(void)
{
	check_kernel();
	check_hugepages();
	check_lock_limit();
	check_privileges();
}
