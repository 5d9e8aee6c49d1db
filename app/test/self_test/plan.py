# SPDX-License-Identifier: BSD-3-Clause
"""Which scenarios the self-test plays, and with which settings."""

from typing import NamedTuple

from scenario import Scenario, declared, named, tagged

# The other bursts, as the card has its own opinion of each descriptor and completion format.
DIRECT_VARIANTS = {
    "plain-completions": "rx_vec_en=0,rxq_cqe_comp_en=0",
    "multi-packet": "mprq_en=1,rxqs_min_mprq=1",
    "padded-uncached": "rxq_pkt_pad_en=1,sq_db_nc=1",
    "mini-cqe-tags": "rxq_cqe_comp_en=2",
    "mini-cqe-types": "rxq_cqe_comp_en=4",
    "send": "txq_mpw_en=0",
    "inline": "txqs_min_inline=0",
    "inline-send": "txqs_min_inline=0,txq_mpw_en=0",
    "verbs": "datapath=verbs",
}
CONNECTX3_VARIANTS = {"scalar-rx": "rx_vec_en=0", "verbs": "datapath=verbs"}


class Test(NamedTuple):
    scenario: Scenario
    variant: str = ""
    devargs: str = ""

    @property
    def name(self) -> str:
        return "-".join(filter(None, [str(self.scenario).removesuffix("-no-huge"), self.variant]))


FIRST = "a_frame_comes_back"


def first_test() -> Test:
    return Test(named(FIRST))


def tests_for(in_tree: str) -> list[Test]:
    """The scenario programs must have been built."""
    tests = [Test(scenario) for scenario in declared() if "real-card" in scenario.tags]
    variants = DIRECT_VARIANTS if in_tree == "mlx5" else CONNECTX3_VARIANTS
    tests += [Test(scenario, variant, devargs) for variant, devargs in variants.items()
              for scenario in tagged("real-bursts")]
    if in_tree == "mlx5":
        tests += [Test(scenario, "devx", "mr_backend=devx") for scenario in tagged("real-devx")]
    return tests
