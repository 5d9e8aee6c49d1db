# SPDX-License-Identifier: BSD-3-Clause
"""Prints how each driver fares in the first scenario of each row of doc/faults.md.

Run it as root after devtools/build, with 256 free hugepages of 2 MB. An argument picks the rows
whose titles have that text.
"""

import re
import sys

from harness import TOP
from scenario import BACKENDS, named, play


def documented_faults():
    """The names of the scenarios in each row, by its title."""
    page = (TOP / "doc/faults.md").read_text()
    table = page[page.index("| Fault |"):].split("\n\n")[0]
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
    return {title: re.findall(r"`(\w+)`", names) for title, names, *_ in rows}


def outcome(scenario, driver, devargs=""):
    try:
        play(scenario, driver, devargs, timeout=60)
    except AssertionError as error:
        cause = re.search(r"(violation: .*|FAILED at .*)", str(error))
        return f"fails ({cause[0] if cause else str(error).split(':')[0]})"
    return "passes"


if __name__ == "__main__":
    for title, names in documented_faults().items():
        if " ".join(sys.argv[1:]) not in title:
            continue
        first = named(names[0])
        results = [outcome(first, "pinion", f"mr_backend={backend}") for backend in BACKENDS
                   if backend == "verbs" or "verbs-mr" not in first.needs]
        results.append("has no API" if "pinion-api" in first.program else outcome(first, "mlx5"))
        print(f"| {title} | {' | '.join(results)} |", flush=True)
