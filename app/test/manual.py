# SPDX-License-Identifier: BSD-3-Clause
"""Follows a page of the manual as a reader would. doc/testing.md has the notation."""

import re
import shlex
import time
from typing import NamedTuple

from harness import BUILD, CARDS, TOP, environment
from kernel.guest import Guest, GuestTestpmd
from lab import Program, Testpmd
from scenario import CPUS

PAGES = {page.name: page for page in [TOP / "README.md", *sorted(TOP.glob("doc/*.md"))]}
PAGES_FOR_LINUX = ["first-packet.md", "containers.md"]
# These commands build, install or take minutes. Each is run by that file, below app/test.
RUN_ELSEWHERE = {
    r"devtools/test --device": "setup/test_self_test.py",
    r"^PKG_CONFIG_PATH=\S+ devtools/": "setup/test_other_release.py",
    r"^devtools/(build|test|lint)\b(?!-)": "../../.ci/run",
    r"^devtools/build-arm64": "setup/arm64.py",
    r"^devtools/demo": "applications/test_testpmd.py",
    r"^devtools/package|^cd build/packages|apt install|^make static": "setup/test_packages.py",
    r"\b(meson|ninja|ldconfig|cc) |ldconfig$": "setup/test_installation.py",
    r"devtools/prepare-guest|--kernel linux": "kernel/test_guest.py",
    r"rxe|\btry[01]\b": "kernel/test_kernel.py",
    r"ovs-vsctl": "applications/test_openvswitch.py",
    r"^PINION_SURICATA=": "applications/test_suricata.py",
    r"dpdk-dumpcap": "applications/test_secondaries.py",
}
# These need SR-IOV, a container engine or a service manager, so nothing runs them.
NEVER_RUN = r"sriov_numvfs|virtfn| vf \d|docker run|systemctl"
NAMES = {"0000:08:00.0": CARDS[0], "0000:08:00.1": CARDS[1], "enp8s0f0": "cx0", "enp8s0f1": "cx1"}
PROGRAMS = ":".join(str(BUILD / "app" / name) for name in ("sim", "doctor", "test-pmd-perf"))
PROMPT = re.compile(r"(\$|peer\$|testpmd>) (.*)")
# A reader is slower than the counters, so a test may ask again for this many seconds.
COUNTERS_SETTLE = 30
COMPLAINT = re.compile(r"(?i)bad arg|\berror\b|fail|invalid|not found|not supported")


class Step(NamedTuple):
    prompt: str
    command: str
    shown: list


def is_unfinished(command):
    try:
        shlex.split(command, comments=True)
    except ValueError:
        return True
    return False


def steps_of(page):
    text = PAGES[page].read_text()
    for name, stand_in in NAMES.items():
        text = text.replace(name, stand_in)
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S):
        lines, steps = iter(block.splitlines()), []
        if language not in ("console", "sh"):
            assert not any(map(PROMPT.match, lines)), f"{page}: label this as console:\n{block}"
        for line in lines:
            if prompted := PROMPT.match("$ " + line if language == "sh" else line):
                prompt, command = prompted.groups()
                while prompt != "testpmd>" and is_unfinished(command):
                    command += "\n" + next(lines)
                steps.append(Step(prompt, command, []))
            else:
                steps[-1].shown.append(line)
        yield from steps


def steps_to_take(page):
    passed_over = [NEVER_RUN, *RUN_ELSEWHERE, *["modprobe"] * (page not in PAGES_FOR_LINUX)]
    return [step for step in steps_of(page) if step.prompt == "testpmd>" or
            not any(re.search(pattern, step.command) for pattern in passed_over)]


def squeezed(lines):
    return [" ".join(line.split()) for line in lines if line.strip()]


def agrees(shown, printed):
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else
                      ".*".join(map(re.escape, line.split("..."))) + r"\n"
                      for line in squeezed(shown))
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in squeezed(printed.splitlines())))


class Reader:
    def __init__(self, host, folder, peer=None):
        """`host` is a Lab or a Guest, in which `peer` is the namespace at the cable's far end."""
        self.host, self.folder, self.peer = host, folder, peer
        self.testpmd, self.rehearsals = None, []
        self.preamble = f'cd {shlex.quote(str(folder))}\nexport PATH={PROGRAMS}:"$PATH"\n'
        (folder / "build").symlink_to(BUILD)

    def start(self, command, interactive):
        """A command with pinion-sim brings its own cards, and so runs outside the host."""
        is_rehearsal = "pinion-sim" in command
        in_guest = isinstance(self.host, Guest) and not is_rehearsal
        command = command.replace("sudo ", "env ").replace(
            "-l 0,1", f'--lcores "(0,1)@{0 if in_guest else CPUS}"')
        if interactive:
            # A pool of the default size would take most of the time, and of the hugepages.
            command = re.sub(r"\s-i\b", " -i --total-num-mbufs=8192 --no-mlockall", command, 1)
            command = command.replace("dpdk-testpmd", "stdbuf -oL dpdk-testpmd")
        words = ["sh", "-c", self.preamble + "exec " * interactive + command]
        if in_guest:
            return self.host.start(words, *[GuestTestpmd] * interactive)
        kind = Testpmd if interactive else Program
        if not is_rehearsal:
            return self.host.start(words, kind)
        self.rehearsals.append(kind(words, self.folder / f"{len(self.rehearsals)}.log",
                                    environment()))
        return self.rehearsals[-1]

    def type(self, line):
        """Returns the answer, without the echo and without Testpmd's own command."""
        answer = self.testpmd.type(line).rpartition("show config txtimes")[0]
        return "\n".join(answer.replace("testpmd> ", "").replace(line, "", 1).splitlines())

    def end_testpmd(self):
        if self.testpmd is not None:
            self.testpmd.quit()
        self.testpmd = None

    def take(self, step):
        """Returns what was printed."""
        if step.prompt == "testpmd>":
            assert self.testpmd is not None, "the page has not started testpmd"
            if step.command == "quit":
                return self.end_testpmd() or ""
            answer, deadline = self.type(step.command), time.monotonic() + COUNTERS_SETTLE
            while (step.command.startswith("show ") and step.shown and
                   not agrees(step.shown, answer) and time.monotonic() < deadline):
                time.sleep(0.2)
                answer = self.type(step.command)
            assert step.shown or not COMPLAINT.search(answer), f"{step.command}\n{answer}"
            return answer
        if step.command.startswith("export "):
            self.preamble += step.command + "\n"
            return ""
        if re.search(r"dpdk-testpmd.*\s-i\b", step.command, re.S):
            self.end_testpmd()
            self.testpmd = self.start(step.command, interactive=True)
            self.testpmd.type("")
            assert "No probed ethernet" not in self.testpmd.output(), self.testpmd.output()
            return self.testpmd.output().partition("testpmd> ")[0]
        place = f"ip netns exec {self.peer} " * (step.prompt == "peer$")
        return self.start(place + step.command, interactive=False).finish()

    def follow(self, page):
        try:
            for step in steps_to_take(page):
                printed = self.take(step)
                assert not step.shown or agrees(step.shown, printed), "\n".join(
                    [step.command, *step.shown, "But it printed:", printed])
            self.end_testpmd()
        finally:
            for program in self.rehearsals:
                program.kill()
