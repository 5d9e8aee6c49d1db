# SPDX-License-Identifier: BSD-3-Clause
"""What is measured, and the limits that Pinion is held to."""

from dataclasses import dataclass, field

from .application import CX3_RIVAL, RIVAL

DEFAULTS = ""
ONE_KEY = "mr_mempool_reg_en=0"
SCALAR_RX = "rx_vec_en=0"
PLAIN_SEND = "txq_mpw_en=0"
INLINE = "txqs_min_inline=0"
NO_SIMD = "--force-max-simd-bitwidth=64"

HEADLINE_TIME_LIMIT = 0.75
CX3_INSTRUCTION_LIMIT = 1.5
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
    # Settings of mlx5 to count. Counting is slow, so only those that can win are listed.
    rivals: tuple[str, ...] = (DEFAULTS,)
    instruction_limit: float | None = None
    time_limit: float | None = 1.0
    # mlx5's instructions for each setting, on another model of the card. A wrong capability
    # bit on ours could double them, and flatter Pinion.
    references: dict[str, float] = field(default_factory=dict, compare=False)
    rounds: int = 61
    rival_driver: str = RIVAL

    def timed_rivals(self) -> list[str]:
        """Timing is quick, so it tries every setting that changes the path."""
        if self in SWEEPS:  # too many points, and bursts of 32 show that the defaults win
            return list(self.rivals)
        if self.rival_driver == CX3_RIVAL:  # it has one path each way
            return list(self.rivals)
        others = {"rx": [SCALAR_RX], "forward": [SCALAR_RX, PLAIN_SEND, INLINE]}.get(
            self.mode, [PLAIN_SEND, INLINE])
        return list(dict.fromkeys([*self.rivals, *([] if self.devargs else others)]))


def _headline(name: str, title: str, mode: str, options: str, limit: float,
              references: dict[str, float]) -> Case:
    return Case(name, title, mode, options, rivals=tuple(references), instruction_limit=limit,
                time_limit=HEADLINE_TIME_LIMIT, references=references, rounds=101)


def _sweep(name: str, title: str, mode: str, options: str = "") -> Case:
    return Case(name, title, mode, options, points=tuple(range(16, 65)), instruction_limit=0.6,
                time_limit=HEADLINE_TIME_LIMIT, rounds=11)


PLAIN = "--compression 0"
TWO_CORES = "--queues 2 --cores 2"
COLD = "--cold 64"
CHAINS = "--size 1500 --segments 3"

HEADLINE = [
    _headline("rx-plain", "Rx, plain completions", "rx", PLAIN, 0.37, {DEFAULTS: 92.6}),
    _headline("rx-compressed", "Rx, compressed completions", "rx", "", 0.37, {DEFAULTS: 71.4}),
    _headline("tx", "Tx", "tx", "", 0.45, {DEFAULTS: 74.2}),
    _headline("tx-fast-free", "Tx, fast free", "tx", "--offloads fast-free", 0.5,
              {DEFAULTS: 49.7}),
    _headline("tx-pools", "Tx from 64 pools in turn", "tx", "--pools 64", 0.58,
              {DEFAULTS: 377.8, ONE_KEY: 130.5}),
]

SWEEPS = [
    _sweep("sweep-rx-plain", "Rx, plain", "rx", PLAIN),
    _sweep("sweep-rx-compressed", "Rx, compressed", "rx"),
    _sweep("sweep-tx", "Tx", "tx"),
]

OFFLOADS = [
    Case(name, title, mode, f"--offloads checksum,rss-hash{more}", instruction_limit=1.0)
    for name, title, mode, more in [
        ("rx-offloads", "Rx", "rx", ""),
        ("tx-offloads", "Tx", "tx", ""),
        ("tx-offloads-fast-free", "Tx, fast free", "tx", ",fast-free"),
    ]
]

OTHERS = [
    Case("rx-small", "Rx", "rx", points=(1, 4), rivals=(DEFAULTS, SCALAR_RX), rounds=21),
    Case("tx-small", "Tx", "tx", points=(1, 4), rivals=(DEFAULTS, PLAIN_SEND), rounds=21),
    Case("rx-1500", "Rx, 1,500 bytes", "rx", "--size 1500"),
    Case("tx-1500", "Tx, 1,500 bytes", "tx", "--size 1500"),
    Case("rx-mixed", "Rx, mixed sizes", "rx", "--size imix"),
    Case("tx-mixed", "Tx, mixed sizes", "tx", "--size imix"),
    Case("rx-chains", "Rx, chains of 3", "rx", CHAINS),
    Case("tx-chains", "Tx, chains of 3", "tx", CHAINS),
    Case("rx-scalar", "Rx, scalar", "rx", eal=NO_SIMD),
    Case("tx-scalar", "Tx, scalar", "tx", eal=NO_SIMD),
    Case("rx-two-cores", "Rx, two queues on two cores", "rx", TWO_CORES, rounds=21),
    Case("tx-two-cores", "Tx, two queues on two cores", "tx", TWO_CORES, rounds=21),
    Case("rx-cold", "Rx, cold cache", "rx", COLD, rounds=3),
    Case("tx-cold", "Tx, cold cache", "tx", COLD, rounds=3),
    Case("tx-inline", "Tx, inlined", "tx", devargs=INLINE),
    Case("tx-send", "Tx, plain SEND", "tx", devargs=PLAIN_SEND),
    Case("forward", "Forwarding", "forward"),
    # In-tree mlx5 loses packets once a device has more than 511 mappings.
    Case("tx-regions-runs", "Tx, regions in runs", "lookup", "--order runs", "regions", (256,)),
    Case("tx-regions-random", "Tx, regions at random", "lookup", "--order random", "regions",
         (256,)),
]

CONNECTX3 = [
    Case(f"cx3-{mode}", mode.title(), mode, instruction_limit=CX3_INSTRUCTION_LIMIT,
         time_limit=None, rival_driver=CX3_RIVAL)
    for mode in ("rx", "tx")
]

COMPARISONS = HEADLINE + SWEEPS + OFFLOADS + OTHERS + CONNECTX3

# Measurements that are not a ratio of the two drivers.
LOOKUP = "lookup"
FOOTPRINT = "footprint"
SETUP = {memory: f"setup-{memory}" for memory in ("pinned", "pools", "maps")}

NAMES = [*(case.name for case in COMPARISONS), LOOKUP, FOOTPRINT, *SETUP.values()]
