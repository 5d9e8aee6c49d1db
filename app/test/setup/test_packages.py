# SPDX-License-Identifier: BSD-3-Clause
"""devtools/package, and its packages in a fresh Debian root. These tests need root."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, CARDS, NO_HUGE, PLUGIN, TOP, run, simulate
from lab import unpack
from scenario import CPUS

# The packages are for Debian's own DPDK.
pytestmark = [pytest.mark.slow, pytest.mark.base_release]

SECONDS = 1800
PACKAGES = ["librte-net-pinion0", "librte-net-pinion-dev", "pinion-tools", "pinion-sim"]
AUTOLOAD = "pinion-autoload"
# Usage: sh -ec ENTER sh ROOT SCRIPT. It pivots, as pinion-sim cannot mount under a mere chroot.
ENTER = """
mount --bind "$1" "$1"
for folder in proc sys dev; do mount --rbind /$folder "$1/$folder"; done
for folder in run tmp; do mount -t tmpfs tmpfs "$1/$folder"; done
cd "$1"; pivot_root . mnt; hash -r; umount -l /mnt
exec env -i PATH=/usr/sbin:/usr/bin HOME=/tmp DEBIAN_FRONTEND=noninteractive sh -ec "$2"
"""
# One burst goes each way over the pair, round and round, until the statistics show it.
FORWARD = f"""
{{ echo 'show port summary all'; echo 'start tx_first'
  for _ in $(seq 600); do
      ! grep -Eqs 'RX-packets: +[0-9]{{4}}' /tmp/log || break
      echo 'show port stats 1'; sleep 0.1
  done; echo quit; }} | pinion-sim --wire pair -- stdbuf -oL dpdk-testpmd --lcores '(0,1)@{CPUS}' \\
    {" ".join(NO_HUGE)} $plugin -- -i --total-num-mbufs 8192 >/tmp/log 2>&1 || true
cat /tmp/log
"""
# dpkg, apt and ldconfig keep records of their own.
LIST_FILES = r"""
find / -xdev \( -path /var/lib/dpkg -o -path /var/lib/apt -o -path /var/cache -o -path /var/log \) \
    -prune -o -type d -printf '%p\n' -o ! -name ld.so.cache -printf '%p %s %l\n' | sort
