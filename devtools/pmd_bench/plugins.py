# SPDX-License-Identifier: BSD-3-Clause
"""Running a DPDK application without the drivers that Debian's EAL loads by itself."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def without_in_tree_drivers() -> Iterator[list[str]]:
    """
    A wrapper for the application that hides the network drivers which EAL loads by itself.
    In-tree mlx4 and mlx5 make rdma-core read /proc/self/smaps at every registration. The
    mount exists only in pinion-sim's private namespace.
    """
    libdir = subprocess.check_output(["pkg-config", "--variable=libdir", "libdpdk"], text=True)
    plugins = next(Path(libdir.strip()).glob("dpdk/pmds-*"), None)
    if plugins is None:
        yield []
        return
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("bus_pci", "bus_vdev", "mempool_ring", "net_null"):
            for library in plugins.glob(f"librte_{kind}.so*"):
                shutil.copy(library, folder, follow_symlinks=False)
        yield ["sh", "-c", 'mount --bind "$1" "$2" && shift 2 && exec "$@"', "sh", folder,
               str(plugins)]
