# SPDX-License-Identifier: BSD-3-Clause
"""The verbs path: on a ConnectX-3 and a ConnectX-5 that are asked for it."""

import re

import pytest

from harness import CARDS, simulate
from scenario import command_for, named
from targets import target_named


def ports_given(devargs):
    return simulate(command_for(named("ports_given", argument=devargs)), model="cx3")


def test_every_length_on_the_second_port(play):
    assert "rx: Verbs\ntx: Verbs\n" in play(named("every_length"), model="cx3",
                                            devargs="port=1,datapath=verbs")


@pytest.mark.parametrize("target", ["cx3-verbs", "cx5-verbs"])
def test_each_advertised_offload_works(play, target):
    output = play(named("only_offloads_that_work"), **target_named(target).settings())
    advertised, used = (set(re.search(f"offloads {word}:(.*)", output)[1].split())
                        for word in ("advertised", "used"))
    assert advertised == used >= {"rx:SCATTER", "tx:TCP_CKSUM", "tx:MULTI_SEGS"}


@pytest.mark.parametrize("devargs, ports", [
    ("", [0, 1]), ("port=1", [1]), ("port=1,port=0", [0, 1]), ("port=0,port=0x0", [0]),
])
def test_the_port_devarg_picks_ports(devargs, ports):
    output = ports_given(devargs)
    assert re.findall("^port: (.*)", output, re.MULTILINE) == [
        f"{CARDS[0]}_port{port} 02:70:69:6E:00:0{2 * port}" for port in ports]


@pytest.mark.parametrize("devargs, words", [
    ("port=2", "port"), ("mr_backend=devx", "needs DevX"),
])
def test_what_a_connectx3_lacks_fails_the_probe(devargs, words):
    output = ports_given(devargs)
    assert re.search(f"net_pinion: .*{words}", output) and "\nport: " not in output, output


@pytest.mark.parametrize("devargs", ["class=eth,port=1", "port=1,class=eth"])
def test_class_leaves_a_connectx3_to_in_tree_mlx4(devargs):
    output = ports_given(devargs)
    assert "class= leaves this device to in-tree mlx4" in output
    assert re.findall("^port: (.*) 02:", output, re.MULTILINE) == ["mlx4_0 port 2"]
