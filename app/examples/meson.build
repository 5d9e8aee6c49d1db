# SPDX-License-Identifier: BSD-3-Clause

# The tests get their dma-bufs in the same way.
exporter = declare_dependency(link_with: static_library('exporter', 'exporter.c'),
                              include_directories: include_directories('.'))
# For pools of pinned buffers.
example_args = '-DALLOW_EXPERIMENTAL_API'

executable('example-dmabuf-split', 'dmabuf_split.c', 'loopback.c',
           c_args: example_args, dependencies: [dpdk, pinion_api, exporter])
executable('example-shared-context', 'shared_context.c', 'loopback.c',
           c_args: example_args, dependencies: [dpdk, pinion_api, rdma_core])
