# SPDX-License-Identifier: BSD-3-Clause
"""What is measured, and the limits that Pinion is held to."""

from dataclasses import dataclass, field
from typing import Any

from .application import CX3_RIVAL, RIVAL

INSTRUCTIONS, CYCLES, NO_DDIO, BUS = "instructions", "cycles", "no-ddio", "bus"
MEASURES = {INSTRUCTIONS: "Instructions", CYCLES: "Cycles", NO_DDIO: "Cycles without DDIO",
            BUS: "Bus bytes"}

DEFAULTS = ""
ONE_KEY = "mr_mempool_reg_en=0"
SCALAR_RX = "rx_vec_en=0"
PLAIN_SEND = "txq_mpw_en=0"
INLINE = "txqs_min_inline=0"
MULTI_PACKET = "mprq_en=1,rxqs_min_mprq=1"
# NVIDIA's performance reports use these, with bursts of 64, on so many queues that Tx inlines.
TUNED = f"{MULTI_PACKET},{INLINE},mprq_log_stride_num=9,txq_inline_mpw=128,rxq_pkt_pad_en=1"
NO_SIMD = "--force-max-simd-bitwidth=64"

# No case may be further behind than this, by any measure.
GENERAL_LIMIT = 1.05
REFERENCE_TOLERANCE = 0.10
LOOKUP_REGIONS = 1024
LOOKUP_GROWTH_LIMIT = 2.5
FOOTPRINT_LIMIT_MB = 8
SETUP_GROWTH_LIMIT = 12
PINNED_BUFFERS = 200000
PINNED_LIMIT_MS = 1000


@dataclass(frozen=True)
class Case:
    """A comparison of the two drivers. Limits are on Pinion's cost over the in-tree one's."""

    name: str
    title: str
    mode: str
    options: str = ""
    # The application's option that takes a list, and the list.
    varies: str = "burst"
    points: tuple[int, ...] = (32,)
    # For both drivers. A case that sets these is about one path, which mlx5 may not leave.
    devargs: str = ""
    eal: str = ""
    without: str = ""  # what the card lacks
    # Settings of mlx5 to count. Counting is slow, so only those that can win are listed.
    rivals: tuple[str, ...] = (DEFAULTS,)
    # Tighter limits than the general one: one for each of `points`, or none.
    instruction_limits: tuple[float, ...] = ()
    no_ddio_limits: tuple[float, ...] = ()
    # mlx5's instructions for each setting, on another model of the card. A wrong capability
    # bit on ours could double them, and flatter Pinion.
    references: dict[str, float] = field(default_factory=dict, compare=False)
    rounds: int = 61
    rival_driver: str = RIVAL

    @property
    def model(self) -> str:
        return "cx3" if self.rival_driver == CX3_RIVAL else "cx5"

    def limit(self, measure: str, point: int) -> float:
        limits = {INSTRUCTIONS: self.instruction_limits, NO_DDIO: self.no_ddio_limits}.get(measure)
        return limits[self.points.index(point)] if limits else GENERAL_LIMIT

    def timed_rivals(self) -> list[str]:
        """Timing is quick, so it tries every setting that changes the path."""
        if self in SWEEPS:  # too many points, and bursts of 32 show that the defaults win
            return list(self.rivals)
        if self.model == "cx3" or self.without:  # the card leaves it one path
            return list(self.rivals)
        others = {"rx": [SCALAR_RX], "forward": [SCALAR_RX, PLAIN_SEND, INLINE]}.get(
            self.mode, [PLAIN_SEND, INLINE])
        return list(dict.fromkeys([*self.rivals, *([] if self.devargs else others)]))


def _limited(name: str, title: str, mode: str, instructions: float, no_ddio: float,
             **more: Any) -> Case:
    return Case(name, title, mode, instruction_limits=(instructions,), no_ddio_limits=(no_ddio,),
                **more)


def _headline(name: str, title: str, mode: str, options: str, instructions: float, no_ddio: float,
              references: dict[str, float]) -> Case:
    return _limited(name, title, mode, instructions, no_ddio, options=options,
                    rivals=tuple(references), references=references, rounds=101)


def _sweep(name: str, title: str, mode: str, options: str = "") -> Case:
    return Case(name, title, mode, options, points=tuple(range(16, 65)), rounds=11)


PLAIN = "--compression 0"
TWO_CORES = "--queues 2 --cores 2"
COLD = "--cold 64"
FAST_FREE = "--offloads fast-free"
VXLAN = "--offloads vxlan --size 114"
CHAINS = "--size 1500 --segments 3"

HEADLINE = [
    _headline("rx-plain", "Rx, plain completions", "rx", PLAIN, 0.34, 0.72, {DEFAULTS: 92.6}),
    _headline("rx-compressed", "Rx, compressed completions", "rx", "", 0.29, 0.65,
              {DEFAULTS: 71.4}),
    _headline("tx", "Tx", "tx", "", 0.36, 0.45, {DEFAULTS: 74.2}),
    _headline("tx-fast-free", "Tx, fast free", "tx", FAST_FREE, 0.48, 0.55, {DEFAULTS: 49.7}),
    _headline("tx-pools", "Tx from 64 pools in turn", "tx", "--pools 64", GENERAL_LIMIT,
              GENERAL_LIMIT, {DEFAULTS: 377.8, ONE_KEY: 130.5}),
]

