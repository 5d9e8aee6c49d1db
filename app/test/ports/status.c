/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port tells about its card, its link and its rings, when asked and of its own accord. */

#include <linux/ethtool.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <infiniband/mlx5dv.h>

#include "frames.h"

SCENARIO(speed_capabilities, .tags = "port mlx5")
{
	struct port port = port_open_paused((struct port_options){0});
	struct rte_eth_link link;

	CHECK_OK(rte_eth_link_get(port.id, &link));
	CHECK(port_info(&port).speed_capa & rte_eth_speed_bitflag(link.link_speed, true));
	port_close(&port);
}

/* Only the software card's link modes are known. */
SCENARIO(speeds_of_optical_modules)
{
	struct port port = port_open_paused((struct port_options){0});

	CHECK_EQUAL(port_info(&port).speed_capa,
		    RTE_ETH_LINK_SPEED_10G | RTE_ETH_LINK_SPEED_40G |
			    (is_connectx3 ? RTE_ETH_LINK_SPEED_1G : RTE_ETH_LINK_SPEED_25G));
	port_close(&port);
}

SCENARIO(firmware_version, .tags = "port mlx5")
{
	struct port port = port_open_paused((struct port_options){0});
	char version[64], cut[4];

	CHECK_OK(rte_eth_dev_fw_version_get(port.id, version, sizeof(version)));
	printf("firmware: %s\n", version);
	CHECK(strspn(version, "0123456789.") >= strlen("1.2.3"));
	CHECK_EQUAL(rte_eth_dev_fw_version_get(port.id, cut, sizeof(cut)), strlen(version) + 1);
	CHECK_EQUAL(rte_eth_dev_fw_version_get(port.id, NULL, 0), strlen(version) + 1);
	port_close(&port);
}

SCENARIO(queue_info, .tags = "port mlx5")
{
	struct port port = port_open_paused((struct port_options){.queues = 2, .descriptors = 512});
	struct rte_eth_burst_mode rx_mode, tx_mode;
	struct rte_eth_rxq_info rx;
	struct rte_eth_txq_info tx;

	CHECK_OK(rte_eth_rx_queue_info_get(port.id, 1, &rx));
	CHECK_OK(rte_eth_tx_queue_info_get(port.id, 1, &tx));
	CHECK(rx.mp == port.pool && rx.nb_desc == 512 && !rx.scattered_rx && tx.nb_desc == 512);
	CHECK_EQUAL(rx.queue_state, RTE_ETH_QUEUE_STATE_STARTED);
	CHECK_EQUAL(tx.queue_state, RTE_ETH_QUEUE_STATE_STARTED);
	CHECK_OK(rte_eth_rx_burst_mode_get(port.id, 1, &rx_mode));
	CHECK_OK(rte_eth_tx_burst_mode_get(port.id, 1, &tx_mode));
	CHECK(rx_mode.info[0] != '\0' && tx_mode.info[0] != '\0');
	printf("rx: %s\n", rx_mode.info);
	port_close(&port);
}

static uint64_t
xstat_in_list(const struct port *port, const char *name)
{
	struct rte_eth_xstat_name names[256];
	struct rte_eth_xstat values[RTE_DIM(names)];
	int count = rte_eth_xstats_get(port->id, values, RTE_DIM(values));

	CHECK(count > 0 && count <= (int)RTE_DIM(values));
	CHECK_EQUAL(rte_eth_xstats_get(port->id, NULL, 0), count);
	CHECK_EQUAL(rte_eth_xstats_get_names(port->id, names, count), count);
	while (count-- > 0)
		if (strcmp(names[values[count].id].name, name) == 0)
			return values[count].value;
	FAIL("there is no statistic %s", name);
}

SCENARIO(extended_statistics, .tags = "port mlx5")
{
	struct port port = port_open_paused((struct port_options){.queues = 2});

	transmit_from(&port.stream[1], port.pool, 70, 1000);
	collect(&port.stream[1]);
	CHECK_EQUAL(xstat_in_list(&port, "rx_good_packets"), 70);
	CHECK_EQUAL(xstat_in_list(&port, "tx_good_bytes"), 70000);
	CHECK_EQUAL(xstat_in_list(&port, "rx_q1_packets"), 70);
	CHECK_EQUAL(xstat_in_list(&port, "rx_q0_packets"), 0);
	CHECK_EQUAL(xstat(&port, "tx_q1_bytes"), 70000);
	CHECK_OK(rte_eth_xstats_reset(port.id));
	if (is_pinion) {
		CHECK_EQUAL(xstat_in_list(&port, "rx_good_packets"), 0);
		CHECK(xstat_in_list(&port, "mr_pinned_bytes") > 0);
	}
	port_close(&port);
}

