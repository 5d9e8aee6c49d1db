/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The protocol is QEMU's own, and the same in its releases 7.2 and 10.0. Only QEMU starts an
 * exchange, and the guest's processor waits for the reply.
 */

#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "card/cx5/hca/events.h"
#include "card/cx5/hca/function.h"
#include "card/cx5/hca/registers.h"
#include "card/cx5/model.h"
#include "card/engine.h"
#include "pci/config.h"
#include "pci/memory.h"
#include "pci/proxy.h"

enum message_kind {
	MESSAGE_MEMORY_MAP,
	MESSAGE_REPLY,
	MESSAGE_CONFIG_WRITE,
	MESSAGE_CONFIG_READ,
	MESSAGE_BAR_WRITE,
	MESSAGE_BAR_READ,
	MESSAGE_INTX_FILES,
	MESSAGE_RESET,
};

struct header {
	uint32_t kind;
	uint64_t length;
};

struct message {
	struct header header;
	union {
		struct memory_map map;
		struct {
			uint32_t offset;
			uint32_t value;
			uint32_t bytes;
		} config;
		struct {
			uint64_t address;
			uint64_t value;
			uint32_t bytes;
		} bar;
	} body;
	int files[MAX_REGIONS];
	unsigned int file_count;
};

static uint32_t
constant_epoch(void)
{
	return 0;
}

/* The kernel's commands keep the port's settings up to date. */
static void
keep_port(struct card *card __attribute__((unused)), bool now __attribute__((unused)))
{
}

static bool
publish_nothing(const struct card *card __attribute__((unused)))
{
	return true;
}

static void
report_violation(const struct card *card, const char *text)
{
	/* The terminal may be raw. */
	const char *end = isatty(STDERR_FILENO) ? "\r\n" : "\n";
	char address[PCI_ADDRESS_BYTES] = "";

	if (card != NULL)
		format_pci_address(address, card->index, sim.shared->dual_port);
	dprintf(STDERR_FILENO, "pinion-sim: violation: %s%s%s%s", address, card != NULL ? " " : "",
		text, end);
}

static const struct host_ops pci_host = {
	.physical = true,
	.dma_read = memory_dma_read,
	.dma_write = memory_dma_write,
	.map = memory_map,
	.unpin = memory_unpin,
	.page_size = memory_page_size,
	.memory_epoch = constant_epoch,
	.read_port = keep_port,
	.raise_completion = eq_raise_completion,
	.interrupt = msix_interrupt,
	.publish_out_of_buffer = publish_nothing,
	.report_violation = report_violation,
};

int
proxy_make_cards(struct shared *shared)
{
	cards_init(shared, &cx5_model, &pci_host);
	for (unsigned int i = 0; i < sim.card_count; i++) {
		hca_create(&sim.cards[i]);
		config_reset(&sim.cards[i]);
		wire_listen(&sim.cards[i].port->inbound);
	}
	return engine_start();
}

static bool
receive_message(int socket, struct message *message)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(message->files))];
	} control;
	struct iovec part = {&message->header, sizeof(message->header)};
	struct msghdr whole = {.msg_iov = &part,
			       .msg_iovlen = 1,
			       .msg_control = &control,
			       .msg_controllen = sizeof(control)};
	size_t length;

	if (recvmsg(socket, &whole, MSG_WAITALL | MSG_CMSG_CLOEXEC) != sizeof(message->header))
		return false;
	length = whole.msg_controllen != 0 ? control.header.cmsg_len - CMSG_LEN(0) : 0;
	memcpy(message->files, CMSG_DATA(&control.header), length);
	message->file_count = length / sizeof(int);
	length = message->header.length;
	return length == 0 ||
	       (length <= sizeof(message->body) &&
		recv(socket, &message->body, length, MSG_WAITALL) == (ssize_t)length);
}

static void
reply(int socket, uint64_t result)
{
	const struct {
		struct header header;
		uint64_t result;
	} message = {{MESSAGE_REPLY, sizeof(result)}, result};

	send(socket, &message, sizeof(message), MSG_NOSIGNAL);
}

static void
access_bar(struct card *card, int socket, const struct message *message)
{
	uint32_t offset = message->body.bar.address % HCA_BAR_BYTES;
	uint32_t bytes = message->body.bar.bytes;
	bool write = message->header.kind == MESSAGE_BAR_WRITE, unfinished = false;
	uint64_t value = write ? message->body.bar.value : 0;

	if (!msix_access(card, offset, &value, bytes, write)) {
		if (write)
			unfinished = hca_write(card, offset, value, bytes);
		else
			value = hca_read(card, offset);
	}
	reply(socket, write ? 0 : value);
	if (unfinished)
		hca_finish_write(card, offset, value);
}

static void
serve(struct card *card, int socket, const struct message *message)
{
	switch (message->header.kind) {
	case MESSAGE_MEMORY_MAP:
		memory_set_map(&message->body.map, message->file_count, message->files[0]);
		break;
	case MESSAGE_CONFIG_WRITE:
		config_write(card, message->body.config.offset, message->body.config.value,
			     message->body.config.bytes);
		reply(socket, 0);
		break;
	case MESSAGE_CONFIG_READ:
		reply(socket,
		      config_read(card, message->body.config.offset, message->body.config.bytes));
		break;
	case MESSAGE_BAR_WRITE:
	case MESSAGE_BAR_READ:
		access_bar(card, socket, message);
		break;
	case MESSAGE_RESET:
		config_reset(card);
		reply(socket, 0);
		break;
	default:
		break;
	}
}

void *
proxy_run(void *argument)
{
	const struct proxy_sockets *sockets = argument;
	struct pollfd watches[MAX_CARDS + 1];
	unsigned int count = sim.card_count;

	config_set_interrupt_socket(sockets->qtest);
	for (unsigned int i = 0; i <= count; i++)
		watches[i] =
			(struct pollfd){i < count ? sockets->cards[i] : sockets->qtest, POLLIN, 0};
	for (;;) {
		char answers[PAGE_BYTES];

		if (poll(watches, count + 1, -1) < 0)
			continue;
		/* QEMU answers each interrupt with a line that says nothing. */
		if (watches[count].revents != 0 &&
		    read(sockets->qtest, answers, sizeof(answers)) <= 0)
			return NULL;
		for (unsigned int i = 0; i < count; i++) {
			struct message message = {0};

			if (watches[i].revents == 0)
				continue;
			if (!receive_message(sockets->cards[i], &message))
				return NULL;
			sim_lock();
			serve(&sim.cards[i], sockets->cards[i], &message);
			sim_unlock();
			while (message.file_count != 0)
				close(message.files[--message.file_count]);
		}
	}
}
