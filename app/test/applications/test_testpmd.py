# SPDX-License-Identifier: BSD-3-Clause
"""Debian's own testpmd, as a user runs it."""

import random
import re

import pytest

from harness import CARDS, NO_HUGE, TOP, run
from lab import DRIVER_NAMES, PATIENT_IO, open_lab, patient, read_pcap, wire_address, write_pcap
from scenario import BACKENDS

TRANSFER = 5_000_000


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


@pytest.mark.sampled
@pytest.mark.parametrize("driver_name", DRIVER_NAMES)
def test_io_passes_a_capture_frame_for_frame(tmp_path, driver_name):
    frames = mixed_traffic(5000)
    source, sink = tmp_path / "in.pcap", tmp_path / "out.pcap"
    write_pcap(source, frames)
    with open_lab(tmp_path) as lab:
        testpmd = lab.testpmd(driver_name, CARDS[:1], ["--no-flush-rx"], eal=[
            *NO_HUGE, "--vdev", f"net_pcap0,rx_pcap={source},tx_pcap={sink}"])
        testpmd.type(f"{PATIENT_IO}\nstart")
        testpmd.wait_for(lambda: testpmd.count("tx_good_packets", 1) == len(frames))
        testpmd.quit()
    assert read_pcap(sink) == frames


def between_hosts(lab, driver, options=(), mtu=1500):
    """Returns a testpmd whose ports lead to 10.0.0.1 and 10.0.0.2, and those two hosts."""
    peers = [f"--eth-peer={i},{wire_address(i)}" for i in (0, 1)]
    return (lab.testpmd(driver, CARDS, [*peers, *options]),
            [lab.add_host(i, f"10.0.0.{i + 1}/24", mtu) for i in (0, 1)])


@pytest.mark.slow
def test_mac_rewrites_both_addresses(tmp_path, driver):
    capture = tmp_path / "wires.pcap"
    with open_lab(tmp_path, "--wire", "kernel", "--pcap", capture) as lab:
        testpmd, hosts = between_hosts(lab, driver)
        testpmd.type(f"{patient('mac')}\nstart")
        lab.transfer(*hosts, "10.0.0.2", TRANSFER)
        testpmd.quit()
    rewritten = bytes.fromhex("0270696eff01 0270696e0001")
    assert sum(len(frame) for frame in read_pcap(capture) if frame[:12] == rewritten) > TRANSFER


def test_csum_has_the_card_check_sum_and_segment(tmp_path, driver):
    """testpmd wipes each checksum that it leaves to the card, and Linux checks them all."""
    with open_lab(tmp_path, "--wire", "kernel") as lab:
        testpmd, hosts = between_hosts(lab, driver, ["--enable-rx-cksum"])
        testpmd.type("\n".join([
            "port stop all",
            *(f"csum set {layer} hw {port}" for layer in ("ip", "udp", "tcp") for port in (0, 1)),
            "tso set 500 1", "port start all", patient("csum"), "start"]))
        lab.transfer(*hosts, "10.0.0.2", TRANSFER)
        assert lab.wire_counts(1)["rx"]["packets"] > TRANSFER / 500

        # The card must tell a right checksum from one that is off by one, and mend the latter.
        testpmd.type("set verbose 1")
        datagram = tmp_path / "datagram"
        for count, checksum in enumerate(["ebc4", "ebc5"], 1):
            datagram.write_bytes(bytes.fromhex(f"0009 0009 000a {checksum} 0001"))
            lab.run(f"socat -u OPEN:{datagram} IP4-SENDTO:10.0.0.2:17", host=hosts[0])
            testpmd.wait_for(lambda: lab.stack_count(hosts[1], "UdpNoPorts") == count)
        assert ["RX_L4_CKSUM_GOOD" in line for line in re.findall(
            r"^rx: .* l4_proto=17 .*", testpmd.output(), re.M)] == [True, False]
        testpmd.quit()


@pytest.mark.slow
@pytest.mark.parametrize("buffers", ["--mbuf-size=9472", "--enable-scatter"], ids=["one", "chain"])
def test_jumbo_frames_cross_whole(tmp_path, driver, buffers):
    options = ["--max-pkt-len=9018", buffers, *["--tx-offloads=0x8000"] * ("scatter" in buffers)]
    with open_lab(tmp_path, "--wire", "kernel") as lab:
        testpmd, hosts = between_hosts(lab, driver, options, mtu=9000)
        testpmd.type(f"{PATIENT_IO}\nstart")
        lab.ping(hosts[0], "10.0.0.2", size=9000)
        lab.transfer(*hosts, "10.0.0.2", TRANSFER)
        assert lab.wire_counts(1)["rx"]["packets"] < TRANSFER / 4000
        testpmd.quit()