SWEEPS = [
    _sweep("sweep-rx-plain", "Rx, plain", "rx", PLAIN),
    _sweep("sweep-rx-compressed", "Rx, compressed", "rx"),
    _sweep("sweep-tx", "Tx", "tx"),
]

OFFLOADS = [
    Case(name, title, mode, f"--offloads checksum,rss-hash{more}")
    for name, title, mode, more in [
        ("rx-offloads", "Rx with offloads", "rx", ""),
        ("tx-offloads", "Tx with offloads", "tx", ""),
        ("tx-offloads-fast-free", "Tx with offloads, fast free", "tx", ",fast-free"),
    ]
] + [
    Case(name, title, mode, options, instruction_limits=(0.5,))
    for name, title, mode, options in [
        ("rx-marks", "Rx with marks", "rx", "--offloads mark"),
        ("rx-marks-plain", "Rx with marks, plain completions", "rx", f"--offloads mark {PLAIN}"),
        ("tx-metadata", "Tx with metadata", "tx", "--offloads metadata"),
        ("rx-vxlan", "Rx from VXLAN", "rx", VXLAN),
        ("rx-vxlan-plain", "Rx from VXLAN, plain completions", "rx", f"{VXLAN} {PLAIN}"),
        ("tx-vxlan", "Tx into VXLAN", "tx", VXLAN),
        ("tx-udp-tunnel", "Tx into another UDP tunnel", "tx", "--offloads udp-tunnel --size 114"),
    ]
]

OTHERS = [
    Case("rx-small", "Rx", "rx", points=(1, 4), rivals=(DEFAULTS, SCALAR_RX), rounds=21),
    Case("tx-small", "Tx", "tx", points=(1, 4), rivals=(DEFAULTS, PLAIN_SEND), rounds=21,
         instruction_limits=(0.65, 0.70), no_ddio_limits=(0.95, 0.85)),
    Case("rx-1500", "Rx, 1,500 bytes", "rx", "--size 1500"),
    Case("tx-1500", "Tx, 1,500 bytes", "tx", "--size 1500"),
    Case("rx-mixed", "Rx, mixed sizes", "rx", "--size imix"),
    Case("tx-mixed", "Tx, mixed sizes", "tx", "--size imix"),
    _limited("rx-chains", "Rx, chains of 3", "rx", 0.37, 0.50, options=CHAINS),
    _limited("tx-chains", "Tx, chains of 3", "tx", 0.70, 0.85, options=CHAINS),
    Case("rx-scalar", "Rx, scalar", "rx", eal=NO_SIMD),
    Case("tx-scalar", "Tx, scalar", "tx", eal=NO_SIMD),
    Case("rx-two-cores", "Rx, two queues on two cores", "rx", TWO_CORES, rounds=21),
    Case("tx-two-cores", "Tx, two queues on two cores", "tx", TWO_CORES, rounds=21),
    Case("rx-cold", "Rx, cold cache", "rx", COLD, rounds=3),
    Case("tx-cold", "Tx, cold cache", "tx", COLD, rounds=3),
    _limited("tx-inline", "Tx, inlined", "tx", 0.50, 0.65, devargs=INLINE),
    _limited("tx-inline-fast-free", "Tx, inlined, fast free", "tx", 0.60, 0.65, devargs=INLINE,
             options=FAST_FREE),
    _limited("tx-send", "Tx, plain SEND", "tx", 0.35, 0.60, devargs=PLAIN_SEND),
    _limited("tx-connectx4", "Tx on a ConnectX-4", "tx", 0.35, 0.60,
             without="empw,header-by-pointer"),
    _limited("rx-multi-packet", "Rx, multi-packet", "rx", 0.33, 0.65, devargs=MULTI_PACKET),
    Case("forward", "Forwarding", "forward"),
    _limited("forward-tuned", "Forwarding, tuned", "forward", 0.40, 0.65, devargs=TUNED,
             points=(64,)),
    # In-tree mlx5 loses packets once a device has more than 511 mappings.
    Case("tx-regions-runs", "Tx, regions in runs", "lookup", "--order runs", "regions", (256,)),
    Case("tx-regions-random", "Tx, regions at random", "lookup", "--order random", "regions",
         (256,)),
]

CONNECTX3 = [
    _limited(f"cx3-{mode}", mode.title(), mode, 0.25, 0.50, rival_driver=CX3_RIVAL)
    for mode in ("rx", "tx")
] + [
    Case("cx3-tx-small", "Tx", "tx", points=(1, 4), rounds=21, rival_driver=CX3_RIVAL),
    Case("cx3-tx-chains", "Tx, chains of 3", "tx", CHAINS, rival_driver=CX3_RIVAL),
]

COMPARISONS = HEADLINE + SWEEPS + OFFLOADS + OTHERS + CONNECTX3

# Measurements that are not a ratio of the two drivers.
LOOKUP = "lookup"
FOOTPRINT = "footprint"
RULES = "rules"
RULES_FEW = 100_000
SETUP = {memory: f"setup-{memory}" for memory in ("pinned", "pools", "maps")}

NAMES = [*(case.name for case in COMPARISONS), LOOKUP, FOOTPRINT, RULES, *SETUP.values()]
