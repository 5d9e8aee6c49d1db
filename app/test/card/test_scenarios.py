# SPDX-License-Identifier: BSD-3-Clause
"""Plain libibverbs and libmlx5 programs, one process for each scenario in the C files."""

import re

import pytest

from harness import BUILD, simulate
from scenario import declared_in

MODELS = {"card/card-scenarios": "cx5", "card/cx3/cx3-scenarios": "cx3"}


def play(name, program, **options):
    output = simulate([BUILD / "app/test" / program, name], cards=1, **options)
    assert "scenario complete" in output, output
    return output


@pytest.mark.parametrize("scenario", declared_in(*MODELS),
                         ids=lambda scenario: f"{scenario.name}-{MODELS[scenario.program]}")
def test_scenario(request, scenario):
    if scenario.memory != "no-huge":
        request.getfixturevalue("hugepages")
    output = play(scenario.name, scenario.program, model=MODELS[scenario.program],
                  wire=scenario.wire, without=scenario.without,
                  status=70 if scenario.violation else 0)
    if scenario.violation:
        (line,) = re.findall("^pinion-sim: .*", output, re.MULTILINE)
        assert line.startswith("pinion-sim: violation: 0000:f0:00.0 ")
        assert re.search(scenario.violation, line)
    else:
        assert "pinion-sim: violation" not in output


def test_steering_memory_needs_a_sync():
    assert "freed without a SYNC_STEERING" in play("memory_is_freed_while_cached",
                                                   "card/card-scenarios", status=70)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitized_program(sanitizer):
    assert "Sanitizer" not in play("card_runs_by_itself", f"card/card-scenarios-{sanitizer}")


def test_key_made_by_dpdk():
    play("dpdk_makes_a_working_key", "card/card-dpdk-mkey")
