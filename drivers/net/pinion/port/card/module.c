/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include "device/log.h"
#include "port/card/module.h"

static int
ask(const struct pinion_port *port, void *request)
{
	int ret = !port->config.device->caps.raw_packet_qps ?
			  -ENOTSUP :
			  pinion_netdev_ethtool(&port->netdev,
						pinion_netdev_of_function(&port->netdev), request);

	if (ret < 0 && ret != -ENOTSUP)
		PINION_LOG(ERR, port->data->name, "cannot read the module's EEPROM: %s%s",
			   strerror(-ret),
			   ret == -EPERM ? ". Grant CAP_NET_ADMIN" :
			   ret == -EIO	 ? ". Check that a cable is plugged in" :
					   "");
	return ret;
}

int
pinion_module_get_info(struct rte_eth_dev *dev, struct rte_eth_dev_module_info *info)
{
	struct ethtool_modinfo module = {.cmd = ETHTOOL_GMODULEINFO};
	int ret = ask(pinion_port(dev), &module);

	/* ethdev numbers the types as Linux does. */
	*info = (struct rte_eth_dev_module_info){module.type, module.eeprom_len};
	return ret;
}

int
pinion_module_get_eeprom(struct rte_eth_dev *dev, struct rte_dev_eeprom_info *info)
{
	struct ethtool_eeprom *part = calloc(1, sizeof(*part) + info->length);
	int ret;

	if (part == NULL)
		return -ENOMEM;
	*part = (struct ethtool_eeprom){
		.cmd = ETHTOOL_GMODULEEEPROM, .offset = info->offset, .len = info->length};
	ret = ask(pinion_port(dev), part);
	if (ret == 0)
		memcpy(info->data, part->data, info->length);
	free(part);
	return ret;
}
