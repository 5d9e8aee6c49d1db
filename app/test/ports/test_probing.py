# SPDX-License-Identifier: BSD-3-Clause
"""What a user is told when a probe or a start goes otherwise than meant."""

import re
from typing import Callable

import pytest

from harness import NO_HUGE, PLUGIN, simulate
from scenario import CPUS, named

Play = Callable[..., str]


def messages(output: str) -> list[str]:
    return re.findall(r"net_pinion: \S+: (.*)", output)


@pytest.mark.sampled
@pytest.mark.parametrize("model, devargs", [("cx5", ""), ("cx3", "port=0,port=1")])
def test_a_lack_of_descriptors_is_named(play: Play, model: str, devargs: str) -> None:
    found = messages(play(named("probe_with_few_descriptors"), model=model, devargs=devargs))
    assert found
    for message in found:
        assert "Too many open files" in message and "Give this user" not in message


@pytest.mark.sampled
@pytest.mark.parametrize("address", ["f0:00.0", "0000:F0:00.0", "pci:f0:0.0",
                                     "bus=pci,addr=F0:00.0"])
def test_testpmd_closes_a_port_and_attaches_it_again(address: str) -> None:
    output = simulate(["stdbuf", "-oL", "dpdk-testpmd", "--lcores", f"(0,1)@{CPUS}", *NO_HUGE,
                       "-d", PLUGIN, "-a", address, "--", "-i", "--total-num-mbufs", "8192"],
                      stdin="show port summary all\nport stop 0\nport close 0\n"
                            "port attach 0000:f0:00.0\nport start 0\nshow port summary all\nquit\n")
    assert len(re.findall(r" net_pinion +up ", output)) == 2, output


def test_the_driver_devarg_points_to_class(play: Play) -> None:
    found = messages(play(named("default_settings"), devargs="driver=mlx5"))
    assert found and all("Add class=eth" in message for message in found)


def test_a_start_warns_of_an_mtu_beyond_the_mbufs(play: Play) -> None:
    assert messages(play(named("mtu_raised_after_queue_set_up")))[0].startswith(
        "an MTU of 9000 is too large for Rx queue 0, which counts frames of over 2048 bytes")
