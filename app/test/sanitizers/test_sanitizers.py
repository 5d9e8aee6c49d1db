# SPDX-License-Identifier: BSD-3-Clause
"""The unit tests and scenarios again, with the driver and the tests built with sanitizers."""

import pytest

from features import TOPICS, in_one_process, names
from harness import BUILD, PLUGIN, TOP, environment, run
from scenario import BACKENDS, EVERYTHING, Scenario, api

UNITS = sorted(path.stem for path in (TOP / "app/test/unit").glob("*.c"))
OPTIONS = {
    "ASAN_OPTIONS": "verify_asan_link_order=0",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
    "TSAN_OPTIONS": f"halt_on_error=1:suppressions={TOP}/app/test/sanitizers/tsan.supp",
}


def build_with(name, sanitizers, programs, flags=""):
    """Builds no more than runs here, and only line numbers, as this is the suite's main cost."""
    folder = TOP / f"build-{name}"
    headers = BUILD / "config/dpdk-driver-headers"
    if not (folder / "build.ninja").exists():
        run(["meson", "setup", folder, TOP, f"-Db_sanitize={sanitizers}", "-Db_lundef=false",
             "-Doptimization=0", "-Ddebug=false", f"-Dc_args=-g1 {flags}",
             *[f"-Ddpdk_driver_headers={headers}"] * headers.exists()], timeout=600)
    run(["ninja", "-C", folder, f"drivers/{PLUGIN}", "app/test/ports/any-driver",
         "app/test/ports/pinion-api", *(f"app/test/{program}" for program in programs)],
        timeout=900)
    return folder


@pytest.fixture(scope="module")
def asan():
    # Calls in place of inline checks find the same, and the bursts compile several times faster.
    return build_with("asan", "address,undefined",
                      ["ports/features", *(f"unit/{unit}" for unit in UNITS)],
                      "--param=asan-instrumentation-with-call-threshold=0")


@pytest.fixture(scope="module")
def tsan():
    return build_with("tsan", "thread", ["unit/mr_table"])


@pytest.mark.parametrize("unit", UNITS)
def test_unit_with_asan(asan, unit):
    assert "[  PASSED  ]" in run([asan / "app/test/unit" / unit], env=environment(**OPTIONS))


@pytest.mark.parametrize("scenario", EVERYTHING, ids=str)
def test_scenario_with_asan(play, asan, scenario, long_run):
    """The back ends take turns, except in the long suite."""
    for backend in BACKENDS if long_run else [BACKENDS[EVERYTHING.index(scenario) % 2]]:
        env = dict(OPTIONS)
        if (scenario.name, backend) == ("removal", "devx"):
            env["LSAN_OPTIONS"] = f"suppressions={TOP}/app/test/sanitizers/removal.supp"
        play(scenario, devargs=f"mr_backend={backend}", build=asan, env=env)


# A secondary must map DPDK's memory at the primary's addresses, which ASan may have taken.
@pytest.mark.parametrize("topic", sorted(TOPICS.keys() - {"secondary"}))
def test_features_with_asan(play, asan, topic, long_run):
    for datapath in ["direct", "verbs"] if long_run or topic in ("rx", "tx") else ["direct"]:
        play(in_one_process(names(TOPICS[topic], datapath)), devargs=f"datapath={datapath}",
             build=asan, env=OPTIONS)


def test_rereg_errors_with_asan(play, asan):
    play(api("reregister_errors"), build=asan, env=OPTIONS)


@pytest.mark.parametrize("devargs", ["txq_mpw_en=0,txq_inline_min=9999",
                                     "txqs_min_inline=0,txq_inline_max=9999,txq_inline_mpw=9999"])
@pytest.mark.parametrize("name", ["awkward_packets", "seeded_traffic"])
def test_scalar_bursts_with_asan(play, asan, name, devargs):
    play(Scenario(name), devargs=devargs, eal=["--force-max-simd-bitwidth", "64"], build=asan,
         env=OPTIONS)


def test_table_with_tsan(tsan):
    assert "[  PASSED  ]" in run([tsan / "app/test/unit/mr_table"], env=environment(**OPTIONS))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("scenario", [
    Scenario("maps_under_traffic"), api("reregister_under_traffic"),
    Scenario("heap_pages_in_use", memory="huge"), Scenario("tx_errors_under_traffic"),
    Scenario("rx_fatal_error"), Scenario("reset_statistics_under_traffic"),
], ids=str)
def test_races_with_tsan(play, tsan, scenario, backend):
    play(scenario, devargs=f"mr_backend={backend}", build=tsan, env=OPTIONS)
