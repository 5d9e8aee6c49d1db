# SPDX-License-Identifier: BSD-3-Clause
"""The feature matrix and the list of faults, against what the ports say and do."""

import configparser
import re

import pytest

from fault_table import documented_faults
from harness import TOP
from scenario import named
from targets import played_on, target_named

TARGETS = {"direct": "cx5", "verbs": "cx5-verbs"}
MATRICES = {"direct": "pinion.ini", "verbs": "pinion_verbs.ini"}
each_datapath = pytest.mark.parametrize("datapath", MATRICES)

# The offloads behind a row. With only some of them, the row is partial.
OFFLOADS = {
    "Lock-free Tx queue": {"tx:MT_LOCKFREE"},
    "Fast mbuf free": {"tx:MBUF_FAST_FREE"},
    "Buffer split on Rx": {"rx:BUFFER_SPLIT"},
    "Scattered Rx": {"rx:SCATTER", "tx:MULTI_SEGS"},
    "LRO": {"rx:TCP_LRO"},
    "TSO": {"tx:TCP_TSO", *(f"tx:{tunnel}_TNL_TSO"
                            for tunnel in ("VXLAN", "GRE", "GENEVE", "IPIP", "IP", "UDP"))},
    "VLAN filter": {"rx:VLAN_FILTER"},
    "CRC offload": {"rx:KEEP_CRC"},
    "VLAN offload": {"rx:VLAN_STRIP", "tx:VLAN_INSERT"},
    "L3 checksum offload": {"rx:IPV4_CKSUM", "tx:IPV4_CKSUM"},
    "L4 checksum offload": {"rx:TCP_CKSUM", "rx:UDP_CKSUM", "tx:TCP_CKSUM", "tx:UDP_CKSUM"},
    "Inner L3 checksum": {"rx:OUTER_IPV4_CKSUM", "tx:OUTER_IPV4_CKSUM"},
    "Inner L4 checksum": {"rx:OUTER_UDP_CKSUM", "tx:OUTER_UDP_CKSUM"},
    "Timestamp offload": {"rx:TIMESTAMP"},
    "RSS hash": {"rx:RSS_HASH"},
}
TRANSCRIPTS = {}


@pytest.fixture
def transcript(play):
    """What a scenario prints. Each runs once."""
    def of(name, datapath):
        if (name, datapath) not in TRANSCRIPTS:
            TRANSCRIPTS[name, datapath] = play(named(name),
                                               **target_named(TARGETS[datapath]).settings())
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


@pytest.mark.slow
def test_a_polling_secondary_keeps_the_drivers_bursts(transcript):
    """ethdev's own say this. On the way to them a poller may call a null pointer."""
    assert "not ready port" not in transcript("secondary_polls_through_changes", "direct")


def test_rx_offloads_are_tried_with_compressed_completions(transcript):
    assert "compressed: some" in transcript("rx_checksums", "direct")


@each_datapath
def test_each_row_is_in_the_manual_with_a_scenario_that_runs(datapath):
    documented = documented_rows()
    assert {(section, row): value for section, rows in matrix(datapath).items()
            for row, value in rows.items()} == {
        key: values[datapath] for key, (values, _) in documented.items() if values[datapath] != "-"}
    for key, (values, tests) in documented.items():
        assert set(tests) <= played_on("cx5") | played_on("cx5-verbs"), key
        if values[datapath] != "-":
            assert set(tests) & played_on(TARGETS[datapath]), key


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


@pytest.mark.slow
@each_datapath
def test_each_offload_is_used_by_the_scenarios_of_its_row(transcript, datapath):
    advertised = offloads("advertised", transcript("claims", datapath))
    for row, wanted in OFFLOADS.items():
        if wanted & advertised:
            tests = set(documented_rows()["Features", row][1]) & played_on(TARGETS[datapath])
            assert wanted & advertised <= offloads(
                "used", "".join(transcript(name, datapath) for name in tests)), row


@each_datapath
@pytest.mark.parametrize("kind", ["item", "action"])
def test_the_matrix_has_what_rte_flow_takes(transcript, kind, datapath):
    taken = listed(f"takes {kind}", transcript("flow_refusals", datapath))
    assert {name.lower() for name in taken} == matrix(datapath)[f"rte_flow {kind}s"].keys()


def test_each_fault_is_in_the_manual_with_scenarios_that_run():
    faults = documented_faults()
    assert len(faults) >= 36
    for title, names in faults.items():
        assert names and set(names) <= played_on("cx5"), title
