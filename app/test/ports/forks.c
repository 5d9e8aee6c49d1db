/* SPDX-License-Identifier: BSD-3-Clause */

/* What daemons do once their port runs: start other programs, and give up privileges. */

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "round_trip.h"

#define DESCRIPTORS 1024

/* Not counting EAL's own epoll descriptor, which it opens anew for each interrupt source. */
static bool
survives_exec(int fd)
{
	char path[32], before[64] = "", after[64] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return readlink(path, before, sizeof(before) - 1) > 0 && fcntl(fd, F_GETFD) == 0 &&
	       readlink(path, after, sizeof(after) - 1) > 0 && strcmp(before, after) == 0 &&
	       strstr(after, "eventpoll") == NULL;
}

/* The child shares the parent's pages until the pipe closes, and then runs another program. */
static pid_t
fork_waiting_child(int *release)
{
	int ends[2];
	pid_t child;
	char byte;

	CHECK_OK(pipe(ends));
	child = fork();
	CHECK(child >= 0);
	if (child == 0) {
		close(ends[1]);
		if (read(ends[0], &byte, 1) == 0)
			execl("/bin/true", "true", NULL);
		_exit(1);
	}
	close(ends[0]);
	*release = ends[1];
	return child;
}

/* In-tree mlx5's software steering registers pages of malloc, which fork protection then hides. */
SCENARIO(fork_under_traffic, .tags = "port mlx5 real-card soft-roce", .memory = "no-huge legacy",
	 .mlx5_devargs = "dv_flow_en=0")
{
	const unsigned int mbufs = 1024;
	char *area = area_mappable(pool_size(mbufs));
	struct rte_mempool *anonymous = pool_on(area, mbufs);
	struct background traffic = {0};
	bool inheritable[DESCRIPTORS];
	struct port port;

	for (int fd = 0; fd < DESCRIPTORS; fd++)
		inheritable[fd] = survives_exec(fd);
	port = port_open(
		(struct port_options){.queues = 2, .descriptors = 256, .second_pool = anonymous});
	/* Another program must not keep the card open. */
	for (int fd = 0; fd < DESCRIPTORS && is_pinion; fd++)
		if (survives_exec(fd) && !inheritable[fd])
			FAIL("descriptor %d of the port survives exec", fd);
	traffic.stream = port.stream;
	background_start(&traffic);
	for (unsigned int round = 0; round < repeats(3, 100); round++) {
		int release, status;
		pid_t child = fork_waiting_child(&release);

		transmit_from(&port.stream[1], anonymous, 2 * mbufs, LONG_FRAME);
		collect(&port.stream[1]);
		close(release);
		CHECK(waitpid(child, &status, 0) == child && status == 0);
	}
	background_stop(&traffic);
	CHECK_XSTAT(&port, "tx_copied_packets", 0);
	port_close(&port);
	pool_free(anonymous);
	area_free(area, pool_size(mbufs));
}

static char *
start_of_heap(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX];

	CHECK(maps != NULL);
	do
		CHECK(fgets(line, sizeof(line), maps) != NULL);
	while (strstr(line, "[heap]") == NULL);
	fclose(maps);
	return (char *)(uintptr_t)strtoull(line, NULL, 16);
}

static bool
child_inherits(void *start, size_t length)
{
	pid_t child = fork();
	int status;

	CHECK(child >= 0);
	/* This fails if any of the pages is not mapped. */
	if (child == 0)
		_exit(msync(start, length, MS_ASYNC) == 0 ? 0 : 1);
	CHECK(waitpid(child, &status, 0) == child && WIFEXITED(status));
	return WEXITSTATUS(status) == 0;
}

/* libmlx5's software steering registers a few bytes from malloc(), whose neighbours are ours. */
SCENARIO(fork_with_groups, NEEDS_GROUPS, .tags = "once")
{
	const size_t page = getpagesize();
	char *secret = mmap(NULL, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char *heap = start_of_heap();

	CHECK(secret != MAP_FAILED);
	CHECK_OK(madvise(secret, page, MADV_DONTFORK));
	open_flow_port(0);
	RULE(INGRESS(0, 0), EVERYTHING, ACTIONS(JUMP(1)));
	RULE(INGRESS(1, 0), TO_UDP_PORT(53), ACTIONS(QUEUE(HIT)));
	RULE(EGRESS(1, 0), TO_UDP_PORT(54), ACTIONS(DO(DROP)));
	CHECK(child_inherits(heap, (char *)sbrk(0) - heap));
	CHECK(!child_inherits(secret, page));
	port_close(&flow_port);
}

/* The kernel judges this thread's capabilities, and the card has a setting in their place. */
static void
set_privileged(bool privileged)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	CHECK_OK(syscall(SYS_capget, &header, sets));
	for (size_t i = 0; i < RTE_DIM(sets); i++)
		sets[i].effective = privileged ? sets[i].permitted : 0;
	CHECK_OK(syscall(SYS_capset, &header, sets));
	sim->withhold(0, privileged ? 0 : SIM_FEATURE_NET_RAW);
}

SCENARIO(dropped_privileges, .tags = "port")
{
	struct port port = port_open_paused((struct port_options){.queues = 2});
	struct frame own = frame_of(4, IPPROTO_UDP), extra = own;
	uint16_t mtu;

	CHECK_OK(rte_eth_macaddr_get(port.id, &own.destination_mac));
	CHECK_OK(rte_eth_promiscuous_disable(port.id));
	set_privileged(false);
	CHECK_EQUAL(rte_eth_dev_mac_addr_add(port.id, &extra.destination_mac, 0), -EPERM);
	CHECK_EQUAL(rte_eth_promiscuous_enable(port.id), -EPERM);
	CHECK_EQUAL(rte_eth_dev_set_mtu(port.id, 1000), -EPERM);
	CHECK(rte_eth_dev_get_mtu(port.id, &mtu) == 0 && mtu == RTE_ETHER_MTU);
	CHECK(queue_of(&port, own) != LOST);
	CHECK_EQUAL(queue_of(&port, extra), LOST);

	set_privileged(true);
	CHECK_OK(rte_eth_dev_mac_addr_add(port.id, &extra.destination_mac, 0));
	set_privileged(false);
	transmit_from(port.stream, port.pool, 600, LONG_FRAME);
	collect(port.stream);
	port_close(&port);
	set_privileged(true);
}
