# SPDX-License-Identifier: BSD-3-Clause
"""Each feature on each data path, and the feature matrix against what the ports say and do."""

import configparser
import re

import pytest

from features import FEATURES, TOPICS, in_one_process, names
from harness import TOP
from scenario import EVERYTHING, FAULTS

MATRICES = {"direct": "pinion.ini", "verbs": "pinion_verbs.ini"}
each_datapath = pytest.mark.parametrize("datapath", MATRICES)

# The offloads behind a row. With only some of them, the row is partial.
OFFLOADS = {
    "Lock-free Tx queue": {"tx:MT_LOCKFREE"},
    "Fast mbuf free": {"tx:MBUF_FAST_FREE"},
    "Buffer split on Rx": {"rx:BUFFER_SPLIT"},
    "Scattered Rx": {"rx:SCATTER", "tx:MULTI_SEGS"},
    "LRO": {"rx:TCP_LRO"},
    "TSO": {"tx:TCP_TSO"},
    "VLAN filter": {"rx:VLAN_FILTER"},
    "CRC offload": {"rx:KEEP_CRC"},
    "VLAN offload": {"rx:VLAN_STRIP", "tx:VLAN_INSERT"},
    "L3 checksum offload": {"rx:IPV4_CKSUM", "tx:IPV4_CKSUM"},
    "L4 checksum offload": {"rx:TCP_CKSUM", "rx:UDP_CKSUM", "tx:TCP_CKSUM", "tx:UDP_CKSUM"},
    "Timestamp offload": {"rx:TIMESTAMP"},
    "RSS hash": {"rx:RSS_HASH"},
}
TRANSCRIPTS = {}


@pytest.fixture
def transcript(play):
    """What a scenario prints. Each runs once, and on the verbs path together with its topic."""
    def of(name, datapath):
        if (name, datapath) not in TRANSCRIPTS:
            topic = next(names(topic, datapath) for topic in TOPICS.values()
                         if name in names(topic, datapath))
            output = play(in_one_process(topic if datapath == "verbs" else [name]),
                          devargs=f"datapath={datapath}")
            for part in re.split("^scenario: (?!serve_steps)", output, flags=re.M)[1:]:
                TRANSCRIPTS[part.split()[0], datapath] = part
        return TRANSCRIPTS[name, datapath]
    return of


def listed(title, output):
    return set(re.findall(rf"^{title}: (.*)$", output, re.M))


def offloads(title, output):
    return set(" ".join(listed(f"offloads {title}", output)).split())


def matrix(datapath):
    """The values by section and row, read as DPDK's documentation build does."""
    parser = configparser.ConfigParser()
    parser.optionxform = str
    assert parser.read(TOP / "doc/features" / MATRICES[datapath])
    return {section: dict(parser[section]) for section in parser.sections()}


def documented_rows():
    """The value for each data path and the scenarios, by section and row, from the manual."""
    rows = {}
    for part in re.split(r"^## ", (TOP / "doc/features.md").read_text(), flags=re.M):
        for row, direct, verbs, tests in re.findall(
                r"^\| `?(.+?)`? \| ([YP-]) \| ([YP-]) \| (.*?) \|", part, re.M):
            rows[part.split("\n")[0], row] = (
                {"direct": direct, "verbs": verbs}, re.findall(r"`(\w+)`", tests))
    return rows


@pytest.mark.parametrize("name", names(FEATURES))
def test_feature(transcript, name):
    transcript(name, "direct")


@pytest.mark.parametrize("topic", TOPICS)
def test_on_the_verbs_path(transcript, topic):
    for name in names(TOPICS[topic], "verbs"):
        transcript(name, "verbs")


@pytest.mark.parametrize("topic, vectors, devargs, without", [
    ("rx", False, "", ""),
    ("rx", True, "rxq_cqe_comp_en=0,mr_backend=devx", ""),
    ("rx", True, "", "short-cache-line"),
    ("tx", False, "", ""),
    ("tx", True, "txq_mpw_en=0", ""),
    ("tx", True, "txqs_min_inline=0,mr_backend=devx", ""),
    ("tx", True, "", "empw,header-by-pointer,vlan-insert"),
    ("flow", True, "", "devx"),
    ("secondary", False, "mr_backend=devx,txqs_min_inline=0", ""),
])
def test_with_other_bursts_and_cards(play, topic, vectors, devargs, without):
    play(in_one_process(names(TOPICS[topic])), devargs=devargs, without=without,
         eal=[] if vectors else ["--force-max-simd-bitwidth", "64"])


def test_a_polling_secondary_keeps_the_drivers_bursts(transcript):
    """ethdev's own say this. On the way to them a poller may call a null pointer."""
    assert "not ready port" not in transcript("secondary_polls_through_changes", "direct")


def test_secondary_of_a_card_with_two_ports(play):
    play(in_one_process(["secondary_closes_one_of_two_ports"]), model="cx3",
         devargs="port=0,port=1")


def test_rx_offloads_are_tried_with_compressed_completions(transcript):
    assert "compressed: some" in transcript("rx_checksums", "direct")


@each_datapath
def test_each_row_is_in_the_manual_with_a_scenario_that_runs(datapath):
    documented = documented_rows()
    assert {(section, row): value for section, rows in matrix(datapath).items()
            for row, value in rows.items()} == {
        key: values[datapath] for key, (values, _) in documented.items() if values[datapath] != "-"}
    elsewhere = {scenario.name for scenario in EVERYTHING}
    for key, (values, tests) in documented.items():
        assert set(tests) <= {feature.name for feature in FEATURES} | elsewhere, key
        if values[datapath] != "-":
            assert set(tests) & {*names(FEATURES, datapath), *elsewhere}, key


@each_datapath
def test_the_matrix_has_what_the_port_claims(transcript, datapath):
    rows, output = matrix(datapath)["Features"], transcript("claims", datapath)
    claimed, advertised = listed("claims", output), offloads("advertised", output)
    assert len(claimed) > 10 and claimed <= rows.keys()
    assert not listed("lacks", output) & rows.keys()
    assert advertised <= set().union(*OFFLOADS.values())
    for row, wanted in OFFLOADS.items():
        partial = "P" if wanted & advertised or row in claimed else None
        assert rows.get(row) == ("Y" if wanted <= advertised else partial), row


@each_datapath
def test_each_offload_is_used_by_the_scenarios_of_its_row(transcript, datapath):
    advertised = offloads("advertised", transcript("claims", datapath))
    for row, wanted in OFFLOADS.items():
        if wanted & advertised:
            tests = set(documented_rows()["Features", row][1]) & set(names(FEATURES, datapath))
            assert wanted & advertised <= offloads(
                "used", "".join(transcript(name, datapath) for name in tests)), row


@each_datapath
@pytest.mark.parametrize("kind", ["item", "action"])
def test_the_matrix_has_what_rte_flow_takes(transcript, kind, datapath):
    taken = listed(f"takes {kind}", transcript("flow_refusals", datapath))
    assert {name.lower() for name in taken} == matrix(datapath)[f"rte_flow {kind}s"].keys()


def test_each_fault_is_in_the_manual_with_scenarios_that_run():
    titles = re.findall(r"^\| (.+?) \| Passes \|", (TOP / "doc/faults.md").read_text(), re.M)
    assert titles == list(FAULTS)
    for scenario in sum(FAULTS.values(), []):
        assert scenario in EVERYTHING or scenario.name in names(FEATURES)
