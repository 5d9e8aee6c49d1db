/* SPDX-License-Identifier: BSD-3-Clause */

#include "ethdev/pci_ids.h"

const struct rte_pci_id pinion_pci_ids[] = {
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1003)}, /* ConnectX-3 */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1004)}, /* ConnectX-3 VF */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1007)}, /* ConnectX-3 Pro */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1013)}, /* ConnectX-4 */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1014)}, /* ConnectX-4 VF */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1015)}, /* ConnectX-4 Lx */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1016)}, /* ConnectX-4 Lx VF */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1017)}, /* ConnectX-5 */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1018)}, /* ConnectX-5 VF */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1019)}, /* ConnectX-5 Ex */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x101a)}, /* ConnectX-5 Ex VF */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x101b)}, /* ConnectX-6 */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x101c)}, /* ConnectX-6 VF */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x101d)}, /* ConnectX-6 Dx */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x101e)}, /* VF of ConnectX-6 Dx and later */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x101f)}, /* ConnectX-6 Lx */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1021)}, /* ConnectX-7 */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1023)}, /* ConnectX-8 */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0x1025)}, /* ConnectX-9 */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0xa2d2)}, /* BlueField */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0xa2d3)}, /* BlueField VF */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0xa2d6)}, /* BlueField-2 */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0xa2dc)}, /* BlueField-3 */
	{RTE_PCI_DEVICE(PINION_PCI_VENDOR, 0xa2df)}, /* BlueField-4 */
	{0},
};

const char pinion_kernel_modules[] = "* ib_uverbs & (mlx5_ib | mlx4_ib)";
