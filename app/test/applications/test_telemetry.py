# SPDX-License-Identifier: BSD-3-Clause
"""Debian's dpdk-telemetry.py against testpmd."""

import json

import pytest

from harness import CARDS, TOP
from lab import open_lab
from scenario import command_for, named


def answers(lab, *commands):
    output = lab.run("/usr/bin/python3 /usr/bin/dpdk-telemetry.py", stdin="\n".join(commands))
    return [answer for line in output.splitlines() for answer in json.loads(line).values()]


def telemetry(lab, command):
    (answer,) = answers(lab, command)
    return answer


@pytest.mark.slow
def test_telemetry_follows_a_forwarding_port(tmp_path, driver):
    with open_lab(tmp_path) as lab:
        testpmd = lab.testpmd(driver, CARDS)
        testpmd.type("start tx_first")
        ports, link, info, before = answers(
            lab, "/ethdev/list", "/ethdev/link_status,1", "/ethdev/info,1", "/ethdev/stats,1")
        assert ports == [0, 1]
        assert link == {"status": "UP", "speed": 10000, "duplex": "full-duplex"}
        assert (info["name"], info["mac_addr"], info["dev_started"]) == (
            CARDS[1], "02:70:69:6E:00:01", 1)
        testpmd.wait_for(lambda: telemetry(lab, "/ethdev/stats,1")["ipackets"] > before["ipackets"])
        testpmd.type("stop")
        assert telemetry(lab, "/ethdev/xstats,1") == testpmd.counts(1)
        testpmd.quit()


def test_telemetry_lists_the_regions(tmp_path):
    with open_lab(tmp_path) as lab:
        testpmd = lab.testpmd("pinion", [f"{CARDS[0]},mr_budget=1G"], ["--txq=70", "--txd=64"])
        first = telemetry(lab, "/pinion/mr,0")
        rest = telemetry(lab, f"/pinion/mr,0,{first['next']}")
        regions = [*first["regions"].values(), *rest["regions"].values()]
        assert "next" not in rest
        assert len(regions) == first["count"] == testpmd.count("mr_count") == 71
        assert first["pinned_bytes"] == testpmd.count("mr_pinned_bytes")
        assert (first["backend"], first["budget"], first["misses"], first["failures"]) == (
            "verbs", 1 << 30, 0, 0)
        assert len({region["lkey"] for region in regions}) == 71
        (pool,) = (region for region in regions if region["owner"] == "pool")
        assert (pool["name"], pool["users"]) == ("mb_pool_0", 2)
        assert pool["length"] > 8192 * 2176 and int(pool["start"], 16) % 4096 == 0
        bad = [f"/pinion/mr{parameters}" for parameters in ("", ",1", ",x", ",0,", ",-1", ",65536")]
        assert answers(lab, *bad) == [None] * len(bad)
        testpmd.quit()


def test_telemetry_lists_a_dmabuf(tmp_path):
    command = [word for word in command_for(named("map_and_unmap")._replace(
        program="ports/pinion-api", name="hold_a_dmabuf")) if word != "--no-telemetry"]
    with open_lab(tmp_path) as lab:
        program = lab.start(command)
        address = program.expect(r"mapped at (\w+)\n")[1]
        (region,) = (region for region in telemetry(lab, "/pinion/mr,0")["regions"].values()
                     if region["owner"] == "dmabuf")
        assert (region["start"], region["length"], region["access"]) == (address, 1 << 20, 1)
        program.finish("\n")


def test_telemetry_gives_the_version_and_the_dump(tmp_path):
    version = (TOP / "VERSION").read_text().strip()
    with open_lab(tmp_path) as lab:
        testpmd = lab.testpmd("pinion", CARDS[:1])
        assert telemetry(lab, "/pinion/version") == {"version": version}
        assert f"Pinion {version}\\nConnectX-5" in json.dumps(telemetry(lab, "/ethdev/dump_priv,0"))
        testpmd.quit()
