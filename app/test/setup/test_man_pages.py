# SPDX-License-Identifier: BSD-3-Clause
"""The man pages keep up with the programs and the header."""

import re

import pytest

from doctor import DOCTOR
from harness import SIM, TOP, run
from pmd_bench.application import APPLICATION


def page(name):
    return (TOP / "doc/man" / name).read_text().replace("\\-", "-")


@pytest.mark.parametrize("program", [DOCTOR, SIM, APPLICATION], ids=lambda path: path.name)
def test_each_option_has_its_entry(program):
    options = set(re.findall(r"^  (--[\w-]+)", run([program, "--help"]), re.M))
    entries = set(re.findall(r"^\.TP\n\.BI? (--[\w-]+)", page(f"{program.name}.1"), re.M))
    assert options and options == entries - {"--help"}


def test_each_function_has_its_entry():
    header = (TOP / "drivers/net/pinion/rte_pmd_pinion.h").read_text()
    assert (set(re.findall(r"^\w.* \*?(rte_pmd_pinion_\w+)\(", header, re.M))
            == set(re.findall(r"^\.B (rte_pmd_pinion_\w+)", page("rte_pmd_pinion.3"), re.M)))
