# SPDX-License-Identifier: BSD-3-Clause
"""The table of what the scenarios are played on, and the rule that puts each run in a suite."""

from functools import cache
from typing import NamedTuple

import pytest

from scenario import Scenario, declared, joined, named

# What a scenario may need of a card. Those that pinion-sim can withhold have its names for them.
# It may also need a data path, a back end or a driver.
CAPABILITIES = {
    "cx5": "cx5 checksum tso vlan-strip clock header-by-pointer flow-rules vlan-filter rss-update "
           "loopback keep-fcs devx promiscuous software-steering",
    "cx3": "cx3 checksum tso header-by-pointer two-ports keep-fcs",
    "soft-roce": "soft-roce header-by-pointer",
}
DATAPATHS = ["direct", "verbs"]
BACKEND_CAPABILITIES = {"verbs": "verbs-mr", "devx": "devx-mr"}

# How a scenario may be tagged. Unless it has "once", it also has "all", and unless slow, "quick".
TAGS = {
    "mr": "Is about memory regions and lkeys",
    "rings": "Is about rings, bursts and their errors",
    "ethdev": "Is about a port's life cycle and basic calls",
    "rx": "Is about Rx offloads",
    "tx": "Is about Tx offloads",
    "steering": "Is about RSS and filters",
    "flow": "Is about rte_flow",
    "port": "Is about a port's settings and status",
    "secondary": "Starts a secondary process",
    "once": "Is played only on the first target that fits, and on those that name another tag",
    "smoke": "Is in the fast suite on each target that plays it",
    "sample": "Stands for the others on cards that lack capabilities",
    "recovery": "Makes a queue fail and restart",
    "races": "Has threads that ThreadSanitizer should watch",
    "mlx5": "Passes on in-tree mlx5 too",
    "mlx4": "Passes on in-tree mlx4 too",
    "port1": "Passes on in-tree mlx4's second port too, as it injects no frame",
    "soft-roce": "Passes on Soft-RoCE under Linux",
    "linux": "Stands for its subject on Linux's own mlx5 drivers, where each run is costly",
    "fills-heap": "Takes all of DPDK's heap, which the guest therefore keeps small",
    "each-burst": "Is also played with each Tx burst, by ports/test_bursts.py",
    "each-memory": "Is also played with each kind of EAL memory, by ports/test_scenarios.py",
    "real-card": "Needs no injected frame or fault, so the self-test plays it",
    "real-bursts": "The self-test also plays it with each WQE and CQE format",
    "real-devx": "The self-test also plays it with DevX mkeys, which it must not ask to list",
}


class Target(NamedTuple):
    name: str
    card: str
    datapath: str
    backend: str
    kernel: str
    # The tags of the scenarios that it plays, and of those that only the long suite adds. "a+b"
    # means those with both tags.
    plays: str
    long: str = ""
    without: str = ""
    devargs: str = ""
    eal: tuple = ()
    options: tuple = ()
    driver: str = "pinion"
    sanitizer: str = ""
    # Whether the long suite uses the full repeat counts here.
    full_repeats: bool = True

    @property
    def area(self):
        """The folder whose tests play it."""
        return "sanitizers" if self.sanitizer else "kernel" if self.kernel == "linux" else "ports"

    def fits(self, scenario):
        has = {*CAPABILITIES[self.card].split(), self.datapath, BACKEND_CAPABILITIES[self.backend],
               self.driver}
        return scenario.needs <= has - set(self.without.split(","))

    def settings(self):
        """The arguments of scenario.play(). Soft-RoCE has no choice of data paths."""
        choices = []
        if self.driver == "pinion" and self.card != "soft-roce":
            choices = [f"datapath={self.datapath}", "mr_backend=devx" * (self.backend == "devx")]
        return {"driver": self.driver, "model": self.card, "without": self.without, "eal": self.eal,
                "options": self.options, "devargs": joined(*choices, self.devargs)}


def lesser(name, without, plays="sample", long="all", **others):
    """A ConnectX-5 that lacks capabilities, with each data path."""
    return [Target(name + "-verbs" * (datapath == "verbs"), "cx5", datapath, "verbs", "none", plays,
                   long, without, full_repeats=False, **others) for datapath in DATAPATHS]


