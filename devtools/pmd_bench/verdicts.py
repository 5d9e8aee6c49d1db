# SPDX-License-Identifier: BSD-3-Clause
"""Turns the comparisons into tables, and holds them against their limits."""

from .cases import CONNECTX3, HEADLINE, OFFLOADS, OTHERS, REFERENCE_TOLERANCE, SWEEPS, Case
from .compare import Cost, Point
from .table import ABSENT, Table, number


def _title(point: Point) -> str:
    case = point.case
    if case.varies == "regions":
        return case.title.replace("regions", f"{point.value} regions")
    return case.title + (f", bursts of {point.value}" if len(case.points) > 1 else "")


def _cells(table: Table, cost: Cost | None, limit: float | None) -> list[str]:
    if cost is None:
        return [ABSENT] * 4
    return [number(cost.pinion), number(cost.rival), number(cost.ratio, 3),
            table.judge(cost.ratio, limit)]


def _comparison(name: str, title: str, points: list[Point], rival: str = "mlx5") -> Table:
    table = Table(name, title, ["Case", "Instructions", rival, "Ratio", "Limit",
                                "Cycles", rival, "Ratio", "Limit", f"{rival}'s best setting"])
    for point in points:
        if point.failure:
            table.add_failure(_title(point), point.failure)
            continue
        costs = {"instructions": point.instructions, "cycles": point.cycles}
        settings = {unit: cost.rival_setting for unit, cost in costs.items()
                    if cost and cost.rival_setting}
        if len(settings) == 2 and settings["cycles"] == settings["instructions"]:
            best = settings["cycles"]
        else:
            best = "; ".join(f"{setting} ({unit})" for unit, setting in settings.items())
        table.rows.append([_title(point),
                           *_cells(table, point.instructions, point.case.instruction_limit),
                           *_cells(table, point.cycles, point.case.time_limit), best or ABSENT])
    return table


def _ranges(values: list[int]) -> str:
    firsts = [value for value in values if value - 1 not in values]
    lasts = [value for value in values if value + 1 not in values]
    return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts))


def _add_sweep(table: Table, title: str, costs: dict[int, Cost], limit: float | None) -> None:
    if not costs or limit is None:
        return
    ratios = {burst: cost.ratio for burst, cost in costs.items()}
    worst = max(ratios, key=ratios.__getitem__)
    over = _ranges([burst for burst, ratio in ratios.items() if ratio > limit])
    table.rows.append([title, number(min(ratios.values()), 3), number(ratios[worst], 3), str(worst),
                       table.judge(ratios[worst], limit), over or ABSENT])


def _sweeps(points: list[Point]) -> Table:
    table = Table("sweeps", "Bursts of every size from 16 to 64",
                  ["Case", "Best ratio", "Worst ratio", "At burst", "Limit", "Bursts over it"])
    for case in SWEEPS:
        own = [point for point in points if point.case is case]
        for failure in {point.failure for point in own} - {""}:
            table.add_failure(case.title, failure)
        _add_sweep(table, f"{case.title}: instructions",
                   {each.value: each.instructions for each in own if each.instructions},
                   case.instruction_limit)
        _add_sweep(table, f"{case.title}: cycles",
                   {each.value: each.cycles for each in own if each.cycles}, case.time_limit)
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

    return [_comparison("headline", "Cost of a 64-byte packet in bursts of 32", among(HEADLINE)),
            _references(points), _sweeps(points),
            _comparison("offloads", "With checksums and RSS", among(OFFLOADS)),
            _comparison("others", "Other traffic", among(OTHERS)),
            _comparison("connectx3", "ConnectX-3, through verbs", among(CONNECTX3), "mlx4")]


def every_burst_size(points: list[Point]) -> Table:
    """The detail behind the sweeps' summary."""
    return _comparison("bursts", "Each burst size",
                       [point for point in points if point.case in SWEEPS])