ldconfig -p
"""


class Root:
    def __init__(self, folder, suite, packages):
        """It has Debian's essential packages and these, and apt has this machine's proxy."""
        run([TOP / "devtools/install-packages", "mmdebstrap"], timeout=600)
        self.folder = folder / suite
        (folder / "apt.conf").write_text(run(["apt-config", "dump", "--no-empty", "Acquire"]))
        run(["mmdebstrap", "--variant=apt", "--skip=cleanup/apt/lists", "--quiet",
             f"--aptopt={folder / 'apt.conf'}", "--dpkgopt=force-unsafe-io",
             f"--include=mount,{','.join(packages)}", suite, self.folder],
            timeout=SECONDS, env=dict(os.environ))

    def run(self, script, status=0):
        return run(["unshare", "--mount", "sh", "-ec", ENTER, "sh", self.folder, script], status,
                   timeout=SECONDS)

    def forwarding_driver(self, plugin=""):
        output = self.run(f"plugin='{plugin}'\n{FORWARD}")
        assert re.search(r"RX-packets: +\d{4}", output), output
        first, second = re.findall(r" 0000:f.:00\.0 +(\w+) ", output)
        assert first == second
        return first


def file_of(package, folder):
    (path,) = folder.glob(f"{package}_*.deb")
    return path


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def packages(work, long_run):
    """Only the long suite takes the time to optimise, and to fetch the driver headers again."""
    headers = BUILD / "config/dpdk-driver-headers"
    quick = {} if long_run else {"DEB_BUILD_OPTIONS": "noopt noautodbgsym"}
    output = run([TOP / "devtools/package", "-C", work / "built",
                  *[f"-Ddpdk_driver_headers={headers}"] * (headers.exists() and not long_run)],
                 timeout=SECONDS, env={**os.environ, **quick})
    assert "lintian found nothing" in output
    return work / "built"


def check_life_of_packages(root, packages):
    shutil.copytree(packages, root.folder / "packages")
    files = [f"/packages/{file_of(package, packages).name}" for package in [*PACKAGES, AUTOLOAD]]
    # The root has testpmd, and so all that our packages depend on. What differs in the end is ours.
    before = root.run(LIST_FILES)

    root.run(f"apt-get -qq --no-install-recommends install {' '.join(files[:-1])}")
    assert "A Pinion port can start." in root.run(
        "pinion-sim -- pinion-doctor --program /usr/bin/dpdk-testpmd")
    assert root.forwarding_driver(f"-d {PLUGIN}") == "net_pinion"
    assert root.forwarding_driver() == "mlx5_pci"

    root.run(f"apt-get -qq install {files[-1]}")
    assert "loads Pinion, with no -d" in root.run("pinion-sim -- pinion-doctor")
    assert root.forwarding_driver() == root.forwarding_driver(f"-d {PLUGIN}") == "net_pinion"

    root.run(f"apt-get -qq remove {' '.join(PACKAGES)} {AUTOLOAD}")
    assert root.run(LIST_FILES).splitlines() == before.splitlines()
    assert "pinion" not in root.run("dpkg -l; ls /var/lib/dpkg/info")


def test_packages_in_a_fresh_root(work, packages):
    suite = re.search(r"^VERSION_CODENAME=(\w+)", Path("/etc/os-release").read_text(), re.M)[1]
    check_life_of_packages(Root(work, suite, ["iproute2", "dpdk-dev"]), packages)


def test_the_run_time_package_has_both_names(packages):
    listing = run(["dpkg-deb", "--contents", file_of(PACKAGES[0], packages)])
    assert f"/{PLUGIN} -> {PLUGIN}.0\n" in listing and "/pmds-" not in listing


def test_a_makefile_for_static_dpdk_takes_pinion_as_the_manual_says(work, packages):
    run([TOP / "devtools/install-packages", "libsystemd-dev", "make"], timeout=600)
    command = re.search(r"^make static .*", (TOP / "doc/install.md").read_text(), re.M)[0]
    run(["dpkg-deb", "--extract", file_of(PACKAGES[1], packages), work / "dev"])
    (archive,) = (work / "dev").rglob("librte_net_pinion.a")
    source = shutil.copytree(unpack("dpdk-doc") / "share/dpdk/examples/l2fwd", work / "l2fwd")
    run(["sh", "-ec", command], cwd=source, timeout=600,
        env={**os.environ, "LIBRARY_PATH": str(archive.parent)})
    program = source / "build/l2fwd-static"
    assert "librte_" not in run(["readelf", "--dynamic", program])
    # It is stopped once it has started its ports, which is also how a user ends it.
    output = simulate(["sh", "-c", """
        stdbuf -oL "$@" >"$0" 2>&1 &
        while kill -0 $! && ! grep -qs 'entering main loop' "$0"; do sleep 0.1; done
        kill -INT $!; wait $!; status=$?; cat "$0"; exit $status""", work / "l2fwd.log",
                       program, "--lcores", f"0@{CPUS}", *NO_HUGE, "--", "-p", 3, "-q", 2, "-T", 0],
                      wire="pair")
    assert all(re.search(rf"driver: net_pinion .* {card}", output) for card in CARDS), output
    assert "Port 1 Link up" in output, output


@pytest.mark.long
def test_debian_13(work):
    """One root builds and lints the packages, and another, fresh one gets them."""
    for name in "builder", "user":
        (work / name).mkdir()
    builder = Root(work / "builder", "trixie", ["iproute2"])
    shutil.copytree(TOP, builder.folder / "pinion",
                    ignore=shutil.ignore_patterns("build", "build-*", ".git"))
    assert "lintian found nothing" in builder.run("/pinion/devtools/package")
    check_life_of_packages(Root(work / "user", "trixie", ["iproute2", "dpdk-dev"]),
                           builder.folder / "pinion/build/packages")
