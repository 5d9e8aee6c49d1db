/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "card/core/shared.h"
#include "launcher/kernel_wires.h"
#include "launcher/process.h"
#include "net/wire.h"

enum {
	BATCH_FRAMES = 64,
	SHORTEST_SLEEP_NS = 20 * 1000,
	LONGEST_SLEEP_NS = 1000 * 1000,
};

struct tap {
	int fd; /* -1 once the interface has been deleted */
	struct wire *to_card;
	struct wire *to_linux;
};

static struct tap taps[MAX_PORTS];
static unsigned int tap_count;
static atomic_bool stopping;
static pthread_t thread;

void
kernel_wires_make(struct shared *shared, int (*make_interface)(unsigned int index))
{
	tap_count = shared->cards;
	for (unsigned int i = 0; i < tap_count; i++) {
		shared->ports[i].peer = tap_count + i;
		taps[i] = (struct tap){
			.fd = make_interface(i),
			.to_card = &shared->ports[i].inbound,
			.to_linux = &shared->ports[tap_count + i].inbound,
		};
	}
}

static bool
carry_to_linux(const struct tap *tap)
{
	struct wire_end end;
	const uint8_t *bytes;
	uint32_t length;
	int frames = 0;

	if (!wire_begin_reading(&end, tap->to_linux))
		return false;
	for (; frames < BATCH_FRAMES && (bytes = wire_peek(&end, &length)) != NULL; frames++) {
		/* An interface that is down or gone loses the frame, as on a real wire. */
		if (write(tap->fd, bytes, length) < 0 &&
		    (errno == ENOMEM || errno == ENOBUFS || errno == EAGAIN))
			break;
		wire_pop(&end, length);
	}
	wire_end_reading(&end);
	return frames != 0;
}

/* Returns whether any frame came. `watch` is left to wait for more, if there is room for it. */
static bool
carry_to_card(struct tap *tap, struct pollfd *watch)
{
	struct wire_end end;
	int frames = 0;

	*watch = (struct pollfd){.fd = -1, .events = POLLIN};
	if (tap->fd < 0 || !wire_begin_writing(&end, tap->to_card))
		return false;
	for (; frames < BATCH_FRAMES && wire_has_room(&end, 1); frames++) {
		uint8_t excess;
		struct iovec parts[] = {{wire_space(&end), MAX_FRAME}, {&excess, sizeof(excess)}};
		ssize_t length = readv(tap->fd, parts, 2);

		if (length < 0 && errno == EBADFD) {
			close(tap->fd);
			tap->fd = -1;
		}
		if (length < 0)
			break;
		if (length <= MAX_FRAME)
			wire_push(&end, wire_pad(&end, length));
	}
	if (wire_has_room(&end, 1))
		watch->fd = tap->fd;
	else
		wire_check_listener(tap->to_card);
	wire_end_writing(&end);
	return frames != 0;
}

/*
 * Drops frames that nobody listens for, or a program would start with all that Linux sent before.
 */
static void
discard_unheard(struct wire *wire)
{
	struct wire_end end;

	if (wire->listener != 0 || !wire_begin_reading(&end, wire))
		return;
	/* The frames may have come for a listener that has just arrived, so look again. */
	if (wire->listener == 0)
		end.position = end.limit;
	wire_end_reading(&end);
}

static void *
carry_frames(void *unused __attribute__((unused)))
{
	struct timespec pause = {.tv_nsec = SHORTEST_SLEEP_NS};
	struct pollfd watches[MAX_PORTS];

	prctl(PR_SET_TIMERSLACK, 1);
	while (!stopping) {
		bool moved = false;

		for (unsigned int i = 0; i < tap_count; i++) {
			moved |= carry_to_linux(&taps[i]);
			moved |= carry_to_card(&taps[i], &watches[i]);
			discard_unheard(taps[i].to_card);
		}
		if (moved) {
			pause.tv_nsec = SHORTEST_SLEEP_NS;
			continue;
		}
		/* A card cannot wake us, so its wire is looked at less often as it stays idle. */
		ppoll(watches, tap_count, &pause, NULL);
		pause.tv_nsec = MIN(pause.tv_nsec + pause.tv_nsec / 8, LONGEST_SLEEP_NS);
	}
	return NULL;
}

void
kernel_wires_start(void)
{
	thread = start_thread(carry_frames, NULL);
}

void
kernel_wires_stop(void)
{
	stopping = true;
	pthread_join(thread, NULL);
}
