# SPDX-License-Identifier: BSD-3-Clause
"""Rules that in-tree mlx5 writes, and what each must do to a frame, under either kernel."""

import json
import re
import sys
from pathlib import Path

from card.rules.packets import (BRIDGED, DATA, ethernet, geneve, gpe, gre, gtp, icmp, ipv4, ipv6,
                                labelled, other, over_udp, tcp, udp, vxlan)
from harness import CARDS, NO_HUGE, SIM, run
from lab import read_pcap

LAST = ethernet(ipv4(udp(destination=1)))
CUSTOMER, SERVICE = 0x8100_0000, 0x88a8_0000

# Each pattern makes its frame of one value, and a near miss of the value after it.
PATTERNS = {
    "eth src is 02:00:00:00:00:21": (0x21, lambda n: ethernet(source=n)),
    "eth src is 02:00:00:00:00:31 dst is 02:00:00:00:00:05":
        (5, lambda n: ethernet(source=0x31, destination=n)),
    "eth / vlan vid is 7": (7, lambda n: ethernet(ipv4(), CUSTOMER + n)),
    "eth / ipv4 src is 0.0.0.9 ttl is 3": (3, lambda n: ethernet(ipv4(source=9, ttl=n))),
    "eth / ipv4 tos is 0xb9": (0xb9, lambda n: ethernet(ipv4(tos=n))),
    "eth / ipv4 / tcp dst is 80 flags is 2": (2, lambda n: ethernet(ipv4(tcp(7, 80, n)))),
    "eth / ipv6 src is ::9 dst is 1::5":
        (5, lambda n: ethernet(ipv6(source=9, destination=1 << 112 | n))),
    "eth / ipv6 flow is 0x12345 hop is 3 tc is 0xb9 / udp src is 7":
        (0x12345, lambda n: ethernet(ipv6(label=n, ttl=3, tos=0xb9))),
    "eth / ipv6 / ipv6_frag_ext next_hdr is 50":
        (50, lambda n: ethernet(ipv6(other(44, bytes([n, 0, 0, 1, 0, 0, 0, 0]) + DATA)))),
    "eth / ipv4 / icmp type is 8 code is 1 ident is 77":
        (77, lambda n: ethernet(ipv4(icmp(1, 8, 1, n)))),
    "eth / ipv6 / icmp6 type is 128 code is 2": (2, lambda n: ethernet(ipv6(icmp(58, 128, n)))),
    "eth / ipv4 / udp / vxlan vni is 11": (11, vxlan),
    "eth / ipv4 / udp / vxlan vni is 20 / eth / ipv6 / tcp dst is 443":
        (443, lambda n: vxlan(20, ethernet(ipv6(tcp(7, n))))),
    "eth / ipv4 / udp / vxlan vni is 30 / eth / vlan vid is 4 / ipv4 dst is 0.0.0.2":
        (4, lambda n: vxlan(30, ethernet(ipv4(), CUSTOMER + n))),
    "eth / ipv4 / udp / vxlan-gpe vni is 13 / ipv4": (13, gpe),
    "eth / ipv4 / udp / geneve vni is 15": (15, geneve),
    "eth / ipv4 / udp / gtp teid is 17": (17, gtp),
    "eth / ipv4 / gre / gre_key value is 19": (19, lambda n: gre(key=n)),
    "eth / ipv4 / gre / ipv4 src is 0.0.0.21": (21, lambda n: gre(ipv4(source=n))),
    "eth / ipv4 / nvgre tni is 23": (23, lambda n: gre((BRIDGED, ethernet()), n << 8)),
    "eth / ipv4 / gre / mpls label is 25": (25, lambda n: gre(labelled(n))),
    "eth / ipv4 / udp / mpls label is 27": (27, lambda n: over_udp(6635, labelled(n)[1])),
}
# In-tree mlx5 takes these only above group 0, and the next only there.
GROUP_PATTERNS = {
    "eth / ipv4 / udp / gtp teid is 40 / gtp_psc qfi is 5": (5, lambda n: gtp(40, n)),
}
ROOT_PATTERNS = {
    "eth / ipv4 / esp spi is 31":
        (31, lambda n: ethernet(ipv4(other(50, bytes([0, 0, 0, n]) + DATA)))),
}


def from_port(port, build, **fields):
    return ethernet(build(udp(source=port), **fields))


