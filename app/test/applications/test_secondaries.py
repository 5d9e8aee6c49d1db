# SPDX-License-Identifier: BSD-3-Clause
"""Debian's dpdk-proc-info and dpdk-dumpcap attach to a testpmd that is forwarding."""

import fcntl
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import CARDS, PLUGIN, run
from lab import DRIVER_NAMES, PATIENT_IO, card_address, open_lab, plugin_arguments

BURST = 32


class Primary:
    """A burst circles each way between two cards, so a frame that is lost stays missing."""

    def __init__(self, lab, driver, devargs=""):
        self.lab, self.driver = lab, driver
        # Processes must load the same pool drivers in the same order, and testpmd links one.
        self.pool_drivers = re.findall(r"(librte_mempool_\S+) =>",
                                       run(["ldd", shutil.which("dpdk-testpmd")]))
        self.testpmd = lab.testpmd(driver, [card + devargs for card in CARDS], [
            "--txpkts=1200", "--no-flush-rx",
            *(f"--eth-peer={i},{card_address(1 - i)}" for i in (0, 1))], eal=[])
        self.testpmd.type(f"{PATIENT_IO}\nstart tx_first")
        self.check_forwarding()

    def check_forwarding(self):
        before = self.testpmd.count("rx_good_packets")
        self.testpmd.wait_for(lambda: self.testpmd.count("rx_good_packets") > before + 10 * BURST)

    def descriptors(self):
        """Leaves out EAL's hugepages, as a tool that is killed keeps its share of the heap."""
        listing = run(["ls", "-l", f"/proc/{self.testpmd.process.pid}/fd"], status=None)
        return [file for file in re.findall(r"\d+ -> .*", listing) if "/rtemap_" not in file]

    def proc_info(self, *options):
        return ["dpdk-proc-info", *plugin_arguments(self.driver), "--", *options]

    def dumpcap(self, file, *options):
        """It has no -d. In-tree mlx5 drops frames while it turns promiscuous mode on or off."""
        command = ["dpdk-dumpcap", "-i", CARDS[1], "-w", file, *options]
        if self.driver == "mlx5":
            return self.lab.start([*command, "-p"], preload=self.pool_drivers)
        return self.lab.start(command, preload=[*self.pool_drivers, PLUGIN])

    def capture(self, file):
        """Returns a dumpcap that has written at least 100 frames."""
        dumpcap = self.dumpcap(file, "-q", "-s", "128")
        dumpcap.wait_for(lambda: file.exists() and file.stat().st_size > 30000)
        return dumpcap

    def check_nothing_was_lost(self):
        testpmd = self.testpmd
        self.check_forwarding()
        testpmd.type("stop")
        for port in 0, 1:
            assert (testpmd.count("tx_good_packets", port) -
                    testpmd.count("rx_good_packets", 1 - port)) == BURST
        testpmd.type("set fwd rxonly\nstart")
        testpmd.wait_for(lambda: all(testpmd.count("tx_good_packets", port) ==
                                     testpmd.count("rx_good_packets", 1 - port) for port in (0, 1)))
        testpmd.quit()


@pytest.fixture
def primary(tmp_path, hugepages, driver):
    with open_lab(tmp_path, "--wire", "pair") as lab:
        yield Primary(lab, driver)


def test_proc_info_reads_the_ports(primary):
    def show(*options):
        return primary.lab.run(primary.proc_info(*options))

    def received():
        return primary.testpmd.count("rx_good_packets", 1)

    # The forwarding thread may be off its core between any two readings.
    before = received()
    primary.testpmd.wait_for(lambda: received() > before)
    (seen,) = re.findall(r"rx_good_packets: (\d+)", show("-p", "2", "--xstats"))
    assert before < int(seen) <= received()
    primary.testpmd.wait_for(lambda: received() > int(seen))
    output = show("--stats", "--show-port", "--firmware-version", "--show-rss-reta")
    assert len(re.findall(r"RX-packets: [1-9]", output)) >= 2
    for words in (f"driver {DRIVER_NAMES[primary.driver]} device {CARDS[1]}", "Link up at 10 Gbps",
                  "-- mtu (1500)", "mempool mb_pool_0", card_address(1).upper()):
        assert words in output
    assert len(re.findall(r"firmware version: \d+\.\d+\.\d+", output)) == 2
    primary.check_nothing_was_lost()


