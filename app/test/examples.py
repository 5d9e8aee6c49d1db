# SPDX-License-Identifier: BSD-3-Clause
"""Takes the commands for app/examples, and their output, from doc/gpu-memory.md."""

import re

from harness import CARDS, TOP

SHOWN = {name: (words, lines.splitlines()) for name, words, lines in re.findall(
    r"^\$ build/app/sim/pinion-sim -- build/app/examples/(\S+) (.*)\n\.\.\.\n([^`]*)```",
    re.sub(r" *\\\n *", " ", (TOP / "doc/gpu-memory.md").read_text()), re.M)}
EXAMPLES = ["example-dmabuf-split", "example-shared-context"]


def command_of(name, backend):
    words = SHOWN[name][0].replace(CARDS[0], f"{CARDS[0]},mr_backend={backend}").split()
    return [TOP / "build/app/examples" / name, *words]


def check_output(name, output):
    assert len(SHOWN[name][1]) == 2 and set(SHOWN[name][1]) <= set(output.splitlines()), output
    assert "net_pinion: " not in output, output
