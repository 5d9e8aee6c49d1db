# SPDX-License-Identifier: BSD-3-Clause
"""The hosts that users have, on Linux's own mlx5 drivers. Each guest serves several tests."""

import pytest

import manual
from doctor import DOCTOR, FAULTY_HOST, errors_in, findings_in
from harness import BUILD, CARDS
from kernel.guest import AWAIT_CARD, BUSYBOX, PRELOADED
from lab import card_address
from scenario import named

pytestmark = pytest.mark.slow

SECOND_FUNCTION = "0000:f0:00.1"
# Linux's far end of each wire is in a namespace of its own, as 10.0.<wire>.2.
FAR_ENDS = """
for i in 0 1; do
    [ ! -e /run/netns/far$i ] || continue
    ip netns add far$i
    ip link set wire$i netns far$i
    ip -n far$i link set wire$i addrgenmode none
    ip -n far$i address add 10.0.$i.2/24 dev wire$i
    ip -n far$i link set wire$i up
done
"""
# Usage: sh -ec CONTAINER container COMMAND...
CONTAINER = """
mount -t sysfs -o ro sysfs /sys
for folder in firmware kernel/debug devices/virtual; do mount -t tmpfs tmpfs /sys/$folder; done
exec setpriv --bounding-set=-all,+net_raw,+ipc_lock "$@"
"""


@pytest.fixture
def wired(linux):
    guest = linux("--dual-port", wire="kernel")
    guest.run(FAR_ENDS)
    return guest


def ping(guest, wire, address):
    """Asks until one answer comes, as links take their time."""
    guest.run(f"until ip netns exec far{wire} {BUSYBOX} ping -c 1 -W 1 -s 1400 {address}; do "
              "sleep 0.1; done")


def answering(guest, *options):
    testpmd = guest.testpmd([CARDS[0]], ["--forward-mode=icmpecho", *options])
    testpmd.type("start")
    return testpmd


def circulating(guest, **how):
    testpmd = guest.testpmd([CARDS[0]], ["--txpkts=1200"], **how)
    testpmd.type("start tx_first")
    keeps_receiving(testpmd)
    return testpmd


def keeps_receiving(testpmd):
    goal = testpmd.count("rx_good_packets") + 100
    testpmd.wait_for(lambda: testpmd.count("rx_good_packets") > goal)


def circulates_again(testpmd):
    testpmd.type("stop\nstart tx_first")
    keeps_receiving(testpmd)


def wait_for_link(testpmd, state):
    testpmd.wait_for(lambda: f"Link status: {state}" in testpmd.type("show port info 0"))


def quit_without_errors(testpmd):
    counts = testpmd.counts()
    assert counts["rx_errors"] == counts["tx_errors"] == 0, counts
    testpmd.quit()


def examine(guest, address=CARDS[0], through=(), status=0):
    return findings_in(guest.run([*through, DOCTOR, "--json", address], status))


def test_the_doctor_finds_what_keeps_a_port_from_linux(linux):
    guest = linux()
    assert not errors_in(examine(guest))
    private = "mount -t tmpfs tmpfs /dev/infiniband"
    for script, errors in [
        (f'{private}; exec "$@"', {"node-missing"}),
        (f'{private}; mknod -m 0 /dev/infiniband/uverbs0 c 231 192; '
         'exec setpriv --bounding-set=-dac_override "$@"', {"node-forbidden"}),
        ('exec setpriv --bounding-set=-net_raw "$@"', {"net-raw-missing", "queues-forbidden"}),
        ('ulimit -l 0; exec setpriv --bounding-set=-ipc_lock "$@"',
         {"lock-limit-tiny", "queues-refused"}),
        # A rootless container has every capability, and the kernel counts none of them here.
        ('exec unshare --map-root-user --net "$@"', {"queues-forbidden", "interface-missing"}),
    ]:
        through = ["unshare", "--mount", "sh", "-ec", script, "sh"]
        assert errors_in(examine(guest, through=through, status=1)) == errors


def test_in_tree_mlx5_forwards(linux):
    circulating(linux(), driver="mlx5").quit()


