# SPDX-License-Identifier: BSD-3-Clause
"""An arm64 library as instructions that know their source line and their neighbours."""

import linecache
import os
import re
from dataclasses import dataclass, field

from harness import run

TOOLS = "aarch64-linux-gnu-"
CONDITIONAL = ("b.", "cbz", "cbnz", "tbz", "tbnz")


@dataclass(eq=False)
class Instruction:
    function: str  # the symbol that holds it, after inlining
    mnemonic: str
    operands: str
    # Of the innermost caller that is below the folder asked for.
    written_in: str = ""
    source: str = ""
    path: str = field(default="", repr=False)
    before: list = field(default_factory=list, repr=False)
    after: list = field(default_factory=list, repr=False)

    @property
    def is_load(self):
        return self.mnemonic.startswith("ld")

    @property
    def base(self):
        """The register that a load or store takes its address from."""
        found = re.search(r"\[(\w+)", self.operands)
        return found and found[1]

    @property
    def is_store(self):
        return self.mnemonic.startswith("st") and self.base != "sp"

    @property
    def written(self):
        """The registers that it overwrites."""
        if self.mnemonic in ("bl", "blr"):
            return {f"x{number}" for number in range(19)}
        if self.mnemonic.startswith(("st", "cmp", "cmn", "ccmp", "tst", "prfm", *CONDITIONAL)):
            return set()
        targets = self.operands.split(", ")[:2 if self.mnemonic == "ldp" else 1]
        return {"x" + name[1:] for name in targets if re.fullmatch(r"[wx]\d+", name)}

    def orders(self, accesses):
        """Whether it holds earlier 'ld' or 'st' accesses back, also as a device sees them."""
        return self.mnemonic in ("dmb", "dsb") and self.operands in (
            "sy", "osh", accesses, "osh" + accesses)


def _add_sources(library, folder, instructions):
    lines = run([TOOLS + "addr2line", "--addresses", "--functions", "--inlines", "--exe", library],
                stdin="".join(f"{address:x}\n" for address in instructions))
    for address, frames in re.findall(r"^0x(\w+)\n((?:(?!0x).*\n)*)", lines, re.M):
        for function, path, line in re.findall(r"(.*)\n(.*?):(\S+).*\n", frames):
            path = os.path.normpath(path)
            if path.startswith(str(folder)) and line.isdigit():
                instruction = instructions[int(address, 16)]
                instruction.written_in, instruction.path = function, path
                instruction.source = linecache.getline(path, int(line)).strip()
                break


def disassemble(library, folder):
    """Only loads, stores, barriers and conditional branches get their source."""
    instructions, function = {}, ""
    listing = run([TOOLS + "objdump", "-d", "-j.text", "--no-show-raw-insn", library])
    for line in listing.splitlines():
        if label := re.fullmatch(r"\w+ <(.*)>:", line):
            function = label[1]
        elif parts := re.match(r" *(\w+):\t(\S+)\t?([^/]*)", line):
            instructions[int(parts[1], 16)] = Instruction(function, parts[2], parts[3].strip())

    for address, instruction in instructions.items():
        following = [] if instruction.mnemonic in ("b", "br", "ret") else [address + 4]
        if instruction.mnemonic == "b" or instruction.mnemonic.startswith(CONDITIONAL):
            following.append(int(re.search(r"(\w+) <", instruction.operands)[1], 16))
        for other in filter(None, map(instructions.get, following)):
            if other.function == instruction.function:
                instruction.after.append(other)
                other.before.append(instruction)

    _add_sources(library, folder, {
        address: instruction for address, instruction in instructions.items()
        if instruction.base or instruction.mnemonic in ("dmb", "dsb")
        or instruction.mnemonic.startswith(CONDITIONAL)})
    return list(instructions.values())


def nearest(start, direction, wanted):
    """The first wanted instruction on each path, and None for a path that leaves the function."""
    found, seen, waiting = set(), set(), list(getattr(start, direction)) or [None]
    while waiting:
        instruction = waiting.pop()
        if instruction is None or wanted(instruction):
            found.add(instruction)
        elif instruction not in seen:
            seen.add(instruction)
            waiting += getattr(instruction, direction) or [None]
    return found
