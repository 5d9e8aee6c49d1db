# SPDX-License-Identifier: BSD-3-Clause
"""The scenarios on Linux's own mlx5 drivers, with the software cards as PCI devices."""

import json
import re

import pytest

from examples import EXAMPLES, check_output, command_of
from harness import CARDS, PLUGIN, TOP, run
from kernel.guest import ALL_DRIVERS, PATIENCE, guest_environment
from pmd_bench.application import APPLICATION
from scenario import BACKENDS, DRIVER_NAMES, named, tagged
from targets import each_run

# Usage: sh -ec WITH_IN_TREE_MLX5 sh COMMAND...
WITH_IN_TREE_MLX5 = f"""
folder=$(echo "$(pkg-config --variable=libdir libdpdk)"/dpdk/pmds-*)
ln -s {ALL_DRIVERS}/librte_net_mlx5.so* {ALL_DRIVERS}/librte_common_mlx5.so* "$folder"
trap 'rm "$folder"/librte_*_mlx5.so*' EXIT
"$@"
"""


def self_test(guest, folder, *options):
    """Returns the report. Nothing is preloaded, so it takes the ways that it would on a card."""
    guest.run(["pinion-sim-control", "reset"])
    command = [TOP / "devtools/test", "--device", CARDS[0], "--report", folder / "report",
               "--rounds", 1, *options]
    program = guest.start(["sh", "-ec", WITH_IN_TREE_MLX5, "sh", *command])
    program.patience = 6 * PATIENCE
    program.finish()
    report = (folder / "report").read_text()
    assert re.search(r"^Kernel: +%d\.%d\." % guest.release, report, re.M), report
    assert report.endswith(" passed, 0 failed\n"), report
    return report


@pytest.mark.slow
def test_part_of_the_self_test(linux, tmp_path):
    assert "passed  unaligned_maps-devx\n" in self_test(linux(), tmp_path, "-k", "unaligned_maps")


@pytest.mark.long
def test_the_whole_self_test(linux, tmp_path):
    report = self_test(linux(), tmp_path)
    assert all(f"passed  {scenario.name}" in report for scenario in tagged("real-card")), report
    assert len(re.findall(r"^(Rx|Tx|Forwarding)( +[\d,]+\.\d+){3}$", report, re.M)) == 3, report
    assert "The card is software" in report


@pytest.mark.slow
@pytest.mark.parametrize("mode, wire", [("forward", "loop"), ("tx", "internal")])
def test_the_benchmark_as_on_a_card(linux, tmp_path, mode, wire):
    linux().run(f"{APPLICATION} --no-telemetry --log-level notice -d {PLUGIN} -a {CARDS[0]} -- "
                f"--wire {wire} --mode {mode} --measure time --rounds 1 --format json "
                f">{tmp_path}/rows")
    (row,) = json.loads((tmp_path / "rows").read_text())
    assert (row["driver"], row["card"]) == ("net_pinion", "software") and row["cycles"] > 0


@pytest.mark.slow
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", EXAMPLES)
def test_example(linux, name, backend):
    linux().run(["modprobe", "vgem"])
    check_output(name, linux().run_with_control(command_of(name, backend)))


@pytest.mark.long
def test_the_demo():
    output = run([TOP / "devtools/demo", "--kernel", "linux"], env=guest_environment(),
                 timeout=PATIENCE)
    assert "--kernel linux" in output and "packets through net_pinion" in output


@pytest.mark.long
def test_drops_are_counted_without_devx(linux):
    linux(without="devx").play(named("losses_by_plain_flows"))


@each_run("kernel", "cx5")
def test_scenario(linux, scenario, target):
    settings = target.settings()
    guest = linux(wire=scenario.wire, without=scenario.without)
    output = guest.play(scenario, target.driver, settings["devargs"], target.eal, target.options)
    assert f"driver: {DRIVER_NAMES[target.driver]}\n" in output, output
