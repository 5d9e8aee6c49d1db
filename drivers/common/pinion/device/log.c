/* SPDX-License-Identifier: BSD-3-Clause */

#include "device/log.h"

RTE_LOG_REGISTER(pinion_logtype, pmd.net.pinion, NOTICE);
