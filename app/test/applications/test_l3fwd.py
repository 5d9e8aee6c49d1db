# SPDX-License-Identifier: BSD-3-Clause
"""DPDK's l3fwd example, built from Debian's dpdk-doc, routes between two network namespaces."""

import re

import pytest

from harness import BUILD, CARDS, NO_HUGE, run
from lab import DRIVER_NAMES, card_address, open_lab, plugin_arguments, unpack, wire_address
from scenario import CPUS

pytestmark = pytest.mark.slow


def dpdk_flags(*options):
    return run(["pkg-config", *options, "libdpdk"]).split()


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """As the example's Makefile, but compiled once for both links, and with less optimisation."""
    examples = unpack("dpdk-doc") / "share/dpdk/examples"
    # The two parsers are included by other files.
    sources = [file for file in examples.glob("l3fwd/*.c") if "route_parse" not in file.name]
    folder = tmp_path_factory.mktemp("l3fwd")
    run(["cc", "-c", "-Og", "-DALLOW_EXPERIMENTAL_API", f"-I{examples}/common",
         *dpdk_flags("--cflags"), *sources], cwd=folder, timeout=600)
    return list(folder.glob("*.o"))


def link(program, objects, driver, static):
    """Returns the start of its command line."""
    if not static:
        run(["cc", "-o", program, *objects, *dpdk_flags("--libs")])
        return [program, *plugin_arguments(driver)]
    archive = ["-Wl,--whole-archive", BUILD / "drivers/librte_net_pinion.a",
               "-Wl,--no-whole-archive"] if driver == "pinion" else []
    run(["cc", "-o", program, *objects, *archive, *dpdk_flags("--static", "--libs")], timeout=600)
    assert "librte_" not in run(["ldd", program])
    return [program]


def route_tcp(tmp_path, command, driver, model="cx5"):
    with open_lab(tmp_path, "--wire", "kernel", "--model", model) as lab:
        # Its built-in routes send 198.18.<i>.0/24 to port i. It does not answer ARP.
        hosts = [lab.add_host(i, f"198.18.{i}.2/16") for i in (0, 1)]
        for i, host in enumerate(hosts):
            lab.run(f"ip -n {host} neighbour add 198.18.{1 - i}.2 "
                    f"lladdr {card_address(i)} dev wire{i}")
        l3fwd = lab.start([
            "stdbuf", "-oL", *command, "--lcores", f"0@{CPUS}", *NO_HUGE, "--",
            "-p", "3", "--config", "(0,0,0),(0,1,0),(1,0,0),(1,1,0)",
            *(f"--eth-dest={i},{wire_address(i)}" for i in (0, 1))])
        l3fwd.expect("entering main loop")
        assert re.findall(r"Probe PCI driver: (\w+) .* device: (\S+)", l3fwd.output()) == [
            (DRIVER_NAMES[driver], card) for card in CARDS]
        assert "ttl=63" in lab.ping(hosts[0], "198.18.1.2")
        lab.transfer(*hosts, "198.18.1.2", 10_000_000)
        l3fwd.process.terminate()
        assert "Bye" in l3fwd.finish()


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_l3fwd_routes_tcp(tmp_path, objects, driver, static):
    route_tcp(tmp_path, link(tmp_path / "l3fwd", objects, driver, static), driver)


def test_l3fwd_on_a_connectx3(tmp_path, objects):
    first_ports = [word for card in CARDS for word in ("-a", f"{card},port=0")]
    route_tcp(tmp_path, link(tmp_path / "l3fwd", objects, "pinion", False) + first_ports, "pinion",
              "cx3")
