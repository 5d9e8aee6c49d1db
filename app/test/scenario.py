# SPDX-License-Identifier: BSD-3-Clause
"""Runs the scenarios of app/test/ports, and lists those that must pass with each back end."""

import os
from typing import NamedTuple

from harness import BUILD, NO_HUGE, PLUGIN, environment, simulate

CPUS = "(" + ",".join(map(str, sorted(os.sched_getaffinity(0)))) + ")"
DRIVER_NAMES = {"pinion": "net_pinion", "mlx5": "mlx5_pci", "mlx4": "net_mlx4"}
BACKENDS = ["verbs", "devx"]
MEMORY = {
    "no-huge": NO_HUGE,
    "huge": [],
    "in-memory": ["--in-memory", "--iova-mode", "va"],
    "physical": ["--iova-mode", "pa"],
    "legacy": ["--legacy-mem", "-m", "256", "--iova-mode", "va"],
    "legacy-physical": ["--legacy-mem", "-m", "256", "--iova-mode", "pa"],
    "match-allocations": ["--match-allocations"],
}
# In legacy mode EAL first maps every page that it can get, and tests beside it would find none.
WITH_FEW_HUGEPAGES = """
mkdir "$RUNTIME_DIRECTORY/huge"
mount -t hugetlbfs -o pagesize=2M,size=512M none "$RUNTIME_DIRECTORY/huge"
exec "$0" --huge-dir "$RUNTIME_DIRECTORY/huge" "$@"
"""


class Scenario(NamedTuple):
    name: str
    argument: str = ""
    memory: str = "no-huge"
    program: str = "any-driver"

    def __str__(self):
        return "-".join(filter(None, [self.name, self.argument, self.memory]))


def api(name, memory="no-huge"):
    return Scenario(name, memory=memory, program="pinion-api")


def feature(name):
    """Takes one name, or several joined by commas. Processes share only hugepages."""
    return Scenario(name, memory="huge" if "secondary_" in name else "no-huge", program="features")


def command_for(scenario, driver="pinion", devargs="", eal=(), options=(), build=BUILD, cpus=CPUS):
    command = [build / "app/test/ports" / scenario.program, "--lcores", f"0@{cpus}",
               "--no-telemetry", "-a", "0000:00:00.0", *MEMORY[scenario.memory], *eal]
    if driver == "pinion":
        command += ["-d", PLUGIN]
    return [*command, "--", "--devargs", devargs, *options, scenario.name, scenario.argument]


def play(scenario, driver="pinion", devargs="", eal=(), options=(), build=BUILD, env=None, **run):
    """Returns the output. The scenario must pass, unless `status` says otherwise."""
    # A ConnectX-3 gives the scenario one of its ports: the first, unless the devargs choose.
    if run.setdefault("model", "cx3" if driver == "mlx4" else "cx5") == "cx3":
        devargs = ",".join(filter(None, [devargs, "port=0" * ("port=" not in devargs)]))
    command = command_for(scenario, driver, devargs, eal, options, build)
    if "--legacy-mem" in command:
        command = ["sh", "-ec", WITH_FEW_HUGEPAGES, *command]
    output = simulate(command, env=environment(build, **(env or {})), **run)
    assert f"driver: {DRIVER_NAMES[driver]}\n" in output, output
    assert run.get("status", 0) != 0 or "scenario passed" in output, output
    return output


