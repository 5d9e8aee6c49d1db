# SPDX-License-Identifier: BSD-3-Clause
"""Suricata is an IPS between two network namespaces, with two queues on each card.

It is the one of Debian's backports, unless PINION_SURICATA names another program.
"""

import json
import os
from pathlib import Path

import pytest

from harness import CARDS, PLUGIN
from lab import open_lab, unpack

pytestmark = [pytest.mark.slow, pytest.mark.base_release]

# Installing the first would enable a system service, so they are only unpacked.
PACKAGES = ("suricata libhtp2 libevent-2.1-7 libevent-pthreads-2.1-7 libhiredis0.14 libhyperscan5 "
            "libjansson4 libluajit-5.1-2 libmagic1 libmaxminddb0 libnet1 libnetfilter-log1 "
            "libnetfilter-queue1 libnfnetlink0 libyaml-0-2").split()
QUEUES = 2
SERVERS = [f"10.0.0.{host}" for host in range(2, 10)]
RULES = """
drop icmp any any -> any any (msg:"long ping"; itype:8; dsize:>1000; sid:1;)
alert tcp any any -> any 5001 (msg:"connection"; flow:to_server; flags:S,12; sid:2;)
"""


def configure(folder, driver):
    """JSON is YAML too."""
    devargs = ",driver_name=mlx5_pci" * (driver == "pinion")
    settings = {
        "default-log-dir": str(folder),
        "outputs": [{"eve-log": {"enabled": True, "filename": "eve.json",
                                 "types": ["alert", {"stats": {"threads": True}}]}}],
        "logging": {"outputs": [{"console": {"enabled": True}}]},
        "stats": {"enabled": True, "interval": 1},
        **{key: os.devnull
           for key in ("classification-file", "reference-config-file", "threshold-file")},
        "mpm-algo": "ac", "spm-algo": "bm",
        "threading": {"set-cpu-affinity": True, "cpu-affinity": [
            {"management-cpu-set": {"cpu": ["0-1"]}},
            {"worker-cpu-set": {"cpu": [f"0-{2 * QUEUES - 1}"], "mode": "balanced"}}]},
        "dpdk": {
            "eal-params": {"no-huge": "", "m": 512, "l": min(os.sched_getaffinity(0)),
                           "a": [card + devargs for card in CARDS],
                           **({"d": PLUGIN} if driver == "pinion" else {})},
            "interfaces": [
                {"interface": card, "copy-iface": peer, "copy-mode": "ips", "threads": QUEUES,
                 "interrupt-mode": True, "promisc": True, "multicast": True, "mtu": 1500,
                 "checksum-checks": True, "checksum-checks-offload": True,
                 "mempool-size": 16383, "mempool-cache-size": 127,
                 "rx-descriptors": 1024, "tx-descriptors": 1024}
                for card, peer in zip(CARDS, reversed(CARDS))]},
    }
    (folder / "suricata.yaml").write_text(f"%YAML 1.1\n---\n{json.dumps(settings, indent=1)}\n")
    (folder / "rules").write_text(RULES)


def start_suricata(lab, driver):
    program, libraries = os.environ.get("PINION_SURICATA"), lab.env["LD_LIBRARY_PATH"]
    if not program:
        usr = unpack(*PACKAGES, backports=True)
        program = usr / "bin/suricata"
        libraries = ":".join([libraries, *map(str, usr.glob("lib/*-linux-gnu"))])
    configure(lab.folder, driver)
    # It wants a processor for each worker. The mount is the lab's own.
    (lab.folder / "online").write_text(f"0-{max(2 * QUEUES, os.cpu_count() - 1)}\n")
    lab.run(["mount", "--bind", lab.folder / "online", "/sys/devices/system/cpu/online"])
    suricata = lab.start([program, "--dpdk", "-c", lab.folder / "suricata.yaml",
                          "-S", lab.folder / "rules"], LD_LIBRARY_PATH=libraries)
    suricata.expect("Engine started")
    return suricata


def events(folder, kind):
    whole_lines = (folder / "eve.json").read_text().split("\n")[:-1]
    return [event[kind] for event in map(json.loads, whole_lines) if event["event_type"] == kind]


def alerts(folder):
    return {(alert["signature"], alert["action"]) for alert in events(folder, "alert")}


def all_workers_saw_pings(folder):
    """They do only if RSS uses each queue."""
    return any(sum(thread["decoder"]["icmpv4"] > 0 for name, thread in stats["threads"].items()
                   if name.startswith("W#")) == 2 * QUEUES for stats in events(folder, "stats"))


def test_suricata_inspects_and_drops(tmp_path, driver):
    with open_lab(tmp_path, "--wire", "kernel") as lab:
        client, server = lab.add_host(0, "10.0.0.1/24"), lab.add_host(1, f"{SERVERS[0]}/24")
        for address in SERVERS[1:]:
            lab.run(f"ip -n {server} address add {address}/24 dev wire1")
        suricata = start_suricata(lab, driver)
        loaded = Path(f"/proc/{suricata.process.pid}/maps").read_text()
        assert (PLUGIN in loaded) == (driver == "pinion")
        lab.ping(client, SERVERS[0])
        requests = lab.stack_count(server, "IcmpInEchos")
        lab.run(f"ping -nc 1 -W 0.1 -s 1200 {SERVERS[0]}", host=client, status=1)
        # Suricata now drops all of that conversation, so the rest goes to the other addresses.
        lab.transfer(client, server, SERVERS[1], 1_000_000)
        suricata.wait_for(lambda: len(alerts(tmp_path)) == 2)
        assert alerts(tmp_path) == {("long ping", "blocked"), ("connection", "allowed")}
        assert lab.stack_count(server, "IcmpInEchos") == requests
        # A worker reports its counts only while it gets packets.
        suricata.wait_for(lambda: all([lab.ping(client, address) for address in SERVERS[1:]])
                          and all_workers_saw_pings(tmp_path))
        capture = events(tmp_path, "stats")[-1]["capture"]
        assert capture["rx_errors"] == capture["tx_errors"] == 0
        output = suricata.output()
        assert "rte_flow" not in output and "net_pinion" not in output, output
        # The lab kills it. With any driver, its own shutdown hangs if workers share processors.
