# SPDX-License-Identifier: BSD-3-Clause
"""The long suite also runs each application on in-tree mlx5, which checks the tests themselves."""


def pytest_generate_tests(metafunc):
    if "driver" in metafunc.fixturenames:
        long_run = metafunc.config.getoption("suite") == "long"
        metafunc.parametrize("driver", ["pinion", *["mlx5"] * long_run])
