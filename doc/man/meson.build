# SPDX-License-Identifier: BSD-3-Clause

install_man('dpdk-test-pmd-perf.1', 'pinion-doctor.1', 'pinion-sim.1', 'pinion.7',
            'rte_pmd_pinion.3')
