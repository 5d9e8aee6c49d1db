# SPDX-License-Identifier: BSD-3-Clause

common_includes = include_directories('.')
common_sources = files(
        'pinion_caps.c',
        'pinion_cpu.c',
        'pinion_device.c',
        'pinion_epoch.c',
        'pinion_extent.c',
        'pinion_fork.c',
        'pinion_log.c',
        'pinion_mempool.c',
        'pinion_mr_cache.c',
        'pinion_mr_heap.c',
        'pinion_mr_map.c',
        'pinion_mr_pool.c',
        'pinion_mr_region.c',
        'pinion_mr_table.c',
        'pinion_reg_devx.c',
        'pinion_reg_verbs.c',
        'pinion_release.c',
)
