# SPDX-License-Identifier: BSD-3-Clause

net_includes = include_directories('.')
net_sources = files(
        'pinion_api.c',
        'pinion_control.c',
        'pinion_devargs.c',
        'pinion_ethdev.c',
        'pinion_netdev.c',
        'pinion_pci.c',
        'pinion_port.c',
        'pinion_queue.c',
        'pinion_rx_scalar.c',
        'pinion_rx_slow.c',
        'pinion_rxq.c',
        'pinion_stats.c',
        'pinion_steering.c',
        'pinion_telemetry.c',
        'pinion_tx_free.c',
        'pinion_tx_runs.c',
        'pinion_tx_scalar.c',
        'pinion_tx_send.c',
        'pinion_tx_watch.c',
        'pinion_txq.c',
)
net_avx2_sources = files('pinion_rx_avx2.c', 'pinion_tx_avx2.c')
