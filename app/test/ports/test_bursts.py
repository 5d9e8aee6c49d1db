# SPDX-License-Identifier: BSD-3-Clause
"""Each variant of the bursts is chosen when it should be, and does what the others do."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

from scenario import named, tagged
from targets import MPRQ, SCALAR

BEST = "Vector AVX2" if " avx2 " in Path("/proc/cpuinfo").read_text() else "Scalar"


class Variant(NamedTuple):
    rx: str
    tx: str
    card_saw: str
    argument: str = ""
    devargs: str = ""
    eal: tuple = ()

    def play(self, play, name, **others):
        return play(named(name, argument=self.argument), devargs=self.devargs, eal=self.eal,
                    **others)


VARIANTS = {
    "default": Variant(BEST, f"{BEST} eMPW", "empw compressed"),
    "fast-free": Variant(BEST, f"{BEST} eMPW, fast free", "empw compressed", "fast-free"),
    "scalar": Variant("Scalar", "Scalar eMPW", "empw compressed", eal=SCALAR),
    "scalar-fast-free": Variant("Scalar", "Scalar eMPW, fast free", "empw compressed",
                                "fast-free", eal=SCALAR),
    "scalar-rx-plain": Variant("Scalar", f"{BEST} eMPW", "empw",
                               devargs="rx_vec_en=0,rxq_cqe_comp_en=0"),
    "mprq": Variant(f"{BEST}, MPRQ", f"{BEST} eMPW", "empw compressed", devargs=MPRQ),
    "mprq-scalar-plain": Variant("Scalar, MPRQ", "Scalar eMPW", "empw", eal=SCALAR,
                                 devargs=f"{MPRQ},rxq_cqe_comp_en=0"),
    "mprq-fast-free": Variant(f"{BEST}, MPRQ", f"{BEST} eMPW, fast free", "empw compressed",
                              "fast-free", devargs=MPRQ),
    "padded-uncached": Variant(BEST, f"{BEST} eMPW", "empw compressed",
                               devargs="rxq_pkt_pad_en=1,sq_db_nc=1"),
    "send": Variant(BEST, f"{BEST} SEND", "compressed", devargs="txq_mpw_en=0"),
    "inline": Variant(BEST, f"{BEST} eMPW, inline", "empw inline compressed",
                      devargs="txqs_min_inline=0"),
    "inline-all": Variant(BEST, f"{BEST} eMPW, inline", "empw inline compressed",
                          devargs="txqs_min_inline=1,txq_inline_max=9999,txq_inline_mpw=9999"),
    "inline-off": Variant(BEST, f"{BEST} eMPW", "empw compressed",
                          devargs="txqs_min_inline=0,txq_inline_max=0"),
    "inline-send": Variant(BEST, f"{BEST} SEND, inline", "inline compressed",
                           devargs="txqs_min_inline=0,txq_mpw_en=0"),
    "inline-headers": Variant(BEST, f"{BEST} SEND, inline", "inline compressed",
                              devargs="txq_inline_min=9999"),
    "card-without-compression": Variant(BEST, f"{BEST} eMPW", "empw", "no-compression"),
    "card-without-empw": Variant(BEST, f"{BEST} SEND", "compressed", "no-empw"),
    "card-without-devx": Variant(BEST, f"{BEST} eMPW", "empw compressed", "no-devx"),
    "connectx4": Variant(BEST, f"{BEST} SEND, inline", "inline compressed", "cx4"),
    "connectx4-without-devx": Variant(BEST, f"{BEST} SEND, inline", "inline compressed",
                                      "cx4,no-devx"),
}


def digest_in(output):
    return re.search(r"digest: \d{5,} packets.*", output)[0]


def variants(*names):
    return pytest.mark.parametrize("variant", [VARIANTS[name] for name in names], ids=names)


@variants(*VARIANTS)
def test_every_length(play, variant):
    assert (f"rx: {variant.rx}\ntx: {variant.tx}\ncard saw: {variant.card_saw}\n"
            in variant.play(play, "every_length"))


@pytest.mark.slow
@variants("fast-free", "send", "inline", "inline-send", "scalar-rx-plain", "mprq")
def test_every_length_with_in_tree_mlx5(play, variant):
    variant.play(play, "every_length", driver="mlx5")


@pytest.mark.slow
@variants(*VARIANTS)
def test_chains(play, variant):
    variant.play(play, "chains")


@pytest.mark.slow
@variants("scalar", "send", "inline", "inline-all", "inline-send", "inline-headers")
@pytest.mark.parametrize("name", [scenario.name for scenario in tagged("each-burst")])
def test_hard_cases(play, name, variant):
    variant.play(play, name)


@pytest.mark.slow
@variants("scalar", "send", "inline", "inline-send")
def test_a_key_covers_the_first_and_the_last_byte(play, variant):
    variant.play(play, "unknown_memory_in_a_burst")


@pytest.mark.slow
def test_all_variants_deliver_the_same_mbufs(play):
    def digest(variant, seed):
        return digest_in(variant.play(play, "seeded_traffic", options=["--seed", seed]))

    assert len({digest(variant, 7) for variant in VARIANTS.values()}) == 1
    assert digest(VARIANTS["default"], 8) != digest(VARIANTS["default"], 7)
    # These two mini-CQE formats have no room for the hash.
    assert len({digest(VARIANTS[name]._replace(argument="no-hash", devargs=devargs), 7)
                for name in ("default", "scalar")
                for devargs in ("", "rxq_cqe_comp_en=2", "rxq_cqe_comp_en=4")}) == 1


@pytest.mark.slow
@variants("default", "scalar", "send", "inline", "mprq")
@pytest.mark.parametrize("devargs", ["mr_backend=verbs", "mr_backend=devx,mr_miss=drop"])
def test_bursts_never_call_lock_or_allocate(play, variant, devargs):
    play(named("bursts_are_pure"), eal=variant.eal,
         devargs=",".join(filter(None, [devargs, variant.devargs])))


@pytest.mark.slow
@variants("default", "inline")
def test_nor_do_they_with_offloads(play, variant):
    play(named("bursts_are_pure", memory="no-huge", argument="offloads"), devargs=variant.devargs)


@pytest.mark.slow
def test_that_check_catches_in_tree_mlx5(play):
    assert "a burst calls out" in play(named("bursts_are_pure", memory="no-huge"), driver="mlx5",
                                       status=1)
