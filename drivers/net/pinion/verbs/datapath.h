/* SPDX-License-Identifier: BSD-3-Clause */

/* The data path over ibv_post_send(), ibv_post_recv() and ibv_poll_cq(), for any verbs device. */
#ifndef PINION_VERBS_DATAPATH_H
#define PINION_VERBS_DATAPATH_H

#include "queue/datapath.h"

extern const struct pinion_datapath pinion_verbs_datapath;

#endif /* PINION_VERBS_DATAPATH_H */
