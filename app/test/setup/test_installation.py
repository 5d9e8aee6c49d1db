# SPDX-License-Identifier: BSD-3-Clause
"""Installing from a clone and from a release archive, and using what was installed."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path
from typing import NamedTuple

import pytest
from elftools.elf.elffile import ELFFile

from harness import BUILD, CARDS, NO_HUGE, PLUGIN, TOP, run
from scenario import CPUS

HERE = Path(__file__).parent
ARCHIVE = "librte_net_pinion.a"
SONAME = f"{PLUGIN}.0"
HEADER = "rte_pmd_pinion.h"
EAL = ["--lcores", f"(0,1)@{CPUS}", *NO_HUGE, "--no-telemetry"]
BUILD_SECONDS = 1800


class Installation(NamedTuple):
    prefix: Path

    @property
    def libdir(self):
        archive, = self.prefix.rglob(ARCHIVE)
        return archive.parent

    def environment(self):
        """Nothing in it leads to a build folder."""
        return {**os.environ, **{
            name: ":".join(filter(None, [str(folder), os.environ.get(name)]))
            for name, folder in [("LD_LIBRARY_PATH", self.libdir),
                                 ("PKG_CONFIG_PATH", self.libdir / "pkgconfig")]}}

    def simulate(self, command, wire="loop", **options):
        options.setdefault("env", self.environment())
        return run([self.prefix / "bin/pinion-sim", "--wire", wire, "--", *command],
                   cwd=self.prefix, **options)


def files_below(folder):
    return {str(path.relative_to(folder)): path for path in folder.rglob("*") if not path.is_dir()}


def elf_strings(path, tag):
    with path.open("rb") as file:
        return [getattr(entry, tag[3:].lower())
                for entry in ELFFile(file).get_section_by_name(".dynamic").iter_tags(tag)]


def install_and_move_source_away(source, prefix, options):
    run([source / "devtools/build", *options], timeout=BUILD_SECONDS)
    run(["meson", "configure", "build", "--prefix", prefix], cwd=source)
    run(["meson", "install", "-C", "build"], cwd=source, timeout=BUILD_SECONDS)
    source.rename(source.with_name("moved away"))
    return Installation(prefix)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installation")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def build_options(long_run):
    if long_run:
        return []
    headers = BUILD / "config/dpdk-driver-headers"
    return ["-Dtests=false", "-Doptimization=0", "-Ddebug=false",
            *[f"-Ddpdk_driver_headers={headers}"] * headers.exists()]


@pytest.fixture(scope="module")
def repository(work):
    """The URL of a repository with the files as they are now, committed or not."""
    run([TOP / "devtools/install-packages", "git"], timeout=600)
    folder = work / "repository.git"
    run(["git", "init", "--bare", folder])
    git = ["git", "--git-dir", folder, "--work-tree", TOP,
           "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run([*git, "add", "--all"], cwd=TOP)
    run([*git, "commit", "--no-verify", "--no-gpg-sign", "--message", "Snapshot"], cwd=TOP)
    return folder.as_uri()


@pytest.fixture(scope="module")
def from_archive(work, repository, build_options):
    clone = work / "release"
    run(["git", "clone", repository, clone])
    run(["meson", "setup", "build", *build_options], cwd=clone, timeout=600)
    run(["meson", "dist", "-C", "build", "--no-tests"], cwd=clone)
    name = "pinion-" + (TOP / "VERSION").read_text().strip()
    with tarfile.open(clone / f"build/meson-dist/{name}.tar.xz") as archive:
        archive.extractall(work / "archive")
    shutil.rmtree(clone)
    return install_and_move_source_away(work / "archive" / name, work / "from-archive",
                                        [*build_options, "-Dstatic_tls=false"])


@pytest.fixture(scope="module")
def from_clone(work, repository, long_run):
    if long_run:
        run(["git", "clone", repository, work / "clone/pinion"])
        return install_and_move_source_away(work / "clone/pinion", work / "from-clone", [])
    # devtools/build has just built this very clone. Its prefix is left as it is.
    run(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", work / "staged"])
    launcher, = (work / "staged").rglob("bin/pinion-sim")
    return Installation(launcher.parents[1])


@pytest.fixture(params=["from_clone", pytest.param("from_archive", marks=pytest.mark.slow)])
def installed(request):
    return request.getfixturevalue(request.param)


def test_installs_these_files_and_no_others(installed):
    lib = installed.libdir.relative_to(installed.prefix)
    assert set(files_below(installed.prefix)) == {
        "bin/pinion-sim", "bin/pinion-doctor", "bin/dpdk-test-pmd-perf", f"include/{HEADER}",
        *(f"share/man/man{page.suffix[1:]}/{page.name}" for page in TOP.glob("doc/man/*.[1-9]")),
        f"{lib}/{PLUGIN}", f"{lib}/{SONAME}",
        f"{lib}/{ARCHIVE}", f"{lib}/pinion/libpinion-sim.so", f"{lib}/pkgconfig/pinion.pc",
        f"{lib}/pkgconfig/pinion-libs.pc"}


def test_installed_benchmark_gets_its_packets_back(installed):
    output = installed.simulate(
        [installed.prefix / "bin/dpdk-test-pmd-perf", *EAL, "-d", PLUGIN, "-a", CARDS[0], "--",
         "--measure", "time", "--rounds", "3", "--descriptors", "128"])
    assert "net_pinion" in output, output


def forward_with_testpmd(installation, eal, before=(), **options):
    """One burst goes each way over the pair, round and round, until the statistics show it."""
    script = """
        { echo 'show port summary all'; echo 'start tx_first'
          for _ in $(seq 600); do
              ! grep -Eqs 'RX-packets: +[0-9]{4}' "$LOG" || break
              echo 'show port stats 1'; sleep 0.1
          done; echo quit; } | stdbuf -oL dpdk-testpmd "$@" >"$LOG" 2>&1
        status=$?; cat "$LOG"; rm "$LOG"; exit $status"""
    output = installation.simulate(
        [*before, "env", f"LOG={installation.prefix.parent / 'testpmd.log'}", "sh", "-c", script,
         "sh", *EAL, *eal, "-a", CARDS[0], "-a", CARDS[1], "--", "-i", "--total-num-mbufs", "8192"],
        wire="pair", **options)
    assert all(re.search(rf"{card} +net_pinion ", output) for card in CARDS), output
    assert re.search(r"RX-packets: +\d{4}", output), output


def test_testpmd_forwards_without_the_source_folder(installed):
    forward_with_testpmd(installed, ["-d", PLUGIN])


def test_plugin_exports_the_functions_of_its_header_and_nothing_else(installed):
    header = re.sub(r"/\*.*?\*/", "", (installed.prefix / "include" / HEADER).read_text(),
                    flags=re.DOTALL)
    declared = set(re.findall(r"\b(rte_pmd_pinion_\w+)\(", header))
    with (installed.libdir / PLUGIN).open("rb") as file:
        # The absolute symbols are the names of the symbol versions.
        exported = {symbol.name
                    for symbol in ELFFile(file).get_section_by_name(".dynsym").iter_symbols()
                    if symbol["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS")
                    and symbol["st_info"]["bind"] != "STB_LOCAL"}
    assert declared and exported == declared


@pytest.mark.slow
def test_archive_keeps_out_of_the_names_of_applications(from_archive):
    names = run(["nm", "--extern-only", "--defined-only", "--format=just-symbols",
                 from_archive.libdir / ARCHIVE]).split()
    # DPDK's macro puts the two underscores before a trace point's name.
    ours = "pinion_", "rte_pmd_pinion_", "__pinion_trace_"
    assert names
    assert [name for name in names if not name.startswith(ours)] == []


@pytest.mark.slow
def test_pmdinfo_reads_the_installed_plugin(from_archive):
    drivers = json.loads(run(["/usr/bin/python3", shutil.which("dpdk-pmdinfo.py"),
                              from_archive.libdir / PLUGIN]))
    pinion, = (driver for driver in drivers if driver["name"] == "net_pinion")
    assert {"vendor": "15b3", "device": "1017"} in pinion["pci_ids"]


@pytest.mark.slow
@pytest.mark.parametrize("linkage", ["shared", "static"])
def test_application_built_with_pkg_config_needs_no_d(from_archive, tmp_path, linkage):
    static = linkage == "static"
    if static:
        # DPDK's static flags name it, but libdpdk-dev does not depend on it.
        run([TOP / "devtools/install-packages", "libsystemd-dev"], timeout=600)
    flags = subprocess.check_output(
        ["pkg-config", *["--static"] * static, "--cflags", "--libs", "pinion"],
        env=from_archive.environment(), text=True)
    program = tmp_path / "consumer"
    run(["cc", "-Wall", "-Werror", HERE / "consumer.c", "-o", program, *shlex.split(flags)],
        timeout=600)
    needed = elf_strings(program, "DT_NEEDED")
    assert (SONAME in needed) != static
    assert any(name.startswith("librte_") for name in needed) != static
    output = from_archive.simulate([program, *EAL, "-a", CARDS[0]])
    assert "the frame came back through net_pinion" in output
    program.unlink()


@pytest.mark.slow
def test_without_static_tls_it_loads_where_dpdk_itself_is_a_plugin(from_archive):
    loader = f"import ctypes; ctypes.CDLL('{PLUGIN}').rte_pmd_pinion_mr_lookup"
    run(["/usr/bin/python3", "-c", loader], env=from_archive.environment())


@pytest.mark.slow
def test_autoload_needs_no_d(from_archive, work):
    """The staged files are laid over /usr, read-only, in pinion-sim's private mount namespace."""
    stage = work / "autoload"
    source = work / "archive" / ("pinion-" + (TOP / "VERSION").read_text().strip())
    (work / "archive/moved away").rename(source)
    try:
        run(["meson", "configure", "build", "--prefix", "/usr", "-Dautoload=true"], cwd=source)
        run(["meson", "install", "-C", "build", "--destdir", stage], cwd=source,
            timeout=BUILD_SECONDS)
    finally:
        source.rename(work / "archive/moved away")
    link, = (folder / PLUGIN for folder in stage.rglob("pmds-*"))
    assert (stage / link.readlink().relative_to("/")).is_file()
    overlay = ["sh", "-c", 'mount -t overlay -o "ro,lowerdir=$0:/usr" none /usr && exec "$@"',
               stage / "usr"]
    forward_with_testpmd(from_archive, [], before=overlay, env=dict(os.environ))