def test_link_and_mtu_change_under_traffic(linux):
    guest = linux()
    testpmd = circulating(guest)
    guest.run("ip link set cx0 mtu 4000")
    wait_for_link(testpmd, "up")
    circulates_again(testpmd)
    # The port's frames are now too long for the card to receive.
    guest.run("ip link set cx0 mtu 1000")
    testpmd.wait_for(lambda: testpmd.count("rx_good_packets") == testpmd.count("rx_good_packets"))
    guest.run("ip link set cx0 mtu 1500")
    wait_for_link(testpmd, "up")
    circulates_again(testpmd)
    for down, up in [("pinion-sim-control pull-cable 0", "pinion-sim-control plug-cable 0"),
                     ("ip link set cx0 down", "ip link set cx0 up")]:
        before = len(testpmd.output())
        guest.run(down)
        wait_for_link(testpmd, "down")
        testpmd.wait_for(lambda: "link state change event" in testpmd.output()[before:])
        guest.run(up)
        wait_for_link(testpmd, "up")
        circulates_again(testpmd)
    quit_without_errors(testpmd)


def test_container(linux):
    guest = linux()
    guest.run("ip netns add box; ip link set cx0 netns box; "
              "ip -n box link set cx0 addrgenmode none; ip -n box link set cx0 up")
    try:
        inside = ["nsenter", "--net=/run/netns/box", "unshare", "--mount", "sh", "-ec", CONTAINER,
                  "box"]
        assert errors_in(examine(guest, status=1)) == {"interface-missing"}
        assert "net-admin-missing" in examine(guest, through=inside)
        testpmd = circulating(guest, through=inside)
        assert "net_pinion:" not in testpmd.output()
        assert "grant CAP_NET_ADMIN" in testpmd.type("stop\nport stop 0\nport config mtu 0 2000")
        quit_without_errors(testpmd)
    finally:
        guest.end_programs()
        guest.run("ip -n box link set cx0 netns 1; ip netns delete box; ip link set cx0 up")


@pytest.mark.parametrize("loss, recovery", [
    ("pinion-sim-control fail-firmware 0", ""),
    (f"echo 1 >/sys/bus/pci/devices/{CARDS[0]}/remove", "echo 1 >/sys/bus/pci/rescan"),
], ids=["firmware-failure", "removal"])
def test_the_function_is_lost_under_traffic_and_comes_back(linux, loss, recovery):
    guest = linux()
    testpmd = circulating(guest)
    guest.run(loss)
    testpmd.expect("the card was removed or reset")
    testpmd.expect("Device is detached")
    guest.run(f"{AWAIT_CARD}{recovery}\nawait_card")
    assert "is attached" in testpmd.type(f"stop\nport attach {CARDS[0]}\nport start all")
    wait_for_link(testpmd, "up")
    circulates_again(testpmd)
    quit_without_errors(testpmd)


@pytest.mark.base_release
@pytest.mark.parametrize("page", manual.PAGES_FOR_LINUX)
def test_the_manual(wired, tmp_path, page):
    try:
        manual.Reader(wired, tmp_path, peer="far0").follow(page)
    except AssertionError:
        # A page that was left halfway may have moved the interface.
        wired.launcher.kill()
        raise


def test_the_kernel_keeps_its_traffic_beside_an_isolated_port(wired):
    wired.run("ip address add 10.0.0.1/24 dev cx0; "
              f"ip -n far0 neighbour replace 10.0.0.9 lladdr {card_address(0)} dev wire0")
    testpmd = answering(wired, "--flow-isolate-all")
    assert "created" in testpmd.type("flow create 0 ingress pattern eth / ipv4 dst is 10.0.0.9 / "
                                     "end actions queue index 0 / end")
    ping(wired, 0, "10.0.0.1")
    assert testpmd.count("rx_good_packets") == 0
    ping(wired, 0, "10.0.0.9")
    assert testpmd.count("tx_good_packets") > 0
    ping(wired, 0, "10.0.0.1")
    quit_without_errors(testpmd)
    wired.run("ip address flush dev cx0")


