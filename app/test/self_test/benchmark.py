# SPDX-License-Identifier: BSD-3-Clause
"""Times both drivers on the one port. They cannot share it, so their processes take turns."""

import json
from statistics import median

from harness import PLUGIN
from pmd_bench.application import APPLICATION
from pmd_bench.table import Table, number

from .port import Port
from .programs import run_dpdk
from .report import Result

MODES = {"rx": "Rx", "tx": "Tx", "forward": "Forwarding"}
TURNS = 3


def name_of(mode: str) -> str:
    return f"benchmark-{mode}"


def new_table(port: Port) -> Table:
    return Table("self-test", "Cycles for a 64-byte packet, in bursts of 32 on one core",
                 ["Case", "Pinion", f"In-tree {port.in_tree}", "Ratio"])


def add_note(table: Table, note: str) -> None:
    if note not in table.notes:
        table.notes.append(note)


def measure(port: Port, mode: str, plug: bool, rounds: int, table: Table) -> Result:
    """Adds a row. Only Pinion's runs can fail the result: the rival's are a note."""
    cycles: dict[bool, list[float]] = {True: [], False: []}
    result = Result(name_of(mode))
    for is_pinion in [True, False] * TURNS:
        command = [APPLICATION, "--lcores", f"0@{port.nearby_cpu()}", "--no-telemetry",
                   "--log-level", "notice", *["-d", PLUGIN] * is_pinion, "-a", port.device, "--",
                   "--wire", "loop" if plug else "internal", "--mode", mode, "--measure", "time",
                   "--rounds", rounds, "--format", "json"]
        problem, stdout, stderr = run_dpdk(command)
        if not problem:
            (row,) = json.loads(stdout)
            if row["card"] == "software":
                add_note(table, "The card is software, so these are no hardware figures.")
            if (row["driver"] == "net_pinion") == is_pinion:
                cycles[is_pinion].append(row["cycles"])
                continue
            problem = f"the port was taken by {row['driver']}"
        if is_pinion:
            result = Result(result.name, problem, command, stderr)
            break
        add_note(table, f"In-tree {port.in_tree} failed in mode {mode} ({problem}): "
                 + "; ".join(stderr.splitlines()[-2:]))
    ours, theirs = (median(cycles[side]) if cycles[side] else None for side in (True, False))
    table.rows.append([MODES[mode], number(ours), number(theirs),
                       number(ours / theirs if ours and theirs else None, 2)])
    return result
