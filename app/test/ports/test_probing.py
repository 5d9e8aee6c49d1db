# SPDX-License-Identifier: BSD-3-Clause
"""What a user is told when a probe or a start goes otherwise than meant."""

import re
import subprocess
from typing import Callable

import pytest

from harness import NO_HUGE, PLUGIN, SIM, TOP, UNKNOWN_RELEASE, environment, run, simulate
from pmd_bench import build
from scenario import CPUS, command_for, named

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


@pytest.mark.sampled
@pytest.mark.parametrize("pci_id", ["1023", "a2df"])
def test_the_newest_cards_are_probed(pci_id: str) -> None:
    output = run([SIM, "--pci-id", pci_id, "--wire", "loop", "--",
                  *command_for(named("default_settings"))])
    assert "driver: net_pinion" in output and "scenario passed" in output


@pytest.mark.sampled
@pytest.mark.parametrize("gbps", ["400", "200", "25"])
def test_each_link_speed_is_known(gbps: str) -> None:
    assert "scenario passed" in run([SIM, "--speed", gbps, "--wire", "loop", "--",
                                     *command_for(named("link_speed", argument=gbps))])


def test_a_refused_vport_query_gets_a_safe_default(play: Play) -> None:
    found = messages(play(named("default_settings"), without="vport-query,empw,header-by-pointer"))
    assert found and all("does not answer query 0x754" in message for message in found)


def test_a_card_that_cannot_receive_is_refused_by_name() -> None:
    (message,) = messages(simulate(command_for(named("default_settings")), without="wqs", status=1))
    assert message.startswith("the kernel offers no receive work queues on mlx5_0")


@pytest.mark.sampled
@pytest.mark.parametrize("without", ["queue-counters", "devx"])
def test_missed_frames_that_go_uncounted_get_a_notice(play: Play, without: str) -> None:
    found = messages(play(named("missed_frames_without_sysfs"), without=without))
    assert found and all(message.startswith("missed frames go uncounted") for message in found)


def test_a_lack_of_doorbell_pages_is_named(play: Play) -> None:
    (message,) = messages(play(named("start_without_a_uar_page")))
    assert "doorbell page" in message


def test_the_driver_devarg_points_to_class(play: Play) -> None:
    found = messages(play(named("default_settings"), devargs="driver=mlx5"))
    assert found and all("Add class=eth" in message for message in found)


def test_a_start_warns_of_an_mtu_beyond_the_mbufs(play: Play) -> None:
    assert messages(play(named("mtu_raised_after_queue_set_up")))[0].startswith(
        "an MTU of 9000 is too large for Rx queue 0, which counts frames of over 2048 bytes")


def test_only_a_release_newer_than_any_known_gets_a_warning() -> None:
    (newest,) = re.findall(r"#define PINION_NEWEST_DPDK (\d+)",
                           (TOP / "config/pinion_compat.h").read_text())
    release = "".join(build.current().dpdk_version.split(".")[:2])
    done = subprocess.run([SIM, "--wire", "loop", "--", *command_for(named("default_settings"))],
                          capture_output=True, text=True, env=environment(), check=True)
    assert bool(UNKNOWN_RELEASE.search(done.stderr)) == (int(release) > int(newest)), done.stderr
