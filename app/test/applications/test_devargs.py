# SPDX-License-Identifier: BSD-3-Clause
"""doc/devargs.md agrees with the driver, and with DPDK's guides to the in-tree drivers."""

import re

import pytest

from harness import CARDS, TOP
from lab import open_lab, unpack

PAGE = (TOP / "doc/devargs.md").read_text()
# These are not for a ConnectX-5's PCI address, or not by themselves.
ELSEWHERE = {"port": "ConnectX-3", "ibdev": "--vdev", "cmd_fd": "both", "pd_handle": "both"}


def table(heading):
    """Maps each key in the first column below a heading to the values in the second."""
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return {key: re.findall(r"`(.*?)`", values)
            for keys, values in re.findall(r"^\| (`.*?) \| (.*?) \|", section, re.M)
            for key in re.findall(r"`(\w+)`", keys)}


IN_EFFECT = table("Keys that take effect")
IGNORED = table("Keys that have no effect")
REFUSED = table("Keys that fail the probe")
# A bad value for one of these only gets a warning.
LENIENT = {"mprq_en", "mprq_log_stride_num", "mprq_log_stride_size", "mprq_max_memcpy_len",
           "rxqs_min_mprq", "rxq_pkt_pad_en", "sq_db_nc", "tx_db_nc", "lro_timeout_usec",
           "allow_duplicate_pattern"}
LISTED = [*IN_EFFECT, *IGNORED, *REFUSED]


@pytest.fixture(scope="module")
def attach(tmp_path_factory):
    """Probes a card with some devargs. Returns its driver, or None, and Pinion's messages."""
    with open_lab(tmp_path_factory.mktemp("devargs")) as lab:
        testpmd = lab.testpmd("pinion", CARDS[1:])

        def attach_card(devargs):
            output = testpmd.type(f"port attach {CARDS[0]},{devargs}")
            (driver,) = testpmd.drivers()[1:] or [None]
            if driver:
                testpmd.type("port detach 1")
            return driver, "\n".join(re.findall(r"net_pinion: \S+: (.*)", output))
        yield attach_card
        testpmd.quit()


def test_the_page_lists_each_key_of_the_driver_once():
    source = (TOP / "drivers/net/pinion/base/devargs.c").read_text()
    keys = {*re.findall(r'^\t\{"(\w+)", ', source, re.M),
            *re.findall(r'"(\w+)"', re.search(r"tuning_keys\[\] = (.*?);", source, re.S)[1]),
            *re.findall(r'strcmp\(key, "(\w+)"\)', source)}
    assert sorted(LISTED) == sorted(keys - {"driver"})


@pytest.mark.base_release
def test_the_page_lists_each_key_of_the_in_tree_guides():
    """Debian 13's package has no guides."""
    guides = unpack("dpdk-doc") / "share/doc/dpdk/guides/_sources"
    for guide in "nics/mlx5", "nics/mlx4", "platform/mlx5":
        keys = re.findall(r"``(\w+)`` parameter \[", (guides / f"{guide}.rst.txt").read_text())
        assert keys and set(keys) <= {*LISTED, "class"}


def test_each_listed_value_is_taken_in_silence(attach):
    for key, values in IN_EFFECT.items():
        assert values, key
        for value in values:
            driver, message = attach(f"{key}={value.upper()}")
            if key in ELSEWHERE:
                assert driver is None and f"devarg {key} " in message and ELSEWHERE[key] in message
            else:
                name = value if key == "driver_name" else "net_pinion"
                assert (key, driver, message) == (key, name, "")


def test_keys_without_effect_get_a_notice(attach):
    for key in IGNORED:
        assert attach(f"{key}=1") == (
            "net_pinion", f"devarg {key} is in-tree mlx5's, and has no effect")


def test_missing_functions_fail_the_probe_by_name(attach):
    for key, harmless in REFUSED.items():
        driver, message = attach(f"{key}=1")
        assert driver is None and message.startswith(f"devarg {key} asks for ")
        assert attach(f"{key}=0")[0] == ("net_pinion" if harmless == ["0"] else None), key


def test_slips_are_named(attach, long_run):
    for key in [key for key in LISTED if key not in ELSEWHERE][::1 if long_run else 5]:
        value = IN_EFFECT.get(key, ["0"])[0]
        for slip in f"{key}=", f"{key}={value},{key}={value}":
            driver, message = attach(slip)
            assert driver is None and f"devarg {key} " in message.splitlines()[-1], slip
        for value in ["9" * 20, *["-1"] * (key != "tx_skew")]:
            driver, message = attach(f"{key}={value}")
            assert (driver is None) == (key not in {*IGNORED, *LENIENT}), key
            assert re.match(f"bad value '{value}' for devarg {key},|devarg {key} asks", message)


def test_vf_nl_en_0_leaves_the_kernel_interface_alone(tmp_path):
    with open_lab(tmp_path) as lab:
        testpmd = lab.testpmd("pinion", [f"{CARDS[0]},vf_nl_en=0", CARDS[1]])
        assert " promiscuity 0 " in lab.run("ip -d link show cx0")
        assert " promiscuity 0 " not in lab.run("ip -d link show cx1")
        testpmd.quit()
