# SPDX-License-Identifier: BSD-3-Clause
"""The scenarios behind doc/features.md, by topic, and who else must pass each."""

from typing import NamedTuple, Optional

from scenario import feature


class Feature(NamedTuple):
    name: str
    # The devargs with which in-tree mlx5 passes, or None if it promises less.
    mlx5: Optional[str] = ""
    direct: bool = True
    verbs: bool = True


def direct_only(name, **others):
    return Feature(name, verbs=False, **others)


# Without inlining, in-tree mlx5 has no Tx burst for TSO together with VLAN insertion.
INLINE = "txqs_min_inline=0"

TOPICS = {
    "rx": [
        direct_only("packet_types"), direct_only("rx_checksums"), direct_only("vlan_strip"),
        direct_only("rx_timestamps"), Feature("scattered_rx"), Feature("jumbo_forwarding"),
        Feature("scatter_with_an_empty_pool"), Feature("buffer_split"),
        Feature("split_into_a_pinned_pool"), direct_only("rx_offloads_together"),
        direct_only("rx_descriptor_status", mlx5="rxq_cqe_comp_en=0"), Feature("rx_interrupts"),
        Feature("scatter_through_errors", mlx5=None),
        Feature("rx_interrupts_after_upsets", mlx5=None),
        direct_only("flow_mark"), direct_only("flow_mark_with_offloads"),
    ],
    "tx": [
        Feature("tx_checksums"), Feature("tx_checksums_with_fast_free"), direct_only("vlan_insert"),
        direct_only("tso"), direct_only("tx_offloads_together", mlx5=INLINE),
        direct_only("tso_awkward_chains", mlx5=INLINE),
        direct_only("tso_from_unknown_memory", mlx5=None),
        direct_only("tx_offload_refusals", mlx5=None), Feature("tx_descriptor_status"),
    ],
    "steering": [
        Feature("rss_key_update"), Feature("rss_table_update"),
        Feature("rss_updates_under_traffic", mlx5=None), direct_only("vlan_strip_at_run_time"),
        Feature("vlan_filter"), Feature("many_vlans"), Feature("multicast_list"),
        Feature("overlapping_filters"),
    ],
    "flow": [
        Feature("flow_ethernet"), Feature("flow_vlan"), Feature("flow_ipv4"), Feature("flow_ipv6"),
        Feature("flow_tcp_and_udp"), Feature("flow_drop"), Feature("flow_rss"),
        Feature("flow_priorities"), Feature("flow_multicast", mlx5=None),
        Feature("flow_life_cycle"), Feature("flow_outlives_its_queue"),
        Feature("flow_with_failing_commands", mlx5=None), Feature("flow_isolation"),
        Feature("flow_of_suricata"), direct_only("flow_of_open_vswitch"), Feature("flow_mistakes"),
        Feature("flow_refusals", mlx5=None), Feature("flow_limits", mlx5=None),
    ],
    "port": [
        Feature("claims"), Feature("default_settings"), Feature("mtu_update"),
        Feature("mtu_update_with_scatter", mlx5=None),
        Feature("refused_pool_gets_another_chance", mlx5=None),
        Feature("refused_pool_spares_the_others", mlx5=None),
        Feature("queue_start_and_stop", mlx5="rx_vec_en=0"), Feature("speed_capabilities"),
        Feature("firmware_version"), Feature("queue_info"), Feature("extended_statistics"),
        Feature("pause_frames"), Feature("link_events"), Feature("link_up_and_down"),
        Feature("link_query_never_blocks", mlx5=None), Feature("loopback_mode"),
        Feature("fork_under_traffic"), Feature("dropped_privileges", mlx5=None),
    ],
    "secondary": [
        Feature("secondary_reads_and_closes"), direct_only("secondary_forwards"),
        direct_only("secondary_uses_offloads"), direct_only("secondary_pools"),
        direct_only("secondary_forwards_jumbo_frames"),
        direct_only("secondary_queue_errors", mlx5=None),
        direct_only("secondary_never_waits", mlx5=None), direct_only("secondary_killed"),
        direct_only("secondary_killed_while_looking", mlx5=None),
        direct_only("secondary_looks_from_another_thread", mlx5=None),
        direct_only("secondary_control_calls", mlx5=None),
        direct_only("secondary_polls_through_changes", mlx5=None),
        direct_only("secondary_hotplug", mlx5=None),
        Feature("secondary_gets_no_packets", mlx5=None, direct=False),
        direct_only("secondary_polls_through_removal", mlx5=None),
    ],
}
FEATURES = [entry for topic in TOPICS.values() for entry in topic]


def names(features, datapath="direct"):
    return [entry.name for entry in features if getattr(entry, datapath)]


def in_one_process(chosen):
    return feature(",".join(chosen))
