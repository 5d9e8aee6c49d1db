# SPDX-License-Identifier: BSD-3-Clause
"""devtools/test --device, with a software card in the place of a real one."""

import json
import os
import pty
import re
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import BUILD, CARDS, SIM, TOP, environment, run, simulate
from lab import open_lab
from scenario import tagged

SELF_TEST = [TOP / "devtools/test", "--rounds", "1", "--device"]
# Broadcasts, and frames for the port's own address, as on a live network.
STRANGER = """
import socket, time
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind(("wire0", 0))
while True:
    for destination in "ffffffffffff", "0270696e0000":
        wire.send(bytes.fromhex(destination + "0200000000ee" "88b5") + bytes(100))
    time.sleep(0.03)
"""

pytestmark = pytest.mark.usefixtures("hugepages")


def settings(lab):
    return [(link["ifname"], link["mtu"], link["address"], link["promiscuity"],
             set(link["flags"]) & {"UP", "PROMISC", "ALLMULTI"})
            for link in json.loads(lab.run("ip -j -d link"))]


@contextmanager
def port_in_use(folder):
    """No frame comes back by its wire. Its unusual settings must be the same afterwards."""
    with open_lab(folder, "--cards", "1", "--wire", "kernel") as lab:
        lab.run(["sh", "-ec", """
            ip link set cx0 mtu 4000 down
            ip address add 192.0.2.7/24 dev cx0
            ip link add upper link cx0 mtu 3000 type macvlan"""])
        before = settings(lab)
        yield lab
        assert settings(lab) == before


def self_test(folder, *options, device=CARDS[0], **card):
    """Returns what it printed, and its report."""
    output = simulate([*SELF_TEST, device, *options], cwd=folder, **card)
    report, = folder.iterdir()
    assert f"The report is {report}\n" in output
    return output, report.read_text()


@pytest.mark.slow
def test_whole_run_among_strangers(tmp_path):
    path = tmp_path / "report"
    with port_in_use(tmp_path) as lab:
        lab.start(["/usr/bin/python3", "-c", STRANGER])
        program = lab.start([*SELF_TEST, CARDS[0], "--report", path])
        program.process.wait(900)
        output = program.finish()
        (wire,) = json.loads(lab.run("ip -j -s link show wire0"))
        assert wire["stats64"]["rx"]["packets"] == 0
    report = path.read_text()

    assert re.match(rf"The self-test will take over {CARDS[0]} \(cx0\).*\n.* 192.0.2.7 ", output)
    passed = re.findall(r"^passed  (\S+)$", report, re.M)
    assert {name.split("-")[0] for name in passed} >= {
        *(scenario.name for scenario in tagged("real-card")), "benchmark"}
    assert {"every_length-devx", "chains-inline", "chains-verbs", "tso"} <= set(passed)
    for text in output, report:
        assert text.endswith(f"\n{len(passed)} passed, 0 failed\n")
        assert "In-tree mlx5" in text and "The card is software" in text
        assert len(re.findall(r"^(Rx|Tx|Forwarding)( +[\d,]+\.\d+){3}$", text, re.M)) == 3
    facts = dict(re.findall(r"^([\w -]+): +(.*)$", report, re.M))
    assert facts["Card"].startswith("0x15b3:0x1017")
    assert facts["Firmware"] == re.search(r"fw_ver:\s+(\S+)", simulate(["ibv_devinfo"]))[1]
    assert facts["Kernel"].startswith(os.uname().release)
    assert facts["Pinion"].startswith((TOP / "VERSION").read_text().strip())
    assert facts["DPDK"] == run(["pkg-config", "--modversion", "libdpdk"]).strip()
    assert re.fullmatch(r"\d\d\.\d+", facts["rdma-core"])
    assert int(facts["Strangers"].split()[0]) > 0
    assert "192.0.2.7" not in report


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP], ids=lambda each: each.name)
def test_an_interrupted_run_restores_and_reports(tmp_path, ending):
    path = tmp_path / "report"
    with port_in_use(tmp_path) as lab:
        before = settings(lab)
        program = lab.start(["env", "--default-signal", *SELF_TEST, CARDS[0], "--report", path])
        program.expect("passed  a_frame_comes_back")
        assert settings(lab) != before
        children = f"/proc/{program.process.pid}/task/{program.process.pid}/children"
        child = program.wait_for(lambda: open(children).read().split())[0]
        program.process.send_signal(ending)
        assert program.finish(status=128 + ending).endswith(" passed, 1 failed\n")
        assert not os.path.exists(f"/proc/{child}")
    assert "FAILED  self-test: it was interrupted" in path.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name, words", [("chains-send", "FAILED at"), ("benchmark-tx", " lost")])
