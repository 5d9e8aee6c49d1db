# SPDX-License-Identifier: BSD-3-Clause
"""The scenarios on Linux's own mlx5 drivers, with the software cards as PCI devices."""

from scenario import DRIVER_NAMES
from targets import each_run


@each_run("kernel", "cx5")
def test_scenario(linux, scenario, target):
    settings = target.settings()
    guest = linux(wire=scenario.wire, without=scenario.without)
    output = guest.play(scenario, target.driver, settings["devargs"], target.eal, target.options)
    assert f"driver: {DRIVER_NAMES[target.driver]}\n" in output, output
