/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "card/core/device.h"
#include "card/core/shared.h"
#include "card/core/util.h"
#include "card/cx3/limits.h"
#include "uverbs/mlx4/qpn.h"

enum {
	FIRST_QP_NUMBER = 0x200
};

static struct qp_numbers {
	bool taken[CX3_QP_NUMBERS];
	uint32_t cursor;
	LIST_HEAD(, qpn_range) ranges; /* the newest first */
} * qp_numbers[MAX_CARDS];

static struct qp_numbers *
numbers_of(const struct context *context)
{
	struct qp_numbers **numbers = &qp_numbers[context->card->index];

	if (*numbers == NULL)
		*numbers = allocate(1, sizeof(**numbers));
	return *numbers;
}

uint32_t
qpn_reserve(const struct context *context, uint32_t size, uint32_t forbidden_bits)
{
	struct qp_numbers *numbers = numbers_of(context);

	for (uint32_t tried = 0; tried < CX3_QP_NUMBERS; tried += size) {
		uint32_t first = roundup(numbers->cursor, size) % CX3_QP_NUMBERS;

		numbers->cursor = first + size;
		if (first >= FIRST_QP_NUMBER && !(first & forbidden_bits) &&
		    all_zero(&numbers->taken[first], size)) {
			memset(&numbers->taken[first], true, size);
			return first;
		}
	}
	return 0;
}

int
qpn_take_for_wq(const struct context *context, uint32_t range_size, struct qpn_range **from,
		uint32_t *qpn)
{
	struct qp_numbers *numbers = numbers_of(context);
	struct qpn_range *range;

	LIST_FOREACH(range, &numbers->ranges, link) {
		if (range->context == context)
			break;
	}
	if (range == NULL || range->closed || range->users == range->size) {
		uint32_t first = qpn_reserve(context, range_size, 0);

		if (first == 0)
			return -ENOMEM;
		range = allocate(1, sizeof(*range));
		*range = (struct qpn_range){.context = context, .first = first, .size = range_size};
		LIST_INSERT_HEAD(&numbers->ranges, range, link);
	} else if (range_size != 1) {
		/* A context cannot start a range while it has one open. */
		return -EINVAL;
	}
	*from = range;
	*qpn = range->first + range->users++;
	return 0;
}

void
qpn_return(const struct context *context, struct qpn_range *range, uint32_t qpn)
{
	struct qp_numbers *numbers = numbers_of(context);

	if (range == NULL) {
		numbers->taken[qpn] = false;
		return;
	}
	range->closed = true;
	if (--range->users != 0)
		return;
	memset(&numbers->taken[range->first], false, range->size);
	LIST_REMOVE(range, link);
	free(range);
}
