# SPDX-License-Identifier: BSD-3-Clause
"""Pinion's cost per packet beside the in-tree driver's, both in one process."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from statistics import median

from . import application
from .application import PINION, Failure, Port
from .cases import Case

# Each process gets other physical pages, and so other cache conflicts.
TIMED_PROCESSES = 3


@dataclass
class Cost:
    pinion: float
    rival: float
    ratio: float
    rival_setting: str


@dataclass
class Point:
    """One case at one burst size or number of regions."""

    case: Case
    value: int
    instructions: Cost | None = None
    cycles: Cost | None = None
    rival_instructions: dict[str, float] = field(default_factory=dict)
    failure: str = ""

    @property
    def name(self) -> str:
        return self.case.name + (f"/{self.value}" if len(self.case.points) > 1 else "")


def points_of(cases: Iterable[Case]) -> list[Point]:
    return [Point(case, value) for case in cases for value in case.points]


def _ports(case: Case, settings: Iterable[str]) -> list[Port]:
    return [(PINION, case.devargs),
            *((case.rival_driver, ",".join(filter(None, [case.devargs, each])))
              for each in settings)]


def _options(case: Case, values: Iterable[int]) -> str:
    return f"--mode {case.mode} {case.options} --{case.varies} {','.join(map(str, values))}"


def _count(point: Point) -> None:
    """A process for each point, so that no count depends on which others were chosen."""
    case = point.case
    try:
        rows = application.run(_ports(case, case.rivals), timed=False, eal=case.eal,
                               options=_options(case, [point.value]) + " --measure instructions")
    except Failure as failure:
        point.failure = str(failure)
        return
    pinion, *rivals = (row["instructions"] for row in rows)
    point.rival_instructions = dict(zip(case.rivals, rivals))
    rival, setting = min(zip(rivals, case.rivals))
    point.instructions = Cost(pinion, rival, pinion / rival, setting)


def count_instructions(points: list[Point], progress: Callable[[str], None]) -> None:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for done, _ in enumerate(pool.map(_count, points), 1):
            progress(f"Counting instructions: {done} of {len(points)}")


def time_case(points: list[Point]) -> None:
    """Takes all the points of one case."""
    case = points[0].case
    settings = case.timed_rivals()
    ports = _ports(case, settings)
    options = f"{_options(case, case.points)} --measure time --rounds {case.rounds}"
    try:
        runs = [application.run(ports, options, timed=True, eal=case.eal)
                for _ in range(TIMED_PROCESSES)]
    except Failure as failure:
        for point in points:
            point.failure = str(failure)
        return

    def typical(row: int, key: str) -> float:
        return float(median(rows[row][key] for rows in runs))

    for index, point in enumerate(points):
        pinion = index * len(ports)
        relative, rival, setting = min((typical(row, "relative"), row, setting)
                                       for row, setting in enumerate(settings, pinion + 1))
        point.cycles = Cost(typical(pinion, "cycles"), typical(rival, "cycles"), 1 / relative,
                            setting)
