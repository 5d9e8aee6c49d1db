# SPDX-License-Identifier: BSD-3-Clause

sim_control = declare_dependency(include_directories: include_directories('sim'),
                                 dependencies: libdl)

subdir('doctor')
subdir('examples')
subdir('sim')
subdir('test-pmd-perf')
if get_option('tests')
    subdir('test')
endif