# Each has a direction, a pattern, actions, a frame and what becomes of it.
ACTIONS = [
    ("ingress", "ipv4 / udp src is 101",
     "set_mac_src mac_addr 02:00:00:00:00:44 / set_ipv4_dst ipv4_addr 0.0.1.1 / set_tp_dst port 99"
     " / dec_ttl / set_ipv4_dscp dscp_value 5", from_port(101, ipv4),
     ethernet(ipv4(udp(source=101, destination=99), destination=257, ttl=63, tos=20), source=0x44)),
    ("ingress", "ipv6 / tcp src is 102",
     "set_ipv6_src ipv6_addr 1::7 / set_ttl ttl_value 9 / inc_tcp_seq value 5 / "
     "dec_tcp_ack value 1",
     ethernet(ipv6(tcp(102))),
     ethernet(ipv6(tcp(102, sequence=105, acknowledgement=199), source=1 << 112 | 7, ttl=9))),
    ("ingress", "ipv4 / udp src is 104 / vxlan", "vxlan_decap",
     vxlan(1, ethernet(ipv6()), 104), ethernet(ipv6())),
    ("ingress", "ipv4 / udp src is 105 / vxlan-gpe", "raw_decap index 0 / raw_encap index 0",
     over_udp(4790, bytes([12, 0, 0, 1, 0, 0, 1, 0]) + ipv4()[1], 105),
     ethernet(ipv4(), CUSTOMER + 6, source=0x55)),
    ("ingress", "ipv4 / udp src is 106", "drop", from_port(106, ipv4), None),
    ("egress", "ipv4 / udp src is 107", "set_ipv4_src ipv4_addr 0.0.0.8 / raw_encap index 1",
     from_port(107, ipv4), vxlan(9, from_port(107, ipv4, source=8), 0xeeee)),
    ("egress", "ipv4 / udp src is 108", "raw_decap index 1 / raw_encap index 2",
     from_port(108, ipv4), gre(ipv4(udp(source=108)))),
    ("egress", "ipv4 / udp src is 109", "drop", from_port(109, ipv4), None),
    ("egress", "meta data is 0x1234 / ipv4 / udp src is 110", "set_ttl ttl_value 1",
     from_port(110, ipv4), from_port(110, ipv4, ttl=1)),
    ("egress", "meta data is 0x1235 / ipv4 / udp src is 111", "drop",
     from_port(111, ipv4), from_port(111, ipv4)),
]
GROUP_ACTIONS = [
    ("ingress", "ipv4 / udp src is 103",
     "modify_field op set dst_type ipv4_dst src_type ipv4_src width 32",
     from_port(103, ipv4), from_port(103, ipv4, destination=1)),
    ("ingress", "vlan / ipv4 / udp src is 112", "of_pop_vlan",
     ethernet(ipv4(udp(source=112)), CUSTOMER + 3), from_port(112, ipv4)),
    ("ingress", "vlan / ipv4 / udp src is 113", "of_set_vlan_vid vlan_vid 77",
     ethernet(ipv4(udp(source=113)), CUSTOMER + 0x2003),
     ethernet(ipv4(udp(source=113)), CUSTOMER + 0x2000 + 77)),
    ("egress", "ipv4 / udp src is 114",
     "of_push_vlan ethertype 0x88a8 / of_set_vlan_vid vlan_vid 5",
     from_port(114, ipv4), ethernet(ipv4(udp(source=114)), SERVICE + 5)),
]
OUTER = ("eth dst is 02:00:00:00:00:01 src is 02:00:00:00:00:02 / "
         "ipv4 src is 0.0.0.1 dst is 0.0.0.2 ttl is 64")
HEADERS = [
    "set raw_decap 0 eth / ipv4 / udp / vxlan-gpe / end_set",
    "set raw_encap 0 eth dst is 02:00:00:00:00:01 src is 02:00:00:00:00:55 / "
    "vlan vid is 6 inner_type is 0x800 / end_set",
    f"set raw_encap 1 {OUTER} / udp dst is 4789 / vxlan vni is 9 / end_set",
    "set raw_decap 1 eth / end_set",
    f"set raw_encap 2 {OUTER} / gre protocol is 0x800 / end_set",
]


class Witness:
    """`options` are pinion-sim's."""

    def __init__(self, folder, *options, env=None, devargs=""):
        self.folder, self.options, self.env, self.devargs = folder, options, env, devargs

    def play(self, before, frames, after=()):
        """Returns what testpmd said, and the frames that it sent."""
        job, capture = self.folder / "job.json", self.folder / "wire.pcap"
        job.write_text(json.dumps({
            "testpmd": ["stdbuf", "-oL", "dpdk-testpmd", "--lcores", "(0,1)@0", *NO_HUGE, "-a",
                        f"{CARDS[0]},l3_vxlan_en=1{self.devargs}", "--", "-i", "--no-mlockall",
                        "--total-num-mbufs=2048"],
            "before": before, "after": list(after),
            "frames": [frame.hex() for frame in frames], "last": LAST.hex()}))
        output = run([SIM, "--cards", 1, "--wire", "kernel", "--pcap", capture, *self.options, "--",
                      sys.executable, Path(__file__).with_name("through_testpmd.py"), job],
                     env=self.env, timeout=900)
        sent = read_pcap(capture)
        for frame in [*frames, *[LAST] * 4]:
            sent.remove(frame)
        return output, sent