static void
check_rx_waiting(const struct port *port, int waiting)
{
	CHECK_EQUAL(rte_eth_rx_queue_count(port->id, 0), waiting);
	for (int offset = 0; offset < 128; offset++)
		CHECK_EQUAL(rte_eth_rx_descriptor_status(port->id, 0, offset),
			    offset < waiting ? RTE_ETH_RX_DESC_DONE : RTE_ETH_RX_DESC_AVAIL);
}

/* Also with compressed blocks that are half read, and across the end of the ring. */
SCENARIO(rx_descriptor_status, .needs = "direct", .tags = "rx mlx5",
	 .mlx5_devargs = "rxq_cqe_comp_en=0")
{
	struct port port = port_open_paused((struct port_options){0});
	int waiting = 0;

	check_rx_waiting(&port, 0);
	for (int round = 0; round < 60; round++) {
		struct rte_mbuf *packets[32];
		uint16_t count;

		sim->shape_compression(0, random_below(40), is_pinion);
		for (count = random_below(40); count > 0 && waiting < 100; count--, waiting++)
			inject(port.stream, 100);
		sim->step();
		check_rx_waiting(&port, waiting);
		count = rte_eth_rx_burst(port.id, 0, packets, 1 + random_below(32));
		for (uint16_t i = 0; i < count; i++)
			check_packet(port.stream, packets[i]);
		rte_pktmbuf_free_bulk(packets, count);
		waiting -= count;
		check_rx_waiting(&port, waiting);
	}
	CHECK_EQUAL(rte_eth_rx_descriptor_status(port.id, 0, 256), -EINVAL);
	collect(port.stream);
	port_close(&port);
}

SCENARIO(tx_descriptor_status, .tags = "tx mlx5")
{
	struct port port = port_open_paused((struct port_options){0});

	for (int round = 0; round < 12; round++) {
		CHECK_EQUAL(rte_eth_tx_descriptor_status(port.id, 0, 0), RTE_ETH_TX_DESC_DONE);
		transmit_from(port.stream, port.pool, 64, LONG_FRAME);
		/* ethdev counts from the next free slot, and in-tree mlx5 from the oldest. */
		for (int offset = 0, full = 0; offset < 256; offset++) {
			full += rte_eth_tx_descriptor_status(port.id, 0, offset) ==
				RTE_ETH_TX_DESC_FULL;
			CHECK(offset < 255 || full == 64);
		}
		collect(port.stream);
		for (int offset = 0; offset < 256; offset++)
			CHECK_EQUAL(rte_eth_tx_descriptor_status(port.id, 0, offset),
				    RTE_ETH_TX_DESC_DONE);
	}
	CHECK(!is_pinion || rte_eth_tx_descriptor_status(port.id, 0, 256) == -EINVAL);
	port_close(&port);
}

static struct ifreq
ask_kernel(const char *interface, unsigned long command, struct ifreq request)
{
	int fd = socket(AF_INET, SOCK_DGRAM, 0);

	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", interface);
	CHECK(fd >= 0 && ioctl(fd, command, &request) == 0);
	close(fd);
	return request;
}

SCENARIO(pause_frames, .tags = "port mlx5")
{
	static const enum rte_eth_fc_mode modes[] = {RTE_ETH_FC_NONE, RTE_ETH_FC_RX_PAUSE,
						     RTE_ETH_FC_TX_PAUSE, RTE_ETH_FC_FULL};
	struct port port = port_open_paused((struct port_options){0});

	for (size_t i = 0; i < RTE_DIM(modes); i++) {
		struct ethtool_pauseparam kernel = {.cmd = ETHTOOL_GPAUSEPARAM};
		struct rte_eth_fc_conf conf = {.mode = modes[i]};

		CHECK_OK(rte_eth_dev_flow_ctrl_set(port.id, &conf));
		CHECK_OK(rte_eth_dev_flow_ctrl_get(port.id, &conf));
		CHECK_EQUAL(conf.mode, modes[i]);
		ask_kernel("cx0", SIOCETHTOOL, (struct ifreq){.ifr_data = (void *)&kernel});
		CHECK_EQUAL(kernel.rx_pause,
			    modes[i] == RTE_ETH_FC_RX_PAUSE || modes[i] == RTE_ETH_FC_FULL);
		CHECK_EQUAL(kernel.tx_pause,
			    modes[i] == RTE_ETH_FC_TX_PAUSE || modes[i] == RTE_ETH_FC_FULL);
	}
	port_close(&port);
}

