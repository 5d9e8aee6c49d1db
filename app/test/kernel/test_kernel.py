# SPDX-License-Identifier: BSD-3-Clause
"""The plugin on Debian's kernel, with no software card. The tests of this file share one boot."""

import re
import shlex

import pytest

from harness import BUILD, PLUGIN, TOP, simulate
from kernel.answers import ANSWERS, CARD_DIFFERS, answers_in, answers_of
from kernel.guest import WITHOUT_IPC_LOCK, Guest, GuestTestpmd
from scenario import command_for, named
from targets import each_run

MEMORY_RULES = BUILD / "app/test/kernel/memory-rules"
TWO_LCORES = "--lcores (0,1)@0"
# rxe0 faces rxe1, over IPv4. rxe2 faces rxe3, over IPv6 and with Ethernet's usual MTU.
SOFT_ROCE = """
modprobe -a veth crc32_generic rdma_rxe
echo 0 >/proc/sys/net/ipv6/conf/default/addr_gen_mode
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
ip -batch - <<END
link set lo up
link add v0 mtu 9000 type veth peer name v1 mtu 9000
link add v2 type veth peer name v3
address add 192.0.2.1/24 dev v0
address add 192.0.2.2/24 dev v1
link set v0 up
link set v1 up
link set v2 up
link set v3 up
END
for i in 0 1; do echo 1 >/proc/sys/net/ipv4/conf/v$i/accept_local; done
for i in 0 1 2 3; do rdma link add rxe$i type rxe netdev v$i; done
"""
REFUSALS = {
    "": "devarg ibdev is missing",
    ",ibdev=rxe9": "no verbs device is named rxe9",
    ",ibdev=rxe0,mr_backend=devx": "mr_backend=devx needs DevX",
    ",ibdev=rxe0,datapath=direct": "datapath=direct needs a ConnectX card",
}


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("guest"), ["--cards", 0])
    try:
        guest.set_up(SOFT_ROCE)
        yield guest
    finally:
        guest.launcher.kill()


@pytest.fixture
def guest(booted):
    yield booted
    booted.end_programs()


@pytest.fixture(scope="module")
def kernel_says(booted):
    return booted.run([MEMORY_RULES, "rxe0"], status=None)


@pytest.mark.slow
def test_no_question_is_left_out(kernel_says):
    assert answers_in(kernel_says).keys() == ANSWERS.keys(), kernel_says


@pytest.mark.slow
@pytest.mark.parametrize("question", ANSWERS)
def test_kernel_and_card_agree(booted, kernel_says, question, request):
    assert answers_in(kernel_says).get(question) == answers_of(booted.release)[question]

    if "hugepage" in question:
        request.getfixturevalue("hugepages")
    expected = CARD_DIFFERS.get(question, ANSWERS[question])
    # Where the kernel sends old bytes in silence, the card must refuse, and say why.
    stale = expected == "old bytes"
    output = simulate([MEMORY_RULES, "mlx5_0", question], cards=1, status=70 if stale else 0)
    assert answers_in(output) == {question: "send error" if stale else expected}
    assert ("stale key" in output) == stale


@pytest.fixture
def play(guest):
    """Never with the full repeat counts, which would take too long under emulation."""
    def play_in_guest(scenario, devices=("rxe0", "rxe1")):
        options = ["--loopback"] * (scenario.wire == "loop")
        for number, device in enumerate(devices):
            options += ["--device", f"net_pinion{number},ibdev={device}"]
        eal = ["-m", "128"] * ("fills-heap" in scenario.tags)
        output = guest.run([*WITHOUT_IPC_LOCK,
                            *command_for(scenario, eal=eal, options=options, cpus="0")])
        assert "driver: net_pinion\n" in output and "scenario passed" in output, output
        return output
    return play_in_guest


@each_run("kernel", "soft-roce")
def test_scenario(play, scenario, target):
    play(scenario)


@pytest.mark.slow
@pytest.mark.parametrize("devices, longest", [
    (("rxe0", "rxe1"), 4096), (("rxe0", "rxe0"), 4096), (("rxe2", "rxe3"), 1024),
], ids=["two-devices", "one-device", "ipv6-and-usual-mtu"])
def test_hub(play, devices, longest):
    output = play(named("hub"), devices)
    assert f"longest frame: {longest}\n" in output
    assert ("datagrams allow an MTU of only 1006" in output) == (longest == 1024)


