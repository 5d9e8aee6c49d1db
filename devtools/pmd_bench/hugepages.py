# SPDX-License-Identifier: BSD-3-Clause
"""Borrows 2 MB pages from the kernel."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .application import Failure

FOLDER = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")
TOTAL = FOLDER / "nr_hugepages"
NEEDED = 256


@contextmanager
def reserved() -> Iterator[None]:
    lacking = NEEDED - int((FOLDER / "free_hugepages").read_text())
    if lacking <= 0:
        yield
        return
    before = int(TOTAL.read_text())
    try:
        TOTAL.write_text(str(before + lacking))
    except OSError as error:
        raise Failure(f"cannot reserve hugepages ({error.strerror}). Pass --instructions, or as "
                      f"root run: echo {before + lacking} > {TOTAL}") from None
    try:
        yield
    finally:
        # Someone else may have reserved more in the meantime.
        TOTAL.write_text(str(max(before, int(TOTAL.read_text()) - lacking)))
