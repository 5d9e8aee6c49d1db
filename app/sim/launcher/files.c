/* SPDX-License-Identifier: BSD-3-Clause */

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "card/core/shared.h"
#include "launcher/files.h"
#include "launcher/process.h"
#include "sim_control.h"
#include "uverbs/core/names.h"

/*
 * DPDK's mlx5 driver dumps its rings into the log folder after an error, so that
 * gets a private tmpfs. With our files there too, not even a mount point is left behind.
 */
#define LOG_FOLDER "/var/log"
#define ROOT LOG_FOLDER "/pinion-sim"
#define PCI_DEVICES ROOT "/sys/bus/pci/devices"
#define PCI_DRIVERS ROOT "/sys/bus/pci/drivers"
#define IBDEV_CLASS ROOT "/sys/class/infiniband"
#define VERBS_CLASS ROOT "/sys/class/infiniband_verbs"
#define OUTER_RUN ROOT "/outer-run"
#define LIBRARY "libpinion-sim.so"

enum {
	MAX_HUGETLBFS_MOUNTS = 16
};

struct model {
	const char *family;
	unsigned int pci_device;
	unsigned int ports;
	unsigned int abi_version;
	uint64_t firmware;
};

static const struct model cx5 = {"mlx5", PCI_DEVICE, 1, 1, CX5_FIRMWARE};
static const struct model cx5_vf = {"mlx5", PCI_DEVICE_VF, 1, 1, CX5_FIRMWARE};
static const struct model cx3 = {"mlx4", PCI_DEVICE_CX3, CX3_PORTS, 4, CX3_FIRMWARE};

struct path {
	char text[PATH_MAX];
};

static __attribute__((format(printf, 1, 2))) struct path
path(const char *format, ...)
{
	struct path result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

static void
make_folders(const char *name)
{
	struct path folder = path("%s/", name);

	for (char *end = folder.text; (end = strchr(end + 1, '/')) != NULL; *end = '/') {
		*end = '\0';
		if (access(folder.text, F_OK) != 0 && mkdir(folder.text, 0777) != 0)
			fail("cannot make %s", folder.text);
	}
}

void
write_file(const char *folder, const char *name, const char *format, ...)
{
	struct path file = path("%s/%s", folder, name);
	va_list arguments;
	int fd;

	make_folders(folder);
	fd = open(file.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	va_start(arguments, format);
	if (fd < 0 || vdprintf(fd, format, arguments) < 0)
		fail("cannot write %s", file.text);
	va_end(arguments);
	close(fd);
}

static void
make_link(const char *folder, const char *name, const char *target)
{
	make_folders(folder);
	if (symlink(target, path("%s/%s", folder, name).text) != 0)
		fail("cannot make the link %s/%s", folder, name);
}

static void
prepend_to_variable(const char *name, const char *value)
{
	const char *old = getenv(name);
	char *joined;

	if (old == NULL)
		old = "";
	if (asprintf(&joined, "%s%s%s", value, *old != '\0' ? ":" : "", old) < 0 ||
	    setenv(name, joined, 1) != 0)
		fail("cannot set %s", name);
	free(joined);
}

static void
describe_pci_function(const struct model *model, const char *pci, unsigned int card)
{
	static const char no_bar[] = "0x0 0x0 0x0\n";
	struct path driver = path(PCI_DRIVERS "/%s_core", model->family);

	write_file(pci, "vendor", "0x%04x\n", PCI_VENDOR);
	write_file(pci, "device", "0x%04x\n", model->pci_device);
	write_file(pci, "subsystem_vendor", "0x%04x\n", PCI_VENDOR);
	write_file(pci, "subsystem_device", "0x0001\n");
	write_file(pci, "class", "0x020000\n");
	write_file(pci, "numa_node", "0\n");
	write_file(pci, "resource", "%s%s%s%s%s%s", no_bar, no_bar, no_bar, no_bar, no_bar, no_bar);
	write_file(pci, "uevent", "DRIVER=%s_core\nPCI_SLOT_NAME=" PCI_ADDRESS "\n", model->family,
		   card);
	write_file(pci, "modalias", "pci:v%08Xd%08Xsv%08Xsd00000001bc02sc00i00\n", PCI_VENDOR,
		   model->pci_device, PCI_VENDOR);
	make_folders(driver.text);
	make_link(pci, "driver", driver.text);
}

static void
describe_card(const struct model *model, unsigned int card, unsigned int cards, bool has_counters)
{
	struct path pci = path(PCI_DEVICES "/" PCI_ADDRESS, card);
	struct path name = path("%s_%u", model->family, card);
	struct path ibdev = path(IBDEV_CLASS "/%s", name.text);
	struct path uverbs = path(VERBS_CLASS "/uverbs%u", card);

	describe_pci_function(model, pci.text, card);
	for (unsigned int port = 0; port < model->ports; port++) {
		struct path netdev = path("%s/net/" NETDEV_NAME, pci.text, card + port * cards);

		write_file(netdev.text, "dev_port", "%u\n", port);
		write_file(netdev.text, "dev_id", "0x0\n");
	}
	write_file(ibdev.text, "node_type", "1: CA\n");
	write_file(ibdev.text, "node_guid", "0270:6900:006e:00%02x\n", card);
	write_file(ibdev.text, "fw_ver", "%u.%u.%04u\n", (unsigned int)(model->firmware >> 32),
		   (uint16_t)(model->firmware >> 16), (uint16_t)model->firmware);
	write_file(ibdev.text, "board_id", "PINION_SIM\n");
	if (has_counters)
		write_file(path("%s/ports/1/hw_counters", ibdev.text).text, "out_of_buffer", "0\n");
	make_link(ibdev.text, "device", pci.text);
	make_link(path("%s/infiniband", pci.text).text, name.text, ibdev.text);
	write_file(uverbs.text, "ibdev", "%s\n", name.text);
	write_file(uverbs.text, "abi_version", "%u\n", model->abi_version);
	write_file(uverbs.text, "dev", "%d:%u\n", UVERBS_MAJOR, UVERBS_FIRST_MINOR + card);
	make_link(uverbs.text, "device", pci.text);
}

/* Failure is ignored, as a kernel without hugetlbfs still serves --no-huge. */
static void
mount_private_hugepages(void)
{
	static struct path folders[MAX_HUGETLBFS_MOUNTS], options[MAX_HUGETLBFS_MOUNTS];
	FILE *mounts = setmntent("/proc/self/mounts", "r");
	const struct mntent *entry;
	unsigned int count = 0;

	if (mounts == NULL)
		return;
	while (count < MAX_HUGETLBFS_MOUNTS && (entry = getmntent(mounts)) != NULL) {
		const char *size = hasmntopt(entry, "pagesize");

		if (strcmp(entry->mnt_type, "hugetlbfs") != 0 || size == NULL)
			continue;
		folders[count] = path("%s", entry->mnt_dir);
		options[count++] = path("%.*s", (int)strcspn(size, ","), size);
	}
	endmntent(mounts);
	if (count == 0) {
		folders[count++] = path(ROOT "/hugepages");
		make_folders(folders[0].text);
	}
	for (unsigned int i = 0; i < count; i++)
		mount("none", folders[i].text, "hugetlbfs", 0, options[i].text);
}

void
make_private_run_folder(void)
{
	const struct dirent *entry;
	DIR *outer;

	make_folders(OUTER_RUN);
	if (mount("/run", OUTER_RUN, "none", MS_BIND | MS_REC, NULL) != 0 ||
	    mount("pinion-sim", "/run", "tmpfs", 0, "mode=755") != 0)
		fail("cannot mount a private tmpfs on /run");
	outer = opendir(OUTER_RUN);
	if (outer == NULL)
		fail("cannot list /run");
	while ((entry = readdir(outer)) != NULL) {
		const char *name = entry->d_name;

		if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, "netns") != 0)
			make_link("/run", name, path(OUTER_RUN "/%s", name).text);
	}
	closedir(outer);
}

