# SPDX-License-Identifier: BSD-3-Clause
"""Programs that we did not write, unmodified."""

import os
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, CARDS, NO_HUGE, SIM, environment, run, simulate

FRAME = 300
# Asks for statistics until enough has been forwarded, as no fixed time suits a busy machine.
TESTPMD_SCRIPT = """
log=$RUNTIME_DIRECTORY/log
{
    echo 'set txpkts %d'
    echo 'start tx_first'
    for attempt in $(seq 300); do
        echo 'show port stats 1'
        sleep 0.1
        grep -qE 'RX-packets: [0-9]{6}|Invalid port' "$log" && break
    done
    echo stop
    echo 'show port stats 1'
    echo quit
} | stdbuf -oL dpdk-testpmd "$@" > "$log" 2>&1
status=$?
cat "$log"
exit $status
""" % FRAME


def forwarding(devargs="", memory=NO_HUGE, options=()):
    cards = [word for card in CARDS for word in ("-a", ",".join(filter(None, [card, devargs])))]
    return ["sh", "-c", TESTPMD_SCRIPT, "testpmd", "-l", "0,1", *memory, *cards, "--",
            "-i", "--total-num-mbufs=16384", *options]


def check_forwarded(output):
    readings = re.findall(r"RX-packets: (\d+) +RX-missed: (\d+) +RX-bytes: +(\d+)", output)
    assert readings, output[:3000]
    packets, missed, size = map(int, readings[-1])
    assert packets >= 100000 and missed == 0 and size == packets * FRAME, output[-3000:]
    assert not re.search(r"(-errors|-dropped): +[1-9]", output), output[-3000:]


def test_ibv_devinfo():
    output = simulate(["ibv_devinfo"], cards=3)
    assert sorted(re.findall(r"hca_id:\s+(\S+)", output)) == ["mlx5_0", "mlx5_1", "mlx5_2"]
    assert output.count("PORT_ACTIVE") == output.count("Ethernet") == 3


@pytest.mark.sampled
@pytest.mark.parametrize("wire, devargs", [
    ("loop", ""),
    ("pair", ""),
    ("loop", "dv_flow_en=0"),
    ("pair", "txqs_min_inline=0,txq_inline_mpw=400,rx_vec_en=0"),
    ("loop", "txq_mpw_en=0,rxq_cqe_comp_en=0"),
    ("pair", "dv_flow_en=0,txq_mpw_en=0,txqs_min_inline=0,rx_vec_en=0"),
])
def test_testpmd_forwards(wire, devargs):
    check_forwarded(simulate(forwarding(devargs), wire=wire))


@pytest.mark.slow
@pytest.mark.parametrize("devargs", ["", "dv_flow_en=0"])
def test_testpmd_spreads_flows(devargs):
    options = ["--rxq=4", "--txq=4", "--rxd=512", "--txonly-multi-flow"]
    output = simulate(forwarding(devargs, options=options), wire="pair")
    check_forwarded(output)
    queues = re.findall(r"RX Port= 1/Queue= (\d).*\n +RX-packets: [1-9]", output)
    assert queues == ["0", "1", "2", "3"]


@pytest.mark.slow
# The in-tree driver asks for compression without looking at the capability.
@pytest.mark.parametrize("without, devargs", [
    ("devx", ""),
    ("header-by-pointer", ""),
    ("empw,cqe-compression,header-by-pointer", "rxq_cqe_comp_en=0"),
])
def test_testpmd_on_a_lesser_card(without, devargs):
    check_forwarded(simulate(forwarding(devargs), without=without))


@pytest.mark.parametrize("without, sign", [
    ("checksum", "RAW_IP_CSUM"), ("tso", "max_tso:\\s+262144"), ("vlan-strip", "C-VLAN stripping"),
    ("keep-fcs", "Scatter FCS"), ("promiscuous", "vendor_part_id:\\s+4119"),
])
def test_ibv_devinfo_shows_what_is_withheld(without, sign):
    assert re.search(sign, simulate(["ibv_devinfo", "-v"]))
    assert not re.search(sign, simulate(["ibv_devinfo", "-v"], without=without))


@pytest.mark.slow
# The in-tree vector Rx does not reliably recover: it waits on a completion that it has consumed.
@pytest.mark.parametrize("devargs", ["rx_vec_en=0", "rx_vec_en=0,dv_flow_en=0"])
@pytest.mark.parametrize("direction", ["rx", "tx"])
def test_testpmd_recovers_from_an_error(direction, devargs):
    command = forwarding(devargs, options=["--forward-mode=flowgen"])
    output = simulate(["sh", "-c", '"$@" && ls /var/log', "sh", *command],
                      env=environment(LD_PRELOAD=str(BUILD / "app/test/card/libcard-upset.so"),
                                      FAIL_DESCRIPTOR=direction))
    assert re.search(r"RX-packets: \d{6}", output), output[-3000:]
    assert f"dpdk_mlx5_port_1_{direction}q_0" in output, "the driver dumped no error"


@pytest.mark.slow
@pytest.mark.parametrize("memory", [["--in-memory"], []], ids=["in-memory", "hugetlbfs"])
def test_testpmd_on_hugepages(memory, hugepages):
    check_forwarded(simulate(forwarding(memory=memory)))


@pytest.mark.slow
def test_testpmd_as_an_ordinary_user():
    with tempfile.TemporaryDirectory(prefix="with space ") as folder:
        os.chmod(folder, 0o755)
        for file in (SIM, SIM.with_name("libpinion-sim.so")):
            shutil.copy(file, folder)
        user = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        check_forwarded(run([Path(folder, SIM.name), "--", *forwarding()], cwd=folder, **user))


@pytest.mark.slow
def test_raw_ethernet_bw_between_processes():
    def perftest(role, card, seconds):
        return shlex.join(["raw_ethernet_bw", role, "-d", f"mlx5_{card}", "-F", "-s", "256",
                           "-B", f"02:70:69:6e:00:0{card}", "-E", f"02:70:69:6e:00:0{1 - card}",
                           "-D", seconds, "-f", "1"])

    # The server's clock starts with its first frame, and the client is ended with the run.
    output = simulate(["sh", "-c", f"{perftest('--client', 0, '100')} > /dev/null &"
                                   f"{perftest('--server', 1, '3')}"], wire="pair")
    assert int(re.search(r"^ 256 +(\d+)", output, re.MULTILINE)[1]) > 1000, output


@pytest.mark.long
def test_pmd_perf_autotest():
    output = simulate(["dpdk-test", "-l", "0,1", *NO_HUGE, "-a", CARDS[0]], cards=1,
                      stdin="pmd_perf_autotest\nquit\n", timeout=240)
    assert "Test OK" in output, output[-3000:]
