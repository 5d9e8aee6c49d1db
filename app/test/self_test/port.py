# SPDX-License-Identifier: BSD-3-Clause
"""Finds the port that a PCI address names."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .programs import Refusal

MELLANOX = "0x15b3"
ETHERNET_LINK = "1"
IN_TREE_DRIVERS = {"mlx5_core": "mlx5", "mlx4_core": "mlx4"}
ADDRESS = re.compile(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])(?:,port=([01]))?")


def read(path: Path, otherwise: str = "unknown") -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return otherwise


@dataclass(frozen=True)
class Port:
    folder: Path
    verbs_folder: Path
    in_tree: str
    number: int
    interface: str

    @property
    def address(self) -> str:
        return self.folder.name

    @property
    def device(self) -> str:
        """As EAL takes it."""
        return self.address + (f",port={self.number}" if self.in_tree == "mlx4" else "")

    def nearby_cpu(self) -> int:
        """The last that we may use on the card's socket, as the first ones serve interrupts."""
        allowed, nearby = os.sched_getaffinity(0), set()
        for first, last in re.findall(r"(\d+)-?(\d*)", read(self.folder / "local_cpulist")):
            nearby |= set(range(int(first), int(last or first) + 1))
        return max(allowed & nearby or allowed)


def _in_tree_driver(folder: Path) -> str:
    if not folder.is_dir():
        cards = sorted(path.name for path in folder.parent.glob("*")
                       if read(path / "vendor") == MELLANOX)
        raise Refusal(f"there is no PCI device {folder.name}. " + (
            f"ConnectX devices here: {', '.join(cards)}" if cards else
            "This machine has no ConnectX; 'devtools/test' alone needs none"))
    if read(folder / "vendor") != MELLANOX:
        raise Refusal(f"{folder.name} is no ConnectX: its vendor is {read(folder / 'vendor')}")
    driver = (folder / "driver").resolve().name if (folder / "driver").is_symlink() else "no driver"
    if driver not in IN_TREE_DRIVERS:
        raise Refusal(f"{folder.name} is bound to {driver}. Bind it to mlx5_core or mlx4_core")
    return IN_TREE_DRIVERS[driver]


def find(text: str) -> Port:
    parts = ADDRESS.fullmatch(text.lower())
    if parts is None:
        raise Refusal(f"'{text}' is no PCI address. Write it as 0000:08:00.0, or for the second "
                      "port of a ConnectX-3 as 0000:08:00.0,port=1")
    # DPDK heeds this variable too.
    devices = Path(os.environ.get("SYSFS_PCI_DEVICES", "/sys/bus/pci/devices"))
    folder = devices / f"{parts[1] or '0000'}:{parts[2]}"
    in_tree, number = _in_tree_driver(folder), int(parts[3] or 0)
    if parts[3] and in_tree != "mlx4":
        raise Refusal("only a ConnectX-3 takes port=. Each port of this card has its own address")

    verbs_folder = min(folder.glob("infiniband/*"), default=None)
    if verbs_folder is None:
        raise Refusal(f"{folder.name} has no verbs device. Run: modprobe -a {in_tree}_ib ib_uverbs")
    interfaces = [path for path in sorted(folder.glob("net/*"))
                  if in_tree != "mlx4" or read(path / "dev_port") == str(number)]
    if len(interfaces) > 1:
        raise Refusal(f"{folder.name} has several interfaces "
                      f"({', '.join(path.name for path in interfaces)}). Leave switchdev mode")
    if not interfaces or read(interfaces[0] / "type", ETHERNET_LINK) != ETHERNET_LINK:
        raise Refusal(f"{text} has no Ethernet interface in this namespace. Move it here, or if "
                      "the port is in InfiniBand mode, set LINK_TYPE_Pn=ETH with mstconfig")
    return Port(folder, verbs_folder, in_tree, number, interfaces[0].name)
