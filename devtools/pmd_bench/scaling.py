# SPDX-License-Identifier: BSD-3-Clause
"""How Pinion's costs grow with the memory that it is given, and the memory that it takes."""

from collections.abc import Iterable
from statistics import median

from . import application, cases
from .application import NO_CARD, PINION, RIVAL, Failure, Port
from .compare import TIMED_PROCESSES
from .table import Table, number

MB = 1 << 20
SETUP_COUNTS = {"pinned": cases.PINNED_BUFFERS // 10, "pools": 50, "maps": 100}
# As in testpmd. It turns rdma-core's fork protection on.
MLX5_FIRST = "-d librte_net_mlx5.so"
SETUP_TITLES = {"pinned": "Pinned buffers", "pools": "Pools", "maps": "Maps"}
# In-tree mlx5 is quadratic in these, and would need minutes for Pinion's counts.
RIVAL_COUNTS = {"pinned": 2000, "maps": 25}


def _add_lookup(table: Table, order: str, unit: str) -> None:
    timed = unit == "cycles"
    title = f"{order.capitalize()}: {unit}"
    options = (f"--mode lookup --order {order} --regions 1,{cases.LOOKUP_REGIONS} "
               f"--measure {'time' if timed else unit}")
    try:
        runs = [application.run([(PINION, "")], options, timed)
                for _ in range(TIMED_PROCESSES if timed else 1)]
    except Failure as failure:
        table.add_failure(title, str(failure))
        return
    growth = median(many[unit] / one[unit] for one, many in runs)
    # At random, cache misses decide the cycles, whatever the driver does.
    limit = None if timed and order == "random" else cases.LOOKUP_GROWTH_LIMIT
    table.rows.append([title, *(number(median(row[unit] for row in same)) for same in zip(*runs)),
                       number(growth, 2), table.judge(growth, limit)])


def lookup(counted: bool, timed: bool) -> Table:
    table = Table("lookup", f"Tx from {cases.LOOKUP_REGIONS:,} regions against one",
                  ["Order", "1 region", f"{cases.LOOKUP_REGIONS:,} regions", "Growth", "Limit"])
    for order in ("runs", "random"):
        if counted:
            _add_lookup(table, order, "instructions")
        if timed:
            _add_lookup(table, order, "cycles")
    return table


def footprint() -> Table:
    table = Table("footprint", "Memory for a port with one queue each way, rings included",
                  ["Driver", "DPDK heap, MB", "libc heap, MB", "Total", "Limit"])
    for title, driver in (("Pinion", PINION), ("In-tree mlx5", RIVAL)):
        try:
            row, = application.run([(driver, "")], "--mode footprint", timed=False)
        except Failure as failure:
            table.add_failure(title, str(failure))
            continue
        parts = [row["dpdk_bytes"] / MB, row["libc_bytes"] / MB]
        limit = cases.FOOTPRINT_LIMIT_MB if driver == PINION else None
        table.rows.append([title, *(number(size, 2) for size in [*parts, sum(parts)]),
                           table.judge(sum(parts), limit)])
    return table


def _add_setup(table: Table, memory: str, title: str, port: Port, eal: str = "") -> None:
    is_ours = port[0] == PINION
    is_slow = port[0] == RIVAL and memory in RIVAL_COUNTS
    few = RIVAL_COUNTS[memory] if is_slow else SETUP_COUNTS[memory]
    rounds = 1 if is_slow else 11 if memory == "pinned" else 51
    title = f"{SETUP_TITLES[memory]}: {title}"
    try:
        rows = application.run([port], f"--mode register --memory {memory} --count {few},{few * 10}"
                               f" --rounds {rounds}", timed=True, eal=eal)
    except Failure as failure:
        table.add_failure(title, str(failure))
        return
    # Not the least: a short round is likelier than a long one to fit into a quiet moment.
    short, long = (row["ms"] for row in rows)
    table.rows.append([
        title, f"{few:,}", number(short, 2), number(long, 2), number(long / short),
        table.judge(long / short, cases.SETUP_GROWTH_LIMIT if is_ours else None),
        table.judge(long, cases.PINNED_LIMIT_MS if is_ours and memory == "pinned" else None)])


def setup(memories: Iterable[str]) -> Table:
    table = Table("setup", "Set-up time",
                  ["Memory", "Count", "ms", "ms for 10 times as many", "Growth", "Limit",
                   "Limit in ms"])
    for memory in memories:
        for backend in ("verbs", "devx"):
            _add_setup(table, memory, f"Pinion, {backend}", (PINION, f"mr_backend={backend}"))
        _add_setup(table, memory, "Pinion, verbs, after mlx5", (PINION, ""), MLX5_FIRST)
        _add_setup(table, memory, "in-tree mlx5", (RIVAL, ""), MLX5_FIRST)
        if memory != "maps":
            _add_setup(table, memory, "DPDK's share (net_null)", (NO_CARD, ""))
    return table
