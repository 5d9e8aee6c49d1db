# SPDX-License-Identifier: BSD-3-Clause
"""Asks the scenario programs what they declare (see scenario.h), and runs a scenario."""

import os
from functools import cache
from typing import NamedTuple

from harness import BUILD, NO_HUGE, PLUGIN, environment, run, simulate

CPUS = "(" + ",".join(map(str, sorted(os.sched_getaffinity(0)))) + ")"
DRIVER_NAMES = {"pinion": "net_pinion", "mlx5": "mlx5_pci", "mlx4": "net_mlx4"}
BACKENDS = ["verbs", "devx"]
# The programs whose scenarios are DPDK applications, below app/test in the build folder.
PROGRAMS = ["ports/any-driver", "ports/pinion-api", "ports/features", "kernel/soft-roce"]
MEMORY = {
    "no-huge": NO_HUGE,
    "huge": [],
    "in-memory": ["--in-memory", "--iova-mode", "va"],
    "physical": ["--iova-mode", "pa"],
    "legacy": ["--legacy-mem", "-m", "256", "--iova-mode", "va"],
    "legacy-physical": ["--legacy-mem", "-m", "256", "--iova-mode", "pa"],
    "match-allocations": ["--match-allocations"],
}
# In legacy mode EAL first maps every page that it can get. This keeps it to the tests' own share.
WITH_FEW_HUGEPAGES = """
mkdir "$RUNTIME_DIRECTORY/huge"
mount -t hugetlbfs -o pagesize=2M,size=1G none "$RUNTIME_DIRECTORY/huge"
exec "$0" --huge-dir "$RUNTIME_DIRECTORY/huge" "$@"
"""


class Scenario(NamedTuple):
    """A `struct scenario`, with one of its kinds of memory and one of its arguments."""
    name: str
    program: str
    memory: str
    argument: str
    needs: frozenset
    tags: frozenset
    slow: bool
    wire: str = "loop"
    without: str = ""
    devargs: str = ""
    mlx5_devargs: str = ""
    offloads: str = ""
    violation: str = ""

    def __str__(self):
        return "-".join(filter(None, [self.name, self.argument, self.memory]))


def variants_in(line, program):
    name, *rest = line.split("\t")
    pairs = [field.split("=", 1) for field in rest]
    fields = {key: value for key, value in pairs if key != "argument"}
    arguments = [value for key, value in pairs if key == "argument"] or [""]
    memories = fields.pop("memory", "no-huge").split()
    assert set(memories) <= MEMORY.keys(), f"{name} asks for an unknown kind of memory"
    fields.update({key: frozenset(fields.get(key, "").split()) for key in ("needs", "tags")},
                  slow="slow" in fields)
    return [Scenario(name, program, memory, argument, **fields)
            for memory in memories for argument in arguments]


@cache
def declared_in(*programs):
    """Each variant of each scenario of these programs."""
    return [scenario for program in programs
            for line in run([BUILD / "app/test" / program, "--list"]).splitlines()
            for scenario in variants_in(line, program)]


def declared():
    return declared_in(*PROGRAMS)


@cache
def first_variants():
    firsts = {}
    for scenario in declared():
        first = firsts.setdefault(scenario.name, scenario)
        assert first.program == scenario.program, f"two programs declare {scenario.name}"
    return firsts


def named(name, **changes):
    return first_variants()[name]._replace(**changes)


def tagged(tag):
    """The first variant of each scenario with that tag."""
    found = [scenario for scenario in first_variants().values() if tag in scenario.tags]
    assert found, f"no scenario has the tag {tag}"
    return found


def joined(*lists):
    return ",".join(filter(None, lists))


def command_for(scenario, driver="pinion", devargs="", eal=(), options=(), build=BUILD, cpus=CPUS):
    command = [build / "app/test" / scenario.program, "--lcores", f"0@{cpus}",
               "--no-telemetry", "-a", "0000:00:00.0", *MEMORY[scenario.memory], *eal]
    if driver == "pinion":
        command += ["-d", PLUGIN]
    return [*command, "--", "--devargs", devargs, *options, scenario.name, scenario.argument]


def play(scenario, driver="pinion", devargs="", eal=(), options=(), build=BUILD, env=None,
         without="", **others):
    """Runs it on software cards, and returns the output. It must pass, unless `status` is given."""
    devargs = joined(devargs, scenario.devargs, scenario.mlx5_devargs * (driver == "mlx5"))
    model = others.setdefault("model", "cx3" if driver == "mlx4" else "cx5")
    # A ConnectX-3 gives the scenario one of its ports: the first, unless the devargs choose.
    if model == "cx3" and "port=" not in devargs and "two-ports" not in scenario.needs:
        devargs = joined(devargs, "port=0")
    command = command_for(scenario, driver, devargs, eal, options, build)
    if "--legacy-mem" in command:
        command = ["sh", "-ec", WITH_FEW_HUGEPAGES, *command]
    output = simulate(command, wire=scenario.wire, without=joined(without, scenario.without),
                      env=environment(build, **(env or {})), **others)
    assert f"driver: {DRIVER_NAMES[driver]}\n" in output, output
    assert others.get("status", 0) != 0 or "scenario passed" in output, output
    return output
