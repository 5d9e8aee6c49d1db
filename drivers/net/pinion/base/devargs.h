/* SPDX-License-Identifier: BSD-3-Clause */

/* The device arguments, parsed. */
#ifndef PINION_BASE_DEVARGS_H
#define PINION_BASE_DEVARGS_H

#include <stdbool.h>
#include <stdint.h>

/* For dpdk-pmdinfo.py, and for the message about an unknown key. */
extern const char pinion_devargs_help[];

enum {
	PINION_BACKEND_VERBS,
	PINION_BACKEND_DEVX
};
enum {
	PINION_MISS_COPY,
	PINION_MISS_DROP
};
enum {
	PINION_DATAPATH_DIRECT,
	PINION_DATAPATH_VERBS,
	PINION_DATAPATH_BEST
};
/* What a mini-CQE has beside the length. These are the card's numbers, and rxq_cqe_comp_en's. */
enum pinion_mini_cqe_format {
	PINION_MINI_CQE_HASH = 0,
	PINION_MINI_CQE_FLOW_TAG = 2,
	PINION_MINI_CQE_HEADER_TYPES = 4
};
enum {
	PINION_DOORBELL_FLUSHED,
	PINION_DOORBELL_UNCACHED,
	PINION_DOORBELL_FLUSHED_IF_SHORT
};

#define PINION_NOT_GIVEN UINT64_MAX

/* Each member holds the devarg of its name; for a choice of words, the value above. */
struct pinion_devargs {
	uint64_t mr_backend;
	uint64_t mr_budget;
	uint64_t mr_miss;
	uint64_t mr_mempool_reg_en;
	uint64_t control_period_ms;
	uint64_t datapath;
	uint64_t driver_name;
	uint64_t vf_nl_en;
	uint64_t allow_duplicate_pattern;
	uint64_t dv_xmeta_en;
	uint64_t rx_vec_en;
	uint64_t rxq_cqe_comp_en;
	uint64_t rxq_pkt_pad_en;
	uint64_t lro_timeout_usec;
	uint64_t mprq_en;
	uint64_t rxqs_min_mprq;
	uint64_t mprq_log_stride_num;
	uint64_t mprq_log_stride_size;
	uint64_t mprq_max_memcpy_len;
	uint64_t sq_db_nc;
	uint64_t txq_mpw_en;
	uint64_t txqs_min_inline;
	uint64_t txq_inline_min;
	uint64_t txq_inline_max;
	uint64_t txq_inline_mpw;
	uint64_t cmd_fd; /* this and the next are both PINION_NOT_GIVEN, or neither is */
	uint64_t pd_handle;
	uint64_t port; /* a mask, as the key may be repeated */
	char ibdev[64];
	/* This is no devarg. It is in sysfs's spelling, which the device's name need not be. */
	char pci_address[32];
};

static inline bool
pinion_devargs_want_devx_rqs(const struct pinion_devargs *devargs)
{
	return devargs->rxq_cqe_comp_en == PINION_MINI_CQE_FLOW_TAG ||
	       devargs->rxq_cqe_comp_en == PINION_MINI_CQE_HEADER_TYPES;
}

/* Whether the text, which may be NULL, has a class= key. */
bool pinion_devargs_name_class(const char *text);
/* The name that its driver_name asks for. That is our own if it has none, or a bad one. */
const char *pinion_devargs_driver_name(const char *text);
/* Returns 0, or -EINVAL or -ENOTSUP after a message that names the key. */
int pinion_devargs_parse(const char *device, const char *text, struct pinion_devargs *devargs);

#endif /* PINION_BASE_DEVARGS_H */
