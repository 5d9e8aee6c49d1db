# SPDX-License-Identifier: BSD-3-Clause
"""
The scenarios on cards that lack capabilities: a few in one process, or all in a long run.
That has so many runs that each keeps its short repeat counts.
"""

import pytest

from features import FEATURES, in_one_process, names
from harness import simulate
from scenario import EVERYTHING, ON_REAL_DEVICES, Scenario, command_for, play

pytestmark = pytest.mark.usefixtures("hugepages")

CARDS = {
    "connectx4": "empw,header-by-pointer,relaxed-ordering",
    "connectx4-old-kernel": "empw,header-by-pointer,relaxed-ordering,devx",
    "inline-with-empw": "header-by-pointer,tso",
    "no-devx": "devx,cqe-compression,lenient-reset",
    "no-offloads": "checksum,tso,vlan-strip,vlan-insert,keep-fcs,clock",
    "long-cache-lines": "short-cache-line,cqe-128-compression",
}

# The scenarios that are about a capability, and so cannot do without it.
NEEDS = {
    "checksum": {"rx_checksums", "tx_checksums", "tx_checksums_with_fast_free",
                 "rx_offloads_together", "flow_mark_with_offloads"},
    "tso": {"tso", "tso_awkward_chains", "tso_from_unknown_memory", "tx_offloads_together",
            "tx_offload_refusals", "secondary_uses_offloads"},
    "vlan-strip": {"vlan_strip", "vlan_strip_at_run_time"},
    "clock": {"rx_timestamps"},
    # The processor cannot copy a header out of memory that only the card can read.
    "header-by-pointer": {"pinned_pools"},
}
TRAFFIC = ["every_length", "chains", "awkward_packets", "unknown_memory_in_a_burst"]
# The first counts on a card that has sent nothing yet.
ERRORS = ["tx_error_in_a_full_ring", "rx_fatal_error"]
SOME_FEATURES = ["offers_follow_the_card", "tx_checksums", "vlan_insert", "tso_awkward_chains",
                 "vlan_strip", "rx_interrupts", "flow_mark"]

each_card = pytest.mark.parametrize("without", CARDS.values(), ids=CARDS)
each_datapath = pytest.mark.parametrize("datapath", ["direct", "verbs"])


def is_possible(name, without):
    return not any(name in NEEDS.get(lacking, ()) for lacking in without.split(","))


@each_datapath
@each_card
def test_scenarios(without, datapath, long_run):
    for scenario in EVERYTHING if long_run else [Scenario(",".join(TRAFFIC))]:
        # The verbs path reports no hash.
        if is_possible(scenario.name, without) and (scenario.name, datapath) != ("rss", "verbs"):
            play(scenario, without=without, devargs=f"datapath={datapath}")


@each_datapath
@each_card
def test_features(without, datapath, long_run):
    chosen = [name for name in ["offers_follow_the_card", *names(FEATURES, datapath)]
              if is_possible(name, without) and (long_run or name in SOME_FEATURES)]
    for group in [[name] for name in chosen] if long_run else [chosen]:
        play(in_one_process(group), without=without, devargs=f"datapath={datapath}")


@each_datapath
def test_queues_recover_on_strict_firmware(datapath):
    play(Scenario(",".join(ERRORS)), without=CARDS["connectx4"] + ",lenient-reset,short-cache-line",
         devargs=f"datapath={datapath}")


def test_the_verbs_path_takes_128_byte_completions():
    play(in_one_process(["completions_have_128_bytes"]), without="short-cache-line",
         devargs="datapath=verbs")


@each_datapath
def test_virtual_function(datapath, long_run):
    card = {"without": "promiscuous", "devargs": f"datapath={datapath}"}
    play(in_one_process(["virtual_function_gets_its_addresses"]), **card)
    # These can address their frames to the port itself.
    for scenario in EVERYTHING:
        if scenario.name in (ON_REAL_DEVICES if long_run else {"every_length"}):
            play(scenario, options=["--plug"], **card)


def test_in_tree_mlx5_on_a_virtual_function():
    play(in_one_process(["virtual_function_gets_its_addresses"]), driver="mlx5",
         without="promiscuous")


def test_an_unreported_need_for_inline_headers_can_be_named():
    """Only DevX tells of it, and without that Pinion goes by eMPW."""
    play(Scenario("every_length"), devargs="txq_inline_min=18", without="devx,header-by-pointer")


@pytest.mark.parametrize("model", ["cx5", "cx3"])
def test_an_infiniband_port_is_refused_with_the_remedy(model):
    output = simulate(command_for(Scenario("every_length")), model=model, without="ethernet",
                      status=1)
    assert "the port is in InfiniBand mode. Set its LINK_TYPE to ETH" in output


def test_a_connectx3_without_flow_steering_names_the_module_option():
    assert "Load mlx4_core with log_num_mgm_entry_size=-1" in play(
        in_one_process(["no_start_without_flow_steering"]), model="cx3", without="flow-steering")
