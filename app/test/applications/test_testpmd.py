# SPDX-License-Identifier: BSD-3-Clause
"""Debian's own testpmd and tools, as a user runs them."""

import json
import random
import re
import socket
import struct
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import BUILD, CARDS, NO_HUGE, PLUGIN, SIM, TOP, environment, run, simulate
from scenario import BACKENDS, CPUS

PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)


def command_line(devargs="", eal=(), options=(), plugin=True, memory=NO_HUGE):
    return ["stdbuf", "-oL", "dpdk-testpmd", "--lcores", f"(0,1)@{CPUS}", *memory,
            *["-d", PLUGIN] * plugin, "-a", ",".join(filter(None, [CARDS[0], devargs])), *eal,
            "--", "-i", "--total-num-mbufs", "8192", *options]


def messages(output):
    return re.findall(r"net_pinion: \S+: (.*)", output)


def probe(devargs, prefix=()):
    return simulate([*prefix, *command_line(devargs)], stdin="show port summary all\nquit\n")


class Testpmd:
    __test__ = False

    def __init__(self, process, log):
        self.process, self.log = process, log

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not (result := condition()):
            assert time.monotonic() < deadline and self.process.poll() is None, self.log.read_text()
            time.sleep(0.05)
        return result

    def type(self, line):
        """Returns what the command printed."""
        before = len(self.log.read_text())
        self.process.stdin.write(f"{line}\nshow config txtimes\n")
        self.process.stdin.flush()
        self.wait_for(lambda: "Interburst" in self.log.read_text()[before:])
        return self.log.read_text()[before:]

    def count(self, name, port=0):
        return int(re.search(rf"\b{name}: (\d+)", self.type(f"show port xstats {port}"))[1])

    def telemetry(self, command):
        """The socket is in the run's private mount namespace."""
        child = Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text()
        path = re.search(r"socket (\S+)/mp_socket", self.log.read_text())[1]
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
            connection.connect(f"/proc/{child.split()[0]}/root{path}/dpdk_telemetry.v2")
            connection.recv(65536)
            connection.send(command.encode())
            return json.loads(connection.recv(65536))[command.split(",")[0]]


@contextmanager
def running(tmp_path, command, wire="loop"):
    log = tmp_path / "log"
    with log.open("w") as output, subprocess.Popen(
            [SIM, "--wire", wire, "--", *map(str, command)], stdin=subprocess.PIPE, stdout=output,
            stderr=output, text=True, env=environment()) as process:
        try:
            testpmd = Testpmd(process, log)
            testpmd.type("")
            yield testpmd
            process.communicate("quit\n", 60)
            assert process.returncode == 0, log.read_text()
        finally:
            process.terminate()


def test_demo():
    output = run([TOP / "devtools/demo"], cwd="/")
    assert " net_pinion " in output
    assert int(re.search(r"Accumulated.*?RX-packets: (\d+)", output, re.S)[1]) > 10000


def mixed_traffic(count):
    """IPv4, IPv6, VLAN and ARP, to unicast, multicast and broadcast, in runs of each."""
    rng = random.Random(1)
    frames = []
    while len(frames) < count:
        destination = rng.choice([b"\xff" * 6, b"\x01\0\x5e\0\0\1", b"\2\0\0\0\0\1"])
        kind = rng.choice([
            b"\x08\0\x45\0\0\x2e\0\0\0\0\x40\x11", b"\x08\0\x45\0\0\x2e\0\0\0\0\x40\x06",
            b"\x08\0\x45\0\0\x2e\0\0\x20\0\x40\x11", b"\x86\xdd\x60\0\0\0\0\x08\x11\x40",
            b"\x81\0\0\5\x08\0\x45", b"\x08\x06"])
        for _ in range(rng.choice([1, 1, 3, 40])):
            head = destination + b"\2\0\0\0\0\2" + kind
            frames.append(head + rng.randbytes(rng.randint(60, 1514) - len(head)))
    return frames


def read_pcap(path):
    data, frames, at = path.read_bytes(), [], len(PCAP_HEADER)
    while at + 16 <= len(data):
        (length,) = struct.unpack_from("<I", data, at + 8)
        frames.append(data[at + 16:at + 16 + length])
        at += 16 + length
    return frames


