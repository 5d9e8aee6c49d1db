# SPDX-License-Identifier: BSD-3-Clause
"""In-tree mlx5's rules do under Linux's own drivers what they do under the stand-in."""

import pytest

from card.rules.witness import Witness, check_actions, check_patterns
from kernel.guest import guest_environment

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("check, group", [
    (check_actions, 0), (check_actions, 1), pytest.param(check_patterns, 0, marks=pytest.mark.long),
    pytest.param(check_patterns, 1, marks=pytest.mark.long)])
def test_rules(tmp_path, check, group):
    check(Witness(tmp_path, "--kernel", "linux", "--cpus", 1, env=guest_environment()), group)