static bool
link_is_up(uint16_t port_id)
{
	struct rte_eth_link link = link_of(port_id);

	CHECK(!link.link_status || link.link_speed == RTE_ETH_SPEED_NUM_10G);
	return link.link_status;
}

static void
check_traffic(struct port *port)
{
	transmit_from(port->stream, port->pool, 50, LONG_FRAME);
	collect(port->stream);
}

/* Indexed by whether the link was up when the callback looked. */
static unsigned int link_events_seen[2];

static int
on_link_event(uint16_t port_id, enum rte_eth_event_type event __rte_unused, void *self __rte_unused,
	      void *unused __rte_unused)
{
	__atomic_fetch_add(&link_events_seen[link_is_up(port_id)], 1, __ATOMIC_RELEASE);
	return 0;
}

static void
await_link_event(bool up, unsigned int before)
{
	WAIT_FOR(__atomic_load_n(&link_events_seen[up], __ATOMIC_ACQUIRE) > before);
}

SCENARIO(link_events, .tags = "port mlx5")
{
	struct port port = port_open((struct port_options){.link_events = true});

	WAIT_FOR(link_is_up(port.id));
	CHECK_OK(rte_eth_dev_callback_register(port.id, RTE_ETH_EVENT_INTR_LSC, on_link_event,
					       NULL));
	for (unsigned int round = 0; round < repeats(1, 5); round++) {
		for (int up = 0; up <= 1; up++) {
			unsigned int before = link_events_seen[up];

			sim->set_cable(0, up);
			await_link_event(up, before);
			CHECK_EQUAL(link_is_up(port.id), up);
		}
		check_traffic(&port);
	}
	CHECK(!is_pinion || link_events_seen[false] == repeats(1, 5));
	WAIT_FOR(rte_eth_dev_callback_unregister(port.id, RTE_ETH_EVENT_INTR_LSC, on_link_event,
						 NULL) == 0);
	port_close(&port);
}

SCENARIO(link_up_and_down, .tags = "port mlx5")
{
	struct port port = port_open((struct port_options){0});

	CHECK_OK(rte_eth_dev_set_link_down(port.id));
	CHECK(!(ask_kernel("cx0", SIOCGIFFLAGS, (struct ifreq){0}).ifr_flags & IFF_UP));
	WAIT_FOR(!link_is_up(port.id));
	CHECK_OK(rte_eth_dev_set_link_up(port.id));
	WAIT_FOR(link_is_up(port.id));
	check_traffic(&port);
	port_close(&port);
}

static void
on_forbidden_call(int signal __rte_unused, siginfo_t *info, void *context __rte_unused)
{
	FAIL("the link query may block, in system call %d", info->si_syscall);
}

/* ethtool and netlink requests wait for the kernel's RTNL lock, which can be held for seconds. */
static void
forbid_blocking_calls(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sendmsg, 6, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sendto, 5, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_nanosleep, 4, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 2),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SIOCETHTOOL, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
	};

	CHECK_OK(sigaction(
		SIGSYS,
		&(struct sigaction){.sa_sigaction = on_forbidden_call, .sa_flags = SA_SIGINFO},
		NULL));
	CHECK_OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK_OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		       &(struct sock_fprog){RTE_DIM(steps), steps}));
}

struct link_watch {
	uint16_t port_id;
	bool up;
};

/* On a thread of its own, as the filter can never be lifted. */
static void *
watch_link(void *self)
{
	const struct link_watch *watch = self;

	forbid_blocking_calls();
	WAIT_FOR(link_is_up(watch->port_id) == watch->up);
	return NULL;
}

SCENARIO(link_query_never_blocks, .tags = "port")
{
	struct port port = port_open((struct port_options){0});

	for (int up = 0; up <= 1; up++) {
		struct link_watch watch = {port.id, up};
		pthread_t thread;

		sim->set_cable(0, up);
		CHECK_OK(pthread_create(&thread, NULL, watch_link, &watch));
		CHECK_OK(pthread_join(thread, NULL));
	}
	port_close(&port);
}

/* Returns the queues that have signalled, as a mask. */
static uint32_t
signalled(int epoll, int milliseconds)
{
	struct rte_epoll_event events[2];
	int count = rte_epoll_wait(epoll, events, RTE_DIM(events), milliseconds);
	uint32_t queues = 0;

	CHECK(count >= 0);
	while (count-- > 0)
		queues |= 1u << (uintptr_t)events[count].epdata.data;
	return queues;
}

static void
watch_queues(const struct port *port, int epoll, int operation)
{
	for (uintptr_t queue = 0; queue < 2; queue++)
		CHECK_OK(rte_eth_dev_rx_intr_ctl_q(port->id, queue, epoll, operation,
						   (void *)queue));
}

