/* SPDX-License-Identifier: BSD-3-Clause */

#include "pinion_log.h"

RTE_LOG_REGISTER(pinion_logtype, pmd.net.pinion, NOTICE);
