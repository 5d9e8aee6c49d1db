# SPDX-License-Identifier: BSD-3-Clause
"""The ConnectX-3 model, under libmlx4, perftest and DPDK's in-tree mlx4."""

import re
import shlex
from pathlib import Path

import pytest

from card.test_clients import check_forwarded, forwarding
from harness import BUILD, simulate
from scenario import Scenario

SCENARIOS = [name for source in sorted(Path(__file__).parent.glob("cx3/*.c"))
             for name in re.findall(r"^SCENARIO\((\w+)\)", source.read_text(), re.MULTILINE)]
VIOLATIONS = {
    "blueflame_before_the_ring": "BlueFlame doorbell for descriptor 1, which is not posted",
    "cq_overrun": "completion queue 0x[0-9a-f]+: overrun",
    "doorbell_for_another_queue": "a doorbell on its UAR names",
    "doorbell_never_rung": "doorbell never rung",
    "empty_segment": "length 0",
    "inline_across_blocks": "45 inline bytes cross a boundary",
    "inline_past_the_end": "13 inline bytes run past",
    "no_room_to_prefetch": "ring overrun",
    "not_solicited": "without the solicit flag",
    "not_stamped": "block 1, which the card may fetch ahead, was not stamped",
    "stale_key": "stale key",
    "stamp_in_a_segment": "segment 4 still has its stamp",
    "unknown_opcode": "opcode 0x10",
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_libmlx4(name):
    expected = [VIOLATIONS[name.removeprefix("violation_")]] if "violation_" in name else []
    output = simulate([BUILD / "app/test/card/cx3/cx3-scenarios", name], cards=1, model="cx3",
                      status=70 if expected else 0)
    lines = re.findall("^pinion-sim: violation: 0000:f0:00.0 .*", output, re.MULTILINE)
    assert "scenario complete" in output and len(lines) == len(expected), output
    assert all(map(re.search, expected, lines)), output


def test_sixteen_cards_with_two_ports_each():
    output = simulate(["sh", "-c", "ibv_devinfo; grep . $SYSFS_PCI_DEVICES/0000:f3*/net/*/dev_port;"
                                   "ip -brief link show cx19"], cards=16, model="cx3")
    assert set(re.findall(r"hca_id:\s+(\S+)", output)) == {f"mlx4_{i}" for i in range(16)}
    assert output.count("PORT_ACTIVE") == output.count("Ethernet") == 32
    assert dict(re.findall(r"(cx\d+)/dev_port:(\d)", output)) == {"cx3": "0", "cx19": "1"}
    assert "02:70:69:6e:00:13" in output


def test_testpmd_forwards_and_spreads_on_both_ports():
    # In-tree mlx4 closes its event descriptor while EAL still watches it, and EAL may panic.
    options = ["--rxq=4", "--txq=4", "--rxd=256", "--txonly-multi-flow", "--no-lsc-interrupt",
               "--no-rmv-interrupt"]
    output = simulate(forwarding(options=options), wire="pair", model="cx3")
    check_forwarded(output)
    queues = re.findall(r"RX Port= (\d)/Queue= (\d).*\n +RX-packets: [1-9]", output)
    assert sorted(queues) == [(port, queue) for port in "0123" for queue in "0123"]


@pytest.mark.parametrize("port", [0, 1])
def test_in_tree_mlx4_passes_the_basics(play, port):
    play(Scenario("every_length,chains,link_state"), driver="mlx4", devargs=f"port={port}")


@pytest.mark.parametrize("port", [0, 1])
def test_pair_wire_joins_equal_ports(play, port):
    play(Scenario("two_cards"), driver="mlx4", devargs=f"port={port}", wire="pair")


def test_raw_ethernet_bw_between_second_ports():
    def perftest(role, card, seconds):
        return shlex.join(["raw_ethernet_bw", role, "-d", f"mlx4_{card}", "-i", "2", "-F",
                           "-s", "128", "-I", "128", "-B", f"02:70:69:6e:00:0{2 + card}",
                           "-E", f"02:70:69:6e:00:0{3 - card}", "-D", seconds, "-f", "1"])

    output = simulate(["sh", "-c", f"{perftest('--client', 0, '100')} > /dev/null &"
                                   f"{perftest('--server', 1, '3')}"], wire="pair", model="cx3")
    assert int(re.search(r"^ 128 +(\d+)", output, re.MULTILINE)[1]) > 1000, output


def test_in_tree_mlx4_hashes_sums_and_scatters(play):
    play(Scenario("hash_picks_the_queue,checksums_and_scatter", "4",
                  program="features"), driver="mlx4")
