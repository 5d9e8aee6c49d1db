# SPDX-License-Identifier: BSD-3-Clause
"""Boots Debian's kernel in QEMU, with the host's files read-only and no network device."""

import lzma
import os
import platform
import re
import shlex
import shutil
import time
from pathlib import Path

from harness import BUILD, TOP, environment, run
from lab import PATIENCE, Program, Testpmd

KERNEL = os.environ.get("PINION_GUEST_KERNEL", "linux-image-amd64")
MODULES = ["virtio_pci", "9pnet_virtio", "9p", "veth", "crc32_generic", "ib_uverbs", "rdma_rxe"]
HUGEPAGES = 256
ALL_DRIVERS = "/run/all-drivers"
# QEMU is slow at copying byte by byte, and at five levels of page tables. The guest gets one
# processor, as with two it does the same work at more than twice the cost.
PROCESSOR = "max,erms=off,la57=off"
# Without norandmaps, QEMU would translate each library again for each process.
KERNEL_OPTIONS = ("console=ttyS0 quiet panic=-1 oops=panic mitigations=off norandmaps "
                  f"tsc=reliable cryptomgr.notests hugepages={HUGEPAGES}")
# rxe0 faces rxe1, over IPv4. rxe2 faces rxe3, over IPv6 and with Ethernet's usual MTU.
SOFT_ROCE = """
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
ip -batch - <<END
link set lo up
link add v0 mtu 9000 type veth peer name v1 mtu 9000
link add v2 type veth peer name v3
address add 192.0.2.1/24 dev v0
address add 192.0.2.2/24 dev v1
link set v0 up
link set v1 up
link set v2 up
link set v3 up
END
for i in 0 1; do echo 1 >/proc/sys/net/ipv4/conf/v$i/accept_local; done
for i in 0 1 2 3; do rdma link add rxe$i type rxe netdev v$i; done
"""
# EAL loads every driver in its folder, which under emulation takes most of a program's time.
FEWER_DRIVERS = f"""
folder=$(echo "$(pkg-config --variable=libdir libdpdk)"/dpdk/pmds-*)
mkdir {ALL_DRIVERS}
mount --bind "$folder" {ALL_DRIVERS}
mount -t tmpfs -o mode=755 tmpfs "$folder"
for name in bus_pci bus_vdev mempool_ring; do ln -s {ALL_DRIVERS}/librte_$name.so* "$folder"; done
"""


def unpack_kernel():
    """Returns a folder with the files of the kernel's package and of busybox."""
    folder = BUILD / "guest" / KERNEL
    if not (folder / "packages").exists():
        image = re.search(r"Depends: (linux-image-\S+)", run(["apt-cache", "depends", KERNEL]))
        assert image, f"{KERNEL} is unknown, or depends on no kernel. Try apt-get update"
        run([TOP / "devtools/unpack-packages", folder, image[1], "busybox-static"], timeout=900)
    return folder


def modules_in_order(folder):
    """Each module's content, after those that it needs."""
    def name_of(path):
        return Path(path).name.split(".")[0].replace("-", "_")

    (top,) = folder.glob("**/lib/modules/*")
    files = {name_of(path): path for path in top.glob("kernel/**/*.ko*")}
    built_in = set(map(name_of, (top / "modules.builtin").read_text().split()))
    found = {}

    def add(name):
        if name in found or name in built_in:
            return
        content = files[name].read_bytes()
        if files[name].suffix == ".xz":
            content = lzma.decompress(content)
        for needed in re.findall(r"[^,]+", re.search(rb"\0depends=(.*?)\0", content)[1].decode()):
            add(name_of(needed))
        found[name] = content

    for name in MODULES:
        add(name)
    return found


def make_initramfs(packages, folder):
    root = folder / "root"
    (root / "modules").mkdir(parents=True)
    shutil.copy(next(packages.glob("**/bin/busybox")), root)
    shutil.copy(Path(__file__).with_name("init"), root)
    for place, (name, content) in enumerate(modules_in_order(packages).items()):
        (root / f"modules/{place:02}-{name}.ko").write_bytes(content)
    run(["sh", "-c", "find . | ./busybox cpio -o -H newc >../initramfs"], cwd=root)
    shutil.rmtree(root)
    return folder / "initramfs"


