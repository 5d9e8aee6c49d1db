# SPDX-License-Identifier: BSD-3-Clause
"""Debian's Open vSwitch bridges two cards between two network namespaces."""

import os
import re
from contextlib import contextmanager

import pytest

from harness import CARDS, PLUGIN, TOP
from lab import DRIVER_NAMES, PATIENCE, card_address, open_lab, unpack, wire_address

pytestmark = pytest.mark.slow

# Installing these would start and enable system services, so they are only unpacked.
PACKAGES = ["openvswitch-switch-dpdk", "openvswitch-switch", "openvswitch-common"]
SIZE = 100_000_000
ADDRESSES = ["10.0.0.1", "10.0.0.2"]
PORTS = ["p0", "p1"]
# Left alone, the first pool would take every hugepage, and leave none for a larger MTU's.
MEGABYTES = 380


class Switch:
    def __init__(self, lab, devices):
        self.devices = dict(zip(PORTS, devices))
        self.lab, self.daemon, self.usr = lab, None, unpack(*PACKAGES)
        folder = lab.env["RUNTIME_DIRECTORY"]
        lab.env.update({f"OVS_{kind}DIR": folder for kind in ("RUN", "LOG", "DB", "SYSCONF")})
        lab.run([self.usr / "bin/ovsdb-tool", "create", f"{folder}/conf.db",
                 self.usr / "share/openvswitch/vswitch.ovsschema"])
        lab.start([self.usr / "sbin/ovsdb-server", f"--remote=punix:{folder}/db.sock"]).expect(
            "Open vSwitch")
        # The name that Debian's alternative gives it, and that ovs-appctl looks for.
        self.vswitchd = lab.folder / "ovs-vswitchd"
        self.vswitchd.symlink_to(self.usr / "lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk")
        cpus = sorted(os.sched_getaffinity(0))
        self.vsctl("--retry --no-wait init")
        self.configure("dpdk-init=true", f"dpdk-socket-limit={MEGABYTES}",
                       f"dpdk-lcore-mask={1 << cpus[0]:x}", f"pmd-cpu-mask={1 << cpus[-1]:x}")

    def vsctl(self, words, *more):
        return self.lab.run([self.usr / "bin/ovs-vsctl", f"--timeout={PATIENCE}", *words.split(),
                             *more]).strip()

    def appctl(self, words):
        return self.lab.run([self.usr / "bin/ovs-appctl", *words.split()])

    def configure(self, *settings):
        self.vsctl("--no-wait set Open_vSwitch .", *(f"other_config:{one}" for one in settings))

    def get(self, port, column):
        return self.vsctl(f"--if-exists get Interface {port} {column}").strip('"')

    def wait_for(self, port, column, value):
        self.daemon.wait_for(lambda: self.get(port, column) == str(value))

    def start(self, driver, eal="", ports=PORTS):
        if driver == "pinion":
            eal = f"-d {PLUGIN} {eal}"
        if eal:
            self.configure(f"dpdk-extra={eal}")
        else:
            self.vsctl("--no-wait remove Open_vSwitch . other_config dpdk-extra")
        self.daemon = self.lab.start([self.vswitchd, "--pidfile"])
        self.daemon.expect(r"\(Open vSwitch\)")
        self.vsctl("--may-exist add-br br0 -- set Bridge br0 datapath_type=netdev")
        for port in ports:
            self.add_port(port, driver)

    def add_port(self, port, driver):
        self.vsctl(f"--may-exist add-port br0 {port} -- set Interface {port} type=dpdk "
                   f"options:dpdk-devargs={self.devices[port]}")
        assert self.get(port, "error") == "[]", self.daemon.output()
        self.wait_for(port, "status:driver_name", DRIVER_NAMES[driver])
        self.wait_for(port, "link_state", "up")

    def stop(self):
        self.appctl("exit --cleanup")
        assert not re.findall(r"\|(?:ERR|EMER)\|.*(?:pinion|netdev_dpdk).*", self.daemon.finish())

    def check_transfer(self, size, source="host0", target=1):
        """The bytes must arrive, and by way of the card."""
        def sent():
            ports = self.appctl("dpctl/show -s")
            return int(re.search(rf"{PORTS[target]} \(.*?TX bytes:(\d+)", ports, re.S)[1])

        before = sent()
        self.lab.transfer(source, f"host{target}", ADDRESSES[target], size)
        assert sent() - before > size


@contextmanager
def open_switch(folder, devices, *options):
    with open_lab(folder, "--wire", "kernel", *options) as lab:
        for wire, address in enumerate(ADDRESSES):
            lab.add_host(wire, f"{address}/24")
        yield Switch(lab, devices)


@pytest.fixture
def switch(tmp_path, hugepages):
    with open_switch(tmp_path, CARDS) as opened:
        yield opened


def test_ovs_carries_tcp_before_and_after_an_mtu_change(switch, driver):
    # In-tree mlx5's ports take 70 MB more of the heap. The jumbo pool must still fit.
    if driver == "mlx5":
        switch.configure(f"dpdk-socket-limit={MEGABYTES + 70}")
    switch.start(driver)
    switch.check_transfer(SIZE)
    for wire, port in enumerate(PORTS):
        switch.vsctl(f"set Interface {port} mtu_request=9000")
        switch.wait_for(port, "mtu", 9000)
        switch.lab.run(f"ip -n host{wire} link set wire{wire} mtu 9000")
    before = switch.lab.wire_counts(0)["rx"]["packets"]
    switch.check_transfer(SIZE, "host1", 0)
    assert switch.lab.wire_counts(0)["rx"]["packets"] - before < SIZE / 4000, "no jumbo frames"
    switch.stop()


