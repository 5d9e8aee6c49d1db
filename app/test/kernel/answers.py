# SPDX-License-Identifier: BSD-3-Clause
"""What Linux 6.1 answers to the questions of memory_rules.c."""

import re

QUESTIONS_BY_ANSWER = {
    "EINVAL": [
        "no_bytes", "a_range_that_wraps", "more_than_2_to_the_32_pages", "remote_write_alone",
        "an_unknown_right", "paging_on_demand", "another_offset_in_the_page"],
    "EFAULT": [
        "a_hole", "a_hole_to_read", "read_only_pages", "read_only_shared_pages_to_read",
        "inaccessible_pages", "past_the_end_of_a_file", "kernel_addresses"],
    "accepted": [
        "read_only_pages_to_read", "write_only_pages", "write_only_pages_to_read",
        "inaccessible_pages_to_read", "an_unknown_optional_right", "relaxed_ordering",
        "up_to_the_limit"],
    "EBUSY": ["freeing_a_pd_with_keys"],
    "8 KiB": ["charge_across_a_page_edge", "charge_inside_a_hugepage", "charge_after_munmap"],
    "24 KiB": ["charge_for_overlapping_keys"],
    "0 KiB": ["charge_after_a_failure", "charge_after_deregistering", "charge_after_closing"],
    "ENOMEM": [
        "a_byte_over_the_limit", "a_hole_over_the_limit", "over_the_limit_with_two_contexts",
        "a_limit_of_one_byte"],
    "EPERM": ["a_limit_of_zero", "no_bytes_at_a_limit_of_zero"],
    "new bytes": [
        "untouched_pages", "untouched_private_file_pages", "sending_from_inaccessible_pages",
        "after_mmap_next_door", "after_mmap_of_the_same_file", "after_mremap_shrinks",
        "after_mprotect", "after_dontneed_of_shared_pages", "after_pageout",
        "after_a_hole_next_door", "after_fork", "after_fork_with_a_hugepage",
        "sending_the_last_byte"],
    "old bytes": [
        "after_munmap", "after_mmap", "after_mmap_of_a_hugepage", "after_mremap_takes_the_pages",
        "after_dontneed", "after_dontneed_locked", "after_dontneed_of_private_file_pages",
        "after_remove", "after_a_hole_is_punched", "after_truncation"],
    "send error": [
        "sending_a_byte_more", "sending_a_byte_before", "sending_with_another_pd",
        "sending_with_a_dead_key"],
    "receive error": ["receiving_without_the_right"],
    "EOPNOTSUPP": ["reregistering"],
}
ANSWERS = {question: answer for answer, questions in QUESTIONS_BY_ANSWER.items()
           for question in questions}
MLX5_DIFFERS = {
    # mlx5_ib can re-register, and Soft-RoCE cannot.
    "reregistering": "new bytes",
    # Its cache of mkeys hands a dead lkey out again at once.
    "sending_with_a_dead_key": "new bytes",
}
CARD_DIFFERS = {
    **MLX5_DIFFERS,
    # The card follows addresses and not pages, so it errs towards a violation.
    "after_mmap_of_the_same_file": "old bytes",
}
# What a later kernel answers otherwise. The stand-in keeps to 6.1.
CHANGED_BY = {
    (6, 12): {
        "paging_on_demand": "EOPNOTSUPP",
        # An mkey that only reads needs readable pages, and no more.
        "read_only_shared_pages_to_read": "accepted",
        "write_only_pages_to_read": "EFAULT",
        "inaccessible_pages_to_read": "EFAULT",
        "sending_from_inaccessible_pages": "EFAULT",
    },
}


def answers_of(release):
    answers = dict(ANSWERS)
    for changed_by, changes in CHANGED_BY.items():
        answers.update(changes if release >= changed_by else {})
    return answers


def answers_in(output):
    return dict(re.findall(r"^(\w+): (.*)$", output, re.M))
