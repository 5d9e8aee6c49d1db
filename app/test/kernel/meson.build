# SPDX-License-Identifier: BSD-3-Clause

executable('memory-rules', files('../ports/real_card.c', 'loop.c', 'memory_rules.c'),
           c_args: rig_args, dependencies: rig_deps)
executable('soft-roce', files('datagrams.c', 'pinning.c'), link_with: rig, c_args: rig_args,
           dependencies: [rig_deps, pinion_api], export_dynamic: true)
executable('verbs-calls', files('../card/frames.c', '../card/rig.c', '../card/rules/tables.c',
                                'steering_calls.c', 'verbs_calls.c'),
           dependencies: [rdma_core, scenario_list, sim_control, exporter])
