# SPDX-License-Identifier: BSD-3-Clause

# The tests build it from an installation. This gives the linters its flags.
executable('consumer', 'consumer.c', dependencies: [dpdk, pinion_api], build_by_default: false)

shared_module('faulty-host', 'faulty_host.c', dependencies: [rdma_core, sim_control])
