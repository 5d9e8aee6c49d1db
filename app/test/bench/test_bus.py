# SPDX-License-Identifier: BSD-3-Clause
"""The model of the bus, against figures that were worked out by hand for in-tree mlx5."""

import json

import pytest

from harness import CARDS, NO_HUGE, SIM, run
from pmd_bench.application import APPLICATION


def measure(tmp_path, devargs, options):
    """Returns the application's row, and the card's part of the bus report."""
    report = tmp_path / "bus.json"
    output = run([SIM, "--cards", 1, "--bus-report", report, "--", "sh", "-c", '"$@" 2>/dev/null',
                  "sh", APPLICATION, *NO_HUGE, "--no-shconf", "--no-telemetry",
                  "-a", CARDS[0] + devargs, "--", "--measure", "bus", "--format", "json",
                  *options.split()])
    return json.loads(output)[0], json.loads(report.read_text())["cards"][0]


# The sizes leave out the CRC, which never crosses the bus.
@pytest.mark.sampled
@pytest.mark.parametrize("options, up, down", [
    ("--mode forward --size 60", 134, 123),
    ("--mode rx --size 60", 104, 22),
    ("--mode tx --size 60", 29, 102),
    ("--mode forward --size 60 --compression 0", 208, 123),
    ("--mode forward --size 252", 326, 315),
    ("--mode forward --size 1514", 1758, 1679),
])
def test_bytes_for_a_packet(tmp_path, options, up, down):
    row, card = measure(tmp_path, "", options)
    assert [row["bus_bytes_up"], row["bus_bytes_down"]] == pytest.approx([up, down], abs=1.5)
    assert card["frames_rx"] == card["frames_tx"] > 0
    for direction in (card["up"], card["down"]):
        for total in ("tlps", "bytes"):
            assert direction[total] == sum(kind[total] for kind in direction["kinds"].values())
    if "forward" in options:
        assert card["up"]["bytes"] / card["frames_rx"] == pytest.approx(up, abs=1.5)


@pytest.mark.slow
@pytest.mark.parametrize("devargs, burst, size", [
    ("", 1, 64), ("", 4, 32), ("", 32, 18),
    (",txqs_min_inline=0", 1, 128), (",txqs_min_inline=0", 4, 96), (",txqs_min_inline=0", 32, 86),
])
def test_wqe_bytes_for_a_frame(tmp_path, devargs, burst, size):
    _, card = measure(tmp_path, devargs, f"--burst {burst}")
    kinds = card["down"]["kinds"]
    assert kinds["tx_wqe"]["payload_bytes"] / card["frames_tx"] == pytest.approx(size, abs=0.5)
    assert card["frames_tx"] / kinds["doorbell"]["operations"] == pytest.approx(burst, rel=0.01)


def test_a_report_that_cannot_be_written_stops_the_run(tmp_path):
    assert "cannot write the bus report" in run(
        [SIM, "--bus-report", tmp_path / "none/bus.json", "true"], status=125)