static struct path library;

void
find_library(void)
{
	char folder[PATH_MAX];

	if (realpath("/proc/self/exe", folder) == NULL)
		fail("cannot find my own location");
	*strrchr(folder, '/') = '\0';
	library = path("%s/" LIBRARY, folder);
	if (access(library.text, R_OK) != 0)
		library = path("%s/" LIBRARY_FROM_BINDIR "/" LIBRARY, folder);
	if (access(library.text, R_OK) != 0)
		fail("cannot find " LIBRARY " in %s, or as %s", folder, library.text);
}

static void
preload_library(void)
{
	/* LD_PRELOAD cannot hold a path with a space or a colon, so it names a link. */
	make_link(ROOT, LIBRARY, library.text);
	prepend_to_variable("LD_PRELOAD", ROOT "/" LIBRARY);
	/* AddressSanitizer wants to be loaded first, but we pass every call on to it. */
	prepend_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
}

static struct shared *
make_shared(unsigned int cards)
{
	int fd = open(path(SHARED_FILE, ROOT).text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	struct shared *shared;

	if (fd < 0 || ftruncate(fd, shared_size(cards)) != 0)
		fail("cannot make the wires");
	shared = mmap(NULL, shared_size(cards), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED)
		fail("cannot map the wires");
	close(fd);
	return shared;
}

struct shared *
make_private_files(unsigned int cards, bool connectx3, uint64_t withheld, uint16_t pci_device,
		   bool real_root)
{
	struct model model = connectx3 ? cx3 : withheld & SIM_FEATURE_PROMISCUOUS ? cx5_vf : cx5;
	/* The command may change its user, and nobody outside the run sees these files. */
	mode_t mask = umask(0);
	struct shared *shared;

	if (pci_device != 0)
		model.pci_device = pci_device;
	if (mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) != 0 ||
	    mount("pinion-sim", LOG_FOLDER, "tmpfs", 0, NULL) != 0)
		fail("cannot mount a private tmpfs on " LOG_FOLDER);
	make_folders(ROOT "/run");
	write_file(VERBS_CLASS, "abi_version", "6\n");
	for (unsigned int card = 0; card < cards; card++)
		describe_card(&model, card, cards,
			      !connectx3 && !(withheld & SIM_FEATURE_HW_COUNTERS));
	if (real_root)
		mount_private_hugepages();
	shared = make_shared(cards * model.ports);
	shared->cards = cards * model.ports;
	shared->pci_device = model.pci_device;
	shared->connectx3 = connectx3;
	shared->withheld = withheld;
	preload_library();
	setenv(ROOT_VARIABLE, ROOT, 1);
	setenv("SYSFS_PATH", ROOT "/sys", 1);
	setenv("SYSFS_PCI_DEVICES", PCI_DEVICES, 1);
	setenv("RUNTIME_DIRECTORY", ROOT "/run", 1);
	/* DPDK sets this variable itself where cache lines have 128 bytes. */
	if (withheld & SIM_FEATURE_SHORT_CACHE_LINE)
		setenv("MLX5_CQE_SIZE", "128", 1);
	umask(mask);
	return shared;
}
