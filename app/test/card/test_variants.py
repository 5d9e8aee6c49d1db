# SPDX-License-Identifier: BSD-3-Clause
"""Cards and hosts that differ from the usual, as DPDK's in-tree mlx5 sees them."""

import re

import pytest

from harness import CARDS, NO_HUGE, SIM, run, simulate

# Later DPDK releases name the driver that they probe only at this log level.
TESTPMD = ["dpdk-testpmd", "-l", "0,1", *NO_HUGE, "--log-level", "bus.pci:info", "-a", CARDS[0],
           "--", "-i", "--total-num-mbufs=4096"]
# The port sends and never receives, so its ring fills.
MISSING = """
log=$RUNTIME_DIRECTORY/log
{
    printf 'set fwd txonly\\nstart\\n'
    for attempt in $(seq 100); do
        echo 'show port stats 0'
        sleep 0.1
        grep -qE 'RX-missed: +[1-9]' "$log" && break
    done
    echo quit
} | stdbuf -oL "$@" > "$log" 2>&1
cat "$log"
find $SYSFS_PATH -name hw_counters
"""


@pytest.mark.slow
@pytest.mark.parametrize("without", ["hw-counters", "queue-counters"])
def test_in_tree_counts_missed_frames_either_way(without):
    output = simulate(["sh", "-c", MISSING, "sh", *TESTPMD], cards=1, without=without)
    assert re.search(r"RX-missed: +[1-9]", output), output[-3000:]
    assert ("hw_counters" in output) == (without != "hw-counters")


def test_another_id_and_speed():
    output = run([SIM, "--cards", 1, "--pci-id", "1021", "--speed", 400, "--", "sh", "-c",
                  'ibv_devinfo -v; "$@"', "sh", *TESTPMD], stdin="show port info 0\nquit\n")
    assert re.search(r"vendor_part_id:\s+4129", output) and "mlx5_pci (15b3:1021)" in output
    assert re.search(r"active_width:\s+4X.*\s+active_speed:\s+100.0 Gbps", output)
    # DPDK 22.11 has no name for this speed, and newer releases have one.
    assert re.search("Link speed: (Invalid|400 Gbps)", output)


@pytest.mark.parametrize("option, value", [("--speed", "11"), ("--pci-id", "10000")])
def test_bad_values_are_refused(option, value):
    assert f"not '{value}'" in run([SIM, option, value, "true"], status=2)


def test_messages_stay_out_of_the_capture(tmp_path):
    capture = tmp_path / "wires.pcap"
    run(["sh", "-c", '"$@" 2>&-', "sh", SIM, "--pcap", capture, "--", "nosuchcommand"], status=127)
    assert len(capture.read_bytes()) == 24
