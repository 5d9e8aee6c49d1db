/* SPDX-License-Identifier: BSD-3-Clause */

/* What differs between the kernel's mlx5_ib and mlx4_ib, for the uverbs code that they share. */
#ifndef SIM_UVERBS_CORE_DRIVER_H
#define SIM_UVERBS_CORE_DRIVER_H

#include <stdbool.h>
#include <stdint.h>

#include <rdma/ib_user_verbs.h>

#include "card/core/device.h"

struct call;
struct pin;
struct card_model;
struct flow_request;
struct mkey;
struct object;
struct qp_change;
struct rule;
struct verbs_qp;

/* A handler serves one command, and returns 0 or a negative errno. */
typedef int handler(struct call *call);

struct uverbs_driver {
	const struct card_model *model;
	uint32_t id;	      /* RDMA_DRIVER_* */
	bool has_own_methods; /* beside the core's, such as those of DevX */
	bool has_relaxed_ordering;
	enum kind wq_kind; /* of the object behind a WQ's handle */
	unsigned int log_max_rqt;
	unsigned int dbrec_alignment;
	uint64_t flow_features; /* the enum sim_feature bits without which there are no flows */
	unsigned int optical_link_mode; /* an ethtool mode that only this model's port reports */

	/* These serve a whole command. */
	handler *get_context;
	handler *query_device_ex;
	handler *create_cq;
	handler *create_wq;
	handler *modify_wq;
	handler *create_qp;

	/* These do the driver's part of a command that the core reads and answers. */
	struct ib_uverbs_query_device_resp (*describe_device)(const struct card *card);
	int (*pin_mr)(struct card *card, struct pin *pin, uint64_t start, uint64_t length,
		      uint32_t access);
	/* Makes the mkey of an MR, which takes the pin over. */
	struct mkey *(*create_mkey)(struct object *pd, const struct pin *pin, uint64_t start,
				    uint32_t access);
	/* This may replace the mkey with a new one. */
	int (*reregister_mr)(struct mkey **mkey, const struct ib_uverbs_rereg_mr *request,
			     struct object *pd, uint32_t access);
	/* This returns NULL if the WQs cannot form a table. */
	struct object *(*create_rqt)(struct context *context, struct object *const *wqs,
				     uint32_t size, uint32_t *rqtn);
	int (*modify_qp)(struct verbs_qp *qp, const struct qp_change *change);
	int (*query_qp)(struct verbs_qp *qp, struct ib_uverbs_query_qp_resp *response);
	/* This fills in zeroed rules, and returns their count. */
	int (*make_flow_rules)(const struct flow_request *request, struct rule *rules);
	/* This leaves behind what a command does when a test makes it fail. It may be NULL. */
	void (*command_failed)(struct call *call, int error);
};

#endif /* SIM_UVERBS_CORE_DRIVER_H */