SCALAR = ("--force-max-simd-bitwidth", "64")
MPRQ = "mprq_en=1,rxqs_min_mprq=1,mprq_log_stride_num=5"
CX4 = "empw,header-by-pointer,relaxed-ordering"

# A scenario's home is the first of these that fits it.
TARGETS = [
    # Name, card, data path, back end, kernel, and the tags that it plays.
    Target("cx5", "cx5", "direct", "verbs", "none", "all"),
    Target("cx5-devx", "cx5", "direct", "devx", "none", "mr rings ethdev"),
    Target("cx5-verbs", "cx5", "verbs", "verbs", "none", "quick", long="all"),
    Target("cx3", "cx3", "direct", "verbs", "none", "quick", long="all"),
    Target("cx3-verbs", "cx3", "verbs", "verbs", "none", "sample", long="all", full_repeats=False),
    Target("soft-roce", "soft-roce", "verbs", "verbs", "linux",
           "soft-roce+linux soft-roce+sample soft-roce+each-memory", long="soft-roce",
           full_repeats=False),

    # The other bursts.
    Target("scalar", "cx5", "direct", "verbs", "none", "smoke rx tx", eal=SCALAR),
    Target("plain-cqes", "cx5", "direct", "devx", "none", "smoke rx", devargs="rxq_cqe_comp_en=0"),
    Target("mprq", "cx5", "direct", "verbs", "none", "smoke rx recovery",
           long="rings mr flow steering",
           devargs=MPRQ),
    Target("mini-types", "cx5", "direct", "verbs", "none", "smoke rx recovery",
           long="rings ethdev flow steering secondary", devargs="rxq_cqe_comp_en=4",
           full_repeats=False),
    Target("mini-tags", "cx5", "direct", "devx", "none", "smoke", long="rx flow mr",
           devargs="rxq_cqe_comp_en=2", full_repeats=False),
    Target("send", "cx5", "direct", "verbs", "none", "smoke tx", devargs="txq_mpw_en=0"),
    Target("inline", "cx5", "direct", "devx", "none", "smoke tx", devargs="txqs_min_inline=0"),
    Target("scalar-inline", "cx5", "direct", "devx", "none", "smoke secondary", eal=SCALAR,
           devargs="txqs_min_inline=0"),
    Target("cx3-scalar", "cx3", "direct", "verbs", "none", "sample", long="all", eal=SCALAR,
           without="large-cqe", full_repeats=False),

    # Cards that lack capabilities.
    Target("wide-cqes", "cx5", "direct", "verbs", "none", "smoke rx", without="short-cache-line"),
    Target("software-vlan", "cx5", "direct", "verbs", "none", "smoke tx",
           without="empw,header-by-pointer,vlan-insert"),
    Target("verbs-flows", "cx5", "direct", "verbs", "none", "smoke flow", without="devx"),
    *lesser("cx4", CX4),
    *lesser("cx4-old-kernel", CX4 + ",devx"),
    *lesser("inline-with-empw", "header-by-pointer,tso"),
    *lesser("no-devx", "devx,cqe-compression,lenient-reset"),
    *lesser("no-offloads", "checksum,tso,vlan-strip,vlan-insert,keep-fcs,clock"),
    *lesser("long-cache-lines", "short-cache-line,cqe-128-compression"),
    *lesser("strict-firmware", CX4 + ",lenient-reset,short-cache-line", "recovery", long=""),
    # A virtual function gets only the frames that are addressed to it.
    *lesser("vf", "promiscuous", "smoke", long="real-card", options=("--plug",)),

    # Drivers that we did not write vouch for the scenarios and for the card.
    Target("mlx5", "cx5", "direct", "verbs", "none", "mlx5", driver="mlx5"),
    Target("mlx4", "cx3", "verbs", "verbs", "none", "mlx4", driver="mlx4"),
    Target("mlx4-port1", "cx3", "verbs", "verbs", "none", "port1", driver="mlx4", devargs="port=1"),

    # Linux's own mlx5 drivers, in a guest. Each scenario costs seconds there.
    *[Target(name, "cx5", datapath, backend, "linux", plays, long, driver=driver,
             full_repeats=False)
      for name, datapath, backend, driver, plays, long in [
          ("linux", "direct", "verbs", "pinion", "linux", "real-card"),
          ("linux-devx", "direct", "devx", "pinion", "smoke linux+mr linux+rings linux+secondary",
           "linux real-devx"),
          ("linux-verbs", "verbs", "verbs", "pinion", "smoke", "linux"),
          ("linux-mlx5", "direct", "verbs", "mlx5", "smoke", "")]],
    *[Target(f"linux-{name}", "cx5", "direct", "verbs", "linux", "smoke", "linux recovery",
             devargs=devargs, full_repeats=False)
      for name, devargs in [("mprq", f"{MPRQ},rxq_pkt_pad_en=1"),
                            ("mini-types", "rxq_cqe_comp_en=4,sq_db_nc=1"),
                            ("inline", "txqs_min_inline=0"), ("send", "txq_mpw_en=0")]],

    Target("asan", "cx5", "direct", "verbs", "none", "all", sanitizer="asan"),
    Target("asan-devx", "cx5", "direct", "devx", "none", "mr rings ethdev", sanitizer="asan"),
    Target("asan-verbs", "cx5", "verbs", "verbs", "none",
           "sample recovery secondary quick+mr quick+rings quick+rx quick+tx", long="all",
           sanitizer="asan"),
    Target("asan-cx3", "cx3", "direct", "verbs", "none", "sample recovery secondary", long="all",
           sanitizer="asan"),
    Target("tsan", "cx5", "direct", "verbs", "none", "races", sanitizer="tsan"),
    Target("tsan-devx", "cx5", "direct", "devx", "none", "races", sanitizer="tsan"),
    Target("tsan-cx3", "cx3", "direct", "verbs", "none", "", long="races", sanitizer="tsan"),
    Target("tsan-verbs", "cx5", "verbs", "verbs", "none", "races", sanitizer="tsan"),
]