def rule(group, direction, pattern, actions, priority=0):
    return (f"flow create 0 group {group} priority {priority} {direction} pattern {pattern} / end "
            f"actions {actions} / end")


def way_to(group):
    """A miss in a group drops a received frame, so the last rule takes the rest."""
    return [rule(0, "ingress", "eth", f"jump group {group}"),
            rule(0, "egress", "eth", f"jump group {group}"),
            rule(group, "ingress", "eth", "queue index 0", 1)] if group else []


def check_created(output, commands):
    assert output.count(" created") == sum("create" in command for command in commands), output


def received(output, field):
    """Returns that number of each frame but the last, or 0 where testpmd shows none."""
    lines = [line for line in output.splitlines() if " - length=" in line]
    return [int((re.findall(rf"{field}(\w+)", line) or ["0"])[0], 16) for line in lines][:-2]


def check_patterns(witness, group):
    patterns = PATTERNS | (GROUP_PATTERNS if group else ROOT_PATTERNS)
    commands = way_to(group) + [rule(group, "ingress", pattern, f"mark id {mark} / queue index 0")
                                for mark, pattern in enumerate(patterns, 1)]
    output, _ = witness.play(commands, [build(value + miss) for value, build in patterns.values()
                                        for miss in (0, 1)])
    check_created(output, commands)
    marks = received(output, "matched ID=")
    assert dict(zip(patterns, zip(marks[::2], marks[1::2], strict=True), strict=True)) == {
        pattern: (mark, 0) for mark, pattern in enumerate(patterns, 1)}


def without_entropy(frame):
    """The card chooses a new tunnel's source port."""
    is_vxlan = frame[36:38] == (4789).to_bytes(2, "big")
    assert not is_vxlan or frame[34] >= 0xc0
    return (frame[:34] + frame[36:] if is_vxlan else frame).hex()


def check_actions(witness, group):
    cases = ACTIONS + GROUP_ACTIONS * bool(group)
    commands = ["port stop 0", "port config 0 tx_metadata 0x1234", "port start 0", *HEADERS,
                *way_to(group)]
    for direction, pattern, actions, _, _ in cases:
        fate = " / queue index 0" * (direction == "ingress" and actions != "drop")
        commands.append(rule(group, direction, f"eth / {pattern}", actions + fate))
    commands.append(rule(group, "ingress", "eth / ipv4 / udp src is 7 dst is 70",
                         "count / set_meta data 0xabcd mask 0xffffffff / queue index 0"))
    counted = ethernet(ipv4(udp(destination=70)))
    query = f"flow query 0 {sum('create' in command for command in commands) - 1} count"
    output, sent = witness.play(commands, [*(case[3] for case in cases), counted, counted], [query])
    check_created(output, commands)
    assert [*map(without_entropy, sent)] == [
        *(without_entropy(case[4]) for case in cases if case[4]), counted.hex(), counted.hex()]
    assert received(output, "Rx metadata: ")[-3:] == [0, 0xabcd, 0xabcd]
    assert re.search(rf"hits: 2\s+bytes: {2 * (len(counted) + 4)}\b", output), output


def check_hashes(witness, group):
    commands = way_to(group) + [
        rule(group, "ingress", "eth / ipv4 / udp / vxlan / eth / ipv4 / tcp",
             "rss level 2 types ipv4-tcp end queues 0 1 end"),
        rule(group, "ingress", "eth / ipv4 / tcp", "rss types ipv4-tcp end queues 0 1 end"),
        rule(group, "ingress", "eth / ipv6", "rss types ipv6 l3-src-only end queues 0 1 end")]
    frames = [ethernet(ipv4(tcp(1))), vxlan(1, ethernet(ipv4(tcp(1)))), ethernet(ipv4(tcp(2))),
              ethernet(ipv6()), ethernet(ipv6(destination=3)), ethernet(ipv6(source=3))]
    output, _ = witness.play(["port stop 0", "port config all rxq 2", "port config all txq 2",
                              "port start 0", *commands],
                             [frame.ljust(200 + i, b"\0") for i, frame in enumerate(frames)])
    check_created(output, commands)
    hashes = dict(re.findall(r"length=20(\d) .*RSS hash=(\w+)", output))
    assert hashes["0"] == hashes["1"] != hashes["2"]
    # In-tree mlx5 ignores l3-src-only in a verbs flow.
    assert witness.devargs or hashes["3"] == hashes["4"] != hashes["5"]