class Job:
    """A process in the guest, with as much of Popen's interface as lab.Program uses."""

    def __init__(self, guest, number, script):
        self.guest, self.number, self.returncode, self.stdin = guest, number, None, self
        self.log = guest.jobs / f"{number}.log"
        self.log.touch()
        self.log.with_suffix(".sh").write_text(script)
        guest.type(f"start {number}")

    def write(self, text):
        for line in text.splitlines():
            self.guest.type(f"echo {shlex.quote(line)} 1<>/input{self.number}")

    def flush(self):
        pass

    def poll(self):
        self.guest.check_alive()
        status = self.log.with_suffix(".status")
        if status.exists() and (text := status.read_text()).endswith("\n"):
            self.returncode = int(text)
        return self.returncode

    def kill(self):
        if self.poll() is None:
            self.guest.type(f"kill -KILL -$(cat /group{self.number})")


class GuestProgram(Program):
    def __init__(self, job):
        self.process, self.log = job, job.log

    def finish(self, last_words="", status=0):
        self.process.write(last_words)
        deadline = time.monotonic() + PATIENCE
        # wait_for() backs off, which would cost a quarter of a second for each of many programs.
        while self.process.poll() is None:
            assert time.monotonic() < deadline, f"timed out\n{self.output()[-6000:]}"
            time.sleep(0.02)
        assert status in (None, self.process.returncode), (
            f"exit status {self.process.returncode}\n{self.output()[-6000:]}")
        return self.output()

    def kill(self):
        self.process.kill()
        self.finish(status=None)


class GuestTestpmd(GuestProgram, Testpmd):
    pass


class Guest:
    def __init__(self, folder):
        assert platform.machine() == "x86_64", "the guest runs the host's programs, as x86-64"
        run([TOP / "devtools/install-packages", "qemu-system-x86"], timeout=900)
        packages = unpack_kernel()
        self.jobs, self.programs = folder / "jobs", []
        self.jobs.mkdir()
        share = "local,security_model=none,multidevs=remap"
        self.qemu = Program([
            "qemu-system-x86_64", "-accel", "tcg", "-cpu", PROCESSOR, "-smp", "1", "-m", "2048",
            "-nodefaults", "-nic", "none", "-display", "none", "-serial", "stdio", "-no-reboot",
            "-kernel", next(packages.glob("boot/vmlinuz-*")),
            "-initrd", make_initramfs(packages, folder), "-append", KERNEL_OPTIONS,
            "-virtfs", f"{share},mount_tag=host,readonly=on,path=/",
            "-virtfs", f"{share},mount_tag=jobs,path={self.jobs}",
        ], folder / "console.log", None)

    def set_up(self):
        self.qemu.expect("The guest is ready")
        self.run(SOFT_ROCE + FEWER_DRIVERS)

    def check_alive(self):
        assert self.qemu.process.poll() is None, f"the guest died\n{self.qemu.output()[-6000:]}"

    def type(self, line):
        self.check_alive()
        self.qemu.process.stdin.write(f"{line}\n")
        self.qemu.process.stdin.flush()

    def start(self, command, kind=GuestProgram):
        """`command` is a list of words, or a shell script."""
        if not isinstance(command, str):
            command = "exec " + shlex.join(map(str, command))
        libraries = shlex.quote(f"{environment()['LD_LIBRARY_PATH']}:{ALL_DRIVERS}")
        script = f"export PATH=/usr/sbin:/usr/bin:/sbin:/bin LD_LIBRARY_PATH={libraries}\n{command}"
        self.programs.append(kind(Job(self, len(self.programs), script)))
        return self.programs[-1]

    def run(self, command, status=0):
        return self.start(command).finish(status=status)

    def end_programs(self):
        for program in self.programs:
            if program.process.returncode is None:
                program.kill()
