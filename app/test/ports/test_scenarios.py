# SPDX-License-Identifier: BSD-3-Clause
"""Each scenario on its targets, with other kinds of memory, and the messages that some cause."""

import re
from pathlib import Path

import pytest

from scenario import BACKENDS, MEMORY, named, tagged
from targets import each_run

each_backend = pytest.mark.parametrize("backend", BACKENDS)


def messages(output):
    return re.findall(r"net_pinion: 0000:f\d:00.0: (.*)", output)


@each_run("ports")
def test_scenario(play, scenario, target):
    play(scenario, full_repeats=target.full_repeats, **target.settings())


@pytest.mark.sampled
@each_backend
@pytest.mark.parametrize("memory", sorted(MEMORY.keys() - {"match-allocations"}))
@pytest.mark.parametrize("name", [scenario.name for scenario in tagged("each-memory")])
def test_each_kind_of_eal_memory(play, name, memory, backend):
    output = play(named(name, memory=memory), devargs=f"mr_backend={backend}")
    assert f"IOVA mode '{'PA' if 'physical' in memory else 'VA'}'" in output or memory == "huge"


@pytest.mark.slow
@each_backend
def test_random_owners_with_other_seeds(play, backend, long_run):
    for seed in range(2, 12 if long_run else 5):
        play(named("random_owners"), devargs=f"mr_backend={backend}", options=["--seed", seed])


def test_each_error_of_ibv_rereg_mr(play):
    assert any("is lost" in line for line in messages(play(named("reregister_errors"))))


@pytest.mark.sampled
@each_backend
@pytest.mark.parametrize("loaded_first", [[], ["-d", "librte_net_mlx5.so"]], ids=["pinion", "mlx5"])
def test_fork_protection_does_not_slow_registration(play, loaded_first, backend):
    output = play(named("maps_leave_the_address_space_alone"), eal=loaded_first,
                  devargs=f"mr_backend={backend}")
    assert f"fork protection: {'on' if loaded_first else 'off'}" in output


@pytest.mark.sampled
@each_backend
@pytest.mark.parametrize("name", ["a_dmabuf_is_listed_and_budgeted", "random_owners"])
def test_registration_goes_around_fork_protection(play, name, backend):
    """With it, libmlx5 would take an offset in a dma-buf for an address, and fail."""
    play(named(name), devargs=f"mr_backend={backend}", env={"RDMAV_FORK_SAFE": "1"})


def test_a_child_keeps_the_heap_when_in_tree_mlx5_was_loaded_first(play):
    play(named("fork_with_groups"), eal=["-d", "librte_net_mlx5.so"])


@pytest.mark.slow
def test_sixteen_million_packets_through_one_queue(play):
    play(named("index_wrap", argument="24"))


def processor_wants_relaxed_ordering():
    info = dict(re.findall(r"^(.+?)\t+: (.*)$", Path("/proc/cpuinfo").read_text(), re.M))
    return not (info.get("vendor_id") == "GenuineIntel" and info["cpu family"] == "6"
                and int(info["model"]) in (60, 63, 69, 70, 61, 71, 79, 86))


@each_backend
def test_relaxed_ordering_follows_each_capability(play, backend):
    output = play(named("relaxed_ordering"), devargs=f"mr_backend={backend}")
    rows = re.findall(r"card (read=\d write=\d), key (.*)", output)
    assert len({card for card, _ in rows}) == 4
    for card, key in rows:
        assert key == (card if processor_wants_relaxed_ordering() else "read=0 write=0")


@each_backend
@pytest.mark.parametrize("name, limit", [("lock_limit", "RLIMIT_MEMLOCK is"),
                                         ("budget_used_up", "mr_budget is 1572864 bytes")])
def test_failed_setup_names_pool_size_and_limit(play, name, limit, backend):
    output = play(named(name), devargs=f"mr_backend={backend}")
    pool = re.search(r"pool: (\w+)", output)[1]
    assert re.match(rf"cannot register \d{{7,}} bytes at .*\(pool {pool}\): .*{limit}",
                    messages(output)[0])
    assert len(messages(output)) < 8, "failures that repeat must not flood the log"


@pytest.mark.parametrize("scenario, words", [
    (named("hand_built_pools"), "lists no memory. Populate it"),
    (named("refused_probe", argument="devx"), "mr_backend=devx needs DevX"),
    (named("refused_probe", argument="net-raw"), "grant CAP_NET_RAW"),
    (named("removal"), "the card was removed"),
    (named("rx_frames_too_long"), "lost a frame to length error"),
], ids=str)
def test_one_message_says_what_to_do(play, scenario, words):
    (message,) = messages(play(scenario))
    assert words in message


@pytest.mark.parametrize("name, queue", [("rx_fatal_error", "Rx"),
                                         ("tx_error_in_a_full_ring", "Tx")])
def test_error_completions_are_put_into_words(play, name, queue):
    assert messages(play(named(name)))[0].startswith(
        f"{queue} queue 0 restarts after protection error")
