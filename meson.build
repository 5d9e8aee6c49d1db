# SPDX-License-Identifier: BSD-3-Clause

project('pinion', 'c',
        version: files('VERSION'),
        license: 'BSD-3-Clause',
        meson_version: '>= 0.63',
        default_options: [
            # Strict C11 would hide strnlen from DPDK's headers.
            'c_std=gnu11',
            'buildtype=release',
            'debug=true',
            'warning_level=2',
            'werror=true',
        ])

subdir('config')
subdir('drivers')
subdir('app')
subdir('doc/man')
