/* SPDX-License-Identifier: BSD-3-Clause */

/* A second context on a duplicate of the first one's descriptor, as in-tree mlx5 makes. */

#include <poll.h>
#include <unistd.h>

#include "rig.h"

static struct ibv_context *
import(struct ibv_context *first)
{
	struct ibv_context *imported = ibv_import_device(dup(first->cmd_fd));

	CHECK(imported != NULL);
	CHECK_EQUAL(imported->num_comp_vectors, first->num_comp_vectors);
	return imported;
}

SCENARIO(an_imported_context_outlives_the_first)
{
	struct ibv_context *first = open_card(false), *imported = import(first);

	CHECK_EQUAL(account().contexts, 1);
	CHECK_EQUAL(ibv_close_device(first), 0);
	rig_up_on(imported, IBV_FLOW_ATTR_ALL_DEFAULT, 0);
	check_round_trip(rig.out->addr, rig.out->addr, FRAME, rig.out->lkey);
	rig_down();
	CHECK_EQUAL(account().contexts, 0);
}

SCENARIO(every_importer_hears_of_a_removal)
{
	struct ibv_context *contexts[2] = {open_card(false)};
	struct ibv_async_event event;

	/* Importers that have gone must leave room for more. */
	for (int i = 0; i < 40; i++)
		CHECK_EQUAL(ibv_close_device(import(contexts[0])), 0);
	contexts[1] = import(contexts[0]);
	card->remove(0);
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++) {
		CHECK_EQUAL(poll(&(struct pollfd){contexts[i]->async_fd, POLLIN, 0}, 1, 0), 1);
		CHECK_EQUAL(ibv_get_async_event(contexts[i], &event), 0);
		CHECK_EQUAL(event.event_type, IBV_EVENT_DEVICE_FATAL);
		ibv_ack_async_event(&event);
	}
}
