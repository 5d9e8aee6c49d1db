# SPDX-License-Identifier: BSD-3-Clause
"""Pinion's instructions per packet against the in-tree driver's, counted in the same process."""

import pytest

from pmd_bench import cases, compare, recorded

ALLOWED_REGRESSION = 1.05
RECORDED = recorded.read()
LIMITED = cases.HEADLINE + cases.SWEEPS + cases.OFFLOADS + cases.CONNECTX3
# Counting takes a second for each burst size, so only the long suite counts them all.
SAMPLED_BURSTS = {31, 64}
WORST_BURSTS_SAMPLED = 2


def name_of(case):
    return case.name


@pytest.fixture(scope="module")
def count(long_run):
    """Counts a case once, and only if a test asks for it."""
    counted = {}

    def points_of(case):
        if case not in counted:
            points = compare.points_of([case])
            if case in cases.SWEEPS and not long_run:
                points.sort(key=lambda point: -RECORDED[point.name])
                points = [point for rank, point in enumerate(points)
                          if rank < WORST_BURSTS_SAMPLED or point.value in SAMPLED_BURSTS]
            compare.count_instructions(points, progress=lambda words: None)
            counted[case] = points
        assert [point.failure for point in counted[case] if point.failure] == []
        return counted[case]

    return points_of


@pytest.mark.sampled
@pytest.mark.parametrize("case", cases.HEADLINE, ids=name_of)
def test_fewer_than_in_tree_mlx5(case, count):
    point, = count(case)
    assert 0 < point.instructions.pinion < point.instructions.rival


@pytest.mark.sampled
@pytest.mark.parametrize("case", cases.HEADLINE, ids=name_of)
def test_the_card_does_not_handicap_in_tree_mlx5(case, count):
    point, = count(case)
    assert point.rival_instructions == pytest.approx(case.references,
                                                     rel=cases.REFERENCE_TOLERANCE)


@pytest.mark.sampled
@pytest.mark.parametrize("case", LIMITED, ids=name_of)
def test_ratio_meets_its_limit(case, count):
    over = {point.name: point.instructions.ratio for point in count(case)
            if point.instructions.ratio > case.instruction_limit}
    assert not over, f"the limit is {case.instruction_limit}"


@pytest.mark.sampled
@pytest.mark.parametrize("case", LIMITED, ids=name_of)
def test_ratio_is_no_worse_than_recorded(case, count):
    worse = [f"{point.name}: {point.instructions.ratio:.4f}, recorded {RECORDED[point.name]}"
             for point in count(case)
             if point.instructions.ratio > RECORDED[point.name] * ALLOWED_REGRESSION]
    assert not worse, f"if this is meant, run: devtools/bench --instructions --record {case.name}"
