# SPDX-License-Identifier: BSD-3-Clause
"""The instruction and bus ratios that the tests hold Pinion to."""

import json

from .build import TOP
from .cases import BUS, INSTRUCTIONS
from .compare import Point

FILES = {INSTRUCTIONS: TOP / "app/test/bench/instruction_ratios.json",
         BUS: TOP / "app/test/bench/bus_ratios.json"}


def read(measure: str) -> dict[str, float]:
    ratios: dict[str, float] = json.loads(FILES[measure].read_text())
    return ratios


def update(points: list[Point]) -> None:
    for measure, file in FILES.items():
        ratios = read(measure) | {point.name: round(point.costs[measure].ratio, 4)
                                  for point in points if measure in point.costs}
        file.write_text(json.dumps(ratios, indent=2) + "\n")
