# SPDX-License-Identifier: BSD-3-Clause
"""Rewrites the generated parts of doc/performance.md."""

import os
import platform
import re
import subprocess
from datetime import date
from pathlib import Path

from . import build, charts, verdicts
from .application import Failure
from .cases import OTHERS
from .compare import Point
from .table import Table

FILE = build.TOP / "doc/performance.md"


def _machine() -> str:
    def output(*command: str) -> str:
        return subprocess.check_output(command, text=True).strip()

    cpuinfo = Path("/proc/cpuinfo").read_text()
    cpu = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)", cpuinfo, re.MULTILINE))
    return (f"Measured on {date.today()}: {cpu.get('model name', platform.machine())} "
            f"(family {cpu.get('cpu family')}, model {cpu.get('model')}), "
            f"{len(os.sched_getaffinity(0))} cores"
            f"{' of a virtual machine' if ' hypervisor' in cpuinfo else ''},\n"
            f"Linux {platform.release()}, DPDK {build.current().dpdk_version}, "
            f"gcc {output('gcc', '-dumpfullversion')}.")


def _replace(text: str, name: str, content: str) -> str:
    begin, end = f"<!-- begin {name} -->\n", f"<!-- end {name} -->"
    before, found_begin, rest = text.partition(begin)
    _, found_end, after = rest.partition(end)
    if not found_begin or not found_end:
        raise Failure(f"{FILE} lacks the markers {begin.strip()} and {end}")
    return f"{before}{begin}{content}\n{end}{after}"


def update_newest(points: list[Point]) -> None:
    """Another release of DPDK than the base one has a table of its own."""
    table = verdicts.summary(points)
    FILE.write_text(_replace(FILE.read_text(), table.name, f"{_machine()}\n\n{table.markdown()}"))


def update(tables: list[Table], points: list[Point]) -> None:
    for point in points:
        if point.failure and point.case not in OTHERS:
            raise Failure(f"{FILE} is unchanged, as its charts need {point.name}")
    text = _replace(FILE.read_text(), "machine", _machine())
    for table in tables:
        text = _replace(text, table.name, table.markdown())
    FILE.write_text(text)
    for name, picture in charts.draw(points).items():
        FILE.with_name(name).write_text(picture)
