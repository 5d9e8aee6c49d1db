# SPDX-License-Identifier: BSD-3-Clause

cmocka = dependency('cmocka', required: false)
if not cmocka.found()
    error('The tests need cmocka. Install libcmocka-dev, or pass -Dtests=false.')
endif

subdir('card')
subdir('ports')
subdir('kernel')
subdir('setup')
subdir('unit')
