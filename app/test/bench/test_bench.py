# SPDX-License-Identifier: BSD-3-Clause
"""devtools/bench: its command line, its verdicts and the document that it writes."""

import re
import shutil
import uuid
from xml.etree import ElementTree

import pytest

from harness import TOP, run
from pmd_bench import build, cache, cases, compare, document, verdicts

BENCH = TOP / "devtools/bench"


@pytest.fixture(autouse=True)
def base_limits(monkeypatch):
    """The invented figures are judged alike with any DPDK."""
    monkeypatch.setattr(build.Build, "is_base", True)


def invented_points(ratio):
    points = compare.points_of(cases.COMPARISONS)
    for point in points:
        point.costs = dict.fromkeys(cases.MEASURES, compare.Cost(100 * ratio, 100, ratio))
        point.bus = [compare.BusBytes(104, 22)] * 2
    return points


@pytest.mark.slow
def test_measures_only_the_chosen_cases():
    output = run([BENCH, "--instructions", "tx-fast-*", "footprint"], status=None)
    assert re.search(r"^Tx, fast free +0\.\d+ \(0\.48 (met|NOT MET)\)$", output, re.M)
    assert re.search(r"^Pinion .* 8 met$", output, re.M), output
    assert "software" in output and "Rx" not in output and "Cycles" not in output


@pytest.mark.parametrize("arguments, message", [
    (["tx", "rz"], "no case matches 'rz'"),
    (["--update-docs", "tx"], "needs a whole run"),
    (["--record", "--time"], "needs instructions"),
])
def test_bad_arguments(arguments, message):
    assert message in run([BENCH, *arguments], status=2)


def test_a_ratio_over_its_limit_and_a_failed_run_are_not_met():
    points = invented_points(0.2)
    assert sum(table.not_met for table in verdicts.tables(points)) == 0
    named = {point.name: point for point in points}
    named["tx"].costs[cases.NO_DDIO] = compare.Cost(46, 100, 0.46)
    named["tx-small/1"].costs[cases.INSTRUCTIONS] = compare.Cost(68, 100, 0.68)
    named["tx-small/4"].costs[cases.INSTRUCTIONS] = compare.Cost(68, 100, 0.68)
    for burst in (17, 18, 40):
        named[f"sweep-tx/{burst}"].costs[cases.BUS] = compare.Cost(106, 100, 1.06)
    named["forward"].failure = "packets were lost"
    tables = verdicts.tables(points)
    text = "".join(table.text() for table in tables)
    assert sum(table.not_met for table in tables) == text.count("NOT MET") == 4
    assert "17-18, 40" in text and "packets were lost" in text


def test_a_count_is_remembered_only_for_the_same_question():
    question = str(uuid.uuid4())
    assert cache.remembered(question, lambda: 1.5) == 1.5
    assert cache.remembered(question, lambda: 2.5) == 1.5
    assert cache.remembered(question + " more", lambda: 2.5) == 2.5


def test_rewrites_only_between_the_markers(tmp_path, monkeypatch):
    def prose(text):
        return re.sub(r"<!-- begin .*?<!-- end", "", text, flags=re.S)

    before = document.FILE.read_text()
    monkeypatch.setattr(document, "FILE", tmp_path / document.FILE.name)
    shutil.copy(TOP / "doc" / document.FILE.name, tmp_path)
    points = invented_points(0.123)
    document.update(verdicts.tables(points), points)
    document.update_newest(points)
    after = document.FILE.read_text()
    assert prose(after) == prose(before) and "| Tx | 0.123 (0.36 met) | 0.123 (1.05 met) |" in after
    assert "| Tx | 104.0/22.0 | 104.0/22.0 | 146.9 | 146.9 | 293.9 | 293.9 |" in after
    assert "| ConnectX-3 Tx | 0.123 | 0.123 | 0.123 | 0.123 |" in after
    charts = re.findall(r"\((\S+\.svg)\)", after)
    assert sorted(charts) == sorted(path.name for path in tmp_path.glob("*.svg")) != []
    for chart in charts:
        ElementTree.parse(tmp_path / chart)
