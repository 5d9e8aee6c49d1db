# SPDX-License-Identifier: BSD-3-Clause
"""dpdk-test-pmd-perf as its users see it."""

import csv
import json
import re
import shlex
import subprocess

import pytest

from harness import BUILD, CARDS, NO_HUGE, PLUGIN, SIM, environment

APPLICATION = BUILD / "app/test-pmd-perf/dpdk-test-pmd-perf"
EAL = [*NO_HUGE, "-l", "0,1", "--no-shconf", "--no-telemetry"]
RING = ["--no-pci", "--vdev", "net_ring0"]
NULL = ["--no-pci", "--vdev", "net_null0"]
PINION = ["-d", PLUGIN, "-a", CARDS[0]]
IN_TREE = ["-a", CARDS[0], "-a", CARDS[1]]
BRIEFLY = "--measure time --rounds 3"
COUNT_BRIEFLY = "--measure instructions --descriptors 128"


def perf(ports, options="", wire=None, status=0, env=None):
    """With a wire, it runs under pinion-sim."""
    command = [*([SIM, "--wire", wire, "--"] if wire else []), APPLICATION, *EAL, *ports, "--",
               *shlex.split(options)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120,
                          env=env or environment())
    assert done.returncode == status, done.stderr
    assert status == 0 or done.stdout == "", "a failed run must give no figures"
    return done


def rows(ports, options, **settings):
    return json.loads(perf(ports, f"{options} --format json", **settings).stdout)


def test_links_no_driver():
    needed = subprocess.check_output(["readelf", "-d", APPLICATION], text=True)
    assert "librte_ethdev" in needed and not re.search(r"librte_(net|common)_|mlx|verbs", needed)


def test_help_has_examples():
    output = subprocess.check_output([APPLICATION, "--help"], text=True)
    assert "--burst LIST" in output and "Examples:" in output


def test_formats_carry_the_same_results():
    options = "--descriptors 128 --rounds 4 --burst 4,31-32"
    as_json = rows(RING, options)
    as_csv = list(csv.DictReader(perf(RING, f"{options} --format=csv").stdout.splitlines()))
    table = perf(RING, options)
    heading, *lines = (line.split() for line in table.stdout.partition("\n\n")[2].splitlines())
    assert [row["burst"] for row in as_json] == [4, 31, 32]
    assert list(as_json[0]) == list(as_csv[0]) == [
        "port", "driver", "card", "mode", "burst", "instructions", "counter", "cycles",
        "cycles_p10", "cycles_p90", "relative", "mpps", "burst_ns_p50", "burst_ns_p99",
        "burst_ns_p999"]
    for row, text, line in zip(as_json, as_csv, lines, strict=True):
        assert (row["port"], row["driver"], row["card"]) == ("net_ring0", "net_ring", "native")
        assert row["cycles_p10"] <= row["cycles"] <= row["cycles_p90"]
        assert row["burst_ns_p50"] <= row["burst_ns_p99"] <= row["burst_ns_p999"]
        assert [float(text["instructions"]), float(line[heading.index("Instructions")])] == (
            pytest.approx([row["instructions"]] * 2, rel=0.02))
    assert "software" not in table.stdout and "Timing rounds: 4 of 4" in table.stderr


def test_says_that_the_card_is_software():
    assert "The card is software" in perf(PINION, BRIEFLY, wire="loop").stdout
    assert rows(PINION, BRIEFLY, wire="loop")[0]["card"] == "software"


@pytest.mark.sampled
@pytest.mark.parametrize("mode", ["rx", "tx", "forward", "lookup --regions 1,20 --order random"])
@pytest.mark.parametrize("driver, ports, wire, options", [
    ("net_ring", RING, None, "--queues 3 --cores 2 --size imix"),
    ("net_null", NULL, None, "--wire none --cold 1"),
    ("net_pinion", PINION, "loop", "--burst 1,33"),
    ("mlx5_pci", IN_TREE, "pair", "--wire pair --queues 2 --offloads checksum,rss-hash,fast-free"),
], ids=["ring", "null", "pinion", "mlx5"])
def test_any_driver_in_any_mode(mode, driver, ports, wire, options):
    results = rows(ports, f"--mode {mode} {options} {BRIEFLY}", wire=wire)
    assert {(row["driver"], row["mode"]) for row in results} == {(driver, mode.split()[0])}


@pytest.mark.slow
@pytest.mark.parametrize("options", ["--mode forward --size 9000", "--mode rx --segments 3",
                                     "--mode forward --size imix --segments 4"])