class Run(NamedTuple):
    scenario: Scenario
    target: Target
    suite: str


def target_named(name):
    return {target.name: target for target in TARGETS}[name]


def home_of(scenario):
    home = next((target for target in TARGETS if target.fits(scenario)), None)
    assert home, f"no target has all that {scenario.name} needs: {sorted(scenario.needs)}"
    return home


def selects(words, tags):
    return any(tags >= set(word.split("+")) for word in words.split())


def suite_of(scenario, target):
    """Returns "fast", "slow" or "long", or None if the target never plays it."""
    tags = set(scenario.tags)
    if "once" not in tags:
        tags |= {"all"} if scenario.slow else {"all", "quick"}
    if not target.fits(scenario):
        return None
    # A guest takes too long to fetch and to boot for the fast suite, and a sanitizer to build.
    at_best = "slow" if target.kernel == "linux" or target.sanitizer else "fast"
    if target == home_of(scenario):
        return at_best if scenario == named(scenario.name) else "slow"
    if selects(target.plays, tags):
        return at_best if "smoke" in tags else "slow"
    return "long" if selects(target.long, tags) else None


@cache
def all_runs():
    """A mistyped word fails here, as it would otherwise take tests away in silence."""
    for target in TARGETS:
        named_tags = f"{target.plays} {target.long}".replace("+", " ").split()
        unknown = set(named_tags) - {*TAGS, "all", "quick"}
        assert not unknown, f"the target {target.name} plays unknown tags: {sorted(unknown)}"
    for scenario in declared():
        unknown = scenario.tags - TAGS.keys()
        assert not unknown, f"{scenario.name} has unknown tags: {sorted(unknown)}"
        home_of(scenario)
    return [Run(scenario, target, suite) for target in TARGETS for scenario in declared()
            if (suite := suite_of(scenario, target))]


def played_on(name):
    """The names of the scenarios that this target plays in the fast or the slow suite."""
    return {run.scenario.name for run in all_runs()
            if run.target.name == name and run.suite != "long"}


def each_run(area, card=None):
    """Parametrizes a test with each scenario and target of this folder, or only one card's."""
    runs = [run for run in all_runs()
            if run.target.area == area and card in (None, run.target.card)]
    # Scenarios that need the same guest then share its boot.
    if area == "kernel":
        runs.sort(key=lambda run: (run.scenario.without, run.scenario.wire))
    return pytest.mark.parametrize("scenario, target", [
        pytest.param(scenario, target, id=f"{scenario}-{target.name}",
                     marks=[] if suite == "fast" else getattr(pytest.mark, suite))
        for scenario, target, suite in runs])
