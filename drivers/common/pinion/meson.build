# SPDX-License-Identifier: BSD-3-Clause

common_includes = include_directories('.')
common_sources = files(
        'device/caps.c',
        'device/cpu.c',
        'device/device.c',
        'device/log.c',
        'device/mempool_cache.c',
        'device/queue_counter.c',
        'device/release.c',
        'mr/ahead.c',
        'mr/backend/devx.c',
        'mr/backend/fork.c',
        'mr/backend/progress.c',
        'mr/backend/verbs.c',
        'mr/epoch.c',
        'mr/map.c',
        'mr/mempool.c',
        'mr/miss.c',
        'mr/mr.c',
        'mr/pool.c',
        'mr/region.c',
        'mr/sets/extent.c',
        'mr/sets/no_copy.c',
        'mr/sets/range_set.c',
        'mr/sets/verdicts.c',
        'mr/table.c',
)
