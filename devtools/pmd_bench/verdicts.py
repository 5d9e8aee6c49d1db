# SPDX-License-Identifier: BSD-3-Clause
"""Turns the comparisons into tables, and holds them against their limits."""

from . import build
from .cases import (BUS, CONNECTX3, HEADLINE, MEASURES, OFFLOADS, OTHERS, REFERENCE_TOLERANCE,
                    SWEEPS, Case)
from .compare import BusBytes, Point
from .table import ABSENT, Table, number

# Gigatransfers a second on one lane.
GENERATIONS = {"Gen3": 8, "Gen4": 16}
LANES = 16
LINE_CODE = 128 / 130
# The rest goes to acknowledgements and flow control.
USABLE_SHARE = 0.97


def _title(point: Point) -> str:
    case = point.case
    if case.varies == "regions":
        return case.title.replace("regions", f"{point.value} regions")
    return case.title + (f", bursts of {point.value}" if len(case.points) > 1 else "")


def _ratio(table: Table, point: Point, measure: str) -> str:
    if measure not in point.costs:
        return ABSENT
    ratio = point.costs[measure].ratio
    return f"{number(ratio, 3)} ({table.judge(ratio, point.limit(measure))})"


def _comparison(name: str, title: str, points: list[Point]) -> Table:
    table = Table(name, f"{title}: ratios and their limits", ["Case", *MEASURES.values()])
    for point in points:
        if point.failure:
            table.add_failure(_title(point), point.failure)
        else:
            table.rows.append([_title(point),
                               *(_ratio(table, point, measure) for measure in MEASURES)])
    return table


def _long_title(point: Point) -> str:
    return ("ConnectX-3 " if point.case.model == "cx3" else "") + _title(point)


def _figures(points: list[Point]) -> Table:
    measures = [measure for measure in MEASURES if measure != BUS]
    table = Table("figures", "Cost of a packet",
                  ["Case", *(word for each in measures for word in (MEASURES[each], "In-tree")),
                   "In-tree's best setting"])
    for point in points:
        costs = [point.costs.get(measure) for measure in measures]
        best = "; ".join(f"{cost.rival_setting} ({measure})"
                         for measure, cost in zip(measures, costs) if cost and cost.rival_setting)
        if any(costs):
            pairs = [(cost.pinion, cost.rival) if cost else (None, None) for cost in costs]
            table.rows.append([_long_title(point),
                               *(number(each) for pair in pairs for each in pair), best or ABSENT])
    return table


def packet_rate(bus: BusBytes, gigatransfers: int) -> float:
    """Millions of packets a second that fill the busier direction of a PCIe link."""
    megabytes = gigatransfers * 1000 * LANES * LINE_CODE * USABLE_SHARE / 8
    return megabytes / max(bus.up, bus.down)


def _bus(points: list[Point]) -> Table:
    table = Table("bus", "A model of the bus: bytes for a packet, and the Mpps that x16 allows",
                  ["Case", "Bytes up/down", "In-tree",
                   *(word for name in GENERATIONS for word in (f"{name} Mpps (model)", "In-tree"))])
    for point in points:
        if point.bus:
            table.rows.append([_long_title(point),
                               *(f"{number(each.up)}/{number(each.down)}" for each in point.bus),
                               *(number(packet_rate(each, speed))
                                 for speed in GENERATIONS.values() for each in point.bus)])
    return table


def _ranges(values: list[int]) -> str:
    firsts = [value for value in values if value - 1 not in values]
    lasts = [value for value in values if value + 1 not in values]
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts))


def _add_sweep(table: Table, measure: str, points: list[Point]) -> None:
    ratios = {point.value: point.costs[measure].ratio for point in points if measure in point.costs}
    if not ratios:
        return
    limit = points[0].limit(measure)
    worst = max(ratios, key=ratios.__getitem__)
    over = _ranges([burst for burst, ratio in ratios.items() if ratio > limit])
    table.rows.append([f"{points[0].case.title}: {MEASURES[measure]}",
                       number(min(ratios.values()), 3), number(ratios[worst], 3), str(worst),
                       table.judge(ratios[worst], limit), over or ABSENT])


def _sweeps(points: list[Point]) -> Table:
    table = Table("sweeps", "Bursts of every size from 16 to 64",
                  ["Case", "Best ratio", "Worst ratio", "At burst", "Limit", "Bursts over it"])
    for case in SWEEPS:
        own = [point for point in points if point.case is case]
        for failure in {point.failure for point in own} - {""}:
            table.add_failure(case.title, failure)
        for measure in MEASURES:
            _add_sweep(table, measure, own)
    return table


def _references(points: list[Point]) -> Table:
    table = Table("references", "In-tree mlx5's instructions against its reference figures",
                  ["Case", "Measured", "Reference", "Apart, %", "Limit"])
    for point in points:
        for setting, measured in point.rival_instructions.items():
            if reference := point.case.references.get(setting):
                apart = abs(measured / reference - 1) * 100
                table.rows.append([", ".join(filter(None, [point.case.title, setting])),
                                   number(measured), number(reference), number(apart),
                                   table.judge(apart, REFERENCE_TOLERANCE * 100)])
    return table


def tables(points: list[Point]) -> list[Table]:
    def among(cases: list[Case]) -> list[Point]:
        return [point for point in points if point.case in cases]

    single = [point for point in points if point.case not in SWEEPS]
    return [_comparison("headline", "64-byte packets in bursts of 32", among(HEADLINE)),
            _references(points if build.current().is_base else []), _sweeps(points),
            _comparison("offloads", "With offloads", among(OFFLOADS)),
            _comparison("others", "Other traffic", among(OTHERS)),
            _comparison("connectx3", "ConnectX-3", among(CONNECTX3)),
            _figures(single), _bus(single)]


def summary(points: list[Point]) -> Table:
    """All ratios but the sweeps' in one table, without limits."""
    table = Table("newest", "Ratios", ["Case", *MEASURES.values()])
    for point in points:
        if point.failure:
            table.add_failure(_long_title(point), point.failure)
        elif point.case not in SWEEPS:
            table.rows.append([_long_title(point),
                               *(number(point.costs[each].ratio, 3) for each in MEASURES)])
    return table


def every_burst_size(points: list[Point]) -> Table:
    """The detail behind the sweeps' summary."""
    return _comparison("bursts", "Each burst size",
                       [point for point in points if point.case in SWEEPS])
