# SPDX-License-Identifier: BSD-3-Clause

subdir('common/pinion')
subdir('net/pinion')

driver_includes = [common_includes, net_includes]
driver_deps = [dpdk_driver, rdma_core, threads]
driver_c_args = [
    # Descriptors and mbufs are written as words and read as vectors.
    '-fno-strict-aliasing',
    # gcc packs neighbouring counters into vectors, which costs more than it saves.
    cc.get_supported_arguments('-fno-tree-slp-vectorize'),
    # Nothing can replace these functions from outside, so calls to them can be direct.
    cc.get_supported_arguments('-fno-semantic-interposition'),
    # Spares the bursts a call for each read of the lcore's id.
    '-ftls-model=initial-exec',
]

driver_vector_parts = []
if host_machine.cpu_family() == 'x86_64'
    # DPDK's flags come last and name an older processor, so each feature is named here. Tuning
    # for that processor would split every unaligned 256-bit load in two.
    driver_vector_parts += static_library('pinion_avx2', net_avx2_sources,
            c_args: [driver_c_args, '-mavx2', '-mbmi', '-mbmi2', '-mmovbe', '-mtune=haswell'],
            include_directories: driver_includes,
            dependencies: driver_deps,
            pic: true)
endif

# Link it whole: nothing refers to the constructor that registers the driver.
pinion_static = static_library('rte_net_pinion', common_sources, net_sources,
        c_args: driver_c_args,
        include_directories: driver_includes,
        dependencies: driver_deps,
        link_whole: driver_vector_parts,
        pic: true)

version_script = meson.current_source_dir() / 'net/pinion/version.map'
pinion_plugin = shared_library('rte_net_pinion',
        link_whole: pinion_static,
        # Binding a symbol lazily would take the loader's lock inside a burst.
        link_args: ['-Wl,--version-script=' + version_script, '-Wl,-z,now'],
        link_depends: version_script,
        dependencies: driver_deps)

# For applications that call rte_pmd_pinion.h, and for tests of the driver's insides.
pinion_api = declare_dependency(link_with: pinion_plugin, include_directories: net_includes)
pinion_internals = declare_dependency(link_with: pinion_static,
                                      include_directories: driver_includes,
                                      dependencies: driver_deps)
