# SPDX-License-Identifier: BSD-3-Clause
"""Programs that were built against release 0.1.0, commit 02b0ae6, whose header is in released/."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, CARDS, NO_HUGE, PLUGIN, TOP, run, simulate
from scenario import CPUS

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
HEADER = "rte_pmd_pinion.h"
RELEASED = HERE / "released"
CURRENT = TOP / "drivers/net/pinion"
# The release's header names the types of DPDK and rdma-core only through pointers.
OTHERS_TYPES = "[suppress_type]\ntype_kind = struct\nname_regexp = ^(ibv_.*|rte_mempool)$\n"


def build_library(folder, header):
    """Returns a library with that header's functions, and the release's SONAME and version."""
    declarations = re.findall(r"^int rte_pmd_pinion_[^;]*", header, re.M)
    (folder / HEADER).write_text(header)
    (folder / "empty.c").write_text(f'#include "{HEADER}"\n' + "".join(
        f"{declaration} {{ return 0; }}\n" for declaration in declarations))
    (folder / "version.map").write_text("PINION_0 { global: rte_pmd_pinion_*; local: *; };")
    run(["cc", "-g", "-shared", "-fPIC", "empty.c", "-o", PLUGIN,
         f"-Wl,-soname,{PLUGIN},--version-script=version.map"], cwd=folder)
    return folder / PLUGIN


def differences(old):
    """The plain name stays as a link, so the SONAME may differ. Another test shows that."""
    run([TOP / "devtools/install-packages", "abigail-tools"], timeout=600)
    (old.parent / "others").write_text(OTHERS_TYPES)
    return run(["abidiff", "--fail-no-debug-info", "--no-added-syms", "--ignore-soname",
                "--exported-interfaces-only", "--suppressions", old.parent / "others", old,
                BUILD / "drivers" / PLUGIN], status=None)


def test_functions_and_types_are_as_released(tmp_path):
    output = differences(build_library(tmp_path, (RELEASED / HEADER).read_text()))
    assert not re.search(r"\b[1-9]\d* (Removed|Changed)|rror|^abidiff", output, re.M), output


@pytest.mark.parametrize("released, then", [
    ("char name[32];", "char name[16];"),
    ("uint32_t lkey;\n\tuint32_t rkey;", "uint32_t rkey;\n\tuint32_t lkey;"),
    ("RTE_PMD_PINION_MR_MAP,", "RTE_PMD_PINION_MR_MAP = 7,"),
    ("unsigned int max", "size_t max"),
    ("rte_pmd_pinion_pd_free(", "rte_pmd_pinion_gone("),
], ids=["size", "order", "enumerator", "argument", "function"])
def test_a_break_would_be_noticed(tmp_path, released, then):
    header = (RELEASED / HEADER).read_text()
    assert released in header
    output = differences(build_library(tmp_path, header.replace(released, then)))
    assert re.search(r"\b[1-9]\d* (Removed|Changed)", output), output


def test_macros_are_as_released():
    released, current = ({line for line in run(["cc", "-E", "-dM", folder / HEADER]).splitlines()
                          if "PINION" in line} for folder in (RELEASED, CURRENT))
    assert len(released) == 4 and released <= current


def test_a_program_that_was_linked_with_the_release_still_runs(tmp_path):
    build_library(tmp_path, (RELEASED / HEADER).read_text())
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "libdpdk"], text=True)
    program = tmp_path / "consumer"
    run(["cc", HERE / "consumer.c", "-o", program, f"-I{tmp_path}", f"-L{tmp_path}",
         "-lrte_net_pinion", *shlex.split(flags)])
    assert f"[{PLUGIN}]" in run(["readelf", "--dynamic", program])
    assert "the frame came back through net_pinion" in simulate(
        [program, "--lcores", f"0@{CPUS}", *NO_HUGE, "--no-telemetry", "-a", CARDS[0]])
