# SPDX-License-Identifier: BSD-3-Clause
"""The table of conformance.c, held against the driver's operations and doc/migrating.md."""

import re

from harness import TOP

TABLE = (TOP / "app/test/ports/conformance.c").read_text().split("} calls[] = {")[1].split("};")[0]
# The function or field, the operations behind it, and in-tree mlx5's results if they differ.
ROWS = re.findall(r'\{"(\w+)",\s+"([\w ]*)",\s+\w+,\s+"[^"]+",\s+(?:NULL|"([^"]+)")\}', TABLE)


def test_conformance_covers_every_operation() -> None:
    operations = set(re.findall(r"[\s{]\.(\w+) = \w+[,\s]", (
        TOP / "drivers/net/pinion/ethdev/ops.c").read_text().split("#define OPS_OF_ANY")[1]))
    assert len(ROWS) == TABLE.count("{") and len(operations) > 40
    assert operations == {operation for _, behind, _ in ROWS for operation in behind.split()}


def test_conformance_differences_are_documented() -> None:
    section = (TOP / "doc/migrating.md").read_text().split("\n## Calls that answer")[1]
    first_cells = re.findall(r"^\| (.*?) \|", section.split("\n## ")[0], re.M)
    assert set(re.findall(r"`(\w+)`", " ".join(first_cells))) == {
        function for function, _, mlx5 in ROWS if mlx5}
