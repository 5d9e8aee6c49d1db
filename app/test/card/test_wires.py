# SPDX-License-Identifier: BSD-3-Clause
"""Wires to Linux and between processes, and their capture. The driver is in-tree mlx5."""

import os
import random
import re
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from harness import CARDS, NO_HUGE, SIM, run, simulate
from lab import PATIENT_IO, open_lab, read_pcap, write_pcap


@pytest.mark.slow
@pytest.mark.parametrize("mtu", [1500, 9000])
def test_tcp_crosses_kernel_wires_without_loss(tmp_path, mtu, long_run):
    with open_lab(tmp_path, "--wire", "kernel") as lab:
        testpmd = lab.testpmd("mlx5", CARDS, ["--max-pkt-len", mtu + 18, "--mbuf-size", 9472])
        testpmd.type(f"{PATIENT_IO}\nstart")
        hosts = [lab.add_host(i, f"10.0.0.{i + 1}/24", mtu) for i in (0, 1)]
        assert " 1 received" in lab.run(f"ping -nc 1 -w 60 -M do -s {mtu - 28} 10.0.0.2",
                                        host=hosts[0])
        lab.transfer(*hosts, "10.0.0.2", 100_000_000 if long_run or mtu == 1500 else 10_000_000)
        for near, far in (0, 1), (1, 0):
            testpmd.wait_for(lambda: lab.wire_counts(near)["tx"]["packets"] ==
                             lab.wire_counts(far)["rx"]["packets"])
            assert lab.wire_counts(near)["tx"]["dropped"] == 0
        testpmd.quit()


def test_linux_is_heard_with_true_checksums_and_is_otherwise_silent(tmp_path):
    capture = tmp_path / "wires.pcap"
    with open_lab(tmp_path, "--wire", "kernel", "--pcap", capture) as lab:
        lab.run(["sh", "-ec", """
            ip address add 10.0.0.1/24 dev wire1
            ip neighbour add 10.0.0.2 lladdr 02:70:69:6e:00:01 dev wire1
            ip link set wire1 mtu 20000
            for size in 1 16343 16342; do
                head -c $size /dev/urandom > $RUNTIME_DIRECTORY/data
                socat -b 20000 -u OPEN:$RUNTIME_DIRECTORY/data UDP:10.0.0.2:9
            done"""])
        lab.start("cat").wait_for(lambda: len(read_pcap(capture)) >= 2)
    # Short frames are padded, and those too long for a wire are dropped whole.
    assert [len(frame) for frame in read_pcap(capture)] == [60, 16384]
    lines = run(["tcpdump", "-ttnevv", "-r", capture])
    assert lines.count("[udp sum ok]") == lines.count("02:70:69:6e:ff:01 > 02:70:69:6e:00:01") == 2
    assert 0 <= time.time() - float(re.search(r"^\d+\.\d+", lines, re.M)[0]) < 600


@pytest.mark.slow
def test_a_deleted_interface_leaves_the_other_wires_working(tmp_path):
    with open_lab(tmp_path, "--wire", "kernel") as lab:
        testpmd = lab.testpmd("mlx5", CARDS, ["--port-topology", "loop"])
        lab.run("ip link delete wire0")
        testpmd.type(f"{PATIENT_IO}\nset portlist 0\nset fwd txonly\nstart")
        # More than the wire holds.
        testpmd.wait_for(lambda: testpmd.count("tx_good_packets") > 100000)
        testpmd.type("stop\nset portlist 1\nset fwd icmpecho\nstart")
        host = lab.add_host(1, "10.0.0.1/24")
        assert " 1 received" in lab.run("ping -nc 1 -w 60 10.0.0.2", host=host)


