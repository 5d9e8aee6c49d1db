# SPDX-License-Identifier: BSD-3-Clause
"""The arm64 bursts deliver what the host's do, and NEON saves instructions."""

import re
from statistics import mean

import pytest

from harness import CARDS, PLUGIN, run
from ports.test_bursts import VARIANTS, digest_in
from scenario import command_for, joined, named
from scenario import play as play_on_host
from setup import arm64
from setup.disassembly import TOOLS
from targets import SCALAR

BURST = 32


def play(name, variant, options=(), model="cx5"):
    scenario = named(name, argument=variant.argument)
    output = arm64.emulate(command_for(scenario, devargs=joined(arm64.DEVARGS, variant.devargs),
                                       eal=variant.eal, options=options, build=arm64.ARM64),
                           model=model)
    assert "scenario passed" in output, output
    return output


@pytest.fixture(scope="module")
def host_digest():
    return digest_in(play_on_host(named("seeded_traffic"), options=["--seed", 7]))


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_delivers_the_same_mbufs(host_digest, name):
    output = play("seeded_traffic", VARIANTS[name], ["--seed", 7])
    assert digest_in(output) == host_digest
    assert ("tx: Scalar" if VARIANTS[name].eal else "tx: Vector Neon") in output


@pytest.mark.parametrize("name", ["default", "scalar"])
def test_so_does_a_connectx3(host_digest, name):
    variant = VARIANTS[name]._replace(devargs="port=0")
    assert digest_in(play("seeded_traffic", variant, ["--seed", 7], "cx3")) == host_digest


@pytest.mark.parametrize("variant", ["default", "connectx4"])
@pytest.mark.parametrize("name", ["every_length", "awkward_packets", "clones_and_mixed_chains",
                                  "odd_one_out", "unknown_memory_in_a_burst"])
def test_neon_finds_the_packets_that_are_not_usual(name, variant):
    play(name, VARIANTS[variant])


def offset_of_memcpy(folder):
    """libc picks one of several when it is loaded."""
    run([TOOLS + "gcc", "-x", "c", "-D_GNU_SOURCE", "-o", folder / "where", "-"], stdin="""
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
            Dl_info libc;
            char *copy = dlsym(RTLD_DEFAULT, "memcpy");
            return !dladdr(copy, &libc) || printf("%ld", copy - (char *)libc.dli_fbase) < 0;
        }""")
    return int(arm64.emulate([folder / "where"]))


def instructions(folder, function, *options):
    """Counts those of the driver's function for one packet, from a trace of each one."""
    log = folder / "trace"
    command = [arm64.BENCHMARK, "--no-huge", "-m", 48, "--no-telemetry", "-l", "0", "-d", PLUGIN,
               "-a", f"{CARDS[0]},{arm64.DEVARGS}", *(SCALAR if "scalar" in function else ()),
               "--", "--measure", "time", "--rounds", 1, "--descriptors", 256, *options]
    # qemu-user puts each file where it did before.
    loaded = arm64.emulate(command, ["-E", "LD_DEBUG=files", "-E", "LD_SHOW_AUXV=1"], cards=1)
    places = {name: (int(base, 16), int(size, 16)) for name, base, size in re.findall(
        r"file=\S*?([\w-]+)\.so\S* .*generating link map\n.*base: (\w+) +size: (\w+)", loaded)}
    traced = [places[name] for name in ("librte_net_pinion", "librte_mempool_ring")]
    # A mempool's put calls memcpy(), and all of libc would make the trace ten times as long.
    traced.append((places["libc"][0] + offset_of_memcpy(folder), 1024))
    program = int(re.search(r"AT_PHDR: +(\w+)", loaded)[1], 16) & -4096
    # A burst ends behind one of the program's calls through a pointer.
    ends = {program + int(address, 16) + 4 for address in re.findall(
        r"(\w+):.*\tblr\t", run([TOOLS + "objdump", "-d", arm64.BENCHMARK]))}
    ranges = ",".join(f"{base:#x}+{size:#x}" for base, size in traced + [(end, 4) for end in ends])
    arm64.emulate(command, ["-singlestep", "-d", "exec,nochain", "-D", log, "-dfilter", ranges],
                  cards=1)

    symbols = run([TOOLS + "nm", arm64.DRIVER])
    entry = traced[0][0] + int(re.search(rf"(\w+) t {function}$", symbols, re.M)[1], 16)
    calls, count = [], 0
    for address in re.findall(r"^Trace 0: \w+ \[\w+/(\w+)/", log.read_text(), re.M):
        if count and int(address, 16) in ends:
            calls.append(count)
            count = 0
        elif count or int(address, 16) == entry:
            count += 1
    log.unlink()
    # The first bursts find the rings and the pool's cache empty, and a few polls find no packet.
    full = [count for count in calls if count > 8 * BURST]
    assert len(full) >= 40
    print(f"{' '.join([function, *options])}: {mean(full[-16:]) / BURST:.1f}")
    return mean(full[-16:]) / BURST


def test_neon_tx_takes_at_most_38_instructions(tmp_path):
    neon = instructions(tmp_path, "pinion_mlx5_tx_vector")
    assert 15 < neon <= 38 < instructions(tmp_path, "pinion_mlx5_tx_scalar")


@pytest.mark.long
@pytest.mark.parametrize("compression", ["0", "32"])
def test_neon_rx_takes_fewer_than_scalar_rx(tmp_path, compression):
    neon, scalar = (instructions(tmp_path, f"pinion_mlx5_rx_{kind}", "--mode", "rx",
                                 "--compression", compression) for kind in ("vector", "scalar"))
    assert 10 < neon < scalar
