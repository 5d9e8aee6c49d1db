# SPDX-License-Identifier: BSD-3-Clause
"""Runs under pinion-sim --wire kernel, with either kernel, and has testpmd return frames to wire0.

The argument is a JSON file. It holds testpmd's command line, the commands to type before and after
the frames, the frames, and a last one that must come back unchanged. It prints what testpmd says.
"""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

ETH_P_ALL = 3
PATIENCE = 60


def type_commands(testpmd: "subprocess.Popen[str]", commands: list[str]) -> str:
    assert testpmd.stdin and testpmd.stdout
    print(*commands, "show config txtimes", sep="\n", file=testpmd.stdin, flush=True)
    said = ""
    for line in testpmd.stdout:
        print(line, end="")
        said += line
        if "Interburst" in line:
            return said
    sys.exit("testpmd has ended")


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    subprocess.run(["ip", "link", "set", "wire0", "promisc", "on"], check=True)
    wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
    wire.bind(("wire0", 0))
    wire.settimeout(PATIENCE)
    with subprocess.Popen(job["testpmd"], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True) as testpmd:
        type_commands(testpmd, [*job["before"], "set verbose 1", "start"])
        for frame in job["frames"]:
            wire.send(bytes.fromhex(frame))
        # The first may overtake frames in other queues, but the second cannot.
        for _ in range(2):
            wire.send(bytes.fromhex(job["last"]))
            while wire.recv(65536).hex() != job["last"]:
                pass
        type_commands(testpmd, ["stop"])
        # In-tree mlx5 fetches its counters only once a second.
        for _ in range(10 * PATIENCE):
            if "hits: 0" not in type_commands(testpmd, job["after"]):
                break
            time.sleep(0.1)
        print(testpmd.communicate("quit\n")[0])
    sys.exit(testpmd.returncode)


if __name__ == "__main__":
    main()
