# SPDX-License-Identifier: BSD-3-Clause
"""The arm64 build, and its programs under qemu-user on the software card."""

from functools import cache

from harness import BUILD, PLUGIN, TOP, run, simulate

ARM64 = BUILD / "arm64"
DRIVER = ARM64 / "drivers" / PLUGIN
CARD = ARM64 / "app/sim/libpinion-sim.so"
SCENARIOS = ARM64 / "app/test/ports/any-driver"
BENCHMARK = ARM64 / "app/test-pmd-perf/dpdk-test-pmd-perf"
# qemu-user lacks the socket option with which a port asks the kernel for its addresses.
DEVARGS = "vf_nl_en=0"


@cache
def build():
    files = [file.relative_to(ARM64) for file in (DRIVER, CARD, SCENARIOS, BENCHMARK)]
    run([TOP / "devtools/build-arm64", *files], timeout=1200)


def emulate(command, qemu=(), **options):
    """The launcher is the host's, and the card's library is arm64 code like the program."""
    build()
    root = ARM64 / "root"
    libraries = [DRIVER.parent, *(root / lib / "aarch64-linux-gnu" for lib in ("usr/lib", "lib"))]
    return simulate(["env", "-u", "LD_PRELOAD", "qemu-aarch64", "-L", root, *qemu,
                     "-E", f"LD_PRELOAD={CARD}",
                     "-E", "LD_LIBRARY_PATH=" + ":".join(map(str, libraries)), *command],
                    timeout=600, **options)