@pytest.mark.slow
def test_kernel_wires_as_an_ordinary_user():
    name = f"pinion-test-{os.getpid()}"
    script = f"""
        ip netns add {name}
        ip link set wire0 netns {name}
        ip -n {name} address add 10.0.0.1/24 dev wire0
        ip -n {name} link set wire0 up
        sleep 1000 | dpdk-testpmd -l 0,1 "$@" -- --total-num-mbufs 8192 --forward-mode icmpecho &
        until ip netns exec {name} ping -nc 1 -W 0.2 10.0.0.2; do kill -0 $!; done
    """
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for file in (SIM, SIM.with_name("libpinion-sim.so")):
            shutil.copy(file, folder)
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        output = run([Path(folder, SIM.name), "--wire", "kernel", "--", "sh", "-ec", script, "sh",
                      *NO_HUGE, "-a", CARDS[0]], cwd=folder, **user)
    assert " 1 received" in output


def test_named_namespaces_are_not_left_behind():
    name = f"pinion-test-{os.getpid()}"
    output = simulate(["sh", "-ec", f"ip netns add {name}; ip netns; ls -A /run"], wire="kernel")
    assert set(output.split()) >= {name, *os.listdir("/run")}
    assert not Path("/run/netns", name).exists()


def test_a_missing_tun_device_is_named():
    script = 'mount -t tmpfs none /dev/net && exec "$0" --wire kernel true'
    assert "needs to read and write /dev/net/tun" in run(
        ["unshare", "--mount", "sh", "-c", script, SIM], status=125)


def numbered_frames(sender, count):
    rng = random.Random(sender)
    return [bytes([2, 0, 0, 0, 0, 9, 2, 0, 0, 0, 0, sender, 0x88, 0xb5]) +
            rng.randbytes(rng.randint(46, 1500)) for _ in range(count)]


def replay(lab, card, frames):
    """Sends the frames through a card, and saves those that come. Its ring holds them all."""
    source, sink = lab.folder / f"in{card}.pcap", lab.folder / f"out{card}.pcap"
    write_pcap(source, frames)
    testpmd = lab.testpmd("mlx5", [CARDS[card]], ["--no-flush-rx", "--rxd", 4096], eal=[
        *NO_HUGE, "--file-prefix", f"card{card}",
        "--vdev", f"net_pcap0,rx_pcap={source},tx_pcap={sink}"])
    testpmd.type(PATIENT_IO)
    return testpmd, sink


@pytest.mark.sampled
@pytest.mark.parametrize("wire, peers", [("pair", [1, 0]), ("loop", [0, 1])], ids=["pair", "loop"])
def test_frames_of_two_processes_arrive_and_are_captured(tmp_path, wire, peers):
    capture = tmp_path / "wires.pcap"
    # Together, more than the capture's ring holds.
    frames = [numbered_frames(card, 4000) for card in (0, 1)]
    with open_lab(tmp_path, "--wire", wire, "--pcap", capture) as lab:
        processes = [replay(lab, card, frames[card]) for card in (0, 1)]
        for testpmd, _ in processes:
            testpmd.type("start")
        for testpmd, _ in processes:
            testpmd.wait_for(lambda: testpmd.count("tx_good_packets", 1) == 4000)
        for testpmd, _ in processes:
            testpmd.quit()
    for card, (_, sink) in enumerate(processes):
        assert read_pcap(sink) == frames[peers[card]]
        assert [frame for frame in read_pcap(capture) if frame[11] == card] == frames[card]
    assert "8000 packets" in run(["tcpdump", "--count", "-r", capture])


@pytest.mark.parametrize("path, cause", [
    ("/nonexistent/wires.pcap", "No such file or directory"),
    ("/", "Is a directory"),
    ("/dev/full", "No space left on device"),
])
def test_a_bad_capture_path_stops_the_run(path, cause):
    assert run([SIM, "--pcap", path, "echo", "ran"], status=125) == (
        f"pinion-sim: cannot write the capture to '{path}': {cause}\n")


def test_a_capture_that_fills_its_disk_fails_the_run(tmp_path):
    script = 'mount -t tmpfs -o size=4k none "$1" && "$0" --wire kernel --pcap "$1/f" sh -c "$2"'
    flood = "ip address add 10.0.0.1/24 dev wire0; ping -bq -c 9 -i 0.01 -W 0.5 -s 999 10.0.0.255"
    output = run(["unshare", "--mount", "sh", "-c", script, SIM, tmp_path, flood], status=125)
    assert output.count("is incomplete: No space left on device") == 1
