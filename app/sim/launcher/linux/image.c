/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launcher/linux/agent.h"
#include "launcher/linux/image.h"
#include "launcher/process.h"

#define GUEST_VARIABLE "PINION_SIM_GUEST"
/* This is where devtools/prepare-guest unpacks, seen from the launcher in the build folder. */
#define GUEST_IN_BUILD "../../guest/linux-image-amd64"
#define ADVICE                                                                                     \
	"run devtools/prepare-guest, install linux-image-amd64 and busybox-static, or name a "     \
	"folder that holds their files in " GUEST_VARIABLE

enum {
	CPIO_ALIGNMENT = 4,
	GUEST_PAGE_BYTES = 4096,
	ELF_HEADERS_BYTES = 4096,
};

static const char init_script[] = {
#include "guest_init.inc"
};

/* init loads them in this order, each behind those that it needs. */
static const char *const modules[] = {"virtio_pci", "virtio_console", "9pnet_virtio", "9p",
				      "virtio_net", "mlx5_core",      "ib_uverbs",    "mlx5_ib"};

static FILE *archive;

/* The caller frees the bytes, which end in a zero that the length leaves out. */
static char *
read_file(const char *path, size_t *length)
{
	FILE *file = fopen(path, "re");
	struct stat status;
	char *bytes;

	if (file == NULL || fstat(fileno(file), &status) != 0)
		fail("cannot read %s", path);
	bytes = calloc(1, status.st_size + 1);
	if (bytes == NULL)
		fail("cannot read %s", path);
	*length = fread(bytes, 1, status.st_size, file);
	fclose(file);
	return bytes;
}

static void
write_padded(const void *bytes, size_t length)
{
	fwrite(bytes, 1, length, archive);
	while (ftell(archive) % CPIO_ALIGNMENT != 0)
		fputc(0, archive);
}

/* The archive is in cpio's "newc" format, and all its files lie at the top. */
static void
add_bytes(const char *name, const void *bytes, size_t length)
{
	fprintf(archive, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x", 0, S_IFREG | 0755, 0, 1,
		0, length, 0, strlen(name) + 1, 0);
	write_padded(name, strlen(name) + 1);
	write_padded(bytes, length);
}

static void
add_file(const char *name, const char *path)
{
	size_t length;
	char *bytes = read_file(path, &length);

	if (strcmp(name, "busybox") == 0 && length > ELF_HEADERS_BYTES &&
	    memmem(bytes, ELF_HEADERS_BYTES, "/ld-", strlen("/ld-")) != NULL) {
		errno = ENOEXEC;
		fail("%s is not linked statically (" ADVICE ")", path);
	}
	add_bytes(name, bytes, length);
	free(bytes);
}

/* Finds the match with the highest version. Debian 13 has moved some files below /usr. */
static void
find_file(char found[PATH_MAX], const char *folder, const char *pattern)
{
	char *whole;
	glob_t paths;

	if (asprintf(&whole, "%s/{usr/,}%s", folder, pattern) < 0 ||
	    glob(whole, GLOB_BRACE, NULL, &paths) != 0) {
		errno = ENOENT;
		fail("--kernel linux needs %s in %s (" ADVICE ")", pattern, folder);
	}
	found[0] = '\0';
	for (size_t i = 0; i < paths.gl_pathc; i++) {
		if (strverscmp(paths.gl_pathv[i], found) > 0)
			snprintf(found, PATH_MAX, "%s", paths.gl_pathv[i]);
	}
	globfree(&paths);
	free(whole);
}

static void
find_guest_folder(char folder[PATH_MAX])
{
	const char *named = getenv(GUEST_VARIABLE);
	char self[PATH_MAX], path[2 * PATH_MAX];

	if (named != NULL) {
		if (realpath(named, folder) == NULL)
			fail("cannot find %s, which " GUEST_VARIABLE " names", named);
		return;
	}
	if (realpath("/proc/self/exe", self) == NULL)
		fail("cannot find my own location");
	*strrchr(self, '/') = '\0';
	snprintf(path, sizeof(path), "%s/" GUEST_IN_BUILD, self);
	if (realpath(path, folder) == NULL)
		snprintf(folder, PATH_MAX, "/");
}