def test_long_frames_and_chains(options):
    assert len(rows(IN_TREE, f"{options} {BRIEFLY}", wire="loop")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("memory, counts", [("pools", [2, 20]), ("maps", [2, 20]),
                                            ("pinned", [1024, 4096])])
def test_registration(memory, counts):
    results = rows(PINION, f"--mode register --memory {memory} --rounds 2 "
                           f"--count {counts[0]},{counts[1]}", wire="loop")
    assert [(row["memory"], row["count"]) for row in results] == [(memory, n) for n in counts]


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["pools", "maps", "pinned"])
def test_registration_runs_with_its_default_counts(memory):
    assert len(rows(PINION, f"--mode register --memory {memory} --rounds 1", wire="loop")) == 2


def test_footprint_includes_the_rings():
    small, large = (rows(PINION, f"--mode footprint --descriptors {size}", wire="loop")[0]
                    for size in (1024, 8192))
    completion_bytes = 64
    assert large["dpdk_bytes"] - small["dpdk_bytes"] >= (8192 - 1024) * completion_bytes


@pytest.mark.slow
def test_counts_repeat_and_leave_out_the_card():
    """A long frame is far more work for the card, but the same descriptor for the driver."""
    first, again, long_frames = (
        rows(PINION, f"{COUNT_BRIEFLY} --size {size}", wire="loop")[0]["instructions"]
        for size in (64, 64, 1500))
    assert [again, long_frames] == pytest.approx([first, first], rel=0.01)


@pytest.mark.sampled
@pytest.mark.parametrize("direction", ["rx", "tx"])
def test_a_lost_packet_fails_the_run(direction):
    upset = environment(LD_PRELOAD=str(BUILD / "app/test/card/libcard-upset.so"),
                        FAIL_DESCRIPTOR=direction)
    done = perf(PINION, BRIEFLY, wire="loop", status=1, env=upset)
    assert re.search(rf"port {CARDS[0]} queue 0: .* (was|were) lost", done.stderr)


@pytest.mark.parametrize("options, message", [
    ("--speed 3", "unknown option '--speed'"),
    ("--burst", "--burst needs a value"),
    ("--mode both", "for --mode, which accepts rx, tx, forward, lookup, register or footprint"),
    ("--size 59", "bad value '59' for --size, which accepts a number from 60 to 9014 or imix"),
    ("--size 64k", "bad value '64k' for --size"),
    ("--queues -1", "bad value '-1' for --queues"),
    ("--rounds 4294967297", "bad value '4294967297' for --rounds"),
    ("--burst 64-16", "bad value '64-16' for --burst"),
    ("--burst 4,", "bad value '4,' for --burst"),
    ("--burst 1-512,1", "--burst lists more than 512 numbers"),
    ("--offloads checksum,tso", "which accepts fast-free, checksum, rss-hash, mark,"),
    ("--offloads vxlan", "a tunnel needs a --size of at least 100"),
    ("--mode rx --pools 2", "--pools has no meaning in --mode rx"),
    ("--cores 2", "add --queues 2"),
    ("--pools 2 --offloads fast-free", "allows one pool"),
    ("--descriptors 1000", "not a power of two"),
    ("--descriptors 64 --burst 64", "raise --descriptors"),
    ("--mode rx --compression 0", "needs pinion-sim"),
    ("--mode lookup --size imix --burst 512 --queues 16 --regions 2000",
     "would pin 23.4 GiB, and the limit is 8"),
    ("--mode register --memory maps --count 1000000", "would pin 61.0 GiB"),
    ("--mode register --memory pinned --count 10000000", "would pin 19.1 GiB"),
])
def test_bad_options(options, message):
    assert message in perf(RING, options, status=2).stderr


def test_an_option_among_those_of_eal():
    assert "belongs after --" in perf([*RING, "--mode", "rx"], status=2).stderr


@pytest.mark.parametrize("ports, wire, options, message", [
    (["--no-pci"], None, "", "EAL found no port"),
    (RING, None, "--wire pair", "needs an even number of ports"),
    (RING, None, "--queues 3 --cores 3", "EAL has 2"),
    (NULL, None, "--offloads checksum", "net_null lacks the offload"),
    (NULL, None, "", "Does --wire match the cabling?"),
    (PINION, "pair", "", "Does --wire match the cabling?"),
    (IN_TREE, "loop", "--mode register", "takes one port"),
])
def test_settings_that_the_machine_cannot_serve(ports, wire, options, message):
    assert message in perf(ports, options, wire=wire, status=1).stderr
