# SPDX-License-Identifier: BSD-3-Clause
"""The plugin in a program that runs another DPDK release. Debian has one, so the other is faked."""

import subprocess

import pytest

from harness import PLUGIN, environment, run

BUILT_FOR = ".".join(
    subprocess.check_output(["pkg-config", "--modversion", "libdpdk"], text=True).split(".")[:2])
YEAR, MONTH = map(int, BUILT_FOR.split("."))
THREAD_LOCALS = ("__thread int per_lcore__lcore_id, per_lcore__rte_errno, per_lcore__thread_id,"
                 "per_lcore_trace_point_sz; __thread void *per_lcore_trace_mem;")


def load_beside(tmp_path, source, status=1):
    """As EAL loads a plugin. That brings in the libraries of the plugin's own release as well."""
    eal = tmp_path / "librte_eal.so.99"
    run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", eal], stdin=THREAD_LOCALS + source)
    return run(["/usr/bin/python3", "-c", f"import ctypes; ctypes.CDLL('{PLUGIN}'); print('in')"],
               env=environment(LD_PRELOAD=str(eal)), status=status)


def version_functions(year, month):
    return (f"unsigned int rte_version_year(void) {{ return {year}; }}"
            f"unsigned int rte_version_month(void) {{ return {month}; }}")


@pytest.mark.parametrize("year, month", [(YEAR + 2, MONTH), (YEAR, MONTH % 12 + 1)])
def test_another_release_is_named(tmp_path, year, month):
    assert load_beside(tmp_path, version_functions(year, month)) == (
        f"net_pinion: built for DPDK {BUILT_FOR}, but this program runs DPDK {year}.{month:02} "
        f"({tmp_path}/librte_eal.so.99). Rebuild Pinion against that release\n")


def test_release_too_old_to_tell_its_number(tmp_path):
    assert "but this program runs an older DPDK" in load_beside(tmp_path, "")


def test_the_same_release_is_accepted(tmp_path):
    assert load_beside(tmp_path, version_functions(YEAR, MONTH), status=0) == "in\n"
