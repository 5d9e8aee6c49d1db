# SPDX-License-Identifier: BSD-3-Clause
"""DPDK's own performance test, unmodified. It waits for the card, so it shows no speed."""

import pytest

from harness import CARDS, NO_HUGE, PLUGIN, simulate

pytestmark = pytest.mark.slow


def test_pmd_perf_autotest():
    output = simulate(["dpdk-test", "-l", "0,1", *NO_HUGE, "--log-level", "lib.eal:info",
                       "--log-level", "bus.pci:info", "-d", PLUGIN, "-a", CARDS[0]],
                      cards=1, stdin="pmd_perf_autotest\nquit\n", timeout=240)
    assert "Probe PCI driver: net_pinion" in output and "mlx5_pci" not in output, output[-3000:]
    assert "Test OK" in output, output[-3000:]
