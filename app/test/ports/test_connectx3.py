# SPDX-License-Identifier: BSD-3-Clause
"""The direct path of a ConnectX-3 is its default, and its bursts do what those for mlx5 do."""

import re

import pytest

from scenario import named
from targets import SCALAR

VARIANTS = {
    "default": {},
    "scalar": {"eal": SCALAR},
    "short-cqes": {"without": "large-cqe"},
}


@pytest.mark.parametrize("variant", ["default", "scalar"])
def test_it_takes_the_instruction_set_that_a_connectx5_does(play, variant):
    name = re.search("^rx: (.*)", play(named("every_length"), **VARIANTS[variant]), re.M)[1]
    assert f"rx: {name}\ntx: {name}\n" in play(named("every_length"), model="cx3", devargs="port=1",
                                               **VARIANTS[variant])


@pytest.mark.slow
def test_all_variants_deliver_the_mbufs_of_a_connectx5(play):
    def digest(**settings):
        output = play(named("seeded_traffic"), options=["--seed", 7], **settings)
        return re.search(r"digest: \d{5,} packets.*", output)[0]

    assert {digest(model="cx3", **variant) for variant in VARIANTS.values()} == {digest()}


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["default", "scalar"])
def test_bursts_never_call_lock_or_allocate(play, variant):
    play(named("bursts_are_pure", memory="no-huge"), model="cx3", **VARIANTS[variant])


@pytest.mark.slow
def test_the_scalar_burst_keeps_the_order_too(play):
    play(named("an_eager_card_sees_only_whole_wqes"), model="cx3", eal=SCALAR)
