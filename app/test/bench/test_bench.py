# SPDX-License-Identifier: BSD-3-Clause
"""devtools/bench: its command line, its verdicts and the document that it writes."""

import re
import shutil
from xml.etree import ElementTree

import pytest

from harness import TOP, run
from pmd_bench import cases, compare, document, verdicts

BENCH = TOP / "devtools/bench"


def invented_points(ratio):
    points = compare.points_of(cases.COMPARISONS)
    for point in points:
        point.instructions = point.cycles = compare.Cost(100 * ratio, 100, ratio, "")
    return points


@pytest.mark.slow
def test_measures_only_the_chosen_cases():
    output = run([BENCH, "--instructions", "tx-fast-*", "footprint"], status=None)
    assert re.search(r"^Tx, fast free +[\d.]+ +[\d.]+ +0\.\d+ +0\.5 (met|NOT MET)$", output, re.M)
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
    points = invented_points(0.3)
    assert sum(table.not_met for table in verdicts.tables(points)) == 0
    named = {point.name: point for point in points}
    named["tx"].instructions = compare.Cost(46, 100, 0.46, "")
    for burst in (17, 18, 40):
        named[f"sweep-tx/{burst}"].cycles = compare.Cost(80, 100, 0.8, "")
    named["forward"].failure = "packets were lost"
    tables = verdicts.tables(points)
    text = "".join(table.text() for table in tables)
    assert sum(table.not_met for table in tables) == text.count("NOT MET") == 3
    assert "17-18, 40" in text and "packets were lost" in text


def test_rewrites_only_between_the_markers(tmp_path, monkeypatch):
    def prose(text):
        return re.sub(r"<!-- begin .*?<!-- end", "", text, flags=re.S)

    before = document.FILE.read_text()
    monkeypatch.setattr(document, "FILE", tmp_path / document.FILE.name)
    shutil.copy(TOP / "doc" / document.FILE.name, tmp_path)
    points = invented_points(0.123)
    document.update(verdicts.tables(points), points)
    after = document.FILE.read_text()
    assert prose(after) == prose(before) and "| Tx | 12.3 | 100.0 | 0.123 | 0.45 met |" in after
    charts = re.findall(r"\((\S+\.svg)\)", after)
    assert sorted(charts) == sorted(path.name for path in tmp_path.glob("*.svg")) != []
    for chart in charts:
        ElementTree.parse(tmp_path / chart)
