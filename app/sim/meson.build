# SPDX-License-Identifier: BSD-3-Clause

# The card stands for hardware, so a sanitizer must not take its DMA for the program's own.
sim_options = ['b_sanitize=none']
sim_library_dir = get_option('libdir') / 'pinion'

shared_module('pinion-sim',
        files(
            'completion.c',
            'control.c',
            'device.c',
            'devx.c',
            'engine.c',
            'events.c',
            'flows.c',
            'frame.c',
            'freeze.c',
            'interpose.c',
            'keys.c',
            'mappings.c',
            'mlx4_completion.c',
            'mlx4_device.c',
            'mlx4_flows.c',
            'mlx4_queues.c',
            'mlx4_transmit.c',
            'netdev.c',
            'objects.c',
            'pages.c',
            'queues.c',
            'receive.c',
            'steering.c',
            'transmit.c',
            'uverbs.c',
            'verbs_queues.c',
            'wire.c',
        ),
        c_args: ['-U_FORTIFY_SOURCE', '-U_FILE_OFFSET_BITS'],
        dependencies: [threads, libdl],
        gnu_symbol_visibility: 'hidden',
        link_args: '-Wl,--no-undefined',
        override_options: sim_options,
        install: true,
        install_dir: sim_library_dir)

prefix_from_bindir = ''
foreach folder : get_option('bindir').split('/')
    prefix_from_bindir += '../'
endforeach

executable('pinion-sim',
        files(
            'launcher.c',
            'launcher_capture.c',
            'launcher_features.c',
            'launcher_files.c',
            'launcher_kernel.c',
            'launcher_network.c',
            'wire.c',
        ),
        c_args: '-DLIBRARY_FROM_BINDIR="@0@"'.format(prefix_from_bindir / sim_library_dir),
        dependencies: threads,
        override_options: sim_options,
        install: true)