@pytest.mark.slow
def test_a_refused_send_is_reported_once(play):
    output = play(named("credentials_change"))
    assert output.count("Tx queue 0 cannot post: Permission denied") == 1, output


def start_testpmd(guest, devices, eal="--no-huge -m 256", options="", through=""):
    ports = "".join(f" --vdev net_pinion{i},ibdev={device}" for i, device in enumerate(devices))
    return guest.start(f"{through} stdbuf -oL dpdk-testpmd {TWO_LCORES} {eal} --no-pci -d {PLUGIN}"
                       f"{ports} -- -i --no-mlockall --total-num-mbufs=4096 {options}".split(),
                       GuestTestpmd)


@pytest.mark.slow
def test_the_documented_commands(guest):
    page = (TOP / "doc/soft-roce.md").read_text()
    set_up, command = re.findall(r"```sh\n(.*?)```", page, re.S)
    # The module is loaded already, and there is one processor.
    guest.run(set_up.replace("modprobe rdma_rxe\n", ""))
    command = command.replace("-l 0,1", shlex.join(TWO_LCORES.split()))
    command = command.replace("dpdk-testpmd", "exec stdbuf -oL dpdk-testpmd")
    command = command.replace("=build/drivers", "=build/drivers:$LD_LIBRARY_PATH")
    testpmd = guest.start(f"cd {shlex.quote(str(TOP))}; echo process $$; {command}", GuestTestpmd)
    testpmd.type("start tx_first")
    testpmd.wait_for(lambda: min(testpmd.count("rx_good_packets", i) for i in (0, 1)) > 500)
    testpmd.type("stop")
    ports = [testpmd.counts(0), testpmd.counts(1)]
    assert not any(port["rx_errors"] + port["tx_errors"] + port["tx_copied_packets"]
                   for port in ports)
    status = guest.run(["cat", f"/proc/{testpmd.expect('process ([0-9]+)')[1]}/status"])
    pinned = int(re.search(r"VmPin:\s+(\d+) kB", status)[1]) * 1024
    assert pinned == sum(port["mr_pinned_bytes"] for port in ports) > 8 << 20
    testpmd.quit()
    guest.run("ip link delete try0; while rdma link | grep -q rxe_try; do sleep 0.1; done")


@pytest.mark.slow
def test_two_testpmds_and_proc_info(guest):
    receiver = start_testpmd(guest, ["rxe3"], "", "--max-pkt-len=1024 --forward-mode=rxonly")
    sender = start_testpmd(guest, ["rxe2"], "--in-memory", "--max-pkt-len=1024 "
                           "--forward-mode=rxonly --txpkts=600,400 --mp-alloc=xbuf")
    receiver.type("start")
    sender.type("start tx_first 8")
    receiver.wait_for(lambda: receiver.count("rx_good_bytes") == 256 * 1000)
    assert sender.count("rx_good_packets") == sender.count("tx_copied_packets") == 0
    assert "rx_good_packets: 256\n" in guest.run(
        f"dpdk-proc-info --no-pci -d {PLUGIN} -- --xstats")
    sender.quit()
    receiver.quit()


@pytest.mark.slow
def test_testpmd_with_no_capability_and_the_usual_lock_limit(guest):
    limited = "prlimit --memlock=8388608 setpriv --bounding-set=-all"
    testpmd = start_testpmd(guest, ["rxe0", "rxe0"], through=limited,
                            options="--total-num-mbufs=1025 --mbuf-size=1700 --rxd=128")
    testpmd.type("start tx_first")
    testpmd.wait_for(lambda: testpmd.count("rx_good_packets") > 100)
    testpmd.quit()

    assert re.search(r"cannot register \d{7,} bytes .*\(pool mb_pool_0\).*"
                     r"RLIMIT_MEMLOCK is 8388608 bytes",
                     start_testpmd(guest, ["rxe0"], through=limited).quit())


@pytest.fixture(scope="module")
def portless_testpmd(booted):
    """Returns what it printed for each attempt to attach a port."""
    testpmd = start_testpmd(booted, [])
    printed = {devargs: testpmd.type(f"port attach net_pinion0{devargs}") for devargs in REFUSALS}
    testpmd.quit()
    return printed


@pytest.mark.slow
@pytest.mark.parametrize("devargs", REFUSALS)
def test_a_refused_probe_says_why(portless_testpmd, devargs):
    assert REFUSALS[devargs] in portless_testpmd[devargs]
    assert "Failed to attach port" in portless_testpmd[devargs]
