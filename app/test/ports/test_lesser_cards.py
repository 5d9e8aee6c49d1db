# SPDX-License-Identifier: BSD-3-Clause
"""What a user must say, or is told, when a card lacks something. targets.py has the other cases."""

import pytest

from harness import simulate
from scenario import command_for, named


def test_an_unreported_need_for_inline_headers_can_be_named(play):
    """Only DevX tells of it, and without that Pinion goes by eMPW."""
    play(named("every_length"), devargs="txq_inline_min=18", without="devx,header-by-pointer")


@pytest.mark.parametrize("model", ["cx5", "cx3"])
def test_an_infiniband_port_is_refused_with_the_remedy(model):
    output = simulate(command_for(named("every_length")), model=model, without="ethernet", status=1)
    assert "the port is in InfiniBand mode. Set its LINK_TYPE to ETH" in output


def test_a_connectx3_without_flow_steering_names_the_module_option(play):
    assert "Load mlx4_core with log_num_mgm_entry_size=-1" in play(
        named("no_start_without_flow_steering"), model="cx3")