@pytest.mark.parametrize("metadata", ["true", pytest.param("false", marks=pytest.mark.long)])
def test_switchdev_mode(wired, metadata):
    """The switch marks the wire's frames in a register, or else leaves rules to name its vport."""
    function = f"pci/{CARDS[0]}"
    wired.run(f"""
        devlink dev param set {function} name esw_port_metadata value {metadata} cmode runtime
        devlink dev eswitch set {function} mode switchdev
        sh /run/pinion-sim/init interfaces""")
    try:
        assert wired.run(f"ls /sys/bus/pci/devices/{CARDS[0]}/infiniband/*/ports").split() == [
            "1", "2"]
        assert examine(wired)["switchdev"]["level"] == "note"
        old_kernel = ["env", "FAULT=vports", f"LD_PRELOAD={FAULTY_HOST}"]
        assert errors_in(examine(wired, through=old_kernel, status=1)) == {"switchdev-no-uplink"}
        testpmd = answering(wired)
        assert card_address(0) in testpmd.type("show port summary all").lower()
        ping(wired, 0, "10.0.0.7")
        # Only a matcher can express this rule, and Pinion itself must confine it to the uplink.
        assert "created" in testpmd.type("flow create 0 ingress pattern eth / ipv4 ttl is 9 / end "
                                         "actions drop / end")
        wired.run(f"ip netns exec far0 {BUSYBOX} ping -c 1 -W 1 -t 9 10.0.0.7", status=1)
        ping(wired, 0, "10.0.0.7")
        quit_without_errors(testpmd)
    finally:
        wired.end_programs()
        wired.run(f"devlink dev eswitch set {function} mode legacy\n"
                  "sh /run/pinion-sim/init interfaces")


def test_bond(wired):
    wired.run("""
        modprobe bonding max_bonds=0
        ip link add team type bond mode active-backup miimon 100
        for i in 0 1; do ip link set cx$i down; ip link set cx$i master team; done
        ip link set team up
        until [ -d /sys/class/infiniband/mlx5_bond_0 ]; do sleep 0.2; done
        ip link set team type bond active_slave cx0""")
    try:
        assert "bond team" in examine(wired)["bond"]["message"]
        assert CARDS[0] in examine(wired, SECOND_FUNCTION, status=1)["bond-member"]["cure"]
        testpmd = answering(wired)
        ping(wired, 0, "10.0.0.7")
        wired.run("pinion-sim-control pull-cable 0")
        ping(wired, 1, "10.0.1.7")
        # The card's counters are those of both members.
        assert testpmd.count("rx_phy_packets") >= testpmd.count("rx_good_packets") > 1
        # The link is the bond's, and not that of the function's own interface.
        assert "Link status: up" in testpmd.type("show port info 0")
        wired.run("pinion-sim-control pull-cable 1")
        wait_for_link(testpmd, "down")
        wired.run("pinion-sim-control plug-cable 0")
        ping(wired, 0, "10.0.0.7")
        refusal = testpmd.type(f"stop\nport attach {SECOND_FUNCTION}")
        assert f"bond team, whose verbs device mlx5_bond_0 belongs to {CARDS[0]}" in refusal
        assert "modprobe" not in refusal
        testpmd.type("port stop 0\nport config mtu 0 2000\nport start 0")
        assert wired.run("cat /sys/class/net/cx[01]/mtu").split() == ["2000", "2000"]
        quit_without_errors(testpmd)
    finally:
        # Its functions have changed their verbs devices, so no later test should get this guest.
        wired.launcher.kill()


def test_virtual_function(linux):
    guest = linux(without="promiscuous")
    assert guest.run(f"cat /sys/bus/pci/devices/{CARDS[0]}/device") == "0x1018\n"
    guest.play(named("virtual_function_gets_its_addresses"))
    guest.play(named("every_length"), options=["--plug"])


def test_an_unknown_firmware_command_fails_the_run(linux):
    """It ends its guest, so it takes that of the test before."""
    guest = linux(without="promiscuous")
    guest.start([*PRELOADED, BUILD / "app/test/kernel/verbs-calls", "unknown_command"])
    guest.launcher.expect(f"violation: {CARDS[0]} firmware: command 0x822 is unknown")
    guest.launcher.finish(status=70)
