# SPDX-License-Identifier: BSD-3-Clause

executable('dpdk-test-pmd-perf',
        files(
            'bursts.c',
            'footprint.c',
            'frames.c',
            'instructions.c',
            'main.c',
            'options.c',
            'ports.c',
            'regions.c',
            'registration.c',
            'report.c',
            'traffic.c',
        ),
        # For rte_dev_dma_map() and pools of pinned buffers.
        c_args: '-DALLOW_EXPERIMENTAL_API',
        dependencies: [dpdk, sim_control],
        install: true)
