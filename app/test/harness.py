# SPDX-License-Identifier: BSD-3-Clause
"""Runs programs under the software card."""

import os
import re
import signal
import subprocess
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BUILD = TOP / "build"
SIM = BUILD / "app/sim/pinion-sim"
CARDS = ["0000:f0:00.0", "0000:f1:00.0"]
PLUGIN = "librte_net_pinion.so"
NO_HUGE = ["--no-huge", "-m", "512"]
# With such a DPDK every probe prints this. It is kept from the tests that count messages.
UNKNOWN_RELEASE = re.compile(r"net_pinion: .* is newer than any that this Pinion knows.*\n")


def environment(build=BUILD, **extra):
    """EAL refuses a plugin's path below a world-writable folder, but takes its bare name."""
    paths = [str(build / "drivers"), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    return {**os.environ, "LD_LIBRARY_PATH": ":".join(filter(None, paths)), **extra}


def run(command, status=0, timeout=120, stdin="", env=None, **popen):
    """Returns all that the command printed. It must end with `status`, unless that is None."""
    command = [str(word) for word in command]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace",
                          env=env or environment(), start_new_session=True, **popen) as process:
        try:
            output, _ = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output, _ = process.communicate()
            raise AssertionError(f"hung: {' '.join(command)}\n{output[-6000:]}") from None
    assert status in (None, process.returncode), (
        f"exit status {process.returncode}: {' '.join(command)}\n{output[-6000:]}")
    return UNKNOWN_RELEASE.sub("", output)


def simulate(command, wire="loop", cards=2, model="cx5", without="", **options):
    """As run(), under pinion-sim."""
    return run([SIM, "--cards", cards, "--model", model, "--wire", wire,
                *(["--without", without] if without else []), "--", *command], **options)
