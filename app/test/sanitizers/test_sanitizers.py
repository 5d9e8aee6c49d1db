# SPDX-License-Identifier: BSD-3-Clause
"""The unit tests and scenarios again, with the driver and the tests built with sanitizers."""

import shutil
from functools import cache

import pytest

from harness import BUILD, PLUGIN, TOP, environment, run
from scenario import named
from targets import SCALAR, each_run

UNITS = sorted(path.stem for path in (TOP / "app/test/unit").glob("*.c"))
SANITIZERS = {
    # Calls in place of inline checks find the same, and the bursts compile several times faster.
    "asan": ["-Db_sanitize=address,undefined",
             "-Dc_args=-g1 --param=asan-instrumentation-with-call-threshold=0"],
    "tsan": ["-Db_sanitize=thread", "-Dc_args=-g1"],
}
OPTIONS = {
    "ASAN_OPTIONS": "verify_asan_link_order=0",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    "TSAN_OPTIONS": f"halt_on_error=1:suppressions={TOP}/app/test/sanitizers/tsan.supp",
}
# A secondary must map DPDK's memory at the primary's addresses. ASan has taken EAL's default ones,
# and the random ones that the primary would get instead may be in use in the secondary.
CLEAR_OF_ASAN = ["--base-virtaddr", "0x200000000000"]


@cache
def build_with(sanitizer, program):
    """Builds no more than is asked for, and only line numbers, as this is the suite's main cost."""
    folder = TOP / f"build-{sanitizer}"
    headers = BUILD / "config/dpdk-driver-headers"
    dpdk = folder / "config/dpdk-in-use"
    if dpdk.exists() and dpdk.read_text() != (BUILD / "config/dpdk-in-use").read_text():
        shutil.rmtree(folder)
    if not (folder / "build.ninja").exists():
        run(["meson", "setup", folder, TOP, *SANITIZERS[sanitizer], "-Db_lundef=false",
             "-Doptimization=0", "-Ddebug=false",
             *[f"-Ddpdk_driver_headers={headers}"] * headers.exists()], timeout=600)
    run(["ninja", "-C", folder, f"drivers/{PLUGIN}", f"app/test/{program}"], timeout=900)
    return folder


def run_unit(sanitizer, unit):
    folder = build_with(sanitizer, f"unit/{unit}")
    assert "[  PASSED  ]" in run([folder / "app/test/unit" / unit], env=environment(**OPTIONS))


@pytest.mark.slow
@pytest.mark.parametrize("unit", UNITS)
def test_unit_with_asan(unit):
    run_unit("asan", unit)


@pytest.mark.slow
def test_table_with_tsan():
    run_unit("tsan", "mr_table")


@each_run("sanitizers")
def test_scenario(play, scenario, target):
    settings, env = target.settings(), dict(OPTIONS)
    if target.sanitizer == "asan" and "secondary" in scenario.tags:
        settings["eal"] = [*target.eal, *CLEAR_OF_ASAN]
    if (scenario.name, target.backend) == ("removal", "devx"):
        env["LSAN_OPTIONS"] = f"suppressions={TOP}/app/test/sanitizers/removal.supp"
    if scenario.name.endswith("failing_commands") and target.card == "cx3":
        env["LSAN_OPTIONS"] = f"suppressions={TOP}/app/test/sanitizers/refused_wq.supp"
    play(scenario, build=build_with(target.sanitizer, scenario.program), env=env, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("devargs", ["txq_mpw_en=0,txq_inline_min=9999",
                                     "txqs_min_inline=0,txq_inline_max=9999,txq_inline_mpw=9999"])
@pytest.mark.parametrize("name", ["awkward_packets", "seeded_traffic"])
def test_scalar_bursts_with_asan(play, name, devargs):
    scenario = named(name)
    play(scenario, devargs=devargs, eal=SCALAR, build=build_with("asan", scenario.program),
         env=OPTIONS)
