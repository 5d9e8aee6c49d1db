# SPDX-License-Identifier: BSD-3-Clause
"""One run of pinion-sim in which a test starts several programs, as from several terminals."""

import hashlib
import json
import os
import re
import struct
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import BUILD, NO_HUGE, PLUGIN, SIM, TOP, UNKNOWN_RELEASE, environment, run
from scenario import CPUS

PATIENCE = 120
PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
DRIVER_NAMES = {"pinion": "net_pinion", "mlx5": "mlx5_pci"}


def patient(mode):
    """testpmd's commands for a mode that waits for a full ring, as the card may be off its core."""
    return f"set fwd {mode} retry\nset burst tx delay 100 retry 100000"


PATIENT_IO = patient("io")


def card_address(card):
    return f"02:70:69:6e:00:{card:02x}"


def wire_address(wire):
    return f"02:70:69:6e:ff:{wire:02x}"


def write_pcap(path, frames):
    path.write_bytes(PCAP_HEADER + b"".join(
        struct.pack("<IIII", 0, 0, len(frame), len(frame)) + frame for frame in frames))


def read_pcap(path):
    data, frames, at = path.read_bytes(), [], len(PCAP_HEADER)
    while at + 16 <= len(data):
        (length,) = struct.unpack_from("<I", data, at + 8)
        frames.append(data[at + 16:at + 16 + length])
        at += 16 + length
    return frames


def unpack(*packages, backports=False):
    """Returns the usr folder of these Debian packages, which are not installed."""
    folder = BUILD / "unpacked" / packages[0]
    run([TOP / "devtools/unpack-packages", *["--backports"] * backports, folder, *packages],
        timeout=600)
    return folder / "usr"


def plugin_arguments(driver):
    return ["-d", PLUGIN] if driver == "pinion" else []


class Program:
    """Runs in the background, and prints to a file."""

    patience = PATIENCE

    def __init__(self, command, log, env):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [str(word) for word in command], stdin=subprocess.PIPE, stdout=output,
                stderr=output, text=True, env=env)

    def output(self):
        return UNKNOWN_RELEASE.sub("", self.log.read_text(errors="replace"))

    def wait_for(self, condition):
        deadline, pause = time.monotonic() + self.patience, 0.005
        while True:
            alive = self.process.poll() is None
            if result := condition():
                return result
            assert alive, f"ended with {self.process.returncode}\n{self.output()[-6000:]}"
            assert time.monotonic() < deadline, f"timed out\n{self.output()[-6000:]}"
            time.sleep(pause)
            pause = min(pause * 1.2, 0.5)

    def expect(self, pattern):
        return self.wait_for(lambda: re.search(pattern, self.output()))

    def finish(self, last_words="", status=0):
        try:
            self.process.communicate(last_words, PATIENCE)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"hung\n{self.output()[-6000:]}") from None
        assert self.process.returncode == status, self.output()[-6000:]
        return self.output()

    def kill(self):
        self.process.kill()
        self.process.wait()
        with suppress(BrokenPipeError):
            self.process.stdin.close()


class Testpmd(Program):
    __test__ = False

    def type(self, line):
        """Returns what the command printed."""
        before = len(self.output())
        self.process.stdin.write(f"{line}\nshow config txtimes\n")
        self.process.stdin.flush()
        self.wait_for(lambda: "Interburst" in self.output()[before:])
        return self.output()[before:]

    def counts(self, port=0):
        return {name: int(value) for name, value in re.findall(
            r"^(\w+): (\d+)$", self.type(f"show port xstats {port}"), re.M)}

    def count(self, name, port=0):
        return self.counts(port)[name]

    def drivers(self):
        return re.findall(r" 0000:f.:00\.0 +(\w+)", self.type("show port summary all"))

    def quit(self):
        return self.finish("quit\n")


