# SPDX-License-Identifier: BSD-3-Clause

card_scenarios = files(
        'devx.c',
        'events.c',
        'faults.c',
        'frames.c',
        'import.c',
        'memory.c',
        'offloads.c',
        'receive.c',
        'rig.c',
        'rules/software.c',
        'rules/tables.c',
        'send.c',
        'steering.c',
        'unkind/failures.c',
        'unkind/lag.c',
        'unkind/strides.c',
)
card_dependencies = [rdma_core, scenario_list, sim_control, threads]

executable('card-scenarios', card_scenarios, dependencies: card_dependencies)

foreach sanitizer : ['address', 'thread']
    executable('card-scenarios-' + sanitizer, files('rig.c', 'send.c'),
            c_args: '-fsanitize=' + sanitizer,
            link_args: '-fsanitize=' + sanitizer,
            dependencies: card_dependencies,
            override_options: 'b_sanitize=none')
endforeach

executable('card-dpdk-mkey', files('dpdk_mkey.c', 'rig.c'),
        dependencies: [
            card_dependencies,
            dpdk,
            cc.find_library('rte_common_mlx5', dirs: dpdk.get_variable(pkgconfig: 'libdir')),
        ])

shared_module('card-upset', files('upset.c'),
        dependencies: sim_control,
        override_options: 'b_sanitize=none')

subdir('cx3')
