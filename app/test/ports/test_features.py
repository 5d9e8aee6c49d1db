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
    """What a scenario prints. Each runs once, however many tests read it."""
    def of(name, datapath):
        if (name, datapath) not in TRANSCRIPTS:
            TRANSCRIPTS[name, datapath] = play(in_one_process([name]),
                                               devargs=f"datapath={datapath}")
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


@pytest.mark.parametrize("name, datapath", [
    (name, datapath) for datapath in MATRICES for name in names(FEATURES, datapath)])
def test_feature(transcript, name, datapath):
    transcript(name, datapath)


@pytest.mark.parametrize("topic, settings", [
    ("rx", {"eal": ["--force-max-simd-bitwidth", "64"]}),
    ("rx", {"devargs": "rxq_cqe_comp_en=0,mr_backend=devx"}),
    ("rx", {"without": "short-cache-line"}),
    ("tx", {"eal": ["--force-max-simd-bitwidth", "64"]}),
    ("tx", {"devargs": "txq_mpw_en=0"}),
    ("tx", {"devargs": "txqs_min_inline=0,mr_backend=devx"}),
    ("tx", {"without": "vlan-insert"}),
    ("tx", {"without": "empw,header-by-pointer,vlan-insert"}),
    ("flow", {"without": "devx"}),
    ("secondary", {"devargs": "mr_backend=devx"}),
], ids=lambda value: value if isinstance(value, str) else str(*value.values()))
def test_with_other_bursts_and_cards(play, topic, settings):
    play(in_one_process(names(TOPICS[topic])), **settings)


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
