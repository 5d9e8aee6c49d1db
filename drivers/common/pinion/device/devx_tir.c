/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include "device/devx_tir.h"
#include "device/log.h"
#include "device/prm.h"

/* Ethernet with two tags, and IPv6. */
#define BEFORE_TCP 62
#define LRO_IPV4_AND_IPV6 3

static int
query_tis(struct ibv_qp *qp, uint32_t *transport_domain)
{
	uint32_t in[DEVX_ST_SZ_DW(query_tis_in)] = {0}, out[DEVX_ST_SZ_DW(query_tis_out)] = {0};
	struct mlx5dv_qp details = {.comp_mask = MLX5DV_QP_MASK_RAW_QP_HANDLES};
	int ret = -mlx5dv_init_obj(&(struct mlx5dv_obj){.qp = {qp, &details}}, MLX5DV_OBJ_QP);

	if (ret < 0)
		return ret;
	DEVX_SET(query_tis_in, in, opcode, PINION_CMD_QUERY_TIS);
	DEVX_SET(query_tis_in, in, tisn, details.tisn);
	ret = -mlx5dv_devx_qp_query(qp, in, sizeof(in), out, sizeof(out));
	*transport_domain = DEVX_GET(query_tis_out, out, transport_domain);
	return ret;
}

/* The kernel tells it only through the TIS of a QP, and the port may have no Tx queue. */
int
pinion_devx_transport_domain(const struct pinion_device *device, uint32_t *number)
{
	struct ibv_cq *cq = ibv_create_cq(device->context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr attr = {.send_cq = cq,
					.recv_cq = cq,
					.cap = {.max_send_wr = 1, .max_send_sge = 1},
					.qp_type = IBV_QPT_RAW_PACKET};
	struct ibv_qp *qp = cq == NULL ? NULL : ibv_create_qp(device->pd.verbs, &attr);
	int ret = qp == NULL ? pinion_errno() : query_tis(qp, number);

	if (qp != NULL)
		ibv_destroy_qp(qp);
	if (cq != NULL)
		ibv_destroy_cq(cq);
	return ret;
}

static void
select_fields(void *selector, uint64_t hashed)
{
	const uint64_t ipv6 = IBV_RX_HASH_SRC_IPV6 | IBV_RX_HASH_DST_IPV6;
	const uint64_t udp = IBV_RX_HASH_SRC_PORT_UDP | IBV_RX_HASH_DST_PORT_UDP;

	DEVX_SET(rx_hash_field_select, selector, is_ipv6, (hashed & ipv6) != 0);
	DEVX_SET(rx_hash_field_select, selector, is_udp, (hashed & udp) != 0);
	DEVX_SET(rx_hash_field_select, selector, src_ip,
		 (hashed & (IBV_RX_HASH_SRC_IPV4 | IBV_RX_HASH_SRC_IPV6)) != 0);
	DEVX_SET(rx_hash_field_select, selector, dst_ip,
		 (hashed & (IBV_RX_HASH_DST_IPV4 | IBV_RX_HASH_DST_IPV6)) != 0);
	DEVX_SET(rx_hash_field_select, selector, l4_sport,
		 (hashed & (IBV_RX_HASH_SRC_PORT_TCP | IBV_RX_HASH_SRC_PORT_UDP)) != 0);
	DEVX_SET(rx_hash_field_select, selector, l4_dport,
		 (hashed & (IBV_RX_HASH_DST_PORT_TCP | IBV_RX_HASH_DST_PORT_UDP)) != 0);
}

static void
set_lro(void *tirc, const struct pinion_caps *caps, const struct pinion_tir_params *params)
{
	uint32_t bytes = params->lro_frame - (caps->lro_size_from_l4 ? BEFORE_TCP : 0);
	size_t period = RTE_DIM(caps->lro_timeouts) - 1;

	while (period > 0 && (caps->lro_timeouts[period] > params->lro_timeout ||
			      caps->lro_timeouts[period] == 0))
		period--;
	DEVX_SET(tirc, tirc, lro_enable_mask, LRO_IPV4_AND_IPV6);
	DEVX_SET(tirc, tirc, lro_timeout_period_usecs, caps->lro_timeouts[period]);
	DEVX_SET(tirc, tirc, lro_max_ip_payload_size, bytes / PINION_LRO_UNIT);
}

int
pinion_devx_tir_create(const struct pinion_device *device, uint32_t transport_domain,
		       const struct pinion_tir_params *params, struct mlx5dv_devx_obj **tir)
{
	uint32_t in[DEVX_ST_SZ_DW(create_tir_in)] = {0}, out[DEVX_ST_SZ_DW(create_out)] = {0};
	void *tirc = DEVX_ADDR_OF(create_tir_in, in, ctx);

	DEVX_SET(create_tir_in, in, head.opcode, PINION_CMD_CREATE_TIR);
	DEVX_SET(tirc, tirc, disp_type, PINION_TIRC_INDIRECT);
	DEVX_SET(tirc, tirc, indirect_table, params->rqt->ind_tbl_num);
	DEVX_SET(tirc, tirc, transport_domain, transport_domain);
	DEVX_SET(tirc, tirc, self_lb_en, params->loopback ? PINION_TIRC_LOOP_ALL : 0);
	DEVX_SET(tirc, tirc, tunneled_offload_en, params->tunnel_offloads);
	DEVX_SET(tirc, tirc, rx_hash_fn, PINION_TIRC_TOEPLITZ);
	DEVX_SET(tirc, tirc, rx_hash_symmetric, params->symmetric);
	memcpy(DEVX_ADDR_OF(tirc, tirc, rx_hash_toeplitz_key), params->key,
	       DEVX_FLD_SZ_BYTES(tirc, rx_hash_toeplitz_key));
	select_fields(params->hashed & IBV_RX_HASH_INNER ? DEVX_ADDR_OF(tirc, tirc, inner_fields) :
							   DEVX_ADDR_OF(tirc, tirc, outer_fields),
		      params->hashed);
	if (params->lro_frame != 0)
		set_lro(tirc, &device->caps, params);
	*tir = mlx5dv_devx_obj_create(device->context, in, sizeof(in), out, sizeof(out));
	return *tir == NULL ? pinion_errno() : 0;
}
