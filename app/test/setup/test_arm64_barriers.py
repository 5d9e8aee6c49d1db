# SPDX-License-Identifier: BSD-3-Clause
"""
The arm64 build has its barriers. On x86 most of them compile to nothing, and qemu-user keeps the
host's order of memory, so no other test misses one.
"""

import re

import pytest

from harness import TOP
from setup import arm64
from setup.disassembly import disassemble, nearest

# Clearing a doorbell record is no announcement: the queue is stopped then.
RECORD_STORE = re.compile(r"\*\w+->db_record = (?!0;)")
REGISTER_STORE = re.compile(r"\*(\w+->)?uar = |rte_write(32|64)")


@pytest.fixture(scope="module")
def all_code():
    arm64.build()
    return disassemble(arm64.DRIVER, TOP / "drivers")


@pytest.fixture(scope="module")
def code(all_code):
    """All but the mlx4 path, which has other rules."""
    return [instruction for instruction in all_code if "/mlx4/" not in instruction.path]


@pytest.fixture(scope="module")
def mlx4(all_code):
    return [instruction for instruction in all_code if "/mlx4/" in instruction.path]


def is_announcement(instruction):
    return instruction.is_store and bool(RECORD_STORE.match(instruction.source)
                                         or REGISTER_STORE.match(instruction.source))


def is_fenced(store, direction, accesses):
    """Whether on every path a barrier of the store's own C function is next to it."""
    return all(found and found.orders(accesses) and found.written_in == store.written_in
               for found in nearest(store, direction,
                                    lambda other: other.orders(accesses) or is_announcement(other)))


def is_flushed(store):
    """Only a test of the queue's flush_mask, which sq_db_nc sets, may stand before the barrier."""
    def is_decisive(other):
        return other.orders("st") or is_announcement(other) or (
            "flush_mask" in other.source and not other.is_load)

    return is_fenced(store, "after", "st") or all(
        found and "flush_mask" in found.source and any(
            after and after.orders("st") and after.written_in == store.written_in
            for after in nearest(found, "after", is_decisive))
        for found in nearest(store, "after", is_decisive))


def stores_in(code, function, pattern):
    stores = [instruction for instruction in code if instruction.is_store
              and re.fullmatch(function, instruction.written_in)
              and pattern.match(instruction.source)]
    assert stores, f"no function {function} has a line like {pattern.pattern}"
    return stores


@pytest.mark.parametrize("function", ["tx_ring_doorbell", "pinion_rx_ring_doorbell", ".*"],
                         ids=["tx", "rx", "any"])
def test_a_doorbell_record_follows_what_it_announces(code, function):
    for store in stores_in(code, function, RECORD_STORE):
        assert is_fenced(store, "before", "st"), store


@pytest.mark.parametrize("function", ["tx_ring_doorbell", ".*"], ids=["tx", "any"])
def test_a_doorbell_follows_its_record_and_is_flushed(code, function):
    for store in stores_in(code, function, REGISTER_STORE):
        assert is_fenced(store, "before", "st") and is_flushed(store), store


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


def test_mlx4_announces_only_what_is_written_and_releases_only_what_is_read(mlx4):
    """Its UAR is uncached, so a doorbell needs no flush, and the driver never writes to a CQE."""
    for store in stores_in(mlx4, "tx_ring_doorbell|arm", REGISTER_STORE):
        assert is_fenced(store, "before", "st"), store
    for store in stores_in(mlx4, ".*", RECORD_STORE):
        assert is_fenced(store, "before", "ld" if store.written_in == "cq_release" else "st"), store


def test_mlx4_reads_a_completion_after_its_owner_bit(mlx4):
    loads = [load for load in mlx4 if load.mnemonic == "ldrb" and (
        "OWNER_MASK" in load.source or "== owner_and_opcode" in load.source)]
    assert {"rx", "tx"} <= {word for load in loads for word in load.function.split("_")}
    for load in loads:
        assert any(found and found.orders("ld") and found.written_in != "cq_release"
                   for found in nearest(load, "after", lambda other: other.orders("ld"))), load
