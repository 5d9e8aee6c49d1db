# SPDX-License-Identifier: BSD-3-Clause
"""DPDK's in-tree drivers read the card's strides and mini-CQEs, and write its TSO WQEs."""

import json
import re
import struct

import pytest

from harness import CARDS, NO_HUGE, SIM, run

MPRQ = "mprq_en=1,rxqs_min_mprq=1,mprq_log_stride_num=6,mprq_log_stride_size=8"
# The card is stopped while Linux sends, so that it finds all the frames together.
SCRIPT = r"""
log=$RUNTIME_DIRECTORY/log
wait_for() {
    for attempt in $(seq 600); do
        [ "$(grep -c -- "$1" "$log")" -ge "$2" ] && break
        sleep 0.05
    done
}
: > "$log"
{
    printf '%s\nset verbose 1\nstart\nshow rxq info 0 0\nshow port summary 0\n' "$COMMANDS"
    wait_for 'Number of available ports' 1
    kill -STOP "$(cat "$log.pid")"
    python3 -c "$SEND"
    sleep 0.1
    kill -CONT "$(cat "$log.pid")"
    wait_for ' length=' "$COUNT"
    echo quit
} | sh -c 'echo $$ > "$0"; exec stdbuf -oL dpdk-testpmd "$@"' "$log.pid" "$@" >> "$log" 2>&1
cat "$log"
"""
SEND = """
import socket
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind(("wire0", 0))
for frame in %r:
    wire.send(frame)
"""
TCP, UDP = 6, 17


def checksum(data):
    total = sum(struct.unpack(f"!{len(data) // 2}H", data))
    return struct.pack("!H", 0xffff - (total % 0xffff or 0xffff))


def make_frame(number, length, protocol):
    """The source address holds the frame's number, and the source port that modulo 3."""
    addresses = bytes([10, 0, 0, 1, 10, 0, 0, 2])
    ip = struct.pack("!BBHIBB", 0x45, 0, length - 14, 0, 64, protocol)
    l4 = struct.pack("!HH", 1 + number % 3, 9)
    l4 += (struct.pack("!H", length - 34) if protocol == UDP
           else struct.pack("!IIHH", 0, 0, 0x5002, 0))
    pseudo = addresses + struct.pack("!HH", protocol, length - 34)
    return (bytes.fromhex("0270696e0000 0200000000") + bytes([number, 8, 0]) + ip
            + checksum(ip + addresses) + addresses + l4
            + checksum(pseudo + l4)).ljust(length, b"\0")


def receive(tmp_path, devargs, frames, commands=""):
    """Returns testpmd's line for each frame, and the card's bus report."""
    report = tmp_path / "bus.json"
    output = run([SIM, "--cards", 1, "--wire", "kernel", "--bus-report", report, "--", "env",
                  f"SEND={SEND % frames}", f"COUNT={len(frames)}", f"COMMANDS={commands}",
                  "sh", "-c", SCRIPT, "sh", "-l", "0,1", *NO_HUGE, "-a", f"{CARDS[0]},{devargs}",
                  "--", "-i", "--total-num-mbufs=8192", "--forward-mode=rxonly", "--rxd=1024"])
    if "rx_vec_en" in devargs:
        mode = re.search("Burst mode: (.*)", output)[1]
        assert ("Vector" in mode) == ("rx_vec_en=1" in devargs), mode
    lines = re.findall(r"src=02:00:00:00:00:(\w\w) .* length=(\d+) (.*)", output)
    assert [(int(number, 16), int(length)) for number, length, _ in lines] == [
        (number, len(frame)) for number, frame in enumerate(frames)], output[-3000:]
    return [line[2] for line in lines], json.loads(report.read_text())["cards"][0]