def test_ovs_carries_tcp_with_userspace_tso(switch, driver):
    lab = switch.lab
    switch.configure("userspace-tso-enable=true")
    switch.start(driver)
    assert "tx_tso_offload=true" in switch.appctl("dpctl/show")
    switch.check_transfer(SIZE)
    # Nothing from a wire needs segmenting. A veth hands over 64 KB at a time, as a guest would.
    lab.run(["sh", "-ec", """
        ip netns add guest
        ip link add to-guest up type veth peer name eth0 netns guest
        ip -n guest address add 10.0.0.3/24 dev eth0
        ip -n guest link set eth0 up"""])
    switch.vsctl("add-port br0 to-guest")
    before = lab.wire_counts(1)["rx"]
    switch.check_transfer(SIZE, "guest")
    after = lab.wire_counts(1)["rx"]
    frames = after["packets"] - before["packets"]
    assert after["bytes"] - before["bytes"] <= frames * 1514
    assert lab.stack_count("guest", "IpOutTransmits") < frames / 2, "the card segmented nothing"
    switch.stop()


def test_ovs_shows_each_provoked_loss(switch):
    lab = switch.lab

    def statistics(port):
        return {name: int(value)
                for name, value in re.findall(r'(\w+)"?=(\d+)', switch.get(port, "statistics"))}

    def offer(count, size):
        lab.run(f"ping -nqc {count} -l {count} -W 0.01 -M do -s {size} {ADDRESSES[1]}",
                host="host0", status=1)

    switch.start("pinion")
    lab.ping("host0", ADDRESSES[1])
    lab.run(f"ip -n host0 neigh replace {ADDRESSES[1]} lladdr {wire_address(1)} dev wire0")
    lab.run("ip -n host0 link set wire0 mtu 9000")
    offer(3, 5000)
    # The card now takes frames that Open vSwitch's mbufs cannot hold.
    lab.run("ip link set cx0 mtu 9000")
    offer(4, 5000)
    lab.run("ip link set carrier1 down")
    switch.wait_for("p1", "link_state", "down")
    offer(5, 100)
    switch.wait_for("p1", "statistics:tx_phy_discard_dropped", 5)
    # With the only polling thread tied to the other port, nothing empties this ring.
    switch.vsctl("set Interface p0 options:n_rxq_desc=16 -- set Interface p1 "
                 f"other_config:pmd-rxq-affinity=0:{max(os.sched_getaffinity(0))}")
    assert "p0" not in switch.appctl("dpif-netdev/pmd-rxq-show")
    offer(16 + 6, 100)
    switch.wait_for("p0", "statistics:rx_missed_errors", 6)
    seen = statistics("p0")
    assert (seen["rx_phy_oversize_dropped"], seen["rx_too_long_dropped"]) == (3, 4)
    losses = re.findall(r"`(\w+_(?:dropped|errors))`",
                        (TOP / "doc/statistics.md").read_text().split("\n## ")[1])
    assert len(losses) > 15 and set(losses) <= set(seen)
    switch.appctl("exit --cleanup")


def test_ovs_moves_to_pinion_and_back(switch):
    """One database, and a restart each time."""
    for name in "mlx5", "pinion", "mlx5":
        switch.start(name)
        switch.check_transfer(SIZE // 100)
        switch.stop()


def test_ovs_reconfigures_its_ports(switch, driver):
    switch.configure("hw-offload=true")
    # No card is probed at the start, so each comes and goes with its port.
    switch.devices["p1"] += ",decap_en=0"
    switch.start(driver, "-a 0000:00:00.0")
    switch.vsctl("set Interface p0 options:n_rxq=3 options:dpdk-lsc-interrupt=true")
    switch.vsctl("del-port p1")
    switch.add_port("p1", driver)
    assert switch.daemon.output().count("devarg decap_en") == 2 * (driver == "pinion")
    for state in "down", "up":
        switch.lab.run(f"ip link set carrier0 {state}")
        switch.wait_for("p0", "link_state", state)
    ping = switch.lab.start(f"ping -ni 0.1 {ADDRESSES[1]}", host="host0")
    switch.daemon.wait_for(lambda: re.search(
        r"ipv4.*offloaded:partial", switch.appctl("dpctl/dump-flows -m")))
    switch.check_transfer(SIZE // 10)
    ping.kill()
    switch.stop()


def test_ovs_keeps_one_port_on_in_tree_mlx5(switch):
    switch.start("pinion", f"-a {CARDS[0]},mr_budget=4G -a {CARDS[1]},class=eth", ports=["p0"])
    switch.add_port("p1", "mlx5")
    switch.check_transfer(SIZE // 100)
    switch.stop()


def test_ovs_bridges_the_two_ports_of_a_connectx_3(tmp_path, hugepages):
    """They share a PCI address, so Open vSwitch's guide names them by MAC address."""
    devices = [f"class=eth,mac={card_address(port)}" for port in (0, 1)]
    with open_switch(tmp_path, devices, "--model", "cx3", "--cards", 1) as switch:
        switch.start("pinion")
        switch.check_transfer(SIZE // 10)
        switch.stop()
