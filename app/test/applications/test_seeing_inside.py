# SPDX-License-Identifier: BSD-3-Clause
"""What testpmd shows of Pinion when asked: the log's info and debug lines, traces, and its name."""

import re

import pytest

from harness import CARDS, NO_HUGE, PLUGIN, TOP, simulate
from scenario import CPUS

ALIAS = "driver_name=mlx5_pci"


def run_testpmd(devices, eal=(), options=(), commands="", **card):
    return simulate(["stdbuf", "-oL", "dpdk-testpmd", "--lcores", f"(0,1)@{CPUS}", *NO_HUGE, *eal,
                     "-d", PLUGIN, *(word for device in devices for word in ("-a", device)),
                     "--", "-i", "--total-num-mbufs", "8192", *options],
                    stdin=f"{commands}\nquit\n", **card)


def messages(output):
    return re.findall(r"net_pinion: \S+: (.*)", output)


@pytest.mark.parametrize("devargs, eal, card, words", [
    ("mr_backend=devx", [], {},
     "ConnectX-5 (mlx5_0), firmware 16.35.1012, direct data path, Rx Vector"),
    ("mr_backend=devx", [], {}, "DevX back end"),
    ("datapath=verbs", [], {}, "as datapath=verbs rules out the direct data path"),
    ("rx_vec_en=0,txq_mpw_en=0", [], {},
     "as rx_vec_en=0 rules out vector Rx; txq_mpw_en=0 rules out eMPW"),
    ("mr_miss=copy", ["--force-max-simd-bitwidth=64"], {},
     "Rx Scalar, Tx Scalar, verbs back end. Not faster, as the processor or --force-max-simd"),
    ("mr_miss=copy", [], {"without": "empw,cqe-compression"},
     "as the card cannot compress completions; the card has no eMPW"),
    ("port=0", [], {"model": "cx3"}, "ConnectX-3 Pro (mlx4_0), firmware 2.42.5000, direct"),
], ids=["card", "back-end", "verbs", "devargs", "scalar", "lesser", "cx3"])
def test_the_info_line(devargs, eal, card, words):
    version, line = messages(run_testpmd(
        [f"{CARDS[0]},{devargs}"], ["--log-level=pmd.net.pinion:info", *eal], **card))
    assert version.startswith(f"Pinion {(TOP / 'VERSION').read_text().strip()}, built for DPDK")
    assert words in line and ("Not faster" in line) == ("as " in words)


def test_debug_lines_follow_each_key():
    output = run_testpmd(CARDS[:1], ["--log-level=pmd.net.pinion:debug"])
    made = re.findall(r"key (\w+) covers \d+ bytes at 0x\w+, for \w", output)
    assert ", for pool mb_pool_0" in output
    assert sorted(made) == sorted(re.findall(r"key (\w+) is released", output))


@pytest.mark.parametrize("wanted", [True, False])
def test_trace_points(tmp_path, wanted):
    """The frames are too long for the port."""
    points = "pmd.net.pinion" if wanted else "lib.ethdev.stop"
    run_testpmd(CARDS[:1], [f"--trace={points}", f"--trace-dir={tmp_path}"], ["--txpkts=2000"],
                "start tx_first\nstop")
    (metadata,) = tmp_path.glob("*/metadata")
    events = b"".join(file.read_bytes() for file in tmp_path.glob("*/channel*"))
    assert len(re.findall(r'name = "pmd\.net\.pinion\.', metadata.read_text())) == 6
    assert events.count(b"tx_invalid_dropped\0") == 32 * wanted
    assert (CARDS[0].encode() in events) == wanted


def test_driver_name_is_reported():
    output = run_testpmd([f"{CARDS[0]},{ALIAS}", f"{CARDS[1]},driver_name=net_pinion"], commands=(
        f"start tx_first\nstop\nshow port summary all\nshow port xstats 0\n"
        f"port stop 0\nport detach 0\nport attach {CARDS[0]}\nshow port summary all"))
    assert re.findall(r" 0000:f.:00\.0 +(\w+)", output.split("Number of available", 1)[1]
                      .split("Removing")[0]) == ["mlx5_pci", "net_pinion"]
    assert "mr_pinned_bytes" in output and not messages(output)
    assert f"{CARDS[0]} net_pinion" in output


@pytest.mark.parametrize("first, second", [(ALIAS, "class=eth"), ("class=eth", ALIAS)])
def test_driver_name_does_not_mix_with_in_tree_mlx5(first, second):
    output = run_testpmd([f"{CARDS[0]},{first}", f"{CARDS[1]},{second}"],
                         commands="show port summary all")
    assert "cannot share a process" in messages(output)[-1]
    assert "Number of available ports: 1" in output