/* Returns the line of modules.dep for a module, or NULL if it is built into the kernel. */
static char *
find_dependencies(const char *list, const char *module)
{
	char name[NAME_MAX];

	snprintf(name, sizeof(name), "/%s.ko", module);
	for (const char *line = list; *line != '\0'; line += strcspn(line, "\n"), line += !!*line) {
		if (memmem(line, strcspn(line, ":"), name, strlen(name)) != NULL)
			return strndup(line, strcspn(line, "\n"));
	}
	return NULL;
}

/* A line names the module and then all that it needs, the most basic last. */
static void
add_modules(const char *folder)
{
	char path[2 * PATH_MAX], order[PATH_MAX] = "";
	size_t length;
	char *list;

	snprintf(path, sizeof(path), "%s/modules.dep", folder);
	list = read_file(path, &length);
	for (size_t i = 0; i < sizeof(modules) / sizeof(modules[0]); i++) {
		char *line = find_dependencies(list, modules[i]);

		for (char *word = NULL; line != NULL && word != line; *word = '\0') {
			const char *file;

			word = strrchr(line, ' ') ?: line;
			word[strcspn(word, ":")] = '\0';
			file = word + (word != line);
			if (strchr(file, '/') == NULL || strstr(order, strrchr(file, '/')) != NULL)
				continue;
			snprintf(path, sizeof(path), "%s/%s", folder, file);
			add_file(basename(file), path);
			length = strlen(order);
			snprintf(order + length, sizeof(order) - length, "/%s\n", basename(file));
		}
		free(line);
	}
	add_bytes("module-order", order, strlen(order));
	add_bytes("module-folder", folder, strlen(folder));
	free(list);
}

static uint32_t
put_strings(FILE *file, char **strings)
{
	uint32_t count = 0;

	for (; strings[count] != NULL; count++)
		fwrite(strings[count], 1, strlen(strings[count]) + 1, file);
	return count;
}

static void
add_command(struct guest_command command, char **words)
{
	char *folder[] = {getcwd(NULL, 0), NULL}, *bytes;
	size_t length;
	FILE *file = open_memstream(&bytes, &length);

	if (file == NULL || folder[0] == NULL)
		fail("cannot find the current folder");
	fwrite(&command, sizeof(command), 1, file);
	put_strings(file, folder);
	command.words = put_strings(file, words);
	command.variables = put_strings(file, environ);
	fclose(file);
	memcpy(bytes, &command, sizeof(command));
	add_bytes("command", bytes, length);
	free(bytes);
	free(folder[0]);
}

void
image_make(struct image *image, struct guest_command command, char **words)
{
	char folder[PATH_MAX], path[PATH_MAX], pattern[PATH_MAX];

	find_guest_folder(folder);
	find_file(image->kernel, folder, "boot/vmlinuz-*");
	image->initramfs = memfd_create("initramfs", MFD_CLOEXEC);
	archive = fdopen(image->initramfs, "w");
	if (archive == NULL)
		fail("cannot make the initramfs");
	add_bytes("init", init_script, sizeof(init_script));
	add_file(AGENT_NAME, "/proc/self/exe");
	add_command(command, words);
	find_file(path, folder, "bin/busybox");
	add_file("busybox", path);
	snprintf(pattern, sizeof(pattern), "lib/modules/%s/modules.dep",
		 basename(image->kernel) + strlen("vmlinuz-"));
	find_file(path, folder, pattern);
	*strrchr(path, '/') = '\0';
	add_modules(path);
	add_bytes("TRAILER!!!", "", 0);
	/*
	 * QEMU loads the archive at the top of memory. Unless it is of whole pages, its end lies in
	 * the last page, where the BIOS of Debian 13 has put the ACPI tables.
	 */
	while (ftell(archive) % GUEST_PAGE_BYTES != 0)
		fputc(0, archive);
	image->initramfs = fcntl(image->initramfs, F_DUPFD_CLOEXEC, 0);
	if (ferror(archive) || fclose(archive) != 0)
		fail("cannot write the initramfs");
}
