# SPDX-License-Identifier: BSD-3-Clause
"""Runs each cmocka program."""

from pathlib import Path

import pytest

from harness import BUILD, run

UNITS = sorted(path.stem for path in Path(__file__).parent.glob("*.c"))


@pytest.mark.parametrize("unit", UNITS)
def test_unit(unit):
    assert "[  PASSED  ]" in run([BUILD / "app/test/unit" / unit])
