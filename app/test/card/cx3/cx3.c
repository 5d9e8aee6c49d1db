/* SPDX-License-Identifier: BSD-3-Clause */

#include "cx3.h"

void
cx3_up(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	card->pause(true);
	CHECK(devices != NULL && strcmp(ibv_get_device_name(devices[0]), "mlx4_0") == 0);
	rig_up_on(ibv_open_device(devices[0]), IBV_FLOW_ATTR_ALL_DEFAULT, 0);
	ibv_free_device_list(devices);
}

struct ibv_flow *
flow_on(struct ibv_qp *qp, uint8_t port, enum ibv_flow_attr_type type)
{
	return ibv_create_flow(qp, &(struct ibv_flow_attr){.type = type, .port = port});
}

enum ibv_qp_state
qp_state(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	CHECK_EQUAL(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init), 0);
	return attr.qp_state;
}

/* The addresses and ports are the first of Microsoft's published RSS examples. */
void
make_ipv4(uint8_t *frame, uint8_t protocol)
{
	static const uint8_t ethernet[] = {2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 0x08, 0x00};
	static const uint8_t tuple[] = {66, 9, 149, 187, 161, 142, 100, 80, 0x0a, 0xea, 0x06, 0xe6};
	uint8_t *ip = frame + sizeof(ethernet);

	memset(frame, 0, FRAME);
	memcpy(frame, ethernet, sizeof(ethernet));
	ip[0] = 0x45;
	ip[3] = FRAME - sizeof(ethernet);
	ip[9] = protocol;
	memcpy(ip + 12, tuple, sizeof(tuple));
}