# Each way in which a driver like this can fail, by its title in doc/faults.md.
FAULTS = {
    "A pool's address is used again": [
        Scenario("pool_address_reuse", memory="huge")],
    "`rte_malloc` buffers attached per packet": [
        Scenario("malloc_per_packet", memory="huge"), Scenario("heap_pages_in_use", memory="huge")],
    "External memory that was never mapped": [Scenario("extmem_without_map")],
    "Another thread holds the hotplug lock": [Scenario("hotplug_lock_held", memory="huge")],
    "The driver's own `rte_free` releases a page": [
        Scenario("own_frees_release_pages", memory="match-allocations")],
    "Reconfiguring, and freeing the old pools": [Scenario("reconfigure", memory="huge")],
    "9, 300 and 600 pools in turn": [Scenario("many_pools")],
    "2,000 mappings, also with the heap exhausted": [Scenario("many_maps")],
    "Scattered chunks in any order": [
        Scenario("scattered_chunks"), Scenario("scattered_chunks", memory="legacy-physical")],
    "Pools and mappings that meet inside a page": [
        Scenario("unaligned_pools"), Scenario("unaligned_maps")],
    "Hand-built and `NON_IO` pools": [Scenario("hand_built_pools")],
    "Clones and mixed chains": [Scenario("clones_and_mixed_chains"), Scenario("odd_one_out")],
    "Pinned external buffers, also unreadable": [
        Scenario("pinned_pools"), Scenario("pinned_memory_freed_first", memory="huge"),
        Scenario("pinned_memory_unmapped_first"), Scenario("pools_on_use")],
    "Pinned pools of up to 200,000 buffers": [Scenario("large_pinned_pools")],
    "Splitting frames into a pinned pool, under load": [feature("split_into_a_pinned_pool")],
    "Map, send and unmap, again and again": [
        Scenario("map_and_unmap"), Scenario("map_in_heap", memory="huge")],
    "Mapping under traffic, and bad calls": [
        Scenario("maps_under_traffic"), Scenario("bad_map_calls"),
        Scenario("unmap_with_packets_queued"), Scenario("map_beside_an_rx_pool")],
    "Unknown memory inside a good burst": [
        Scenario("unknown_memory_in_a_burst"), Scenario("unknown_memory_in_a_burst", "drop"),
        Scenario("bounce_ring_full")],
    "The lock limit is hit halfway": [Scenario("lock_limit")],
    "Large pools and heap that are never sent from": [
        Scenario("bounded_pinning", "mr_mempool_reg_en=0"),
        Scenario("bounded_pinning", "mr_budget=16M"), Scenario("budget_used_up")],
    "Re-registration under traffic, and failing": [api("reregister_under_traffic")],
    "A secondary works while its primary is paused": [
        feature("secondary_never_waits"), feature("secondary_forwards"),
        feature("secondary_queue_errors")],
    "A secondary uses a pool's address again": [feature("secondary_pools")],
    "A secondary closes the port, or is killed in a burst": [
        feature("secondary_killed"), feature("secondary_reads_and_closes")],
    "The primary changes the port under a secondary": [
        feature("secondary_polls_through_changes"), feature("secondary_polls_through_removal"),
        feature("secondary_hotplug")],
    "Forking under traffic": [feature("fork_under_traffic")],
    "Dropping privileges after the start": [feature("dropped_privileges")],
    "Starts that fail, and are tried again": [
        Scenario("failed_starts"), Scenario("failing_commands")],
    "Probing and removing, again and again": [Scenario("hotplug", memory="huge")],
    "The card disappears": [Scenario("removal"), Scenario("removal", "in-callback")],
    "Overlong frames, and fatal Rx errors": [
        Scenario("rx_frames_too_long"), Scenario("rx_fatal_error")],
    "Tx errors in a full ring": [
        Scenario("tx_error_in_a_full_ring"), Scenario("tx_errors_under_traffic")],
    "Tiny, empty and too many segments": [Scenario("awkward_packets")],
    "Getting mbufs back from an idle queue": [
        Scenario("cleanup_when_idle"), Scenario("free_callback_reenters_the_queue")],
    "The advertised limits, and wrapping indices": [
        Scenario("advertised_limits"), Scenario("index_wrap", "17")],
    "Stopping with full rings, and resetting statistics": [
        Scenario("stop_with_full_rings"), Scenario("reset_statistics_under_traffic")],
}

# What any driver for these cards must pass.
BASICS = [
    Scenario("every_length"), Scenario("chains"), Scenario("link_state"), Scenario("filters"),
    Scenario("rss", "3"), Scenario("rss", "4"), Scenario("statistics"),
]

# Apart from those that features.py lists.
EVERYTHING = [
    *BASICS,
    *(scenario for row in FAULTS.values() for scenario in row if scenario.program != "features"),
    Scenario("seeded_traffic"), Scenario("overload"), Scenario("stopped_port_holds_no_mbuf"),
    Scenario("deferred_start"), Scenario("rx_setup_registers"),
    Scenario("external_heap"), Scenario("external_heap", memory="huge"),
    api("pools_ahead_of_use"), api("bad_api_calls"), api("reregister_stopped"),
    api("hand_over_to_another_pd"), api("random_owners"), api("random_owners", "huge"),
]

# These need no injected frame or fault, so they also run with --device, and mr_backend=verbs.
ON_REAL_DEVICES = {
    "every_length", "chains", "pool_address_reuse", "malloc_per_packet", "heap_pages_in_use",
    "external_heap", "extmem_without_map", "hotplug_lock_held", "own_frees_release_pages",
    "many_pools", "many_maps", "scattered_chunks", "unaligned_pools", "unaligned_maps",
    "hand_built_pools", "clones_and_mixed_chains", "odd_one_out", "pinned_memory_freed_first",
    "pinned_memory_unmapped_first", "pools_on_use", "map_and_unmap", "map_in_heap",
    "maps_under_traffic", "bad_map_calls", "map_beside_an_rx_pool", "unknown_memory_in_a_burst",
    "budget_used_up", "reconfigure", "failed_starts", "deferred_start",
    "reset_statistics_under_traffic",
}
# So do these, but they read VmPin or set RLIMIT_MEMLOCK, which pinion-sim does not heed.
ON_REAL_KERNELS = {"rx_setup_registers", "lock_limit", "bounded_pinning"}