/* The calls come in the order of l3fwd-power: enable, sleep, disable, poll. */
static void
sleep_until_frames(struct port *port, int epoll, uint16_t queue)
{
	struct stream *stream = &port->stream[queue];

	CHECK_OK(rte_eth_dev_rx_intr_enable(port->id, queue));
	sim->step();
	CHECK_EQUAL(signalled(epoll, 0), 0);
	for (unsigned int i = random_below(40); i < 40; i++)
		inject(stream, 100);
	sim->step();
	CHECK_EQUAL(signalled(epoll, 20000), 1u << queue);
	CHECK_OK(rte_eth_dev_rx_intr_disable(port->id, queue));
	collect(stream);

	inject(stream, 100);
	collect(stream);
	CHECK_EQUAL(signalled(epoll, 0), 0);
}

SCENARIO(rx_interrupts, .tags = "rx mlx5 sample linux")
{
	struct port port =
		port_open_paused((struct port_options){.queues = 2, .rx_interrupts = true});
	int epoll = epoll_create1(0);

	CHECK(epoll >= 0);
	for (int restarts = 0; restarts < 2; restarts++) {
		watch_queues(&port, epoll, RTE_INTR_EVENT_ADD);
		/* Enough for the rings to wrap, and the two bits that number the requests. */
		for (int round = 0; round < 40; round++)
			sleep_until_frames(&port, epoll, random_below(2));
		watch_queues(&port, epoll, RTE_INTR_EVENT_DEL);
		port_restart(&port);
	}
	/* A frame that came between the last poll and the request must still wake the sleeper. */
	watch_queues(&port, epoll, RTE_INTR_EVENT_ADD);
	inject(port.stream, 100);
	sim->step();
	CHECK_OK(rte_eth_dev_rx_intr_enable(port.id, 0));
	sim->step();
	CHECK_EQUAL(signalled(epoll, 20000), 1);
	/* The port closes with this event unread, and with the other queue armed. */
	CHECK_OK(rte_eth_dev_rx_intr_enable(port.id, 1));
	watch_queues(&port, epoll, RTE_INTR_EVENT_DEL);
	port_close(&port);
	close(epoll);
}

/* A queue keeps its descriptor when it is stopped alone, and when it recovers from an error. */
SCENARIO(rx_interrupts_after_upsets, .tags = "rx")
{
	struct port port =
		port_open_paused((struct port_options){.queues = 2, .rx_interrupts = true});
	int epoll = epoll_create1(0);

	CHECK(epoll >= 0);
	watch_queues(&port, epoll, RTE_INTR_EVENT_ADD);
	for (unsigned int round = 1; round <= 4; round++) {
		CHECK_OK(rte_eth_dev_rx_queue_stop(port.id, 0));
		CHECK_OK(rte_eth_dev_rx_queue_start(port.id, 0));
		sleep_until_frames(&port, epoll, 0);

		/* The error wakes the sleeper, who finds nothing and sleeps through the restart. */
		CHECK_OK(rte_eth_dev_rx_intr_enable(port.id, 0));
		sim->fail_descriptor(0, SIM_RX, 1, MLX5_CQE_SYNDROME_LOCAL_PROT_ERR);
		inject(port.stream, 100);
		sim->step();
		write_off(port.stream);
		CHECK_EQUAL(signalled(epoll, 20000), 1);
		CHECK_OK(rte_eth_dev_rx_intr_disable(port.id, 0));
		CHECK_EQUAL(receive(port.stream), 0);
		do {
			CHECK_OK(rte_eth_dev_rx_intr_enable(port.id, 0));
			WAIT_FOR(xstat(&port, "rx_queue_recoveries") == round);
			sim->step();
		} while (signalled(epoll, 0) != 0 && receive(port.stream) == 0);
		inject(port.stream, 100);
		sim->step();
		CHECK_EQUAL(signalled(epoll, 20000), 1);
		CHECK_OK(rte_eth_dev_rx_intr_disable(port.id, 0));
		collect(port.stream);
	}
	watch_queues(&port, epoll, RTE_INTR_EVENT_DEL);
	port_close(&port);
	close(epoll);
}

SCENARIO(loopback_mode, .needs = "loopback", .tags = "port mlx5")
{
	struct port port = port_open_paused((struct port_options){.loopback = true, .queues = 2});

	check_traffic(&port);
	port_restart(&port);
	check_traffic(&port);
	CHECK_EQUAL(port_stats(&port).ipackets, 100);
	port_close(&port);
}