def test_a_failure_is_in_the_report_with_its_output(tmp_path, name, words):
    upset = environment(LD_PRELOAD=str(BUILD / "app/test/card/libcard-upset.so"),
                        FAIL_DESCRIPTOR="tx")
    output, report = self_test(tmp_path, "--plug", "-k", name, status=1, env=upset)
    assert output.endswith("1 passed, 1 failed\n")
    assert re.search(rf"Output of {name}:\n\$ .*{CARDS[0]}.*\n(.+\n)*.*{words}", report), report


@pytest.mark.slow
@pytest.mark.parametrize("lacking, remark", [("devx", "lacks DevX"), ("tso", "lacks tx:TCP_TSO")])
def test_a_lesser_card_passes_without_those_tests(tmp_path, lacking, remark):
    output, _ = self_test(tmp_path, "-k", lacking, without=lacking)
    assert remark in output and output.endswith("1 passed, 0 failed\n")


@pytest.mark.slow
def test_a_missing_plug_is_named(tmp_path):
    output, report = self_test(tmp_path, "--plug", wire="pair", status=1)
    assert "No frame came back through the plug" in output and "No other test ran" in report
    assert output.endswith("0 passed, 1 failed\n")


@pytest.mark.slow
def test_a_connectx3_is_told_to_use_a_plug(tmp_path):
    output, _ = self_test(tmp_path, model="cx3", wire="pair", status=1)
    assert "Put a loopback plug into it, and add --plug" in output


@pytest.mark.sampled
@pytest.mark.parametrize("word", ["every_length", "benchmark-forward"])
def test_second_port_of_a_connectx3_with_a_plug(tmp_path, word):
    _, report = self_test(tmp_path, "--plug", "-k", word, device=CARDS[0] + ",port=1", model="cx3")
    assert f"{CARDS[0]},port=1 (mlx4_0, cx2)" in report and f"passed  {word}\n" in report
    if "benchmark" in word:
        assert re.search(r"In-tree mlx4 +Ratio\nForwarding( +[\d,]+\.\d+){3}\n", report), report


def test_on_a_terminal_it_asks_first(tmp_path):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\n")
    done = subprocess.run([SIM, "--", *SELF_TEST, CARDS[0]], stdin=terminal, cwd=tmp_path,
                          capture_output=True, text=True, timeout=120)
    os.close(keyboard)
    os.close(terminal)
    assert "Go on? [y/N]" in done.stdout and "the port was left alone" in done.stderr
    assert done.returncode == 2 and not any(tmp_path.iterdir())


CARD = '"$SYSFS_PCI_DEVICES"/' + CARDS[0]


@pytest.mark.sampled
@pytest.mark.parametrize("before, arguments, message", [
    ("", [], "--device: expected one argument"),
    ("", ["cx0"], "'cx0' is no PCI address"),
    ("", ["f7:00.0"], f"there is no PCI device 0000:f7:00.0. ConnectX devices here: {CARDS[0]}"),
    ("", [CARDS[0] + ",port=1"], "only a ConnectX-3 takes port="),
    ("", [CARDS[0], "--device", CARDS[1]], "one --device at a time"),
    ("", [CARDS[0], "--suite", "unit"], "unrecognized arguments: --suite"),
    ("", [CARDS[0], "--rounds", "0"], "'0' is no number from 1"),
    ("", [CARDS[0], "-k", "nothing"], "no test has 'nothing' in its name"),
    ("", [CARDS[0], "--report", "no/folder"], "cannot write the report no/folder"),
    (f"echo 0x8086 >{CARD}/vendor", CARDS[:1], "is no ConnectX: its vendor is 0x8086"),
    (f"ln -sfn ../vfio-pci {CARD}/driver", CARDS[:1], "is bound to vfio-pci"),
    (f"rm -r {CARD}/infiniband", CARDS[:1], "Run: modprobe -a mlx5_ib ib_uverbs"),
    (f"rm -r {CARD}/net", CARDS[:1], "has no Ethernet interface"),
    ("ip link add br0 type bridge; ip link set cx0 master br0", CARDS[:1], "cx0 is part of br0"),
], ids=lambda value: value.split(":")[0][:24] if isinstance(value, str) else "")
def test_refusals(tmp_path, before, arguments, message):
    output = simulate(["sh", "-ec", f'{before}\nexec "$@"', "sh", *SELF_TEST, *arguments],
                      cwd=tmp_path, status=2)
    assert message in output and "take over" not in output and "Traceback" not in output
    assert not any(tmp_path.iterdir())
