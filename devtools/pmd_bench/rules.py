# SPDX-License-Identifier: BSD-3-Clause
"""What flow rules cost, as DPDK's own dpdk-test-flow-perf inserts and deletes them."""

import os
import subprocess
import tempfile
from statistics import median
from typing import NamedTuple

from . import application, build, cases
from .application import PINION, RIVAL, Failure
from .table import ABSENT, Table, number

# Each rule has its own IPv4 source address.
KINDS = {
    "Queue": "--ether --ipv4 --queue",
    "Count and mark": "--ether --ipv4 --udp --count --mark --queue",
}


class Cost(NamedTuple):
    seconds: float  # of processor time
    megabytes: float  # resident, at the peak


def _run(driver: str, options: str, count: int) -> Cost:
    # Without hugepages, what a driver takes from DPDK's heap counts as resident too.
    command = application.command(build.current().flow_perf, [(driver, "")], timed=False)
    command += ["--ingress", "--group=1", *options.split(), "--deletion-rate",
                f"--rules-count={count}", f"--rules-batch={count}", "--total-mbuf-count=4096"]
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output,
                                   env=application.environment())
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        said = output.read()
    if process.returncode != 0 or "Rules deletion rate" not in said:
        raise Failure("; ".join(said.splitlines()[-3:]))
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def _costs(options: str, counts: list[int], processes: int) -> dict[tuple[str, int], Cost]:
    """Beyond what a process costs that makes one rule. The drivers take turns."""
    runs: dict[tuple[str, int], list[Cost]] = {}
    for _ in range(processes):
        for count in [1, *counts]:
            for driver in (PINION, RIVAL):
                runs.setdefault((driver, count), []).append(_run(driver, options, count))
    medians = {key: Cost(median(cost.seconds for cost in same),
                         median(cost.megabytes for cost in same)) for key, same in runs.items()}
    return {(driver, count): Cost(cost.seconds - medians[driver, 1].seconds,
                                  cost.megabytes - medians[driver, 1].megabytes)
            for (driver, count), cost in medians.items()}


def measure(processes: int) -> Table:
    few, many = cases.RULES_FEW, 10 * cases.RULES_FEW
    table = Table("rules", "Inserting and deleting flow rules in group 1",
                  ["Rules", "Pinion", "In-tree mlx5", "Ratio", "Limit", f"Growth to {many:,}",
                   "Limit"])
    for kind, options in KINDS.items():
        try:
            costs = _costs(options, [few, many], processes)
        except Failure as failure:
            table.add_failure(kind, str(failure))
            continue
        for index, (unit, decimals) in enumerate([("CPU seconds", 2), ("MB", 1)]):
            ours, theirs = costs[PINION, few][index], costs[RIVAL, few][index]
            growth = costs[PINION, many][index] / ours if ours > 0 else None
            table.rows.append([
                f"{kind}, {few:,}: {unit}", number(ours, decimals), number(theirs, decimals),
                number(ours / theirs, 2) if theirs > 0 else ABSENT,
                table.judge(ours / theirs if theirs > 0 else None, 1),
                number(growth), table.judge(growth, cases.SETUP_GROWTH_LIMIT)])
    return table
