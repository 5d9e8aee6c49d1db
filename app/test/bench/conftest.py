# SPDX-License-Identifier: BSD-3-Clause
"""Lets the tests import the parts of devtools/bench."""

import sys

from harness import TOP

sys.path.append(str(TOP / "devtools"))
