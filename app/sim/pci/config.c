/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdio.h>
#include <string.h>

#include <linux/pci_regs.h>

#include "card/cx5/hca/function.h"
#include "pci/config.h"

enum {
	CLASS_ETHERNET = 0x020000,
	SUBSYSTEM = 0x0001,
	SEVERAL_FUNCTIONS = 0x80,
	/* These are the places of the two capabilities. */
	EXPRESS = 0x60,
	MSIX = 0x9c,
	EXPRESS_VERSION = 2,
	LINK_8_GT_16_LANES = PCI_EXP_LNKCAP_SLS_8_0GB | 16 << 4,
	/* These lie in the BAR. */
	MSIX_TABLE = 0x2000,
	MSIX_PENDING = 0x3000,
};

struct vector {
	uint32_t address;
	uint32_t high_address;
	uint32_t data;
	uint32_t control;
};

static struct function {
	uint8_t space[PCI_CFG_SPACE_SIZE];
	uint8_t writable[PCI_CFG_SPACE_SIZE];
	struct vector vectors[HCA_VECTORS];
	uint32_t pending;
} functions[MAX_CARDS];
static int interrupt_socket;

void
config_set_interrupt_socket(int socket)
{
	interrupt_socket = socket;
}

static void
define(struct function *function, unsigned int offset, uint32_t value, uint32_t writable)
{
	memcpy(function->space + offset, &value, sizeof(value));
	memcpy(function->writable + offset, &writable, sizeof(writable));
}

void
config_reset(const struct card *card)
{
	struct function *function = &functions[card->index];

	*function = (struct function){0};
	define(function, PCI_VENDOR_ID, (uint32_t)sim.shared->pci_device << 16 | PCI_VENDOR, 0);
	define(function, PCI_COMMAND, PCI_STATUS_CAP_LIST << 16,
	       PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
	define(function, PCI_CLASS_REVISION, CLASS_ETHERNET << 8, 0);
	if (sim.shared->dual_port)
		function->space[PCI_HEADER_TYPE] = SEVERAL_FUNCTIONS;
	/* QEMU's proxy takes every BAR for 32 bits wide. */
	define(function, PCI_BASE_ADDRESS_0, 0, -HCA_BAR_BYTES);
	define(function, PCI_SUBSYSTEM_VENDOR_ID, SUBSYSTEM << 16 | PCI_VENDOR, 0);
	define(function, PCI_CAPABILITY_LIST, EXPRESS, 0);
	define(function, EXPRESS, EXPRESS_VERSION << 16 | MSIX << 8 | PCI_CAP_ID_EXP, 0);
	define(function, EXPRESS + PCI_EXP_DEVCAP, PCI_EXP_DEVCAP_RBER, 0);
	define(function, EXPRESS + PCI_EXP_DEVCTL,
	       PCI_EXP_DEVCTL_READRQ_512B | PCI_EXP_DEVCTL_RELAX_EN, INT16_MAX);
	define(function, EXPRESS + PCI_EXP_LNKCAP, LINK_8_GT_16_LANES, 0);
	define(function, EXPRESS + PCI_EXP_LNKCTL, LINK_8_GT_16_LANES << 16, UINT8_MAX);
	define(function, MSIX, (HCA_VECTORS - 1) << 16 | PCI_CAP_ID_MSIX,
	       (uint32_t)(PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL) << 16);
	define(function, MSIX + PCI_MSIX_TABLE, MSIX_TABLE, 0);
	define(function, MSIX + PCI_MSIX_PBA, MSIX_PENDING, 0);
	for (unsigned int i = 0; i < HCA_VECTORS; i++)
		function->vectors[i].control = PCI_MSIX_ENTRY_CTRL_MASKBIT;
}

uint32_t
config_read(const struct card *card, uint32_t offset, uint32_t bytes)
{
	uint32_t value = 0;

	if (bytes <= sizeof(value) && offset <= PCI_CFG_SPACE_SIZE - bytes)
		memcpy(&value, functions[card->index].space + offset, bytes);
	return value;
}

/* An interrupt is a store to the guest's APIC, which QEMU is asked to make. */
static void
send_pending(const struct card *card)
{
	struct function *function = &functions[card->index];
	uint32_t flags = config_read(card, MSIX + PCI_MSIX_FLAGS, sizeof(uint16_t));

	if (!(flags & PCI_MSIX_FLAGS_ENABLE) || (flags & PCI_MSIX_FLAGS_MASKALL))
		return;
	for (unsigned int i = 0; i < HCA_VECTORS; i++) {
		const struct vector *vector = &function->vectors[i];

		if (!(function->pending >> i & 1) ||
		    (vector->control & PCI_MSIX_ENTRY_CTRL_MASKBIT))
			continue;
		function->pending &= ~(1U << i);
		dprintf(interrupt_socket, "writel %#x %#x\n", vector->address, vector->data);
	}
}

void
config_write(const struct card *card, uint32_t offset, uint32_t value, uint32_t bytes)
{
	struct function *function = &functions[card->index];

	for (; bytes != 0 && offset < PCI_CFG_SPACE_SIZE; bytes--, offset++, value >>= 8)
		function->space[offset] ^=
			(function->space[offset] ^ value) & function->writable[offset];
	send_pending(card);
}

bool
msix_access(const struct card *card, uint32_t offset, uint64_t *value, uint32_t bytes, bool write)
{
	struct function *function = &functions[card->index];
	uint8_t *table = (uint8_t *)function->vectors;

	offset -= MSIX_TABLE;
	if (offset > sizeof(function->vectors) - bytes)
		return false;
	if (write) {
		memcpy(table + offset, value, bytes);
		send_pending(card);
	} else {
		memcpy(value, table + offset, bytes);
	}
	return true;
}

void
msix_interrupt(struct card *card, unsigned int vector)
{
	functions[card->index].pending |= 1U << vector;
	send_pending(card);
}
