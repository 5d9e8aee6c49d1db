# SPDX-License-Identifier: BSD-3-Clause
"""The instruction ratios that the tests hold Pinion to."""

import json

from .application import TOP
from .compare import Point

FILE = TOP / "app/test/bench/instruction_ratios.json"


def read() -> dict[str, float]:
    ratios: dict[str, float] = json.loads(FILE.read_text())
    return ratios


def update(points: list[Point]) -> None:
    ratios = read() | {point.name: round(point.instructions.ratio, 4) for point in points
                       if point.instructions and point.case.instruction_limit}
    FILE.write_text(json.dumps(ratios, indent=2) + "\n")
