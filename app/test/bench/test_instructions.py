# SPDX-License-Identifier: BSD-3-Clause
"""Pinion's instructions and bus bytes for a packet, against the in-tree driver's."""

import pytest

from pmd_bench import cases, compare, recorded
from pmd_bench.cases import BUS, INSTRUCTIONS

ALLOWED_REGRESSION = 1.05
RECORDED = {measure: recorded.read(measure) for measure in recorded.FILES}
ALWAYS_GUARDED = cases.HEADLINE + cases.SWEEPS + cases.OFFLOADS + cases.CONNECTX3
# Counting takes a second for each burst size, so only the long suite counts them all.
SAMPLED_BURSTS = {31, 64}
WORST_BURSTS_SAMPLED = 2


def name_of(case):
    return case.name


def baseline(measure, point):
    """A ratio that was never recorded is held to the in-tree driver's cost."""
    return RECORDED[measure].get(point.name, 1.0)


def guarded(measure):
    return [case for case in cases.COMPARISONS if case in ALWAYS_GUARDED
            or compare.points_of([case])[0].name in RECORDED[measure]]


def has_met_its_limit(case):
    return all(baseline(INSTRUCTIONS, point) <= case.limit(INSTRUCTIONS, point.value)
               for point in compare.points_of([case]))


@pytest.fixture(scope="module")
def count(long_run):
    """Counts a case once, and only if a test asks for it."""
    counted = {}

    def points_of(case, measure=INSTRUCTIONS):
        if (case, measure) not in counted:
            points = compare.points_of([case])
            if case in cases.SWEEPS and not long_run:
                points.sort(key=lambda point: -baseline(measure, point))
                points = [point for rank, point in enumerate(points)
                          if rank < WORST_BURSTS_SAMPLED or point.value in SAMPLED_BURSTS]
            if measure == BUS:
                compare.count_bus_bytes(points)
            else:
                compare.count_instructions(points, progress=lambda words: None)
            counted[case, measure] = points
        assert [point.failure for point in counted[case, measure] if point.failure] == []
        return counted[case, measure]

    return points_of


def check_no_worse(points, measure):
    worse = [f"{point.name}: {point.costs[measure].ratio:.4f}, was {baseline(measure, point)}"
             for point in points
             if point.costs[measure].ratio > baseline(measure, point) * ALLOWED_REGRESSION]
    assert not worse, f"if this is meant: devtools/bench --{measure} --record {points[0].case.name}"


@pytest.mark.sampled
@pytest.mark.parametrize("case", cases.HEADLINE, ids=name_of)
def test_fewer_than_in_tree_mlx5(case, count):
    point, = count(case)
    assert 0 < point.costs[INSTRUCTIONS].pinion < point.costs[INSTRUCTIONS].rival


@pytest.mark.base_release
@pytest.mark.sampled
@pytest.mark.parametrize("case", cases.HEADLINE, ids=name_of)
def test_the_card_does_not_handicap_in_tree_mlx5(case, count):
    point, = count(case)
    assert point.rival_instructions == pytest.approx(case.references,
                                                     rel=cases.REFERENCE_TOLERANCE)


@pytest.mark.sampled
@pytest.mark.parametrize("case", list(filter(has_met_its_limit, guarded(INSTRUCTIONS))),
                         ids=name_of)
def test_ratio_still_meets_its_limit(case, count):
    assert not {point.name: (point.costs[INSTRUCTIONS].ratio, point.limit(INSTRUCTIONS))
                for point in count(case)
                if point.costs[INSTRUCTIONS].ratio > point.limit(INSTRUCTIONS)}


@pytest.mark.base_release
@pytest.mark.sampled
@pytest.mark.parametrize("case", guarded(INSTRUCTIONS), ids=name_of)
def test_ratio_is_no_worse_than_recorded(case, count):
    check_no_worse(count(case), INSTRUCTIONS)


@pytest.mark.base_release
@pytest.mark.sampled
@pytest.mark.parametrize("case", guarded(BUS), ids=name_of)
def test_bus_ratio_is_no_worse_than_recorded(case, count):
    check_no_worse(count(case, BUS), BUS)