@pytest.mark.parametrize("plugin", [True, False], ids=["pinion", "mlx5"])
def test_capture_comes_out_frame_for_frame(tmp_path, plugin):
    frames = mixed_traffic(5000)
    source, sink = tmp_path / "in.pcap", tmp_path / "out.pcap"
    source.write_bytes(PCAP_HEADER + b"".join(
        struct.pack("<IIII", 0, 0, len(frame), len(frame)) + frame for frame in frames))
    command = command_line(eal=["--vdev", f"net_pcap0,rx_pcap={source},tx_pcap={sink}"],
                           options=["--no-flush-rx"], plugin=plugin)
    with running(tmp_path, command) as testpmd:
        assert (" net_pinion " in testpmd.type("show port summary all")) == plugin
        # A file is read faster than any link carries it, so a full ring must be waited for.
        testpmd.type("set fwd io retry\nset burst tx delay 100 retry 100000\nstart")
        testpmd.wait_for(lambda: testpmd.count("tx_good_packets", 1) == len(frames))
    assert read_pcap(sink) == frames


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("pools", ["native", "anon", "anon --no-iova-contig", "xmem", "xbuf"])
def test_each_kind_of_pool_forwards_without_a_copy(tmp_path, pools, backend):
    options = ["--txpkts", "1200", "--rxq", "2", "--txq", "2", "--mp-alloc", *pools.split()]
    command = command_line(f"mr_backend={backend}", options=options)
    with running(tmp_path, command) as testpmd:
        testpmd.type("start tx_first")
        testpmd.wait_for(lambda: testpmd.count("rx_good_packets") > 20000)
        testpmd.type("stop")
        for name in "tx_copied_packets", "rx_errors", "tx_errors", "rx_missed_errors":
            assert testpmd.count(name) == 0


def test_detach_and_attach(tmp_path):
    with running(tmp_path, command_line()) as testpmd:
        testpmd.type(f"port stop 0\nport detach 0\nport attach {CARDS[1]}\nport start all")
        assert f"{CARDS[1]} net_pinion " in testpmd.type("show port summary all")
        testpmd.type("start tx_first")
        testpmd.wait_for(lambda: testpmd.count("rx_good_packets") > 1000)


def test_telemetry_lists_the_regions(tmp_path):
    command = command_line("mr_budget=1G", options=["--txq", "70", "--txd", "64"])
    with running(tmp_path, command) as testpmd:
        first = testpmd.telemetry("/pinion/mr,0")
        rest = testpmd.telemetry(f"/pinion/mr,0,{first['next']}")
        regions = [*first["regions"].values(), *rest["regions"].values()]
        assert "next" not in rest
        assert len(regions) == first["count"] == testpmd.count("mr_count") == 71
        assert first["pinned_bytes"] == testpmd.count("mr_pinned_bytes")
        assert (first["backend"], first["budget"], first["misses"], first["failures"]) == (
            "verbs", 1 << 30, 0, 0)
        assert len({region["lkey"] for region in regions}) == 71
        (pool,) = (region for region in regions if region["owner"] == "pool")
        assert (pool["name"], pool["users"]) == ("mb_pool_0", 2)
        assert pool["length"] > 8192 * 2176 and int(pool["start"], 16) % 4096 == 0
        for parameters in "", ",1", ",x", ",0,", ",-1", ",65536":
            assert testpmd.telemetry(f"/pinion/mr{parameters}") is None


def test_class_leaves_the_card_to_in_tree_mlx5():
    output = probe("class=eth")
    assert " mlx5_pci " in output
    assert messages(output) == [
        "class= leaves this device to in-tree mlx5. Remove it to select Pinion"]


@pytest.mark.parametrize("devargs, words", [
    ("mr_bakend=devx", "unknown devarg 'mr_bakend'. Pinion accepts mr_backend=verbs|devx"),
    ("mr_miss=maybe", "'maybe' for devarg mr_miss, which accepts copy or drop"),
])
def test_bad_devarg_fails_the_probe(devargs, words):
    output = probe(devargs)
    (message,) = messages(output)
    assert words in message and "Number of available ports: 0" in output


@pytest.mark.parametrize("prefix, words", [
    (["env", "SYSFS_PATH=/nonexistent"], "modprobe -a mlx5_ib ib_uverbs"),
    (["unshare", "--net"], "no network interface in this namespace"),
    (["setpriv", "--bounding-set", "-net_raw", "--inh-caps", "-net_raw"], "grant CAP_NET_RAW"),
], ids=["verbs-device", "interface", "privilege"])
def test_what_is_missing_gets_one_message(prefix, words):
    output = probe("", prefix)
    (message,) = messages(output)
    assert words in message and "Number of available ports: 0" in output


def test_pmdinfo():
    (info,) = (driver for driver in json.loads(run(
        ["/usr/bin/python3", "/usr/bin/dpdk-pmdinfo.py", BUILD / "drivers" / PLUGIN]))
        if driver["name"] == "net_pinion")
    assert info["pci_ids"] == [{"vendor": "15b3", "device": f"{device:x}"}
                               for device in [*range(0x1013, 0x1020), 0x1021]]
    assert "mlx5_ib" in info["kmod"] and "mr_backend=verbs|devx" in info["params"]
