# SPDX-License-Identifier: BSD-3-Clause
"""
Takes one ConnectX port over, runs the tests that need no injected fault on it, in loopback, and
times Pinion beside the in-tree driver. It restores the interface's settings, and writes a report.
The exit status is 0 if all passed, 1 if not, and 2 if the test could not start.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from harness import TOP
from pmd_bench import hugepages
from pmd_bench.application import Failure
from scenario import command_for, joined

from . import benchmark, plan
from .interface import Interface
from .port import Port, find
from .programs import Refusal, run_dpdk
from .report import Report, Result

ENDING_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT]
NO_LOOPBACK = {
    False: "The port does not loop frames back inside the card; a ConnectX-3 never does. "
           "Put a loopback plug into it, and add --plug.",
    True: "No frame came back through the plug. Check that the port has a link.",
}


class Interrupted(BaseException):
    pass


def ignore_signals() -> None:
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def interrupt(number: int, _: object) -> None:
    ignore_signals()
    raise Interrupted(number)


def say(words: str) -> None:
    """The terminal may be gone, all the more if it was reached through this port."""
    with suppress(OSError):
        os.write(sys.stdout.fileno(), f"{words}\n".encode())


def positive(text: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,4}", text):
        raise argparse.ArgumentTypeError(f"'{text}' is no number from 1 to 99999")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="devtools/test", description=__doc__, allow_abbrev=False)
    parser.add_argument("--device", metavar="PCI", required=True, action="append",
                        help="as 0000:08:00.0; add ,port=1 for a ConnectX-3's second port")
    parser.add_argument("--plug", action="store_true",
                        help="the port has a loopback plug: use that, and not the card's loopback")
    parser.add_argument("--report", metavar="FILE", type=Path,
                        help="by default, a new file in the current folder")
    parser.add_argument("-k", metavar="WORD", dest="word", default="",
                        help="only tests with this word in their name")
    parser.add_argument("--rounds", metavar="N", type=positive, default=101,
                        help="timed rounds in each run of the benchmark (default 101)")
    parser.add_argument("--yes", action="store_true", help="do not ask before taking the port")
    arguments = parser.parse_args()
    if len(arguments.device) > 1:
        parser.error("one --device at a time")
    return arguments


def get_consent(port: Port, interface: Interface, arguments: argparse.Namespace) -> None:
    say(f"The self-test will take over {port.device} ({interface.name}) for a few minutes. Until "
        "it ends, Linux gets no traffic from that port, and test frames may leave by it.")
    if interface.addresses:
        say(f"Connections through {', '.join(interface.addresses)} will stall, and may break.")
    if sys.stdin.isatty() and not arguments.yes:
        with suppress(EOFError):
            if input("Go on? [y/N] ").strip().lower() in ("y", "yes"):
                return
        raise Refusal("the port was left alone")


def play(port: Port, test: plan.Test, plug: bool) -> Result:
    command = command_for(test.scenario, devargs=joined(test.devargs, test.scenario.devargs),
                          options=["--device", port.device, "--plug" if plug else "--loopback"])
    problem, stdout, stderr = run_dpdk(command)
    if failed := re.search("FAILED at (.*)", stderr):
        problem = failed[1]
    elif not problem and not ("driver: net_pinion\n" in stdout and "scenario passed" in stdout):
        problem = "it did not run on Pinion"
    return Result(test.name, problem, command, stdout + stderr)


def run_all(report: Report, interface: Interface, tests: list[plan.Test], modes: list[str],
            arguments: argparse.Namespace) -> None:
    def record(result: Result) -> None:
        report.results.append(result)
        say(result.line())

    port, plug = report.port, arguments.plug
    interface.prepare()
    interface.wait_for_link()
    report.facts["Loopback"] = (("by a plug" if plug else "inside the card")
                                + f", link {'up' if interface.has_link() else 'down'}")
    first = play(port, plan.first_test(), plug)
    record(first)
    if first.problem:
        unreturned = "no frame came back" in first.problem or "link_is_up" in first.problem
        report.remarks += [NO_LOOPBACK[plug]] if unreturned else re.findall(
            "net_pinion: .*", first.output)
        report.remarks.append("No other test ran.")
        return

    offered = " ".join(re.findall("offloads offered: (.*)", first.output))
    report.facts["Offloads"] = offered
    has_devx = True
    for test in tests:
        if lacking := set(test.scenario.offloads.split()) - set(offered.split()):
            report.remarks.append(f"{test.name} was left out: the port lacks {min(lacking)}.")
            continue
        if test.variant == "devx" and not has_devx:
            continue
        # A scenario that failed may have left another MTU.
        interface.prepare()
        result = play(port, test, plug)
        if test.variant == "devx" and "mr_backend=devx needs" in result.output:
            has_devx = False
            report.remarks.append("The card or the kernel lacks DevX, so its tests were left out.")
        else:
            record(result)
    interface.prepare()
    for mode in modes:
        record(benchmark.measure(port, mode, plug, arguments.rounds, report.benchmark))
    strangers = sum(int(count) for result in report.results
                    for count in re.findall(r"strangers' frames: (\d+)", result.output))
    report.facts["Strangers"] = f"{strangers} frames from elsewhere arrived during the tests"


def main() -> int:
    arguments = parse_arguments()
    port = find(arguments.device[0])
    if os.geteuid() != 0:
        raise Refusal("the self-test needs root, for raw queues, hugepages and the interface")
    path = arguments.report or Path(time.strftime("pinion-self-test-%Y%m%d-%H%M%S.txt"))
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise Refusal(f"cannot write the report {path}. Name another file with --report")
    interface = Interface(port.interface)
    if subprocess.run([TOP / "devtools/build"]).returncode != 0:
        return 2
    tests = [test for test in plan.tests_for(port.in_tree) if arguments.word in test.name]
    modes = [mode for mode in benchmark.MODES if arguments.word in benchmark.name_of(mode)]
    if not tests and not modes and arguments.word not in plan.FIRST:
        raise Refusal(f"no test has '{arguments.word}' in its name")
    get_consent(port, interface, arguments)

    report, status = Report(port, benchmark.new_table(port)), 0
    with hugepages.reserved():
        try:
            run_all(report, interface, tests, modes, arguments)
            ignore_signals()
        except Interrupted as interruption:
            status = 128 + interruption.args[0]
            report.results.append(Result("self-test", "it was interrupted"))
        except Refusal as refusal:
            report.results.append(Result("self-test", str(refusal)))
        finally:
            ignore_signals()
            left = interface.restore()
    if left:
        report.results.append(Result("restore", "run by hand: " + "; ".join(left)))
    else:
        report.remarks.append(f"{interface.name} has its settings back.")
    path.write_text(report.text())
    for words in [*(result.line() for result in report.failures if not result.command),
                  *[report.benchmark.text()] * bool(report.benchmark.rows), *report.remarks,
                  f"The report is {path.resolve()}", report.last_line()]:
        say(words)
    return status or int(bool(report.failures))


if __name__ == "__main__":
    for ending in ENDING_SIGNALS:
        # As under nohup.
        if signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, interrupt)
    try:
        sys.exit(main())
    except (Refusal, OSError) as error:
        print(f"devtools/test: {error}", file=sys.stderr)
        sys.exit(2)
    except Failure:
        print(f"devtools/test: cannot reserve hugepages. Raise {hugepages.TOTAL} until "
              f"{hugepages.NEEDED} are free", file=sys.stderr)
        sys.exit(2)
    except Interrupted as early:
        sys.exit(128 + early.args[0])
