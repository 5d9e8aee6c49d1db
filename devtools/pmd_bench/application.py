# SPDX-License-Identifier: BSD-3-Clause
"""Runs dpdk-test-pmd-perf, or another application, on software cards."""

import json
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import build

APPLICATION = build.MAIN_FOLDER / build.APPLICATION
TIMEOUT_SECONDS = 300

PINION = "net_pinion"
RIVAL = "mlx5_pci"
CX3_RIVAL = "net_mlx4"
NO_CARD = "net_null"

Row = dict[str, Any]
Port = tuple[str, str]  # a driver and its devargs


class Failure(Exception):
    """A measurement that could not be taken."""


def _port_arguments(index: int, port: Port, model: str) -> list[str]:
    driver, devargs = port
    if driver == NO_CARD:
        return ["--no-pci", "--vdev", NO_CARD]
    words = [f"0000:f{index:x}:00.0", "class=eth" if driver != PINION else "",
             "port=0" if model == "cx3" else "", devargs]
    return ["-a", ",".join(filter(None, words))]


def _machine_arguments(timed: bool) -> list[str]:
    cpus = sorted(os.sched_getaffinity(0))
    if timed:
        return ["--in-memory", "--lcores", f"0@{cpus[-1]},1@{cpus[max(len(cpus) - 2, 0)]}"]
    # Counts depend on neither the page size nor the core, so these runs need no root and
    # can go side by side.
    return ["--no-huge", "-m", "512", "--lcores", f"(0,1)@({','.join(map(str, cpus))})"]


def command(program: Path, ports: Sequence[Port], timed: bool, eal: str = "",
            without: str = "", model: str = "cx5") -> list[str]:
    """Each port gets a card of its own. The program's own options may follow."""
    return [str(build.current().folder / build.SIM), "--cards", str(len(ports)), "--model", model,
            *(["--without", without] if without else []), "--", str(program),
            *_machine_arguments(timed), *eal.split(), "--log-level", "error", "--no-telemetry",
            "-d", "librte_net_pinion.so",
            *(word for index, port in enumerate(ports)
              for word in _port_arguments(index, port, model)), "--"]


def environment() -> dict[str, str]:
    """EAL refuses a plugin's path below a world-writable folder, but takes its bare name."""
    built = build.current()
    paths = filter(None, [str(built.folder / "drivers"), str(built.dpdk_libraries),
                          os.environ.get("LD_LIBRARY_PATH")])
    return {**os.environ, "LD_LIBRARY_PATH": ":".join(paths)}


def run(ports: Sequence[Port], options: str, timed: bool, eal: str = "",
        without: str = "", model: str = "cx5") -> list[Row]:
    """Rows go through the ports first, then the lists."""
    program = build.current().folder / build.APPLICATION
    words = [*command(program, ports, timed, eal, without, model), *options.split(), "--format",
             "json"]
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT_SECONDS,
                              env=environment())
    except subprocess.TimeoutExpired:
        raise Failure(f"no result after {TIMEOUT_SECONDS} seconds") from None
    if done.returncode != 0:
        # The driver or EAL gives the cause, and the application then says what it was doing.
        said = [line.removeprefix(f"{APPLICATION.name}: ") for line in done.stderr.splitlines()
                if not re.search(r": \d+ of \d+$", line)]
        raise Failure(f"{'; '.join(said[-2:])} (exit status {done.returncode})")
    rows: list[Row] = json.loads(done.stdout)
    drivers = [row["driver"] for row in rows[:len(ports)]]
    if drivers != [driver for driver, _ in ports]:
        raise Failure(f"the ports were taken by {', '.join(drivers)}")
    return rows
