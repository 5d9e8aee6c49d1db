# SPDX-License-Identifier: BSD-3-Clause
"""One boot of `pinion-sim --kernel linux`, in which tests run many programs."""

import os
import shlex
import time
from pathlib import Path

from harness import BUILD, PLUGIN, SIM, TOP, environment, run
from lab import Program, Testpmd
from scenario import DRIVER_NAMES, command_for, joined

# Emulation on a loaded machine is slow, and only a hang may time out.
PATIENCE = 600
KERNEL = os.environ.get("PINION_GUEST_KERNEL", "linux-image-amd64")
PRELOADED = ["env", f"LD_PRELOAD={BUILD}/app/sim/libpinion-sim-guest.so"]
# Without that capability from the start, the lock limit needs no change of credentials.
WITHOUT_IPC_LOCK = ["setpriv", "--bounding-set=-ipc_lock"]
BUSYBOX = "/run/pinion-sim/busybox"
ALL_DRIVERS = "/run/all-drivers"
# EAL loads every driver in its folder, which under emulation takes most of a program's time.
FEWER_DRIVERS = f"""
folder=$(echo "$(pkg-config --variable=libdir libdpdk)"/dpdk/pmds-*)
mkdir {ALL_DRIVERS}
mount --bind "$folder" {ALL_DRIVERS}
mount -t tmpfs -o mode=755 tmpfs "$folder"
for name in bus_pci bus_vdev mempool_ring; do ln -s {ALL_DRIVERS}/librte_$name.so* "$folder"; done
"""
# Usage: await_card. It returns once card 0, which Linux is probing, is ready again.
AWAIT_CARD = """
await_card() {
    until [ -d "/sys/bus/pci/devices/$PINION_SIM_CARD0/infiniband_verbs" ] &&
        sh /run/pinion-sim/init interfaces; do sleep 0.2; done
    until [ "$(cat /sys/class/net/cx0/operstate)" = up ]; do sleep 0.2; done
}
"""
FRESH_CARDS = AWAIT_CARD + """
pinion-sim-control reset
if [ ! -e "/sys/bus/pci/devices/$PINION_SIM_CARD0" ]; then
    echo 1 >/sys/bus/pci/rescan
    await_card
fi
for interface in /sys/class/net/cx*; do
    read -r mtu <$interface/mtu
    [ $mtu = 1500 ] || ip link set ${interface##*/} mtu 1500
done
"""


def guest_environment():
    """Installs and unpacks what is missing. The environment makes pinion-sim boot that kernel."""
    folder = run([TOP / "devtools/prepare-guest", KERNEL], timeout=900).splitlines()[-1]
    return environment(PINION_SIM_GUEST=folder)


class Job:
    """A process in the guest, with as much of Popen's interface as lab.Program uses."""

    def __init__(self, guest, number, script):
        self.guest, self.number, self.returncode, self.stdin = guest, number, None, self
        self.log = guest.jobs / f"{number}.log"
        self.log.touch()
        self.log.with_suffix(".sh").write_text(script)
        guest.type(f"start {number}")

    def write(self, text):
        for line in text.splitlines():
            self.guest.type(f"echo {shlex.quote(line)} 1<>/run/input{self.number}")

    def flush(self):
        pass

    def poll(self):
        self.guest.check_alive()
        status = self.log.with_suffix(".status")
        if status.exists() and (text := status.read_text()).endswith("\n"):
            self.returncode = int(text)
        return self.returncode

    def kill(self):
        if self.poll() is None:
            self.guest.type(f"kill -KILL -$(cat /run/group{self.number})")


class Launcher(Program):
    patience = PATIENCE


class GuestProgram(Program):
    patience = PATIENCE

    def __init__(self, job):
        self.process, self.log = job, job.log

    def finish(self, last_words="", status=0):
        self.process.write(last_words)
        deadline = time.monotonic() + self.patience
        # wait_for() backs off, which would cost a quarter of a second for each of many programs.
        while self.process.poll() is None:
            assert time.monotonic() < deadline, f"timed out\n{self.output()[-6000:]}"
            time.sleep(0.02)
        assert status in (None, self.process.returncode), (
            f"exit status {self.process.returncode}\n{self.output()[-6000:]}")
        return self.output()

    def kill(self):
        self.process.kill()
        self.finish(status=None)


class GuestTestpmd(GuestProgram, Testpmd):
    pass


