# SPDX-License-Identifier: BSD-3-Clause

# It has the driver's list of cards, but links no DPDK library, as it must run where those are wrong.
executable('pinion-doctor',
        files('card.c', 'files.c', 'host.c', 'main.c', 'report.c', 'software.c', 'verbs.c'),
        files('../../drivers/net/pinion/ethdev/pci_ids.c'),
        c_args: '-DPINION_VERSION="@0@"'.format(meson.project_version()),
        include_directories: net_includes,
        dependencies: [dpdk_driver.partial_dependency(compile_args: true, includes: true),
                       rdma_core, libdl],
        install: true)
