# SPDX-License-Identifier: BSD-3-Clause

foreach unit : ['card_statistics', 'devargs', 'epoch', 'extents', 'dpdk_internals',
                'mr_table', 'relaxed_ordering', 'tx_watch']
    executable(unit, unit + '.c', dependencies: [cmocka, pinion_internals])
endforeach
