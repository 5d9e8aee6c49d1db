# SPDX-License-Identifier: BSD-3-Clause

if host_machine.system() != 'linux'
    error('Pinion runs on Linux only')
endif

cc = meson.get_compiler('c')

add_project_arguments('-D_GNU_SOURCE', cc.get_supported_arguments(
        '-Wformat=2',
        '-Wmissing-declarations',
        '-Wmissing-prototypes',
        '-Wold-style-definition',
        '-Wshadow',
        '-Wstrict-prototypes',
        '-Wundef',
        '-Wwrite-strings',
), language: 'c')

foreach module, package : {
    'libdpdk': 'libdpdk-dev',
    'libibverbs': 'libibverbs-dev',
    'libmlx4': 'libibverbs-dev',
    'libmlx5': 'libibverbs-dev',
}
    if not dependency(module, method: 'pkg-config', required: false).found()
        error(('pkg-config finds no @0@. Run devtools/build, install @1@, '
               + 'or set PKG_CONFIG_PATH.').format(module, package))
    endif
endforeach

# As system headers, so that our warnings apply to our code alone.
dpdk = dependency('libdpdk', version: '>= 22.11', method: 'pkg-config', include_type: 'system')
dpdk_release = '@0@.@1@'.format(dpdk.version().split('.')[0], dpdk.version().split('.')[1])
newest_dpdk = cc.get_define('PINION_NEWEST_DPDK', prefix: '#include "pinion_compat.h"',
                            include_directories: include_directories('.'), dependencies: dpdk)
if dpdk_release.replace('.', '').to_int() > newest_dpdk.to_int()
    warning(('DPDK @0@ is newer than any that this Pinion knows. '
             + 'See "Versions" in doc/install.md.').format(dpdk_release))
    # What that release deprecates must not stop the build.
    add_project_arguments('-Wno-error=deprecated-declarations', language: 'c')
endif
if get_option('autoload')
    dpdk_autoload_dir = cc.get_define('RTE_EAL_PMD_PATH', dependencies: dpdk).strip('"')
    if not dpdk_autoload_dir.startswith('/')
        error('This DPDK has no autoload folder. Pass -Dautoload=false, and load Pinion with -d.')
    endif
endif

rdma_core = [dependency('libibverbs'), dependency('libmlx4'), dependency('libmlx5')]
threads = dependency('threads')
libdl = cc.find_library('dl', required: false)

python_with_elftools = import('python').find_installation(modules: ['elftools'], required: false)
if not python_with_elftools.found()
    error('Python has no elftools. Run devtools/build, or install python3-pyelftools.')
endif
generate_pmd_info = files('generate-pmd-info')

driver_headers = [
    'bus_driver.h',
    'bus_pci_driver.h',
    'bus_vdev_driver.h',
    'dev_driver.h',
    'ethdev_driver.h',
    'ethdev_pci.h',
    'ethdev_vdev.h',
    'rte_flow_driver.h',
]
driver_headers_installed = true
foreach header : driver_headers
    if not cc.has_header(header, dependencies: dpdk)
        driver_headers_installed = false
    endif
endforeach

driver_args = ['-DALLOW_INTERNAL_API', '-DALLOW_EXPERIMENTAL_API']
if not driver_headers_installed
    driver_header_dir = meson.current_build_dir() / 'dpdk-driver-headers'
    gathered = run_command(files('gather-driver-headers'), driver_header_dir,
                           get_option('dpdk_driver_headers'), dpdk.version(), driver_headers,
                           check: false)
    if gathered.returncode() != 0
        error(gathered.stderr().strip())
    endif
    driver_args += '-isystem' + driver_header_dir
endif

dpdk_libdir = dpdk.get_variable(pkgconfig: 'libdir')
# devtools/build starts afresh when pkg-config no longer names this DPDK.
configure_file(output: 'dpdk-in-use', capture: true, command: ['echo', dpdk.version(), dpdk_libdir])

# pkg-config lists DPDK's libraries, but not its buses.
dpdk_buses = [
    cc.find_library('rte_bus_pci', dirs: dpdk_libdir),
    cc.find_library('rte_bus_vdev', dirs: dpdk_libdir),
]
dpdk_above_eal = []
foreach library : ['ethdev', 'kvargs', 'mbuf', 'mempool', 'net', 'ring', 'telemetry']
    dpdk_above_eal += cc.find_library('rte_' + library, dirs: dpdk_libdir)
endforeach

dpdk_driver = declare_dependency(
        compile_args: driver_args,
        include_directories: include_directories('.'),
        dependencies: [dpdk, dpdk_buses])
