# SPDX-License-Identifier: BSD-3-Clause

cmocka = dependency('cmocka', required: false)
if not cmocka.found()
    error('The tests need cmocka. Install libcmocka-dev, or pass -Dtests=false.')
endif

scenario_list = declare_dependency(link_with: static_library('scenario', 'scenario.c'),
                                   include_directories: include_directories('.'))

subdir('sanitizers')
subdir('card')
subdir('ports')
subdir('kernel')
subdir('setup')
subdir('unit')
