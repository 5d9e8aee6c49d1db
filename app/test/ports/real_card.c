/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * As much of the software card's control interface as a real kernel can answer. Pinned bytes and
 * the lock limit are the kernel's. It does not tell where a key points, so keys are noted on their
 * way through libibverbs, which leaves out those made with DevX. Card 0 stands for all devices.
 */

#include <dirent.h>
#include <linux/capability.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <infiniband/verbs.h>

#include "rig.h"

struct noted_key {
	LIST_ENTRY(noted_key) link;
	const struct ibv_mr *mr;
	unsigned int access;
};

static LIST_HEAD(, noted_key) noted_keys;
static pthread_mutex_t keys_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t registrations;
static typeof(ibv_reg_mr_iova2) *next_register;
static typeof(ibv_dereg_mr) *next_deregister;

void (*before_registration)(void *start, size_t length);

RTE_INIT(find_libibverbs)
{
	void *library = dlopen("libibverbs.so.1", RTLD_LAZY);

	CHECK(library != NULL);
	/*
	 * Under rdma-core's fork protection, Pinion goes around the call that we stand in front of.
	 * In-tree mlx5 would turn that on in the programs that link Pinion, and this forestalls it.
	 */
	if (dlsym(RTLD_DEFAULT, "rte_pmd_pinion_mr_list") != NULL &&
	    getenv("RDMAV_FORK_SAFE") == NULL)
		((int (*)(void *, size_t))dlsym(library, "ibv_dontfork_range"))(NULL, 0);
	next_register = dlsym(library, "ibv_reg_mr_iova2");
	next_deregister = dlsym(library, "ibv_dereg_mr");
}

struct ibv_mr *
ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access)
{
	typeof(before_registration) hook = __atomic_load_n(&before_registration, __ATOMIC_ACQUIRE);
	struct noted_key *key;
	struct ibv_mr *mr;

	if (hook != NULL)
		hook(addr, length);
	mr = next_register(pd, addr, length, iova, access);
	if (mr == NULL || sim != &real_card)
		return mr;
	key = malloc(sizeof(*key));
	CHECK(key != NULL);
	*key = (struct noted_key){.mr = mr, .access = access & ~IBV_ACCESS_RELAXED_ORDERING};
	pthread_mutex_lock(&keys_lock);
	LIST_INSERT_HEAD(&noted_keys, key, link);
	registrations++;
	pthread_mutex_unlock(&keys_lock);
	return mr;
}

int
ibv_dereg_mr(struct ibv_mr *mr)
{
	struct noted_key *key;
	int error;

	if (sim != &real_card)
		return next_deregister(mr);
	pthread_mutex_lock(&keys_lock);
	LIST_FOREACH(key, &noted_keys, link)
		if (key->mr == mr)
			break;
	error = next_deregister(mr);
	if (error == 0 && key != NULL) {
		LIST_REMOVE(key, link);
		free(key);
	}
	pthread_mutex_unlock(&keys_lock);
	return error;
}

static size_t
list_keys(unsigned int card, struct sim_key *keys, size_t max)
{
	const struct noted_key *key;
	size_t count = 0;

	if (card != 0)
		return 0;
	pthread_mutex_lock(&keys_lock);
	LIST_FOREACH(key, &noted_keys, link) {
		if (count < max)
			keys[count] = (struct sim_key){.start = (uintptr_t)key->mr->addr,
						       .length = key->mr->length,
						       .key = key->mr->lkey,
						       .access = key->access};
		count++;
	}
	pthread_mutex_unlock(&keys_lock);
	return count;
}

static uint64_t
pinned_bytes(void)
{
	static const char label[] = "VmPin:";
	FILE *status = fopen("/proc/self/status", "re");
	char line[256];

	CHECK(status != NULL);
	do
		CHECK(fgets(line, sizeof(line), status) != NULL);
	while (strncmp(line, label, strlen(label)) != 0);
	fclose(status);
	return strtoull(line + strlen(label), NULL, 10) * KIB;
}

static unsigned int
open_contexts(void)
{
	static const char node[] = "/dev/infiniband/uverbs";
	DIR *folder = opendir("/proc/self/fd");
	unsigned int count = 0;

	CHECK(folder != NULL);
	for (struct dirent *entry; (entry = readdir(folder)) != NULL;) {
		char target[sizeof(node)] = "";

		if (readlinkat(dirfd(folder), entry->d_name, target, strlen(node)) > 0)
			count += strcmp(target, node) == 0;
	}
	closedir(folder);
	return count;
}

static void
read_account(unsigned int card, struct sim_account *result)
{
	*result = (struct sim_account){0};
	if (card != 0)
		return;
	result->contexts = open_contexts();
	result->objects = result->verbs_mrs = list_keys(0, NULL, 0);
	result->pinned_bytes = pinned_bytes();
	result->verbs_registrations = __atomic_load_n(&registrations, __ATOMIC_RELAXED);
}

/* CAP_IPC_LOCK lifts the limit, so the calling thread does without it meanwhile. */
static void
set_lock_limit(uint64_t bytes)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	struct rlimit limit;

	CHECK_OK(getrlimit(RLIMIT_MEMLOCK, &limit));
	limit.rlim_cur = bytes == UINT64_MAX ? limit.rlim_max : bytes;
	CHECK_OK(setrlimit(RLIMIT_MEMLOCK, &limit));
	CHECK_OK(syscall(SYS_capget, &header, sets));
	/* Even a call that changes nothing gives new credentials, and Soft-RoCE stops sending. */
	if (!(sets[0].permitted & CAP_TO_MASK(CAP_IPC_LOCK)))
		return;
	sets[0].effective &= ~CAP_TO_MASK(CAP_IPC_LOCK);
	if (bytes == UINT64_MAX)
		sets[0].effective |= CAP_TO_MASK(CAP_IPC_LOCK);
	CHECK_OK(syscall(SYS_capset, &header, sets));
}

/* A real device runs by itself. Scenarios that rely on holding it back are not for it. */
static void
ignore_pause(bool paused __rte_unused)
{
}

static void
let_it_run(void)
{
	sched_yield();
}

/* Which is so of ConnectX-5 and later. */
static bool
has_everything(unsigned int card __rte_unused, uint64_t features __rte_unused)
{
	return true;
}

const struct sim_control real_card = {
	.account = read_account,
	.keys = list_keys,
	.pause = ignore_pause,
	.step = let_it_run,
	.has = has_everything,
	.set_lock_limit = set_lock_limit,
};
