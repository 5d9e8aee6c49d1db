# SPDX-License-Identifier: BSD-3-Clause
"""Plain libibverbs and libmlx5 programs, one process for each scenario in the C files."""

import re
from pathlib import Path

import pytest

from harness import BUILD, simulate

PROGRAMS = BUILD / "app/test/card"
SCENARIOS = [name for source in sorted(Path(__file__).parent.glob("*.c"))
             if source.name != "dpdk_mkey.c"
             for name in re.findall(r"^SCENARIO\((\w+)\)", source.read_text(), re.MULTILINE)]
VIOLATIONS = {
    "and_then_killed": "opcode 0x10",
    "armed_without_the_record": "armed by a doorbell, but not in its record",
    "checksums_withheld": "checksums, which this card does not offer",
    "cq_overrun": "completion queue 0x[0-9a-f]+: overrun",
    "doorbell_before_record": "rung while the record says 0",
    "doorbell_for_another_queue": "a doorbell on its UAR names",
    "doorbell_never_rung": "doorbell never rung",
    "empty_segment": "length 0",
    "empw_with_inline_header": "eMPW with an inline header",
    "empw_withheld": "eMPW, which this queue or card does not allow",
    "header_not_inline": "first 18 bytes inline",
    "inline_past_the_end": "19 inline bytes run past",
    "longer_than_posted": "claims 5 segments",
    "receive_ring_overrun": "receive queue 0x[0-9a-f]+: ring overrun",
    "send_ring_overrun": "send queue 0x[0-9a-f]+: ring overrun",
    "stale_ring": "stale ring",
    "tso_with_half_a_header": "44 inline bytes do not end with a TCP header",
    "tso_withheld": "opcode 0x0e",
    "tso_without_a_size": "segment size of 0",
    "unknown_opcode": "opcode 0x10",
    "vlan_insertion_withheld": "VLAN insertion, which this card does not offer",
    "wrong_index": "carries the index 5",
}


def named(prefix):
    return [name.removeprefix(prefix) for name in SCENARIOS if name.startswith(prefix)]


def play(scenario, program="card-scenarios", **options):
    output = simulate([PROGRAMS / program, scenario], cards=1, **options)
    assert "scenario complete" in output, output
    return output


@pytest.mark.parametrize("name", [name for name in SCENARIOS
                                  if not name.startswith(("violation_", "hugepage_"))])
def test_scenario(name):
    play(name, without="short-cache-line" if "128_byte" in name else "")


@pytest.mark.parametrize("name", named("hugepage_"))
def test_hugepage(name, hugepages):
    play("hugepage_" + name)


@pytest.mark.parametrize("name", named("violation_"))
def test_violation(name):
    lines = re.findall("^pinion-sim: .*", play("violation_" + name, status=70), re.MULTILINE)
    assert len(lines) == 1, lines
    assert lines[0].startswith("pinion-sim: violation: 0000:f0:00.0 ")
    assert re.search(VIOLATIONS.get(name, "stale key"), lines[0])


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_program(sanitizer):
    assert "Sanitizer" not in play("card_runs_by_itself", f"card-scenarios-{sanitizer}")


def test_key_made_by_dpdk():
    play("dpdk_makes_a_working_key", "card-dpdk-mkey")