class Guest:
    def __init__(self, folder, options=()):
        """`options` go to pinion-sim. A second processor would more than double the cost."""
        self.jobs, self.programs = folder / "jobs", []
        self.jobs.mkdir()
        self.launcher = Launcher([SIM, "--kernel", "linux", "--cpus", 1, *options, "--", "sh",
                                  Path(__file__).with_name("jobs"), self.jobs],
                                 folder / "launcher.log", guest_environment())

    def set_up(self, script=""):
        ready = self.launcher.expect(r"The guest is ready, with Linux (\d+)\.(\d+)\.")
        self.release = int(ready[1]), int(ready[2])
        self.run(script + FEWER_DRIVERS)

    def trouble(self):
        """Returns what the launcher has said, if the guest has died or has had a violation."""
        output = self.launcher.output()
        sound = self.launcher.process.poll() is None and "pinion-sim: " not in output
        return "" if sound else f"the guest has failed\n{output[-9000:]}"

    def check_alive(self):
        assert not self.trouble(), self.trouble()

    def type(self, line):
        self.check_alive()
        self.launcher.process.stdin.write(f"{line}\n")
        self.launcher.process.stdin.flush()

    def start(self, command, kind=GuestProgram):
        """`command` is a list of words, or a shell script."""
        if not isinstance(command, str):
            command = "exec " + shlex.join(map(str, command))
        libraries = shlex.quote(f"{environment()['LD_LIBRARY_PATH']}:{ALL_DRIVERS}")
        path = shlex.quote(f"/run/pinion-sim/bin:{BUILD}/app/sim:/usr/sbin:/usr/bin:/sbin:/bin")
        script = f"export PATH={path} LD_LIBRARY_PATH={libraries}\n{command}"
        self.programs.append(kind(Job(self, len(self.programs), script)))
        return self.programs[-1]

    def run(self, command, status=0):
        return self.start(command).finish(status=status)

    def run_with_control(self, command, status=0):
        """Runs a program that uses sim_control.h, after undoing what earlier ones have set."""
        words = [*WITHOUT_IPC_LOCK, *PRELOADED, *command]
        return self.run(f"{FRESH_CARDS}exec {shlex.join(map(str, words))}", status)

    def play(self, scenario, driver="pinion", devargs="", eal=(), options=(), status=0):
        """As scenario.play(), on the guest's cards, and never with the full repeat counts."""
        devargs = joined(devargs, scenario.devargs, scenario.mlx5_devargs * (driver == "mlx5"))
        eal = [*eal, *["-d", "librte_net_mlx5.so"] * (driver == "mlx5"),
               *["-m", "128"] * ("fills-heap" in scenario.tags)]
        output = self.run_with_control(
            command_for(scenario, driver, devargs, eal, options, cpus="0"), status)
        assert status != 0 or "scenario passed" in output, output
        return output

    def testpmd(self, addresses, options=(), driver="pinion", through=()):
        """Returns once it takes commands. `through` is a command that runs it."""
        library = PLUGIN if driver == "pinion" else "librte_net_mlx5.so"
        testpmd = self.start(
            [*through, "stdbuf", "-oL", "dpdk-testpmd", "--lcores", "(0,1)@0", "--in-memory",
             "--no-telemetry", "-d", library, *(word for one in addresses for word in ("-a", one)),
             "--", "-i", "--no-mlockall", "--total-num-mbufs=2048", "--no-flush-rx", *options],
            GuestTestpmd)
        assert DRIVER_NAMES[driver] in testpmd.type("show port summary all"), testpmd.output()
        assert "Fail to" not in testpmd.output(), testpmd.output()
        return testpmd

    def end_programs(self):
        for program in self.programs:
            if program.process.returncode is None:
                program.kill()


class Guests:
    """Keeps the last guest for the next test, if that asks for the same options."""

    def __init__(self, folders):
        self.folders, self.guest, self.options = folders, None, None

    def get(self, *others, wire="loop", without=""):
        options = ["--wire", wire, *["--without", without] * bool(without), *others]
        if self.guest is None or options != self.options or self.guest.trouble():
            self.end()
            self.guest, self.options = Guest(self.folders.mktemp("guest"), options), options
            self.guest.set_up()
        return self.guest

    def end(self):
        if self.guest is not None:
            self.guest.launcher.kill()
        self.guest = None
