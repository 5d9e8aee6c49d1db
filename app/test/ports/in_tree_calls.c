/* SPDX-License-Identifier: BSD-3-Clause */

/* A program may take a Pinion port for in-tree mlx5's, and call that driver's own functions. */

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>

#include "frames.h"

#define LAST_EXTERNAL_QUEUE UINT16_MAX
/* Linux maps nothing below this. */
#define MMAP_MIN_ADDR (64 * KIB)

static void *in_tree;
static sigjmp_buf after_fault;
static void *volatile fault_address;

static void
note_fault(int number __rte_unused, siginfo_t *info, void *context __rte_unused)
{
	fault_address = info->si_addr;
	siglongjmp(after_fault, 1);
}

/* It must fail, or else stop at a null pointer. Each takes a port and at most two more numbers. */
static void
check_harmless(const char *name, uint16_t port, uint32_t first, uint32_t second)
{
	const struct sigaction handler = {.sa_sigaction = note_fault, .sa_flags = SA_SIGINFO};
	int (*function)(int, uint32_t, uint32_t) = dlsym(in_tree, name);
	struct sigaction before;

	CHECK(function != NULL);
	CHECK_OK(sigaction(SIGSEGV, &handler, &before));
	if (sigsetjmp(after_fault, 1) == 0) {
		CHECK(function(port, first, second) < 0);
		printf("%s fails\n", name);
	} else {
		printf("%s faults at %p\n", name, fault_address);
		CHECK((uintptr_t)fault_address < MMAP_MIN_ADDR);
	}
	CHECK_OK(sigaction(SIGSEGV, &before, NULL));
}

SCENARIO(in_tree_functions_change_nothing, .needs = "cx5 pinion", .tags = "once")
{
	struct port port = port_open((struct port_options){.devargs = "driver_name=mlx5_pci"});

	in_tree = dlopen("librte_net_mlx5.so", RTLD_NOW);
	CHECK(in_tree != NULL);

	check_harmless("rte_pmd_mlx5_external_rx_queue_id_map", port.id, LAST_EXTERNAL_QUEUE, 1);
	check_harmless("rte_pmd_mlx5_external_rx_queue_id_unmap", port.id, LAST_EXTERNAL_QUEUE, 0);
	check_harmless("rte_pmd_mlx5_external_sq_enable", port.id, 1, 0);
	check_harmless("rte_pmd_mlx5_host_shaper_config", port.id, 1, 0);
	check_harmless("rte_pmd_mlx5_sync_flow", port.id, 1, 0);

	transmit_from(port.stream, port.pool, 100, LONG_FRAME);
	collect(port.stream);
	port_close(&port);
}
