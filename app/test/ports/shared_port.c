/* SPDX-License-Identifier: BSD-3-Clause */

/* The port that the scenarios with a secondary process have in common. */

#include "shared_port.h"

struct shared *
shared(void)
{
	static struct shared *found;

	/* A secondary never outlives the zone. */
	if (found == NULL || rte_eal_process_type() == RTE_PROC_PRIMARY)
		found = rte_memzone_lookup(SHARED_ZONE)->addr;
	CHECK(found != NULL);
	return found;
}

void
shared_create(void)
{
	const struct rte_memzone *zone =
		rte_memzone_reserve(SHARED_ZONE, sizeof(struct shared), SOCKET_ID_ANY, 0);

	CHECK(zone != NULL);
	memset(zone->addr, 0, sizeof(struct shared));
	shared()->pool = POOL(4096);
}

void
aim_streams(void)
{
	for (uint16_t queue = 0; queue < PORT->options.queues; queue++)
		stream_init(&shared()->streams[queue], PORT, queue);
}

void
open_shared_port(struct port_options options)
{
	options.queues = QUEUES;
	options.descriptors = 256;
	options.pool = shared()->pool;
	*PORT = port_open(options);
	aim_streams();
}

void
shared_free(void)
{
	pool_free(shared()->pool);
	CHECK_OK(rte_memzone_free(rte_memzone_lookup(SHARED_ZONE)));
}

void
begin_with_secondary(struct port_options options)
{
	shared_create();
	open_shared_port(options);
	secondary_start(true);
}

void
end_with_secondary(void)
{
	secondary_exit();
	port_close(PORT);
	shared_free();
}

void
exchange(void)
{
	for (uint16_t queue = 0; queue < PORT->options.queues; queue++) {
		transmit_from(&shared()->streams[queue], shared()->pool, 600, LONG_FRAME);
		collect(&shared()->streams[queue]);
	}
}