class Lab:
    def __init__(self, folder, inside):
        self.folder, self.programs = folder, []
        self.enter = ["nsenter", "--target", inside, "--mount", "--net", "--wd"]
        if os.geteuid() != 0:
            self.enter += ["--user", "--preserve-credentials"]
        variables = Path(f"/proc/{inside}/environ").read_text().split("\0")
        self.env = dict(variable.split("=", 1) for variable in variables if variable)
        # The library exists only inside, so nsenter itself must not look for it.
        self.preload = self.env.pop("LD_PRELOAD")

    def command(self, words, host=None, preload=(), **variables):
        variables["LD_PRELOAD"] = ":".join([self.preload, *preload])
        return [*self.enter, *(["ip", "netns", "exec", host] if host else []),
                "env", *(f"{name}={value}" for name, value in variables.items()),
                *(words.split() if isinstance(words, str) else words)]

    def run(self, words, status=0, stdin="", **where):
        return run(self.command(words, **where), status=status, stdin=stdin, env=self.env)

    def start(self, words, kind=Program, **where):
        log = self.folder / f"program{len(self.programs)}.log"
        self.programs.append(kind(self.command(words, **where), log, self.env))
        return self.programs[-1]

    def testpmd(self, driver, cards, options=(), eal=NO_HUGE):
        """Returns once it takes commands, and `driver` has taken the cards."""
        testpmd = self.start(
            ["stdbuf", "-oL", "dpdk-testpmd", "--lcores", f"(0,1)@{CPUS}", *eal,
             *plugin_arguments(driver), *(word for card in cards for word in ("-a", card)),
             "--", "-i", "--total-num-mbufs", "8192", *options], Testpmd)
        assert testpmd.drivers() == [DRIVER_NAMES[driver]] * len(cards), testpmd.output()
        assert "Fail to" not in testpmd.output()
        return testpmd

    def add_host(self, wire, address, mtu=1500):
        """Moves a kernel wire to a namespace of its own, and returns that one's name."""
        host = f"host{wire}"
        self.run(["sh", "-ec", f"""
            ip netns add {host}
            ip link set wire{wire} netns {host}
            ip -n {host} link set wire{wire} addrgenmode none
            ip -n {host} address add {address} dev wire{wire}
            ip -n {host} link set wire{wire} mtu {mtu} up"""])
        return host

    def wire_counts(self, wire):
        (link,) = json.loads(self.run(f"ip -j -s -n host{wire} link show wire{wire}"))
        return link["stats64"]

    def stack_count(self, host, name):
        return json.loads(self.run(f"nstat -jasz {name}", host=host))["kernel"][name]

    def ping(self, host, address, count=1, size=84):
        """Every request must get its own bytes back. `size` includes the IP header."""
        output = self.run(
            f"ping -nc {count} -i 0.005 -w {PATIENCE} -M do -s {size - 28} {address}", host=host)
        # ping sends on while it waits, so its count of losses includes replies that are only late.
        assert re.findall(r"bytes from .* icmp_seq=(\d+)", output)[:count] == [
            str(number + 1) for number in range(count)], output
        assert not re.search("wrong|BAD|truncated", output), output
        return output

    def transfer(self, source, destination, address, size):
        """Sends random bytes by TCP, and compares checksums."""
        file = self.folder / "payload"
        payload = os.urandom(size)
        file.write_bytes(payload)
        receiver = self.start(["sh", "-c", "socat -dd -T 100 -u TCP-LISTEN:5001,reuseaddr - |"
                                           "sha256sum"], host=destination)
        try:
            receiver.expect("listening on")
            self.run(f"socat -b 262144 -u OPEN:{file} TCP:{address}:5001", host=source)
        finally:
            file.unlink()
        assert hashlib.sha256(payload).hexdigest() in receiver.finish()
        for host in source, destination:
            assert self.stack_count(host, "TcpInCsumErrors") == 0


@contextmanager
def open_lab(folder, *options):
    """`options` are pinion-sim's. The run must end without a violation."""
    launcher = Program([SIM, *options, "--", "sh", "-c", "echo inside $$.; read line"],
                       folder / "pinion-sim.log", environment())
    lab = None
    try:
        lab = Lab(folder, launcher.expect(r"inside (\d+)\.")[1])
        yield lab
    finally:
        for program in reversed(lab.programs if lab else []):
            program.kill()
        launcher.process.communicate("\n", PATIENCE)
    assert launcher.process.returncode == 0, [launcher.output(), *(
        re.findall("pinion-sim: .*", program.output()) for program in lab.programs)]
