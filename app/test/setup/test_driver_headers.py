# SPDX-License-Identifier: BSD-3-Clause
"""Where the build takes DPDK's driver headers from."""

import os

from harness import TOP, environment, run

GATHER = TOP / "config/gather-driver-headers"


def test_headers_are_found_anywhere_below_a_folder(tmp_path):
    (tmp_path / "dpdk/lib/ethdev").mkdir(parents=True)
    (tmp_path / "dpdk/lib/ethdev/ethdev_pci.h").write_text("marker")
    (tmp_path / "dpdk/VERSION").write_text("22.11.3\n")
    run([GATHER, tmp_path / "out", tmp_path / "dpdk", "22.11.11", "ethdev_pci.h"])
    assert (tmp_path / "out/ethdev_pci.h").read_text() == "marker"


def test_missing_header_gets_one_message_with_the_remedy(tmp_path):
    output = run([GATHER, tmp_path / "out", tmp_path, "22.11.11", "ethdev_pci.h"], status=1)
    assert output.count("\n") == 1
    assert "no ethdev_pci.h" in output and "-Ddpdk_driver_headers=FOLDER" in output


def test_source_tree_of_another_release_is_refused(tmp_path):
    (tmp_path / "VERSION").write_text("23.11.0\n")
    (tmp_path / "ethdev_pci.h").write_text("")
    output = run([GATHER, tmp_path / "out", tmp_path, "22.11.11", "ethdev_pci.h"], status=1)
    assert "holds DPDK 23.11" in output


def test_source_package_out_of_reach_gets_one_message_with_the_remedy(tmp_path):
    for name, script in [("dpkg-query", "printf 24.11.3-1"),
                         ("apt-get", "echo 'E: no source' >&2; exit 100")]:
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    output = run([GATHER, tmp_path / "out", "", "24.11.3", "ethdev_pci.h"], status=1,
                 env=environment(PATH=f"{tmp_path}:{os.environ['PATH']}"))
    assert output.count("\n") == 1
    assert "dpdk 24.11.3-1 (E: no source)" in output and "/dpdk-24.11.3.tar.xz" in output
    assert "devtools/build -Ddpdk_driver_headers=FOLDER" in output
