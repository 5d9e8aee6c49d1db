# SPDX-License-Identifier: BSD-3-Clause
"""Which scenarios the self-test plays, and with which settings."""

from typing import NamedTuple

from scenario import EVERYTHING, ON_REAL_DEVICES, Scenario, feature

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
# Each with the offloads that it needs. They check the Rx offloads on the frames' way back.
WITH_OFFLOADS = {
    "tx_checksums": "tx:TCP_CKSUM",
    "vlan_insert": "tx:VLAN_INSERT",
    "tso": "tx:TCP_TSO",
    "tso_awkward_chains": "tx:TCP_TSO tx:VLAN_INSERT",
    "tso_from_unknown_memory": "tx:TCP_TSO tx:VLAN_INSERT",
    "tx_offloads_together": "tx:TCP_TSO tx:VLAN_INSERT",
}


class Test(NamedTuple):
    scenario: Scenario
    variant: str = ""
    devargs: str = ""
    needs: str = ""

    @property
    def name(self) -> str:
        return "-".join(filter(None, [str(self.scenario).removesuffix("-no-huge"), self.variant]))


FIRST = Test(Scenario("a_frame_comes_back"))


def tests_for(in_tree: str) -> list[Test]:
    scenarios = [scenario for scenario in EVERYTHING if scenario.name in ON_REAL_DEVICES]
    tests = [Test(scenario) for scenario in scenarios]
    tests += [Test(feature(name), needs=needs) for name, needs in WITH_OFFLOADS.items()]
    tests.append(Test(feature("fork_under_traffic")))
    if in_tree == "mlx5":
        tests += [Test(Scenario(name), variant, devargs)
                  for variant, devargs in DIRECT_VARIANTS.items()
                  for name in ("every_length", "chains")]
        tests += [Test(scenario, "devx", "mr_backend=devx")
                  for scenario in scenarios if scenario.name in WITH_DEVX]
    return tests
