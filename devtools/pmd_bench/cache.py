# SPDX-License-Identifier: BSD-3-Clause
"""Remembers the in-tree driver's instruction counts, which take most of the time to count."""

import hashlib
import platform
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from . import build

SYSTEM_LIBRARIES = ("libc.so.6", "libibverbs.so.1", "libmlx4.so.1", "libmlx5.so.1")


@cache
def _fingerprint() -> str:
    """Covers all that a count depends on. Pinion's driver is not among it."""
    built = build.current()
    digest = hashlib.sha256()
    for file in (build.SIM, build.CARD, build.APPLICATION):
        digest.update((built.folder / file).read_bytes())
    system = Path(f"/usr/lib/{platform.machine()}-linux-gnu")
    for library in [*sorted(built.dpdk_libraries.glob("librte_*.so")),
                    *(system / name for name in SYSTEM_LIBRARIES)]:
        with suppress(FileNotFoundError):
            digest.update(f"{library} {library.stat().st_mtime_ns}".encode())
    cpuinfo = Path("/proc/cpuinfo").read_text().splitlines()
    digest.update(next((line for line in cpuinfo if line.startswith(("flags", "Features"))),
                       "").encode())
    digest.update(Path(__file__).with_name("application.py").read_bytes())
    return digest.hexdigest()


def remembered(question: str, count: Callable[[], float]) -> float:
    folder = build.current().folder / "bench-cache"
    file = folder / hashlib.sha256(f"{_fingerprint()} {question}".encode()).hexdigest()
    with suppress(FileNotFoundError, ValueError):
        return float(file.read_text())
    answer = count()
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
        file.write_text(repr(answer))
    return answer
