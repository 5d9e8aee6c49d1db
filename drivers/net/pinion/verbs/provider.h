/* SPDX-License-Identifier: BSD-3-Clause */

/* What the two directions of the verbs path share. */
#ifndef PINION_VERBS_PROVIDER_H
#define PINION_VERBS_PROVIDER_H

#include "device/device.h"

/* So many work requests go into one call, and so many completions come out of one. */
#define PINION_VERBS_BATCH 32u
/* With more SGEs, a provider's WQEs would be longer than 512 bytes. */
#define PINION_VERBS_MAX_CHAIN 28u
/* So many such WQEs fill a ConnectX's longest SQ. */
#define PINION_VERBS_MAX_TX_RING 4096u

/* Tells the provider that one thread at a time posts to a queue, so that it needs no lock. */
struct pinion_thread_domain {
	struct ibv_td *td;
	struct ibv_pd *parent;
	struct ibv_pd *pd; /* for the queue: the parent, or the device's if there is none */
};

void pinion_thread_domain_open(struct pinion_thread_domain *domain,
			       const struct pinion_device *device, uint16_t queue);
void pinion_thread_domain_close(struct pinion_thread_domain *domain);
/* Throws completions away until there are none. */
void pinion_verbs_drain(struct ibv_cq *cq);

#endif /* PINION_VERBS_PROVIDER_H */
