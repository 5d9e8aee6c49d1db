# SPDX-License-Identifier: BSD-3-Clause
"""Which driver takes a card, and what a user is told when none does."""

import json
import re

import pytest

from harness import BUILD, CARDS, NO_HUGE, PLUGIN, run, simulate
from scenario import CPUS


def messages(output):
    return re.findall(r"net_pinion: \S+: (.*)", output)


def probe(devargs, prefix=()):
    return simulate([*prefix, "stdbuf", "-oL", "dpdk-testpmd", "--lcores", f"(0,1)@{CPUS}",
                     *NO_HUGE, "-d", PLUGIN, "-a", ",".join(filter(None, [CARDS[0], devargs])),
                     "--", "-i", "--total-num-mbufs", "8192"],
                    stdin="show port summary all\nquit\n")


def test_class_leaves_the_card_to_in_tree_mlx5():
    output = probe("class=eth")
    assert " mlx5_pci " in output
    assert messages(output) == [
        "class= leaves this device to in-tree mlx5. Remove it to select Pinion"]


@pytest.mark.parametrize("devargs, words", [
    ("mr_bakend=devx", "unknown devarg 'mr_bakend'. Pinion accepts mr_backend=verbs|devx"),
    ("mr_miss=maybe", "'maybe' for devarg mr_miss, which accepts copy or drop"),
])
def test_bad_devarg_fails_the_probe(devargs, words):
    output = probe(devargs)
    (message,) = messages(output)
    assert words in message and "Number of available ports: 0" in output


@pytest.mark.parametrize("prefix, words", [
    (["env", "SYSFS_PATH=/nonexistent"], "modprobe -a mlx5_ib ib_uverbs"),
    (["unshare", "--net"], "no network interface in this namespace"),
    (["setpriv", "--bounding-set", "-net_raw", "--inh-caps", "-net_raw"], "grant CAP_NET_RAW"),
], ids=["verbs-device", "interface", "privilege"])
def test_what_is_missing_gets_one_message(prefix, words):
    output = probe("", prefix)
    (message,) = messages(output)
    assert words in message and "Number of available ports: 0" in output


def test_pmdinfo():
    (info,) = (driver for driver in json.loads(run(
        ["/usr/bin/python3", "/usr/bin/dpdk-pmdinfo.py", BUILD / "drivers" / PLUGIN]))
        if driver["name"] == "net_pinion")
    connectx_3, newer = [0x1003, 0x1004, 0x1007], [0x1021, 0x1023, 0x1025]
    bluefield = [0xa2d2, 0xa2d3, 0xa2d6, 0xa2dc, 0xa2df]
    assert info["pci_ids"] == [
        {"vendor": "15b3", "device": f"{device:x}"}
        for device in [*connectx_3, *range(0x1013, 0x1020), *newer, *bluefield]]
    assert "mlx5_ib | mlx4_ib" in info["kmod"] and "mr_backend=verbs|devx" in info["params"]
