# SPDX-License-Identifier: BSD-3-Clause
"""Runs pinion-doctor, and reads its findings."""

import json

from harness import BUILD

DOCTOR = BUILD / "app/doctor/pinion-doctor"
FAULTY_HOST = BUILD / "app/test/setup/libfaulty-host.so"


def findings_in(output):
    """Maps each id to its last finding. All that are not ok must have a cure."""
    answer = json.loads(output[output.index('{"version"'):])
    assert all((one["cure"] is None) == (one["level"] == "ok") for one in answer["findings"])
    return {finding["id"]: finding for finding in answer["findings"]}


def errors_in(findings):
    return {name for name, finding in findings.items() if finding["level"] == "error"}
