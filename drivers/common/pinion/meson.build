# SPDX-License-Identifier: BSD-3-Clause

common_includes = include_directories('.')
common_sources = files(
        'device/caps.c',
        'device/cpu.c',
        'device/device.c',
        'mr/epoch.c',
        'mr/extent.c',
        'mr/fork.c',
        'device/log.c',
        'mr/mempool.c',
        'mr/mr.c',
        'mr/heap.c',
        'mr/map.c',
        'mr/pool.c',
        'mr/region.c',
        'mr/table.c',
        'mr/backend/devx.c',
        'mr/backend/verbs.c',
        'device/release.c',
)
