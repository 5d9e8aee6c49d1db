# SPDX-License-Identifier: BSD-3-Clause
"""
The driver compiles for arm64, and has its barriers there. On x86 most of them compile to nothing,
so no other test misses one. Nothing here runs arm64 code.
"""

import json
import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import BUILD, TOP, run
from setup.disassembly import TOOLS, disassemble, nearest

ARCHIVE_OBJECTS = ("drivers/librte_net_pinion.a.p/", "drivers/libpinion_tables.a.p/")
TOUCHES_RINGS = re.compile(r"/(mlx5|verbs|queue)/")
# Clearing a doorbell record is no announcement: the queue is stopped then.
RECORD_STORE = re.compile(r"\*\w+->db_record = (?!0;)")
REGISTER_STORE = re.compile(r"\*(\w+->)?uar = |rte_write64")


@pytest.fixture(scope="module")
def dpdk_flags():
    """Those of Debian's arm64 package, which is unpacked with a private apt state."""
    version = run(["dpkg-query", "-W", "-f", "${Version}", "libdpdk-dev"])
    folder = BUILD / f"libdpdk-dev_{version}_arm64"
    description = folder / "usr/lib/aarch64-linux-gnu/pkgconfig/libdpdk-libs.pc"
    if not description.exists():
        run(["bash", "-ec", f"""
            mkdir -p {folder.name}/apt/lists/partial; cd {folder.name}/apt
            apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
                 -o Dir::State::Lists="$PWD/lists" -o Dir::State::status=/dev/null
                 -o Dir::Cache="$PWD" -o Acquire::Languages=none -o Acquire::Retries=3)
            "${{apt[@]}}" update || true
            "${{apt[@]}}" download libdpdk-dev={version}
            dpkg-deb --fsys-tarfile ./*.deb |
                tar -x -C .. ./usr/include ./{description.relative_to(folder)}
            cd ..; rm -r apt"""], cwd=BUILD, timeout=600)
    flags = re.search("^Cflags: (.*)", description.read_text(), re.M)[1]
    return [word.replace("-I${includedir}", f"-isystem{folder}/usr/include/dpdk")
            for word in flags.split()]


@pytest.fixture(scope="module")
def library(tmp_path_factory, dpdk_flags, long_run):
    """Made of the archive's sources with the build's own flags, so a warning is an error."""
    run([TOP / "devtools/install-packages", "gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"],
        timeout=600)
    folder = tmp_path_factory.mktemp("arm64")

    def compile_one(entry):
        source = (BUILD / entry["file"]).resolve()
        words = shlex.split(entry["command"])
        flags = [re.sub(r"^-I(?!/)(.*)", lambda path: f"-I{(BUILD / path[1]).resolve()}", word)
                 for word in words if re.match("-[DIOWf]|-std|-pthread|-isystem.*/config/", word)]
        speed = ["-g1"] if long_run or TOUCHES_RINGS.search(entry["file"]) else ["-O0"]
        output = folder / os.path.basename(entry["output"])
        run([TOOLS + "gcc", *flags, *dpdk_flags, *speed, "-c", source, "-o", output], timeout=600)
        return output

    entries = json.loads((BUILD / "compile_commands.json").read_text())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        objects = list(pool.map(compile_one, (
            entry for entry in entries if entry["output"].startswith(ARCHIVE_OBJECTS))))
    run([TOOLS + "gcc", "-shared", *objects, "-o", folder / "pinion.so"])
    return folder / "pinion.so"


@pytest.fixture(scope="module")
def code(library):
    return disassemble(library, TOP / "drivers")


def is_announcement(instruction):
    return instruction.is_store and bool(RECORD_STORE.match(instruction.source)
                                         or REGISTER_STORE.match(instruction.source))


def is_fenced(store, direction, accesses):
    """Whether on every path a barrier of the store's own C function is next to it."""
    return all(found and found.orders(accesses) and found.written_in == store.written_in
               for found in nearest(store, direction,
                                    lambda other: other.orders(accesses) or is_announcement(other)))


def stores_in(code, function, pattern):
    stores = [instruction for instruction in code if instruction.is_store
              and re.fullmatch(function, instruction.written_in)
              and pattern.match(instruction.source)]
    assert stores, f"no function {function} has a line like {pattern.pattern}"
    return stores


def test_it_links_without_the_vector_bursts(library):
    assert "pinion_" in run([TOOLS + "nm", "--defined-only", library])
    assert "pinion_" not in run([TOOLS + "nm", "--undefined-only", library])


@pytest.mark.parametrize("function", ["tx_ring_doorbell", "pinion_rx_ring_doorbell", ".*"],
                         ids=["tx", "rx", "any"])
def test_a_doorbell_record_follows_what_it_announces(code, function):
    for store in stores_in(code, function, RECORD_STORE):
        assert is_fenced(store, "before", "st"), store


@pytest.mark.parametrize("function", ["tx_ring_doorbell", ".*"], ids=["tx", "any"])
def test_a_doorbell_follows_its_record_and_is_flushed(code, function):
    for store in stores_in(code, function, REGISTER_STORE):
        assert is_fenced(store, "before", "st") and is_fenced(store, "after", "st"), store


def test_completions_are_read_before_the_card_may_overwrite_them(code):
    for store in stores_in(code, "pinion_cq_release", RECORD_STORE):
        assert is_fenced(store, "before", "ld"), store


def is_ownership_load(instruction):
    return instruction.mnemonic == "ldrb" and "->op_own" in instruction.source


def test_a_completion_is_read_after_the_byte_that_announces_it(code):
    # The format is in that byte too, and may be read again behind the barrier.
    loads = [load for load in filter(is_ownership_load, code) if "_FORMAT" not in load.source]
    assert {"rx", "tx"} <= {word for load in loads for word in load.function.split("_")}
    for load in loads:
        def reads_the_rest(other):
            return other.is_load and other.base == load.base and not is_ownership_load(other)

        following = nearest(load, "after", lambda other: other.orders("ld") or (
            other.written_in == "pinion_cq_release") or is_ownership_load(other))
        assert any(found and found.orders("ld") and found.written_in != "pinion_cq_release"
                   for found in following), load
        if load.base not in load.written:
            early = nearest(load, "after", lambda other: (
                other.orders("ld") or reads_the_rest(other) or load.base in other.written))
            assert not any(found and reads_the_rest(found) for found in early), load
