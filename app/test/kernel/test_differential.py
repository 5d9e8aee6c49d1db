# SPDX-License-Identifier: BSD-3-Clause
"""Linux's mlx5 drivers judge the stand-in for them: the same calls must have the same results."""

import pytest

from harness import BUILD, simulate
from kernel.answers import MLX5_DIFFERS, answers_in, answers_of
from kernel.guest import WITHOUT_IPC_LOCK
from scenario import declared_in

pytestmark = pytest.mark.slow

CALLS = "kernel/verbs-calls"
CARD_SCENARIOS = "card/card-scenarios"
# The stand-in keeps to Linux 6.1. These are the results that 6.12 has in place of its own.
SINCE_6_12 = {
    "device.orig_attr.max_qp_wr: 0x8000": "device.orig_attr.max_qp_wr: 0x2000",
    "reissues(1, 1, IBV_ACCESS_RELAXED_ORDERING): 0":
        "reissues(1, 1, IBV_ACCESS_RELAXED_ORDERING): 0x1",
    "no such EQ: ENOENT": "no such EQ: EINVAL",
    "the right to write: the same lkey": "the right to write: EACCES",
}


def results_in(output):
    assert output.endswith("scenario complete\n"), output
    return output.splitlines()[:-1]


@pytest.mark.parametrize("name", [scenario.name for scenario in declared_in(CALLS)])
def test_calls_have_the_same_results(linux, name):
    command = [BUILD / "app/test" / CALLS, name]
    guest = linux()
    if "dmabuf" in name:
        guest.run(["modprobe", "vgem"])
    changes = SINCE_6_12 if guest.release >= (6, 12) else {}
    ours = [changes.get(result, result) for result in results_in(simulate(command))]
    assert ours and ours == results_in(guest.run_with_control(command))


def test_memory_rules(linux):
    """test_kernel.py holds the stand-in to the same table."""
    guest = linux()
    # The test before this one may have left the card paused.
    guest.run(["pinion-sim-control", "reset"])
    output = guest.run([*WITHOUT_IPC_LOCK, BUILD / "app/test/kernel/memory-rules", "mlx5_0"])
    assert answers_in(output) == {**answers_of(guest.release), **MLX5_DIFFERS}


@pytest.mark.parametrize("name", [scenario.name for scenario in declared_in(CARD_SCENARIOS)
                                  if "linux" in scenario.tags])
def test_card_scenario(linux, name):
    assert "scenario complete" in linux().run_with_control(
        [BUILD / "app/test" / CARD_SCENARIOS, name])
