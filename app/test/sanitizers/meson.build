# SPDX-License-Identifier: BSD-3-Clause

eal_locks = static_library('eal-locks', 'eal_locks.c', dependencies: dpdk,
                           c_args: '-DALLOW_EXPERIMENTAL_API', build_by_default: false)
sanitizer_aids = get_option('b_sanitize') == 'thread' ? [eal_locks] : []
