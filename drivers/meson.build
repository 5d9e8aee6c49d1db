# SPDX-License-Identifier: BSD-3-Clause

subdir('common/pinion')
subdir('net/pinion')

driver_includes = [common_includes, net_includes]
driver_deps = [dpdk_driver, rdma_core, threads, libdl]
driver_c_args = [
    '-DPINION_VERSION="@0@"'.format(meson.project_version()),
    # Descriptors and mbufs are written as words and read as vectors.
    '-fno-strict-aliasing',
    # gcc packs neighbouring counters into vectors, which costs more than it saves.
    cc.get_supported_arguments('-fno-tree-slp-vectorize'),
    # Nothing can replace these functions from outside, so calls to them can be direct.
    cc.get_supported_arguments('-fno-semantic-interposition'),
]
if get_option('static_tls')
    # Spares the bursts a call for each read of the lcore's id.
    driver_c_args += '-ftls-model=initial-exec'
endif

# Link-time optimisation would leave the tables out of the object files.
driver_tables = static_library('pinion_tables', net_table_sources,
        c_args: [driver_c_args, '-fno-lto'],
        include_directories: driver_includes,
        dependencies: driver_deps,
        pic: true)
pmd_info = custom_target(output: 'pmd_info.c',
        input: driver_tables.extract_all_objects(recursive: false),
        command: [python_with_elftools, generate_pmd_info, '@OUTPUT@', '@INPUT@'])

driver_parts = [driver_tables]
vector_args = {
    # DPDK's flags come last and name an older processor, so each feature is named here. Tuning
    # for that processor would split every unaligned 256-bit load in two.
    'x86_64': ['-mavx2', '-mbmi', '-mbmi2', '-mmovbe', '-mtune=haswell'],
    'aarch64': [],
}
if host_machine.cpu_family() in vector_args
    driver_parts += static_library('pinion_vector', net_burst_sources,
            c_args: [driver_c_args, '-DPINION_VECTOR', vector_args[host_machine.cpu_family()]],
            include_directories: driver_includes,
            dependencies: driver_deps,
            pic: true)
endif

# Link it whole: nothing refers to the constructor that registers the driver.
pinion_static = static_library('rte_net_pinion', common_sources, net_sources, pmd_info,
        c_args: driver_c_args,
        include_directories: driver_includes,
        dependencies: driver_deps,
        link_whole: driver_parts,
        pic: true,
        install: true)

driver_objects = []
foreach part : [pinion_static] + driver_parts
    driver_objects += part.extract_all_objects(recursive: false)
endforeach

version_script = meson.current_source_dir() / 'net/pinion/version.map'
# EAL is left off the link line, so that its symbols carry no version and bind to the program's own
# EAL. Otherwise, in a program of another release, the loader gives up on a second EAL's
# thread-local storage before release.c can name the cause.
pinion_plugin = shared_library('rte_net_pinion',
        # This is the SONAME too. It changes only if a released program would no longer work.
        name_suffix: 'so.0',
        objects: driver_objects,
        override_options: 'b_lundef=false',
        # Binding a symbol lazily would take the loader's lock inside a burst.
        link_args: ['-Wl,--version-script=' + version_script, '-Wl,-z,now'],
        link_depends: version_script,
        dependencies: [dpdk_above_eal, dpdk_buses, rdma_core, threads, libdl],
        install: true)

# Programs of release 0.1.0 and EAL's -d use the plain name. With `soversion`, meson would make this
# link itself, but ninja could then not be asked for it.
custom_target(output: 'librte_net_pinion.so', input: pinion_plugin,
        command: ['ln', '-sf', '@PLAINNAME@', '@OUTPUT@'],
        build_by_default: true)
install_symlink('librte_net_pinion.so', pointing_to: 'librte_net_pinion.so.0',
        install_dir: get_option('libdir'))

install_headers('net/pinion/rte_pmd_pinion.h')

# Two files, as DPDK has: with --static the archive must come before the shared library, which
# --as-needed then drops. In one file the private flags would come last. Each group is one
# word, as pkgconf drops repeated flags.
pkgconfig = import('pkgconfig')
pkgconfig.generate(name: 'pinion-libs',
        description: 'Part of pinion.pc, not for direct use',
        libraries: ['-L${libdir}', '-Wl,--push-state,--as-needed,-lrte_net_pinion,--pop-state'])
pkgconfig.generate(name: 'pinion',
        description: 'DPDK driver for ConnectX cards',
        requires: ['pinion-libs', 'libdpdk >= ' + dpdk_release],
        requires_private: ['libmlx5', 'libmlx4', 'libibverbs'],
        libraries_private: [
            '-L${libdir}',
            '-Wl,--whole-archive,-l:librte_net_pinion.a,--no-whole-archive',
        ])

# A link, as EAL would register a copy a second time in a program that also names the plugin.
if get_option('autoload')
    install_symlink('librte_net_pinion.so',
            pointing_to: get_option('prefix') / get_option('libdir') / 'librte_net_pinion.so.0',
            install_dir: dpdk_autoload_dir)
endif

# For applications that call rte_pmd_pinion.h, and for tests of the driver's insides.
pinion_api = declare_dependency(link_with: pinion_plugin, include_directories: net_includes)
pinion_internals = declare_dependency(link_with: pinion_static,
                                      include_directories: driver_includes,
                                      dependencies: driver_deps)
