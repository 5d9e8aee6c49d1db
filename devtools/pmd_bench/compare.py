# SPDX-License-Identifier: BSD-3-Clause
"""Pinion's cost per packet beside the in-tree driver's, by each of the four measures."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from statistics import median

from . import application, build, cache
from .application import PINION, Failure, Port, Row
from .cases import BUS, GENERAL_LIMIT, INSTRUCTIONS, NO_DDIO, Case

# Each process gets other physical pages, and so other cache conflicts.
TIMED_PROCESSES = 3


@dataclass
class Cost:
    pinion: float
    rival: float
    ratio: float
    rival_setting: str = ""


@dataclass
class BusBytes:
    """For one packet. Up is towards the host."""

    up: float
    down: float


@dataclass
class Point:
    """One case at one burst size or number of regions."""

    case: Case
    value: int
    costs: dict[str, Cost] = field(default_factory=dict)  # by measure
    rival_instructions: dict[str, float] = field(default_factory=dict)
    bus: list[BusBytes] = field(default_factory=list)  # Pinion's, then the rival's
    failure: str = ""

    @property
    def name(self) -> str:
        return self.case.name + (f"/{self.value}" if len(self.case.points) > 1 else "")

    def limit(self, measure: str) -> float:
        return self.case.limit(measure, self.value) if build.current().is_base else GENERAL_LIMIT


def points_of(cases: Iterable[Case]) -> list[Point]:
    return [Point(case, value) for case in cases for value in case.points]


def _ports(case: Case, settings: Iterable[str]) -> list[Port]:
    return [(PINION, case.devargs),
            *((case.rival_driver, ",".join(filter(None, [case.devargs, each])))
              for each in settings)]


def _options(points: Sequence[Point], measure: str) -> str:
    case = points[0].case
    values = ",".join(str(point.value) for point in points)
    return f"--mode {case.mode} {case.options} --{case.varies} {values} --measure {measure}"


def _run(case: Case, ports: Sequence[Port], options: str, timed: bool = False,
         also_without: str = "") -> list[Row]:
    return application.run(ports, options, timed, case.eal,
                           ",".join(filter(None, [case.without, also_without])), case.model)


def _fail(points: Iterable[Point], failure: Failure) -> None:
    for point in points:
        point.failure = str(failure)


def _count(point: Point) -> None:
    """A process for each point and port, so that no count depends on anything else that ran."""
    case = point.case
    options = _options([point], "instructions")

    def count(port: Port) -> float:
        return float(_run(case, [port], options)[0]["instructions"])

    def count_rival(port: Port) -> float:
        return cache.remembered(f"{port} {options} {case.eal} {case.without}", lambda: count(port))

    ours, *theirs = _ports(case, case.rivals)
    try:
        pinion, rivals = count(ours), [count_rival(port) for port in theirs]
    except Failure as failure:
        _fail([point], failure)
        return
    point.rival_instructions = dict(zip(case.rivals, rivals))
    rival, setting = min(zip(rivals, case.rivals))
    point.costs[INSTRUCTIONS] = Cost(pinion, rival, pinion / rival, setting)


def count_instructions(points: list[Point], progress: Callable[[str], None]) -> None:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for done, _ in enumerate(pool.map(_count, points), 1):
            progress(f"Counting instructions: {done} of {len(points)}")


def count_bus_bytes(points: list[Point]) -> None:
    """Takes points of one case. Both drivers get the same devargs."""
    case = points[0].case
    try:
        rows = _run(case, _ports(case, [""]), _options(points, "bus"))
    except Failure as failure:
        _fail(points, failure)
        return
    for index, point in enumerate(points):
        point.bus = [BusBytes(row["bus_bytes_up"], row["bus_bytes_down"])
                     for row in rows[2 * index:2 * index + 2]]
        pinion, rival = (each.up + each.down for each in point.bus)
        point.costs[BUS] = Cost(pinion, rival, pinion / rival)


def time_case(points: list[Point], measure: str, processes: int = TIMED_PROCESSES) -> None:
    """Takes points of one case. Both drivers run in each process."""
    case = points[0].case
    settings = case.timed_rivals()
    ports = _ports(case, settings)
    options = f"{_options(points, 'time')} --rounds {case.rounds}"
    try:
        runs = [_run(case, ports, options, True, "ddio" if measure == NO_DDIO else "")
                for _ in range(processes)]
    except Failure as failure:
        _fail(points, failure)
        return

    def typical(row: int, key: str) -> float:
        return float(median(rows[row][key] for rows in runs))

    for index, point in enumerate(points):
        pinion = index * len(ports)
        relative, rival, setting = min((typical(row, "relative"), row, setting)
                                       for row, setting in enumerate(settings, pinion + 1))
        point.costs[measure] = Cost(typical(pinion, "cycles"), typical(rival, "cycles"),
                                    1 / relative, setting)
