# SPDX-License-Identifier: BSD-3-Clause

# The card stands for hardware, so a sanitizer must not take its DMA for the program's own.
sim_options = ['b_sanitize=none']
sim_library_dir = get_option('libdir') / 'pinion'

shared_module('pinion-sim',
        files(
            'card/cx3/cq.c',
            'card/cx3/transmit.c',
            'card/cx5/cq.c',
            'card/cx5/firmware.c',
            'card/cx5/transmit.c',
            'card/engine.c',
            'card/object.c',
            'card/queue.c',
            'card/receive.c',
            'card/steering.c',
            'net/frame.c',
            'net/wire.c',
            'uverbs/control.c',
            'uverbs/core/events.c',
            'uverbs/core/netdev.c',
            'uverbs/dispatch.c',
            'uverbs/freeze.c',
            'uverbs/interpose.c',
            'uverbs/memory/mappings.c',
            'uverbs/memory/pages.c',
            'uverbs/mlx4/device.c',
            'uverbs/mlx4/flow.c',
            'uverbs/mlx4/qp.c',
            'uverbs/mlx5/device.c',
            'uverbs/mlx5/flow.c',
            'uverbs/mlx5/mr.c',
            'uverbs/mlx5/qp.c',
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
            'launcher/features.c',
            'launcher/files.c',
            'launcher/interfaces.c',
            'launcher/kernel_wires.c',
            'launcher/main.c',
            'net/capture.c',
            'net/wire.c',
        ),
        c_args: '-DLIBRARY_FROM_BINDIR="@0@"'.format(prefix_from_bindir / sim_library_dir),
        dependencies: threads,
        override_options: sim_options,
        install: true)