@pytest.mark.slow
@pytest.mark.parametrize("devargs", ["rx_vec_en=1", "rx_vec_en=0", "rx_vec_en=1,rxq_cqe_comp_en=0",
                                     "rx_vec_en=0,dv_flow_en=0", "rx_vec_en=0,rxq_cqe_comp_en=2",
                                     "rx_vec_en=0,rxq_cqe_comp_en=4"])
def test_multi_packet_rx(tmp_path, devargs):
    lengths = [60, 100, 60, 80, 700, 256, 258, 60] * 12
    frames = [make_frame(number, length, UDP) for number, length in enumerate(lengths)]
    _, bus = receive(tmp_path, f"{MPRQ},{devargs}", frames)
    # Three striding WQEs lie in two lines of the ring. Ordinary ones would fill 24.
    assert bus["up"]["kinds"]["rx_wqe"]["operations"] == 2
    # Without compression, the CQEs beyond one for each frame are fillers.
    assert (bus["frames_per_rx_cqe"] < 1) == ("comp_en=0" in devargs)


@pytest.mark.slow
@pytest.mark.parametrize("vector", [0, 1])
def test_marks_share_a_session(tmp_path, vector):
    marks = [0x123456, 7, 0xfedcba]
    rules = "\n".join(f"flow create 0 ingress pattern eth / ipv4 / udp src is {1 + i} / end "
                      f"actions mark id {mark} / queue index 0 / end"
                      for i, mark in enumerate(marks))
    lines, bus = receive(tmp_path, f"rxq_cqe_comp_en=2,rx_vec_en={vector}",
                         [make_frame(number, 60 + 2 * number, UDP) for number in range(30)], rules)
    assert [int(re.search(r"ID=(\w+)", line)[1], 16) for line in lines] == marks * 10
    assert bus["frames_per_rx_cqe"] > 2


# In-tree's SSE burst reads the header types from another byte than its other bursts do.
@pytest.mark.slow
def test_protocols_share_a_session(tmp_path):
    lines, bus = receive(tmp_path, "rxq_cqe_comp_en=4,rx_vec_en=0",
                         [make_frame(number, 60, (TCP, UDP)[number % 2]) for number in range(30)])
    assert [re.search(r"hw ptype:.*?L4_(\w+)", line)[1] for line in lines] == ["TCP", "UDP"] * 15
    assert bus["frames_per_rx_cqe"] > 2


@pytest.mark.slow
@pytest.mark.parametrize("devargs, partial", [("rxq_pkt_pad_en=0", 4), ("rxq_pkt_pad_en=1", 0),
                                              ("rxq_pkt_pad_en=1,dv_flow_en=0", 0)])
def test_end_padding(tmp_path, devargs, partial):
    _, bus = receive(tmp_path, devargs, [make_frame(number, 60, UDP) for number in range(4)])
    assert bus["partial_line_writes"] == partial
    assert bus["up"]["kinds"]["rx_data"]["payload_bytes"] == 4 * (60 if partial else 64)


@pytest.mark.slow
def test_tso_on_a_connectx3(tmp_path):
    capture = tmp_path / "wires.pcap"
    commands = ("port stop all\ncsum set ip hw 0\ncsum set tcp hw 0\ntso set 400 0\n"
                "port start all\nset fwd csum\n")
    run([SIM, "--cards", 1, "--model", "cx3", "--wire", "kernel", "--pcap", capture, "--", "env",
         f"SEND={SEND % [make_frame(0, 1054, TCP)]}", "COUNT=1", f"COMMANDS={commands}",
         "sh", "-c", SCRIPT.replace("' length='", "'m->tso_segsz'"), "sh", "-l", "0,1", *NO_HUGE,
         "-a", f"{CARDS[0]},port=0", "--", "-i", "--total-num-mbufs=8192", "--no-lsc-interrupt",
         "--no-rmv-interrupt"])
    dump = run(["sh", "-c", 'tcpdump -nvv -r - < "$0"', capture])
    assert re.findall(r"\(correct\), .* length (\d+)", dump) == ["1000", "400", "400", "200"], dump