@pytest.mark.slow
def test_icmpecho_answers_every_ping(tmp_path, driver):
    with open_lab(tmp_path, "--wire", "kernel") as lab:
        testpmd = lab.testpmd(driver, CARDS[:1], ["--forward-mode=icmpecho"])
        host = lab.add_host(0, "10.0.0.1/24")
        testpmd.type("start")
        for size in 44, 1500:
            lab.ping(host, "10.0.0.2", count=50, size=size)
        testpmd.quit()


@pytest.mark.slow
def test_rxonly_counts_what_txonly_sends_from_another_process(tmp_path, driver):
    with open_lab(tmp_path, "--wire", "pair") as lab:
        sender, receiver = (
            lab.testpmd(driver, [card], options, eal=[*NO_HUGE, "--file-prefix", options[1]])
            for card, options in zip(CARDS, [
                "--forward-mode txonly --txpkts 64,1000,136 --tx-offloads 0x8000 "
                "--txonly-multi-flow --rxq 0".split(),
                "--forward-mode rxonly --rxq 4 --txq 4 --rxd 512 --rss-udp".split()]))
        receiver.type("start")
        sender.type("start")
        receiver.wait_for(lambda: receiver.count("rx_good_packets") > 20000)
        sender.type("stop")
        sent = sender.count("tx_good_packets")
        receiver.wait_for(lambda: receiver.count("rx_good_packets") +
                          receiver.count("rx_missed_errors") == sent)
        counts = receiver.counts()
        assert counts["rx_good_bytes"] == 1200 * counts["rx_good_packets"]
        assert all(counts[f"rx_q{queue}_packets"] > 0 for queue in range(4))
        sender.quit()
        receiver.quit()


@pytest.mark.sampled
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("pools", ["native", "anon", "anon --no-iova-contig", "xmem", "xmemhuge",
                                   "xbuf"])
def test_each_kind_of_pool_forwards_without_a_copy(request, tmp_path, pools, backend):
    if pools == "xmemhuge":
        request.getfixturevalue("hugepages")
    options = ["--txpkts", "1200", "--rxq", "2", "--txq", "2", "--mp-alloc", *pools.split()]
    with open_lab(tmp_path) as lab:
        testpmd = lab.testpmd("pinion", [f"{CARDS[0]},mr_backend={backend}"], options)
        testpmd.type("start tx_first")
        testpmd.wait_for(lambda: testpmd.count("rx_good_packets") > 20000)
        testpmd.type("stop")
        counts = testpmd.counts()
        assert counts["rx_good_bytes"] == 1200 * counts["rx_good_packets"]
        for name in "tx_copied_packets", "rx_errors", "tx_errors", "rx_missed_errors":
            assert counts[name] == 0
        testpmd.quit()


@pytest.mark.slow
def test_detach_and_attach(tmp_path, driver):
    """Another card, and then the first one again."""
    with open_lab(tmp_path) as lab:
        testpmd = lab.testpmd(driver, CARDS[:1])
        for card in reversed(CARDS):
            testpmd.type(f"port stop 0\nport detach 0\nport attach {card}\nport start all")
            assert f"{card} {DRIVER_NAMES[driver]} " in testpmd.type("show port summary all")
            testpmd.type("start tx_first")
            testpmd.wait_for(lambda: testpmd.count("rx_good_packets") > 1000)
            testpmd.type("stop")
        testpmd.quit()


@pytest.mark.slow
def test_a_pool_that_suffices_in_tree_suffices(tmp_path, driver):
    """DPDK's guides give testpmd 2,048 mbufs, and leave the size of the rings to the driver."""
    with open_lab(tmp_path) as lab:
        testpmd = lab.testpmd(driver, CARDS, ["--total-num-mbufs=2048"])
        testpmd.type("start tx_first")
        testpmd.wait_for(lambda: testpmd.count("rx_good_packets") > 10000)
        assert testpmd.count("rx_mbuf_allocation_errors") == 0
        testpmd.quit()
