# SPDX-License-Identifier: BSD-3-Clause
"""Which scenarios the self-test plays, and with which settings."""

from typing import NamedTuple

from scenario import EVERYTHING, ON_REAL_DEVICES, Scenario

# The other bursts, as the card has its own opinion of each descriptor and completion format.
DIRECT_VARIANTS = {
    "plain-completions": "rx_vec_en=0,rxq_cqe_comp_en=0",
    "send": "txq_mpw_en=0",
    "inline": "txqs_min_inline=0",
    "inline-send": "txqs_min_inline=0,txq_mpw_en=0",
    "verbs": "datapath=verbs",
}
# These send through keys of every shape, and never ask for the list of keys, which lacks DevX's.
WITH_DEVX = ["every_length", "unaligned_pools", "unaligned_maps", "map_and_unmap",
             "clones_and_mixed_chains", "malloc_per_packet"]


class Test(NamedTuple):
    scenario: Scenario
    variant: str = ""
    devargs: str = ""

    @property
    def name(self) -> str:
        return "-".join(filter(None, [str(self.scenario).removesuffix("-no-huge"), self.variant]))


FIRST = Test(Scenario("a_frame_comes_back"))


def tests_for(in_tree: str) -> list[Test]:
    scenarios = [scenario for scenario in EVERYTHING if scenario.name in ON_REAL_DEVICES]
    tests = [Test(scenario) for scenario in scenarios]
    if in_tree == "mlx5":
        tests += [Test(Scenario(name), variant, devargs)
                  for variant, devargs in DIRECT_VARIANTS.items()
                  for name in ("every_length", "chains")]
        tests += [Test(scenario, "devx", "mr_backend=devx")
                  for scenario in scenarios if scenario.name in WITH_DEVX]
    return tests
