# SPDX-License-Identifier: BSD-3-Clause
"""The verbs path: on a ConnectX-3, which has no other, and on a ConnectX-5 that is asked for it."""

import re

import pytest

import features
from harness import CARDS, environment, simulate
from scenario import EVERYTHING, Scenario, api, command_for, feature

SETTINGS = {"cx3": "", "cx5": "datapath=verbs"}
# The verbs path gives a packet no hash and no type, and hash_picks_the_queue stands in.
NOT_APPLICABLE = {"rss"}
# These are slow, and spend their time in code that both data paths share.
ONLY_IN_LONG_RUNS = {"large_pinned_pools", "many_maps", "scattered_chunks", "failed_starts",
                     "random_owners", "seeded_traffic"}
# These need a card that has done nothing yet, or leave it or the process changed.
ALONE = {"statistics", "overload", "tx_error_in_a_full_ring", "tx_errors_under_traffic",
         "rx_fatal_error", "rx_frames_too_long", "advertised_limits", "stopped_port_holds_no_mbuf",
         "removal", "link_state", "filters", "reregister_stopped", "reregister_errors",
         "malloc_per_packet", "heap_pages_in_use"}

each_model = pytest.mark.parametrize("model", SETTINGS)


def ports_given(devargs):
    return with_both_ports(feature("ports_given")._replace(argument=devargs))


def with_both_ports(scenario):
    return simulate(command_for(scenario), model="cx3", env=environment())


def runs(left_out):
    """Scenarios that start in the same way share a process."""
    groups = {}
    for each in [*EVERYTHING, api("reregister_errors"),
                 feature("hash_picks_the_queue")._replace(argument="4")]:
        if each.name not in left_out:
            key = each if each.name in ALONE else each._replace(name="together")
            groups.setdefault(key, []).append(each.name)
    return [pytest.param(key._replace(name=",".join(names)),
                         id=str(key._replace(name=names[0] + "-and-others" * (len(names) > 1))))
            for key, names in groups.items()]


def pytest_generate_tests(metafunc):
    if "scenario" in metafunc.fixturenames:
        long_run = metafunc.config.getoption("suite") == "long"
        metafunc.parametrize("scenario",
                             runs(NOT_APPLICABLE | (set() if long_run else ONLY_IN_LONG_RUNS)))


@each_model
def test_scenario(play, scenario, model):
    play(scenario, model=model, devargs=SETTINGS[model])


@each_model
def test_speeds_of_optical_modules(play, model):
    play(feature("speeds_of_optical_modules"), model=model)


def test_a_new_range_on_a_full_connectx3(play):
    play(api("reregister_on_a_full_card"), model="cx3")


def test_every_length_on_the_second_port(play):
    assert "rx: Verbs\ntx: Verbs\n" in play(Scenario("every_length"), model="cx3", devargs="port=1")


def test_features_of_a_connectx3(play):
    """Those of the verbs path, less flow rules, the VLAN filter, RSS updates and loopback."""
    chosen = [*features.names(features.TOPICS["rx"] + features.TOPICS["tx"], "verbs"),
              "multicast_list", "mtu_update", "mtu_update_with_scatter", "queue_start_and_stop",
              "link_events", "pause_frames"]
    play(features.in_one_process(chosen), model="cx3")


@each_model
def test_each_advertised_offload_works(play, model):
    output = play(feature("only_offloads_that_work"), model=model, devargs=SETTINGS[model])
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
    ("port=2", "port"), ("datapath=direct", "needs a ConnectX-4"),
    ("mr_backend=devx", "needs DevX"),
])
def test_what_a_connectx3_lacks_fails_the_probe(devargs, words):
    output = ports_given(devargs)
    assert re.search(f"net_pinion: .*{words}", output) and "\nport: " not in output, output


@pytest.mark.parametrize("devargs", ["class=eth,port=1", "port=1,class=eth"])
def test_class_leaves_a_connectx3_to_in_tree_mlx4(devargs):
    output = ports_given(devargs)
    assert "class= leaves this device to in-tree mlx4" in output
    assert re.findall("^port: (.*) 02:", output, re.MULTILINE) == ["mlx4_0 port 2"]


@pytest.mark.parametrize("name", ["ports_restart_in_any_order", "ports_start_at_once",
                                  "ports_share_their_keys", "key_waits_for_either_port",
                                  "events_reach_their_port"])
def test_two_ports(name):
    assert "scenario passed" in with_both_ports(feature(name))
