# SPDX-License-Identifier: BSD-3-Clause
"""In-tree mlx5 writes the rules, so each field of a matcher lies where we did not put it."""

import re
import struct
import sys

import pytest

from card.rules.witness import Witness, check_actions, check_hashes, check_patterns
from harness import CARDS
from lab import open_lab

SEND = """import socket, sys
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind(("wire0", 0))
for frame in sys.argv[1:]:
    wire.send(bytes.fromhex(frame))
"""


def frame(six=False, tag=b"", source=1, traffic_class=0, label=0, ttl=64, fragment=0, protocol=17,
          port=9, flags=0):
    if six:
        ip = struct.pack(">HIHBB15xB16x", 0x86dd, 6 << 28 | traffic_class << 20 | label, 20,
                         protocol, ttl, source)
    else:
        ip = struct.pack(">HBBHHHBBH3xB4x", 0x800, 0x45, traffic_class, 40, 0, fragment, ttl,
                         protocol, 0, source)
    return bytes([2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2]) + tag + ip + struct.pack(
        ">HH8xBB6x", 7, port, 5 << 4, flags)


# Each pattern takes its own frame, and none of the others.
EITHER_WAY = {
    "eth / vlan vid is 7": frame(tag=b"\x81\0\0\7"),
    "eth / ipv4 src is 0.0.0.9": frame(source=9),
    "eth / ipv4 tos is 0xb9": frame(traffic_class=0xb9),
    "eth / ipv4 proto is 99": frame(protocol=99),
    "eth / ipv6 src is ::9": frame(six=True, source=9),
    "eth / ipv6 tc is 0xb9": frame(six=True, traffic_class=0xb9),
    "eth / ipv6 flow is 0x12345": frame(six=True, label=0x12345),
    "eth / ipv4 / udp dst is 53": frame(port=53),
    "eth / ipv6 / tcp dst is 53": frame(six=True, protocol=6, port=53),
}
MATCHERS_ONLY = {
    "eth / ipv4 ttl is 3": frame(ttl=3),
    "eth / ipv6 hop is 3": frame(six=True, ttl=3),
    "eth / ipv4 fragment_offset spec 1 fragment_offset last 0x3fff fragment_offset mask 0x3fff":
        frame(fragment=0x2000),
    "eth / ipv4 / tcp flags spec 2 flags mask 0x12": frame(protocol=6, flags=2),
    "eth has_vlan is 1 / ipv6": frame(six=True, tag=b"\x81\0\0\0"),
}
UNMARKED = [frame(), frame(six=True), frame(protocol=6, port=53, flags=0x12),
            frame(tag=b"\x81\0\0\x08")]


@pytest.mark.sampled
@pytest.mark.parametrize("devargs, rules", [("dv_flow_en=1", EITHER_WAY | MATCHERS_ONLY),
                                            ("dv_flow_en=0", EITHER_WAY)], ids=["dv", "verbs"])
def test_each_field_marks_its_frame(tmp_path, devargs, rules):
    frames = [frame(port=666), *rules.values(), *UNMARKED]
    with open_lab(tmp_path, "--cards", 1, "--wire", "kernel") as lab:
        testpmd = lab.testpmd("mlx5", [f"{CARDS[0]},{devargs}"], ["--forward-mode", "rxonly"])
        commands = [f"{pattern} / end actions mark id {mark} / queue index 0"
                    for mark, pattern in enumerate(rules, 1)]
        commands.append("eth / ipv4 / udp dst is 666 / end actions drop")
        output = testpmd.type("\n".join(f"flow create 0 ingress pattern {command} / end"
                                        for command in commands) + "\nset verbose 1\nstart")
        assert output.count(" created") == len(commands), output
        lab.run([sys.executable, "-c", SEND,
                 *(data.ljust(100 + i, b"\0").hex() for i, data in enumerate(frames))])
        testpmd.expect(f"length={99 + len(frames)} .*\n")
        received = [(int(length) - 100, int(mark or "0", 16)) for length, mark in re.findall(
            r"length=(\d+) (?:.*matched ID=(\w+))?", testpmd.output())]
    assert received == [(i, i if i <= len(rules) else 0) for i in range(1, len(frames))]


@pytest.mark.sampled
@pytest.mark.parametrize("group", [1, 0])
def test_patterns(tmp_path, group):
    check_patterns(Witness(tmp_path), group)


@pytest.mark.sampled
@pytest.mark.parametrize("group, options", [(1, []), (0, []), (1, ["--without", "bulk-counters"])])
def test_actions(tmp_path, group, options):
    check_actions(Witness(tmp_path, *options), group)


@pytest.mark.slow
@pytest.mark.parametrize("group, devargs", [(0, ""), (1, ""), (0, ",dv_flow_en=0")])
def test_hashes(tmp_path, group, devargs):
    check_hashes(Witness(tmp_path, devargs=devargs), group)
