# SPDX-License-Identifier: BSD-3-Clause
"""Prints how each driver fares in the first scenario of each row of doc/faults.md.

Run it as root after devtools/build, with 256 free hugepages of 2 MB. An argument picks the rows
whose titles have that text.
"""

import re
import sys

from scenario import BACKENDS, FAULTS, play


def outcome(scenario, driver, devargs=""):
    try:
        play(scenario, driver, devargs, timeout=60)
    except AssertionError as error:
        cause = re.search(r"(violation: .*|FAILED at .*)", str(error))
        return f"fails ({cause[0] if cause else str(error).split(':')[0]})"
    return "passes"


if __name__ == "__main__":
    for title, (first, *_) in FAULTS.items():
        if " ".join(sys.argv[1:]) not in title:
            continue
        results = [outcome(first, "pinion", f"mr_backend={backend}") for backend in BACKENDS]
        results.append("has no API" if first.program == "pinion-api" else outcome(first, "mlx5"))
        print(f"| {title} | {' | '.join(results)} |", flush=True)
