# SPDX-License-Identifier: BSD-3-Clause
"""The build that is measured, and the DPDK that it belongs to."""

import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
MAIN_FOLDER = TOP / "build"
SIM = "app/sim/pinion-sim"
CARD = "app/sim/libpinion-sim.so"
APPLICATION = "app/test-pmd-perf/dpdk-test-pmd-perf"
DRIVER = "drivers/librte_net_pinion.so"
# The limits, the references and the recorded ratios are for this release's in-tree drivers.
BASE_RELEASE = "22.11"


@dataclass(frozen=True)
class Build:
    folder: Path
    dpdk_version: str
    dpdk_libraries: Path

    @property
    def is_base(self) -> bool:
        return self.dpdk_version.startswith(BASE_RELEASE + ".")

    @property
    def flow_perf(self) -> Path:
        return Path(_pkg_config("--variable=prefix")) / "bin/dpdk-test-flow-perf"


def _pkg_config(question: str) -> str:
    try:
        return subprocess.run(["pkg-config", question, "libdpdk"], capture_output=True,
                              text=True).stdout.strip()
    except FileNotFoundError:  # the first build installs it
        return ""


def _folder() -> Path:
    """A DPDK that PKG_CONFIG_PATH names gets a folder of its own, and spares the main build."""
    version = _pkg_config("--modversion")
    in_use = MAIN_FOLDER / "config/dpdk-in-use"
    if _pkg_config("--variable=prefix") in ("", "/usr") or (
            in_use.exists()
            and in_use.read_text().strip() == f"{version} {_pkg_config('--variable=libdir')}"):
        return MAIN_FOLDER
    return MAIN_FOLDER / f"dpdk-{version}"


def make() -> bool:
    only = [word for file in (SIM, CARD, APPLICATION, DRIVER) for word in ("--only", file)]
    command = [str(TOP / "devtools/build"), "-C", str(_folder()), *only]
    return subprocess.run(command).returncode == 0


@cache
def current() -> Build:
    folder = _folder()
    version, libraries = (folder / "config/dpdk-in-use").read_text().strip().split(maxsplit=1)
    return Build(folder, version, Path(libraries))
