# SPDX-License-Identifier: BSD-3-Clause
"""Suites, shared fixtures and the closing line."""

from pathlib import Path

import pytest

HERE = Path(__file__).parent
SUITES = sorted({path.parent.name for path in HERE.glob("*/test_*.py")})
HUGEPAGES = Path("/sys/kernel/mm/hugepages/hugepages-2048kB")
HUGEPAGES_NEEDED = 256

pytest.register_assert_rewrite("harness", "lab", "scenario")


def pytest_addoption(parser):
    parser.addoption("--suite", choices=[*SUITES, "long"])


def pytest_collection_modifyitems(config, items):
    suite = config.getoption("suite")
    if suite in SUITES:
        items[:] = [item for item in items if item.path.parent.name == suite]


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is not None:
        passed, failed = (sum(len(reporter.stats.get(kind, [])) for kind in kinds)
                          for kinds in (["passed"], ["failed", "error", "skipped"]))
        print(f"{passed} passed, {failed} failed")


@pytest.fixture(scope="session")
def long_run(request):
    """Whether to use full repeat counts."""
    return request.config.getoption("suite") == "long"


@pytest.fixture(scope="session")
def hugepages():
    """Free 2 MB pages. Those that had to be reserved are given back afterwards."""
    def count(name):
        return int((HUGEPAGES / name).read_text())

    lacking = HUGEPAGES_NEEDED - count("free_hugepages")
    if lacking <= 0:
        yield
        return
    before = count("nr_hugepages")
    try:
        (HUGEPAGES / "nr_hugepages").write_text(str(before + lacking))
    except OSError as error:
        pytest.fail(f"cannot reserve hugepages ({error.strerror}). As root, run: "
                    f"echo {before + lacking} > {HUGEPAGES}/nr_hugepages", pytrace=False)
    yield
    (HUGEPAGES / "nr_hugepages").write_text(str(before))


@pytest.fixture
def play(request, long_run):
    """As scenario.play(), with hugepages if it needs them, and this run's repeat counts."""
    from scenario import play as play_scenario

    def play_here(chosen, options=(), **others):
        if chosen.memory != "no-huge":
            request.getfixturevalue("hugepages")
        return play_scenario(chosen, options=[*options, *["--long"] * long_run],
                             timeout=1800 if long_run else 120, **others)
    return play_here
