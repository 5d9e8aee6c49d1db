# SPDX-License-Identifier: BSD-3-Clause
"""Builds frames from the inside out, with true lengths and checksums."""

import struct

DATA = bytes(range(40))
IPV4, IPV6, BRIDGED, MPLS = 0x0800, 0x86dd, 0x6558, 0x8847


def checksum(data):
    total = sum(struct.unpack(f">{len(data) // 2}H", data))
    return struct.pack(">H", 0xffff - (total % 0xffff or 0xffff))


def udp(data=DATA, source=7, destination=9, summed=True):
    return 17, struct.pack(">HHH2x", source, destination, 8 + len(data)) + data, 6 * summed


def tcp(source=7, destination=9, flags=0, sequence=100, acknowledgement=200):
    return 6, struct.pack(">HHIIBB6x", source, destination, sequence, acknowledgement, 5 << 4,
                          flags) + DATA, 16


def other(protocol, data):
    return protocol, data, 0


def payload(addresses, transport):
    protocol, data, at = transport
    pseudo = addresses + struct.pack(">HH", protocol, len(data))
    return data[:at] + checksum(pseudo + data) + data[at + 2:] if at else data


def ipv4(transport=udp(), source=1, destination=2, ttl=64, tos=0):
    addresses = struct.pack(">II", source, destination)
    data = payload(addresses, transport)
    head = struct.pack(">BBH4xBB", 0x45, tos, 20 + len(data), ttl, transport[0])
    return IPV4, head + checksum(head + addresses) + addresses + data


def ipv6(transport=udp(), source=1, destination=2, ttl=64, tos=0, label=0):
    addresses = source.to_bytes(16, "big") + destination.to_bytes(16, "big")
    data = payload(addresses, transport)
    return IPV6, struct.pack(">IHBB", 6 << 28 | tos << 20 | label, len(data), transport[0],
                             ttl) + addresses + data


def ethernet(packet=ipv4(), *tags, source=2, destination=1):
    return (bytes([2, 0, 0, 0, 0, destination, 2, 0, 0, 0, 0, source])
            + b"".join(tag.to_bytes(4, "big") for tag in tags)
            + packet[0].to_bytes(2, "big") + packet[1])


def over_udp(port, data, source=7):
    return ethernet(ipv4(udp(data, source, port, summed=False)))


def vxlan(vni, frame=ethernet(), source=7):
    return over_udp(4789, struct.pack(">II", 8 << 24, vni << 8) + frame, source)


def gpe(vni, packet=ipv4()):
    return over_udp(4790, struct.pack(">II", 0x0c000001, vni << 8) + packet[1])


def geneve(vni):
    return over_udp(6081, struct.pack(">2xHI", BRIDGED, vni << 8) + ethernet())


def gtp(teid, qfi=None):
    rest = (b"" if qfi is None else bytes([0, 0, 0, 0x85, 1, 0x10, qfi, 0])) + ipv4()[1]
    return over_udp(2152, struct.pack(">BBHI", 0x30 if qfi is None else 0x34, 0xff, len(rest),
                                      teid) + rest)


def labelled(label):
    return MPLS, struct.pack(">I", label << 12 | 0x140) + ipv4()[1]


def gre(packet=ipv4(), key=None):
    head = struct.pack(">HH", 0 if key is None else 0x2000, packet[0])
    return ethernet(ipv4(other(47, head + (b"" if key is None else key.to_bytes(4, "big"))
                               + packet[1])))


def icmp(protocol, kind, code, identifier=0):
    return other(protocol, struct.pack(">BB2xH2x", kind, code, identifier) + DATA)
