# SPDX-License-Identifier: BSD-3-Clause
"""pinion-sim as a command."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, SIM, environment, run, simulate


@pytest.mark.parametrize("arguments, cause", [
    ("--cards 0 true", "--cards takes a number from 1 to 16, not '0'"),
    ("--cards 2x true", "not '2x'"),
    ("--cards", "--cards needs a value"),
    ("--cards 3 --wire pair true", "an even number of cards"),
    ("--model cx4 true", "takes cx5 or cx3"),
    ("--model cx9 true", "not 'cx9'"),
    ("--pcap", "--pcap needs a value"),
    ("--pcap -- true", "--pcap takes the name of a file, not '--'"),
    ("--wire ring true", "not 'ring'"),
    ("--without", "--without needs a value"),
    ("--without devx,turbo true", "--without knows no capability 'turbo'"),
    ("--without devx, true", "no capability ''"),
    ("--without empw --model cx3 true", "--without empw does not apply to --model cx3"),
    ("--colour 1 true", "unknown option '--colour'"),
    ("--", "no command"),
])
def test_bad_arguments(arguments, cause):
    assert cause in run([SIM, *arguments.split()], status=2)


def test_help():
    assert "Examples:" in run([SIM, "--help"])


def test_statuses():
    simulate(["sh", "-c", "exit 7"], status=7)
    simulate(["sh", "-c", "kill -KILL $$"], status=128 + signal.SIGKILL)
    assert "no-such-program" in simulate(["no-such-program"], status=127)
    simulate(["/"], status=126)


def test_input_reaches_the_command():
    assert simulate(["cat"], stdin="hello") == "hello"


def test_signals_reach_the_command():
    script = "trap 'exit 9' TERM; echo ready; sleep 100 & wait"
    with subprocess.Popen([SIM, "sh", "-c", script], stdout=subprocess.PIPE) as launcher:
        launcher.stdout.readline()
        launcher.terminate()
        assert launcher.wait(60) == 9


def test_nothing_is_left_behind():
    name = f"/var/log/pinion-test-{os.getpid()}"
    script = f"touch {name}; setsid sleep 1000 > /dev/null 2>&1 & echo $! $RUNTIME_DIRECTORY"
    process, runtime = simulate(["sh", "-ec", script]).split()
    assert not any(Path(path).exists() for path in (name, runtime, f"/proc/{process}"))


def test_other_preloads_are_kept():
    output = simulate(["cat", "/proc/self/maps"], env=environment(LD_PRELOAD="libmlx5.so.1"))
    assert "libmlx5" in output and "libpinion-sim" in output


def test_sixteen_cards_each_have_a_netdev():
    output = simulate(["sh", "-c", "ip link show $(ls $SYSFS_PCI_DEVICES/0000:ff:00.0/net)"],
                      cards=16)
    assert "state UP" in output and "02:70:69:6e:00:0f" in output


def test_installed_launcher_finds_its_library(tmp_path):
    library = SIM.with_name("libpinion-sim.so")
    assert "cannot find libpinion-sim.so" in run([shutil.copy(SIM, tmp_path), "true"], status=125)
    places = subprocess.check_output(["meson", "introspect", "--installed", BUILD], text=True)
    installed = {}
    for file in (SIM, library):
        installed[file] = tmp_path / json.loads(places)[str(file)].lstrip("/")
        installed[file].parent.mkdir(parents=True)
        shutil.copy(file, installed[file])
    assert "mlx5_1" in run([installed[SIM], "ibv_devices"])


def test_runs_inside_a_chroot(tmp_path):
    # The shell stays, and so keeps the outer namespace alive.
    script = 'mount --rbind / "$1" && chroot "$1" "$2" -- ibv_devices; exit $?'
    assert "mlx5_1" in run(["unshare", "--mount", "sh", "-c", script, "sh", tmp_path, SIM])
