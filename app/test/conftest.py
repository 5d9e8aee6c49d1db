# SPDX-License-Identifier: BSD-3-Clause
"""Suites, shared fixtures and the closing line."""

import fcntl
import os
from contextlib import suppress
from pathlib import Path

import pytest

from pmd_bench import build

HERE = Path(__file__).parent
FOLDERS = sorted({path.parent.name for path in HERE.glob("*/test_*.py")})
# The tests that each suite takes, by their speed. A folder's name takes the same as "all".
SUITES = {"fast": {"fast"}, "slow": {"slow"}, "all": {"fast", "slow"},
          "long": {"fast", "slow", "long"}}
# All tests of these files are slow, as they share another build of the driver.
SLOW_FILES = {"test_arm64_barriers.py", "test_arm64_bursts.py"}
# These start first, so that neither worker is left alone with one at the end.
LONGEST_FILES = {"test_kernel.py", "test_linux.py", "test_sanitizers.py"}
# The tests of any other file stay on one worker, as they share builds, boots and counts.
SPREAD_FILES = {"test_scenarios.py"}
HUGEPAGES = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")
HUGEPAGES_PER_WORKER = 256

pytest.register_assert_rewrite("card.rules.witness", "harness", "lab", "manual", "scenario",
                               "targets")


def pytest_addoption(parser):
    parser.addoption("--suite", choices=[*SUITES, *FOLDERS])


def count_hugepages(kind):
    file = HUGEPAGES / f"{kind}_hugepages"
    return int(file.read_text()) if file.exists() else 0


def pytest_sessionstart(session):
    """Reserves the hugepages that are lacking for the whole run, as workers would race for them."""
    config = session.config
    workers = getattr(config.option, "numprocesses", None) or 1
    before = count_hugepages("nr")
    lacking = workers * HUGEPAGES_PER_WORKER - count_hugepages("free")
    if lacking > 0 and not hasattr(config, "workerinput"):
        # The tests that need them say so if this fails.
        with suppress(OSError):
            (HUGEPAGES / "nr_hugepages").write_text(str(before + lacking))
            config.add_cleanup(lambda: (HUGEPAGES / "nr_hugepages").write_text(str(before)))


def speeds_of(items):
    """Yields "fast", "slow" or "long" for each test."""
    sampled = set()
    for item in items:
        if item.get_closest_marker("long"):
            yield "long"
        elif (item.get_closest_marker("slow") or item.path.name in SLOW_FILES
              or (item.path, item.originalname) in sampled):
            yield "slow"
        else:
            if item.get_closest_marker("sampled"):
                sampled.add((item.path, item.originalname))
            yield "fast"


# This must see all tests, before -k removes some.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    suite = config.getoption("suite") or ("all" if config.getoption("keyword") else "fast")
    wanted = SUITES.get(suite, SUITES["all"])
    is_base = build.current().is_base
    chosen, others = [], []
    for item, speed in zip(items, speeds_of(items)):
        takes = speed in wanted and (suite in SUITES or item.path.parent.name == suite)
        holds = is_base or not item.get_closest_marker("base_release")
        (chosen if takes and holds else others).append(item)
    config.hook.pytest_deselected(items=others)
    for item in chosen:
        if item.path.name not in SPREAD_FILES:
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items[:] = sorted(chosen, key=lambda item: (item.path.name in SPREAD_FILES,
                                                item.path.name not in LONGEST_FILES))


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is not None and not hasattr(config, "workerinput"):
        passed, failed = (sum(len(reporter.stats.get(kind, [])) for kind in kinds)
                          for kinds in (["passed"], ["failed", "error", "skipped"]))
        print(f"{passed} passed, {failed} failed")


@pytest.fixture(scope="session")
def long_run(request):
    """Whether to use full repeat counts."""
    return request.config.getoption("suite") == "long"


@pytest.fixture(scope="session")
def enough_hugepages():
    if count_hugepages("free") < HUGEPAGES_PER_WORKER:
        wanted = count_hugepages("nr") + 2 * HUGEPAGES_PER_WORKER
        pytest.fail("cannot reserve hugepages. As root, run: "
                    f"echo {wanted} > {HUGEPAGES}/nr_hugepages",
                    pytrace=False)


@pytest.fixture
def hugepages(request):
    """Free 2 MB pages, and a descriptor with the lock that all their users share."""
    lock = os.open(HUGEPAGES, os.O_RDONLY)
    request.addfinalizer(lambda: os.close(lock))
    fcntl.flock(lock, fcntl.LOCK_SH)
    # They are counted under the lock, as its sole holder may have them all.
    request.getfixturevalue("enough_hugepages")
    return lock


@pytest.fixture
def play(request, long_run):
    """As scenario.play(), with hugepages if it needs them, and this run's repeat counts."""
    from scenario import play as play_scenario

    def play_here(chosen, options=(), full_repeats=True, **others):
        if chosen.memory != "no-huge":
            lock = request.getfixturevalue("hugepages")
            # In legacy mode EAL maps every page that it can get, and picks contiguous ones. Two
            # programs that took pages in turn would leave each other none that are.
            if chosen.memory.startswith("legacy"):
                fcntl.flock(lock, fcntl.LOCK_EX)
        return play_scenario(chosen, options=[*options, *["--long"] * (long_run and full_repeats)],
                             timeout=1800 if long_run else 120, **others)
    return play_here
