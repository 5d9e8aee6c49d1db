# SPDX-License-Identifier: BSD-3-Clause
"""In-tree mlx5 passes the feature scenarios too, which vouches for them and for the card."""

import pytest

from features import TOPICS, in_one_process

RUNS = sorted({(topic, feature.mlx5) for topic, features in TOPICS.items()
               for feature in features if feature.mlx5 is not None})


@pytest.mark.parametrize("topic, devargs", RUNS)
def test_in_tree_mlx5(play, topic, devargs):
    chosen = [feature.name for feature in TOPICS[topic] if feature.mlx5 == devargs]
    play(in_one_process(chosen), driver="mlx5", devargs=devargs)
