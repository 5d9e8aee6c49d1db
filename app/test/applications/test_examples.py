# SPDX-License-Identifier: BSD-3-Clause
"""The programs in app/examples print what doc/gpu-memory.md shows."""

import pytest

from examples import EXAMPLES, check_output, command_of
from harness import simulate
from scenario import BACKENDS


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, backend):
    check_output(name, simulate(command_of(name, backend)))
