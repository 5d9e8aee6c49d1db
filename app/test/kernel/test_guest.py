# SPDX-License-Identifier: BSD-3-Clause
"""pinion-sim --kernel linux as its user sees it. A boot is costly, so each checks many things."""

import os
import pty
import select
import signal
import subprocess
import sys

import pytest

from harness import SIM, run
from kernel.guest import PATIENCE, guest_environment
from lab import read_pcap

GUEST = [SIM, "--kernel", "linux", "--cpus", "1"]
# Sends Linux's own frames from cx0 to wire0 and back, and then looks around.
TOUR = """
ip netns add far
ip link set wire0 netns far
ip -n far address add 10.0.0.2/24 dev wire0
ip -n far link set wire0 addrgenmode none
ip -n far link set wire0 up
ip address add 10.0.0.1/24 dev cx0
/run/pinion-sim/busybox ping -c 1 -W 60 -s 1400 10.0.0.2 >&2
modprobe dummy
echo "$(pwd) $GREETING $(cat given) $(cat) $(ls /sys/bus/pci/devices/$PINION_SIM_CARD0/infiniband)"
grep -q '^dummy' /proc/modules
grep -q 'HugePages_Free: *256' /proc/meminfo
grep -q 1 /proc/sys/kernel/panic_on_warn
grep -q 1 /proc/sys/kernel/panic_on_oops
echo written >made
sleep 1000 &
exit 42
"""
# Sends numbered frames in small bursts, so that the card and the wire's thread often meet.
NUMBERED_FRAMES = """
import socket
wire, card = (socket.socket(socket.AF_PACKET, socket.SOCK_RAW) for _ in range(2))
wire.bind(("wire0", 0))
card.bind(("cx0", 0x88b5))
card.settimeout(60)
header = bytes.fromhex("ffffffffffff 020000000002 88b5")
for first in range(0, 24000, 8):
    frames = [header + number.to_bytes(46, "big") for number in range(first, first + 8)]
    for frame in frames:
        wire.send(frame)
    assert [card.recv(60) for _ in frames] == frames, first
"""


@pytest.mark.parametrize("options, message", [
    ("--kernel bsd", "--kernel takes none or linux, not 'bsd'"),
    ("--kernel linux --model cx3", "--model cx3 does not work with --kernel linux"),
    ("--kernel linux --without tso", "--without tso does not work with --kernel linux"),
    ("--kernel linux --speed 400", "--speed 400 does not work with --kernel linux"),
    ("--kernel linux --dual-port --cards 1", "--dual-port needs an even number of cards"),
    ("--kernel linux --cpus 9", "--cpus takes a number from 1 to 8"),
    ("--dual-port", "--dual-port needs --kernel linux"),
])
def test_what_cannot_work_is_refused_by_name(options, message):
    assert message in run([SIM, *options.split(), "--", "true"], status=2)


def test_the_cards_addresses_are_in_the_environment_without_a_guest_too():
    script = "echo $PINION_SIM_CARD0 $PINION_SIM_CARD10 ${PINION_SIM_CARD11-none}"
    assert run([SIM, "--cards", 11, "--", "sh", "-c", script]) == "0000:f0:00.0 0000:fa:00.0 none\n"


def test_a_missing_kernel_is_named(tmp_path):
    output = run([*GUEST, "--", "true"], status=125, env={"PINION_SIM_GUEST": str(tmp_path)})
    assert f"needs boot/vmlinuz-* in {tmp_path}" in output


@pytest.mark.slow
def test_files_streams_wires_and_status(tmp_path):
    (tmp_path / "given").write_text("file")
    done = subprocess.run(
        [*GUEST, "--cards", "1", "--wire", "kernel", "--pcap", "wire.pcap", "--", "sh", "-ec",
         TOUR],
        cwd=tmp_path, env={**guest_environment(), "GREETING": "variable"}, input="input",
        capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (42, f"{tmp_path} variable file input mlx5_0\n"), done
    assert "1 packets received" in done.stderr
    assert (tmp_path / "made").read_text() == "written\n"
    # Nothing crosses the wire but ARP and the ping.
    frames = read_pcap(tmp_path / "wire.pcap")
    assert [len(frame) for frame in frames if frame[12:14] != b"\x08\x06"] == [1442, 1442]


@pytest.mark.slow
@pytest.mark.long
def test_each_frame_from_the_wire_arrives_once():
    run([*GUEST, "--cards", 1, "--wire", "kernel", "--", sys.executable, "-c", NUMBERED_FRAMES],
        env=guest_environment(), timeout=PATIENCE)


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        assert select.select([terminal], [], [], PATIENCE)[0], seen
        seen += os.read(terminal, 4096)


@pytest.mark.slow
def test_a_terminal_and_ctrl_c():
    environment = guest_environment()
    script = "test -t 0 && test -t 1 && echo on a $(echo terminal) && read a && echo $a$a && cat"
    process, terminal = pty.fork()
    if process == 0:
        os.execve(SIM, [*GUEST, "--cards", "0", "--", "sh", "-c", script], environment)
    try:
        read_until(terminal, b"on a terminal")
        os.write(terminal, b"typed\r")
        read_until(terminal, b"typedtyped")
        os.write(terminal, b"\x03")
        assert os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]) == 128 + signal.SIGINT
    finally:
        os.close(terminal)


@pytest.mark.parametrize("script, messages", [
    pytest.param("echo c >/proc/sysrq-trigger", ["kernel has failed", "sysrq triggered crash"],
                 marks=pytest.mark.slow, id="panic"),
    pytest.param("/run/pinion-sim/busybox halt -nf", ["the guest hangs", "System halted"],
                 marks=pytest.mark.long, id="hang"),
])
def test_a_guest_that_dies_leaves_its_last_messages(script, messages):
    output = run([*GUEST, "--cards", "0", "--", "sh", "-c", script], status=70,
                 env=guest_environment(), timeout=PATIENCE)
    assert all(message in output for message in messages), output
