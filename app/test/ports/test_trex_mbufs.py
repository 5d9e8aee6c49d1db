# SPDX-License-Identifier: BSD-3-Clause
"""The driver, built with an rte_mbuf.h that has constant mbufs as TRex's has, frees none."""

import re
from pathlib import Path

import pytest

from harness import BUILD, PLUGIN, TOP, run
from scenario import named

pytestmark = [pytest.mark.long, pytest.mark.base_release]

IS_CONSTANT = "m->dynfield1[RTE_DIM(m->dynfield1) - 1]"


@pytest.fixture(scope="module")
def plugin_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trex")
    headers = BUILD / "config/dpdk-driver-headers"
    header = Path("/usr/include/dpdk/rte_mbuf.h").read_text()
    header, changes = re.subn(r"^(_*rte_mbuf_refcnt_(read|update)\(.*\)\n{)",
                              rf"\1 if ({IS_CONSTANT}) return 7;", header, flags=re.M)
    assert changes >= 3
    (folder / "rte_mbuf.h").write_text(header)
    run(["meson", "setup", folder / "build", TOP, "-Doptimization=0", "-Ddebug=false",
         f"-Dc_args=-DTREX_PATCH -I{folder}",
         *[f"-Ddpdk_driver_headers={headers}"] * headers.exists()], timeout=600)
    run(["ninja", "-C", folder / "build", f"drivers/{PLUGIN}"], timeout=900)
    return folder / "build/drivers"


@pytest.mark.parametrize("model, devargs", [
    ("cx5", ""), ("cx5", "txq_mpw_en=0"), ("cx5", "txqs_min_inline=0"), ("cx5", "datapath=verbs"),
    ("cx3", "")])
def test_constant_mbufs_are_never_freed(play, plugin_folder, model, devargs):
    play(named("trex_stateless_filters")._replace(name="trex_constant_mbufs"), model=model,
         devargs=devargs, env={"LD_LIBRARY_PATH": str(plugin_folder)})
