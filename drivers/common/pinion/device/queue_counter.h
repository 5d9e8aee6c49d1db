/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A queue counter of our own, for the frames that find no WQE in their RQ. A port has one only
 * where sysfs hides the kernel's, as in some containers. Only the primary process can use it.
 */
#ifndef PINION_QUEUE_COUNTER_H
#define PINION_QUEUE_COUNTER_H

#include "device/device.h"

struct pinion_queue_counter {
	struct mlx5dv_devx_obj *object; /* NULL if there is none */
	uint8_t id;
};

/* The port works without a counter, so a failure is only logged. */
void pinion_queue_counter_open(struct pinion_queue_counter *counter,
			       const struct pinion_device *device);
/* The RQs that count in it must be gone. */
void pinion_queue_counter_close(struct pinion_queue_counter *counter);
/* The kernel ties an RQ to its own counter whenever it makes it ready, so this must follow that. */
void pinion_queue_counter_attach(const struct pinion_queue_counter *counter,
				 const struct pinion_device *device, struct ibv_wq *wq);
/* The count wraps at 32 bits. Returns 0 or a negative errno. */
int pinion_queue_counter_read(const struct pinion_queue_counter *counter, uint32_t *missed);

#endif /* PINION_QUEUE_COUNTER_H */
