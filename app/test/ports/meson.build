# SPDX-License-Identifier: BSD-3-Clause

# real_card.c stands in front of these calls.
rig_exports = declare_dependency(link_args: ['-Wl,--export-dynamic-symbol=ibv_reg_mr_iova2',
                                             '-Wl,--export-dynamic-symbol=ibv_dereg_mr'])
rig_deps = [dpdk, rdma_core, scenario_list, sim_control, threads, rig_exports]
rig_args = ['-DALLOW_EXPERIMENTAL_API', '-fno-strict-aliasing']
# The scenarios ask what became of the keys of addresses that they have freed.
rig_args += cc.get_supported_arguments('-Wno-use-after-free')
rig = static_library('rig', files('main.c', 'memory.c', 'ports.c', 'real_card.c', 'traffic.c'),
                     link_with: sanitizer_aids, c_args: rig_args, dependencies: rig_deps)

scenarios = files('ethdev.c', 'forwarding.c', 'heap.c', 'life_cycle.c', 'maps.c', 'pools.c', 'rings.c')
if host_machine.cpu_family() == 'x86_64'
    scenarios += files('purity.c')
endif

# This one links no driver, so -d decides which it gets.
executable('any-driver', scenarios, link_with: rig, c_args: rig_args, dependencies: rig_deps)
api = files('api.c', 'device_memory.c', 'dmabuf.c', 'dmabuf_offloads.c', 'model.c', 'mr_hold.c',
            'mr_no_key.c', 'mr_slow.c', 'mr_stale.c', 'sharing.c')
executable('pinion-api', api, link_with: rig, c_args: rig_args,
           dependencies: [rig_deps, pinion_api, exporter], export_dynamic: true)

features = files(
    'applications.c', 'in_tree_calls.c',
    'claims.c', 'flow_actions.c', 'flow_patterns.c', 'flow_refusals.c', 'forks.c', 'frames.c',
    'flow_changes.c', 'flow_counters.c', 'flow_fields.c', 'flow_groups.c', 'flow_hashes.c',
    'flow_random.c', 'round_trip.c',
    'lesser_cards.c', 'mini_cqes.c', 'mprq.c',
    'rules.c', 'rx_offloads.c', 'rx_rings.c', 'signals.c', 'secondaries.c', 'secondary.c',
    'secondary_deaths.c', 'secondary_polling.c', 'settings.c', 'shared_port.c', 'status.c',
    'control_thread.c', 'secondary_stops.c',
    'conformance.c', 'connectx3.c', 'expectations.c', 'probing.c', 'scarcity.c',
    'keep_crc.c', 'lro.c', 'running_set_up.c', 'tunnel_rx.c', 'tunnel_tx.c', 'tunnels.c',
    'steering.c', 'two_ports.c', 'tx_offloads.c', 'verbs_offloads.c',
    'dumps.c', 'losses.c',
)
# probing.c stands in front of that function.
executable('features', features, link_with: rig, c_args: rig_args, dependencies: rig_deps,
           link_args: '-Wl,--export-dynamic-symbol=rte_pci_device_name')