@pytest.mark.slow
def test_proc_info_resets_the_statistics(tmp_path, hugepages):
    with open_lab(tmp_path, "--wire", "pair") as lab:
        primary = Primary(lab, "pinion")
        testpmd = primary.testpmd
        for option in "--stats-reset", "--xstats-reset":
            primary.check_forwarding()
            testpmd.type("stop")
            lab.run(primary.proc_info(option))
            assert testpmd.count("rx_good_packets") == testpmd.count("tx_good_bytes", 1) == 0
            testpmd.type("start")
        testpmd.quit()


@pytest.mark.slow
def test_the_tools_serve_the_verbs_path_too(tmp_path, hugepages):
    with open_lab(tmp_path, "--wire", "pair") as lab:
        primary = Primary(lab, "pinion", ",datapath=verbs")
        assert re.search("RX-packets: [1-9]", lab.run(primary.proc_info("--stats", "--show-port")))
        primary.capture(tmp_path / "capture.pcapng").kill()
        primary.check_nothing_was_lost()


def kill_at_first_output(lab, words):
    """Its standard output is a full pipe. EAL logs to standard error."""
    reader, writer = os.pipe()
    os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    program = lab.start(["sh", "-c", f'exec stdbuf -oL "$@" > /proc/{os.getpid()}/fd/{writer}',
                         "sh", *words])
    # The number of the call that it waits in, and then the first argument.
    call = Path(f"/proc/{program.process.pid}/syscall")
    program.wait_for(lambda: call.read_text().split()[1:2] == ["0x1"])
    program.kill()
    os.close(reader)
    os.close(writer)


@pytest.mark.slow
def test_tools_come_and_go_without_harm(primary, tmp_path, long_run):
    lab, descriptors = primary.lab, primary.descriptors()
    assert any("infiniband" in file or "uverbs" in file for file in descriptors)
    capture, pipe = tmp_path / "capture.pcapng", tmp_path / "pipe"
    os.mkfifo(pipe)
    for turn in range(100 if long_run else 2):
        assert "rx_good_packets" in lab.run(primary.proc_info("--xstats"))
        dumpcap = primary.capture(capture)
        # dumpcap frees its pool without waiting for DPDK's capture callback to return. Whatever
        # the driver, a primary that is off its core just then would crash.
        primary.testpmd.type("stop")
        dumpcap.process.terminate()
        dumpcap.finish()
        primary.testpmd.type("start")
        frames = run(["tcpdump", "-ner", capture, "-c", "100"])
        assert len(re.findall(r"length 1200: .* UDP", frames)) == 100
        capture.unlink()
        if turn % 10 == 0:
            # Both are caught waiting, with their ports probed. A process that dies with one of
            # EAL's locks held would hang the others, whatever the driver.
            dumpcap = primary.dumpcap(pipe, "-N", "64")
            dumpcap.expect("File: ")
            dumpcap.kill()
            kill_at_first_output(lab, primary.proc_info("--xstats"))
    # This one leaves its callbacks in the primary, so DPDK would refuse any further capture.
    primary.capture(capture).kill()
    primary.testpmd.wait_for(lambda: primary.descriptors() == descriptors)
    primary.check_nothing_was_lost()


@pytest.mark.slow
@pytest.mark.parametrize("tool", ["dpdk-proc-info -- --stats", "dpdk-dumpcap -w /dev/null"],
                         ids=["proc-info", "dumpcap"])
def test_a_tool_without_the_plugin_finds_no_port(tmp_path, hugepages, tool):
    """In-tree mlx5 then probes the cards, and must not take Pinion's ports for its own."""
    with open_lab(tmp_path, "--wire", "pair") as lab:
        primary = Primary(lab, "pinion")
        assert "No Ethernet ports" in lab.run(tool, status=1)
        primary.check_nothing_was_lost()
