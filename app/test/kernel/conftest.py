# SPDX-License-Identifier: BSD-3-Clause
"""The fixture for tests that run on Linux's own mlx5 drivers."""

import pytest

from kernel.guest import Guests


@pytest.fixture(scope="module")
def guests(tmp_path_factory):
    kept = Guests(tmp_path_factory)
    yield kept
    kept.end()


@pytest.fixture
def linux(guests):
    """Returns a guest for these options of pinion-sim. Tests with the same ones share it."""
    yield guests.get
    if guests.guest is not None and not guests.guest.trouble():
        guests.guest.end_programs()
