# SPDX-License-Identifier: BSD-3-Clause
"""The one file that a run leaves."""

import os
import platform
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from harness import TOP
from pmd_bench.table import Table

from .port import Port, read
from .programs import answer

LINES_OF_A_FAILURE = 60
KERNEL_LINES = 200


class Result(NamedTuple):
    name: str
    problem: str = ""
    command: Sequence[object] = ()
    output: str = ""

    def line(self) -> str:
        return f"FAILED  {self.name}: {self.problem}" if self.problem else f"passed  {self.name}"


def _version_of(module: str) -> str:
    return answer("pkg-config", "--modversion", module) or "unknown"


def describe(port: Port) -> dict[str, str]:
    """Nothing that would identify the machine: no host name, serial number or address."""
    def pci(name: str) -> str:
        return read(port.folder / name)

    processor = re.search(r"model name\s*: (.*)", read(Path("/proc/cpuinfo")))
    system = re.search(r'PRETTY_NAME="?([^"\n]*)', read(Path("/etc/os-release")))
    # Root may read a user's clone.
    commit = answer("git", "-c", f"safe.directory={TOP}", "-C", TOP, "rev-parse", "--short", "HEAD")
    return {
        "Date": datetime.now(timezone.utc).strftime("%Y-%m-%d %H:%M UTC"),
        "Device": f"{port.device} ({port.verbs_folder.name}, {port.interface})",
        "Card": f"{pci('vendor')}:{pci('device')}, board {read(port.verbs_folder / 'board_id')}"
                + ", a virtual function" * (port.folder / "physfn").exists(),
        "Firmware": read(port.verbs_folder / "fw_ver"),
        "PCI link": f"speed {pci('current_link_speed')}, width {pci('current_link_width')}, "
                    f"NUMA node {pci('numa_node')}, IOMMU "
                    + read(port.folder / "iommu_group/type", "off"),
        "Processor": f"{processor[1] if processor else platform.machine()}, "
                     f"{len(os.sched_getaffinity(0))} CPUs",
        "System": system[1] if system else "unknown",
        "Kernel": f"{platform.release()} {platform.machine()}",
        "Pinion": read(TOP / "VERSION") + f" ({commit})" * bool(commit),
        "DPDK": _version_of("libdpdk"),
        # The library's version ends with the release's.
        "rdma-core": _version_of("libibverbs").split(".", 2)[-1],
    }


def _kernel_log(port: Port) -> list[str]:
    return [line for line in answer("dmesg").splitlines()
            if port.address in line or re.search(rf"\b{port.verbs_folder.name}\b", line)]


@dataclass
class Report:
    port: Port
    benchmark: Table
    facts: dict[str, str] = field(init=False)
    results: list[Result] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.facts = describe(self.port)
        self.old_kernel_lines = set(_kernel_log(self.port))

    @property
    def failures(self) -> list[Result]:
        return [result for result in self.results if result.problem]

    def last_line(self) -> str:
        return f"{len(self.results) - len(self.failures)} passed, {len(self.failures)} failed"

    def text(self) -> str:
        kernel = [line for line in _kernel_log(self.port) if line not in self.old_kernel_lines]
        sections = [
            ["Pinion self-test", *(f"{name + ':':11}{fact}" for name, fact in self.facts.items())],
            self.remarks,
            [result.line() for result in self.results],
            self.benchmark.text().splitlines() if self.benchmark.rows else [],
            *([f"Output of {result.name}:", "$ " + shlex.join(map(str, result.command)),
               *result.output.splitlines()[-LINES_OF_A_FAILURE:]]
              for result in self.failures if result.command),
            ["The kernel's messages about the card:", *kernel[:KERNEL_LINES]] if kernel else [],
            [self.last_line()],
        ]
        return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"
