# SPDX-License-Identifier: BSD-3-Clause
"""Runs the self-test's programs, so that none outlives it or leaves a file behind."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from harness import environment

TIMEOUT_SECONDS = 300
# Without a size, EAL's legacy mode would take every free page of the machine for a moment.
PRIVATE_HUGEPAGES = 'mount -t hugetlbfs -o pagesize=2M,size=512M none "$0" && exec "$@"'


class Refusal(Exception):
    """The self-test cannot start, or cannot go on."""


class Outcome(NamedTuple):
    problem: str  # empty if the program ended well
    stdout: str
    stderr: str


def run(command: Sequence[object], **variables: str) -> Outcome:
    # In a session of its own, so that a Ctrl-C reaches only us.
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                          errors="replace", env=environment(**variables),
                          start_new_session=True) as process:
        try:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=TIMEOUT_SECONDS)
        finally:
            if hung := process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            stdout, stderr = process.communicate()
    status = process.returncode
    return Outcome(f"no end after {TIMEOUT_SECONDS} seconds" if hung else
                   signal.strsignal(-status) or "killed" if status < 0 else
                   f"exit status {status}" if status > 0 else "", stdout, stderr)


def run_dpdk(command: Sequence[object]) -> Outcome:
    """
    The program gets a runtime folder and a hugetlbfs of its own. So it meets no other DPDK program,
    and none of the machine's 1 GB pages, which the scenarios could not see come and go.
    """
    with tempfile.TemporaryDirectory(prefix="pinion-") as folder:
        if "--no-huge" not in command:
            pages = f"{folder}/pages"
            os.mkdir(pages)
            command = ["unshare", "--mount", "sh", "-c", PRIVATE_HUGEPAGES, pages,
                       command[0], "--huge-dir", pages, *command[1:]]
        return run(command, RUNTIME_DIRECTORY=folder)


def answer(*command: object) -> str:
    """What a program prints, or nothing if it fails or is missing."""
    with suppress(OSError):
        outcome = run(command)
        if not outcome.problem:
            return outcome.stdout.strip()
    return ""
