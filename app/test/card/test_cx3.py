# SPDX-License-Identifier: BSD-3-Clause
"""The ConnectX-3 model, under libmlx4, perftest and DPDK's in-tree mlx4."""

import re
import shlex

import pytest

from card.test_clients import check_forwarded, forwarding
from harness import simulate


def test_sixteen_cards_with_two_ports_each():
    output = simulate(["sh", "-c", "ibv_devinfo; grep . $SYSFS_PCI_DEVICES/0000:f3*/net/*/dev_port;"
                                   "ip -brief link show cx19"], cards=16, model="cx3")
    assert set(re.findall(r"hca_id:\s+(\S+)", output)) == {f"mlx4_{i}" for i in range(16)}
    assert output.count("PORT_ACTIVE") == output.count("Ethernet") == 32
    assert dict(re.findall(r"(cx\d+)/dev_port:(\d)", output)) == {"cx3": "0", "cx19": "1"}
    assert "02:70:69:6e:00:13" in output


@pytest.mark.slow
def test_testpmd_forwards_and_spreads_on_both_ports():
    # In-tree mlx4 closes its event descriptor while EAL still watches it, and EAL may panic.
    options = ["--rxq=4", "--txq=4", "--rxd=256", "--txonly-multi-flow", "--no-lsc-interrupt",
               "--no-rmv-interrupt"]
    output = simulate(forwarding(options=options), wire="pair", model="cx3")
    check_forwarded(output)
    queues = re.findall(r"RX Port= (\d)/Queue= (\d).*\n +RX-packets: [1-9]", output)
    assert sorted(queues) == [(port, queue) for port in "0123" for queue in "0123"]


@pytest.mark.slow
def test_raw_ethernet_bw_between_second_ports():
    def perftest(role, card, seconds):
        return shlex.join(["raw_ethernet_bw", role, "-d", f"mlx4_{card}", "-i", "2", "-F",
                           "-s", "128", "-I", "128", "-B", f"02:70:69:6e:00:0{2 + card}",
                           "-E", f"02:70:69:6e:00:0{3 - card}", "-D", seconds, "-f", "1"])

    output = simulate(["sh", "-c", f"{perftest('--client', 0, '100')} > /dev/null &"
                                   f"{perftest('--server', 1, '3')}"], wire="pair", model="cx3")
    assert int(re.search(r"^ 128 +(\d+)", output, re.MULTILINE)[1]) > 1000, output
