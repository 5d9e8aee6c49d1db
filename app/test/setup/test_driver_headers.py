# SPDX-License-Identifier: BSD-3-Clause
"""Where the build takes DPDK's driver headers from."""

from harness import TOP, run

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
