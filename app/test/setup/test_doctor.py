# SPDX-License-Identifier: BSD-3-Clause
"""pinion-doctor on hosts that are made to have each finding. kernel/test_hosts.py has the rest."""

import re
import shlex
from typing import NamedTuple

import pytest

from doctor import DOCTOR, FAULTY_HOST, errors_in, findings_in
from harness import BUILD, CARDS, NO_HUGE, PLUGIN, SIM, TOP, run
from pmd_bench.application import APPLICATION
from scenario import CPUS

# Each host begins with this, in pinion-sim's own namespaces. It makes the machine's hugepages, NUMA
# nodes and cgroup the same everywhere. A host may set `through`, a command that runs the program.
HEALTHY = f"""
pci=$SYSFS_PCI_DEVICES/{CARDS[0]} class=$SYSFS_PATH/class nodes=/sys/devices/system/node through=
huge=hugepages/hugepages-2048kB plugin={PLUGIN} drivers={BUILD}/drivers
libdir=$(pkg-config --variable=libdir libdpdk)
put() {{ mkdir -p "$(dirname "$1")"; echo "$2" >"$1"; }}
blank() {{ mount -t tmpfs -o mode=755 tmpfs "$1"; }}
for folder in /sys/kernel/mm /sys/fs/cgroup $nodes /mnt; do blank $folder; done
put /sys/kernel/mm/$huge/free_hugepages 512
put $nodes/node0/cpulist 0-1023
put $nodes/node0/$huge/free_hugepages 512
pcie() {{
    put $pci/current_link_width $1; put $pci/current_link_speed "$2 GT/s PCIe"
    put $pci/max_link_width $3; put $pci/max_link_speed "$4 GT/s PCIe"
}}
pcie 16 8.0 16 8.0
no_verbs() {{ rm -r $pci/infiniband $class/infiniband/* $class/infiniband_verbs/uverbs0; }}
fault() {{ through="env FAULT=$1 LD_PRELOAD={FAULTY_HOST}:$LD_PRELOAD"; }}
lacking() {{ through="setpriv --bounding-set=-$1"; }}
# Usage: other_dpdk YEAR. It makes /mnt/plugin.so and /mnt/program, for such a release.
other_dpdk() {{
    echo "int rte_version_year() {{ return $1; }} int rte_version_month() {{ return 11; }}" |
        cc -shared -fPIC -xc - -o /mnt/librte_eal.so.99 -Wl,-soname,librte_eal.so.99
    link="-Wl,--no-as-needed,-rpath,/mnt /mnt/librte_eal.so.99"
    echo 'int main(void) {{ return 0; }}' >/mnt/main.c
    cc /mnt/main.c -o /mnt/program $link
    cc -shared -fPIC /mnt/main.c -o /mnt/plugin.so $link
}}
# It makes /mnt/plugin.so, for a newer release of a library than the host has.
older_library() {{
    library() {{
        echo "$1 {{ f; }};" >/mnt/map
        echo 'void f(void) {{}}' | cc -shared -xc - -o /mnt/libx.so -Wl,--version-script=/mnt/map
    }}
    library X_2
    echo 'void f(void); void g(void) {{ f(); }}' | cc -shared -fPIC -xc - -o /mnt/plugin.so \\
        -Wl,--no-as-needed,-rpath,/mnt -L/mnt -lx -L$libdir -lrte_eal
    library X_1
}}
# It lets a host change the folder from which EAL loads every driver.
pmds=$(echo $libdir/dpdk/pmds-*)
own_pmds() {{
    mkdir /mnt/upper /mnt/work
    mount -t overlay -o lowerdir=$pmds,upperdir=/mnt/upper,workdir=/mnt/work none $pmds
}}
"""
TWO_NODES = "put $nodes/node1/cpulist 1000-1001,1003; "
IN_OPEN_FOLDER = "mkdir -m 777 /mnt/open; cp $drivers/$plugin /mnt/open; "


class Host(NamedTuple):
    id: str
    level: str
    words: str
    script: str = ""
    options: str = ""
    arguments: str = ""
    # Whether a port is tried there too. Some faults mean nothing to the software card.
    tried: bool = False


HOSTS = [
    Host("plugin", "ok", "/mnt/drivers/librte_net_pinion.so,",
         "mkdir /mnt/drivers; cp $drivers/$plugin /mnt/drivers; plugin=/mnt/drivers", tried=True),
    Host("plugin-missing", "error", "no DPDK plugin", "plugin=librte_net_absent.so", tried=True),
    Host("plugin-unreadable", "error", "Permission denied",
         "cp $drivers/$plugin /mnt; plugin=/mnt/$plugin; chmod 0 $plugin; "
         "lacking dac_override,-dac_read_search", tried=True),
    Host("plugin-libraries", "error", "needs librte_eal.so.99",
         "other_dpdk 23; rm /mnt/librte_eal.so.99; plugin=/mnt/plugin.so", tried=True),
    Host("plugin-libraries", "error", "needs version X_2 of libx.so",
         "older_library; plugin=/mnt/plugin.so", tried=True),
    Host("plugin-world-writable", "error", "/mnt/open,",
         IN_OPEN_FOLDER + "plugin=/mnt/open/$plugin", tried=True),
    Host("plugin-world-writable", "note", "/mnt/open,",
         IN_OPEN_FOLDER + "LD_LIBRARY_PATH=/mnt/open:$LD_LIBRARY_PATH", tried=True),
    Host("autoload", "note", "Every DPDK program", "own_pmds; ln -s $drivers/$plugin $pmds"),
    Host("plugin-twice", "error", "two copies", "own_pmds; cp $drivers/$plugin $pmds",
         tried=True),
    Host("mempool-driver", "warning", "mempool driver", "own_pmds; rm $pmds/*mempool_ring*"),
    Host("dpdk-unknown", "warning", "DPDK 77.11", "other_dpdk 77; plugin=/mnt/plugin.so"),
    Host("program", "ok", "that DPDK too", arguments=f"--program {APPLICATION}"),
    Host("program-dpdk", "error", "runs DPDK 21.11", "other_dpdk 21",
         arguments="--program /mnt/program"),
    Host("program-libraries", "error", "needs librte_eal.so.99",
         "other_dpdk 21; rm /mnt/librte_eal.so.99", arguments="--program /mnt/program"),
    Host("program-static", "warning", "no shared DPDK", arguments="--program /bin/sh"),
    Host("rdma-core-old", "warning", "release 39",
         "cp $(pkg-config --variable=libdir libibverbs)/libibverbs.so "
         "/mnt/libibverbs.so.1.14.39.0; "
         "ln -s libibverbs.so.1.14.39.0 /mnt/libibverbs.so.1; "
         "LD_LIBRARY_PATH=/mnt:$LD_LIBRARY_PATH"),

    Host("kernel-old", "warning", "Linux 2.6", "through='setarch --uname-2.6'"),
    Host("hugepages-none", "warning", "--no-huge", "put /sys/kernel/mm/$huge/free_hugepages 0",
         tried=True),
    Host("hugepages-unmounted", "warning", "--in-memory", "umount -a -l -t hugetlbfs"),
    Host("hugepages-cgroup", "warning", "cgroup", "put /sys/fs/cgroup/hugetlb.2MB.max 0"),
    Host("lock-limit-low", "warning", "Only 2 MiB", "ulimit -l 2048; lacking ipc_lock"),
    Host("lock-limit-tiny", "error", "Only 64 KiB", "ulimit -l 64; lacking ipc_lock"),
    Host("net-raw-missing", "error", "not permitted", "lacking net_raw", tried=True),
    Host("net-admin-missing", "note", "MTU", "lacking net_admin", tried=True),
    Host("sys-rawio-missing", "note", "group 0", "lacking sys_rawio", tried=True),
    Host("netlink-forbidden", "error", "netlink", "fault netlink", tried=True),

    Host("no-card", "error", "no ConnectX", "echo 0x8086 >$pci/vendor", tried=True),
    Host("no-such-device", "error", "no device with this address", arguments="F0:00.0 f0:0.1"),
    Host("card-unknown", "error", "15b3:1999", options="--pci-id 1999", tried=True),
    Host("numa", "ok", "node 0, with the processors 0-1023", TWO_NODES),
    Host("numa-unknown", "warning", "NUMA", TWO_NODES + "echo -1 >$pci/numa_node"),
    Host("numa-cpus", "warning", "node 1", TWO_NODES + "echo 1 >$pci/numa_node"),
    Host("numa-hugepages", "warning", "node 0",
         TWO_NODES + "put $nodes/node0/$huge/free_hugepages 0"),
    Host("pcie-unknown", "note", "PCIe", "rm $pci/current_link_*"),
    Host("pcie-degraded", "warning", "8 lanes at 8 GT/s, and the card can do 16",
         "pcie 8 8.0 16 8"),
    Host("pcie-degraded", "warning", "at 2.5 GT/s", "pcie 16 2.5 16 16.0"),
    Host("pcie-slower-than-link", "warning", "100 Gb/s, and the PCIe link carries under 63",
         "pcie 8 8.0 8 8.0; put $pci/net/cx0/speed 100000"),
    Host("driver", "error", "bound to vfio-pci",
         "no_verbs; mkdir /mnt/vfio-pci; ln -sfn /mnt/vfio-pci $pci/driver", tried=True),
    Host("driver", "error", "bound to no driver", "no_verbs; rm $pci/driver"),
    Host("module-ib", "error", "mlx5_ib", "no_verbs", tried=True),
    Host("module-ib", "error", "mlx4_ib", "no_verbs", "--model cx3"),
    Host("verbs-device-hidden", "error", "namespace",
         "no_verbs; mkdir -p $SYSFS_PATH/module/mlx5_ib"),
    Host("module-uverbs", "error", "ib_uverbs", "rm -r $class/infiniband_verbs", tried=True),
    Host("provider", "error", "uverbs0", "echo pci:v0 >$pci/modalias", tried=True),
    Host("card-fails", "error", "Input/output error", "fault firmware", tried=True),
    Host("firmware-old", "warning", "16.9.1000 is older than 16.21.1000",
         "echo 16.9.1000 >$class/infiniband/mlx5_0/fw_ver", tried=True),
    Host("infiniband", "error", "InfiniBand", options="--without ethernet", tried=True),
    Host("no-work-queues", "error", "work queues", options="--without wqs", tried=True),
    Host("no-flow-steering", "error", "steering", options="--model cx3 --without flow-steering",
         tried=True),
    Host("queues-forbidden", "error", "raw Ethernet", options="--without net-raw", tried=True),
    Host("queues-refused", "error", "Cannot allocate memory", "fault pinning", tried=True),
    Host("no-devx", "note", "DevX", options="--without devx", tried=True),
    Host("no-counters", "warning", "uncounted", options="--without devx,hw-counters", tried=True),
    Host("interface-missing", "error", "namespace", "through='unshare --net'", tried=True),
    Host("interface-down", "warning", "cx0 is down", "ip link set cx0 down"),
    Host("no-link", "warning", "cx0 has no link",
         "ip link set carrier0 down; while ip link show cx0 | grep -q 'state UP'; do :; done"),
]
ALWAYS = {"plugin", "rdma-core", "kernel", "hugepages", "lock-limit", "net-raw", "card", "numa",
          "pcie", "modules", "firmware", "link-layer", "queues", "interface"}


def on_host(command, script="", options="", status=0):
    return run([SIM, "--cards", 1, *options.split(), "--", "sh", "-ec",
                f"{HEALTHY}\n{script}\nexec $through {command}"], status=status)


def examine(script="", options="", arguments="", status=0):
    return findings_in(on_host(f"{DOCTOR} --json --plugin $plugin {arguments}", script, options,
                               status))


@pytest.fixture(scope="module")
def healthy():
    return examine()


def test_a_healthy_host_has_no_finding(healthy):
    """The tests may run in a user namespace, or from a folder such as /tmp."""
    assert ALWAYS - {"lock-limit"} <= {name for name in healthy if healthy[name]["level"] == "ok"}
    assert healthy.keys() - ALWAYS <= {"user-namespace", "lock-limit-low", "hugepages-unmounted",
                                       "plugin-world-writable", "dpdk-unknown"}
    assert (healthy["firmware"]["device"], healthy["kernel"]["device"]) == (CARDS[0], None)
    assert "16.35.1012" in healthy["firmware"]["message"]


@pytest.mark.parametrize("host", HOSTS, ids=lambda host: f"{host.id}-{host.level}")
def test_finding(host):
    found = examine(host.script, host.options, host.arguments, status=int(host.level == "error"))
    assert found[host.id]["level"] == host.level and host.words in found[host.id]["message"]
    assert errors_in(found) <= {host.id}


@pytest.mark.slow
@pytest.mark.parametrize("host", [Host("healthy", "ok", ""),
                                  Host("cx3", "ok", "", "", "--model cx3"),
                                  *(host for host in HOSTS if host.tried)],
                         ids=lambda host: f"{host.id}-{host.level}")
def test_the_exit_status_says_whether_a_port_starts(host):
    """EAL gets the machine's own sysfs back, and no other driver that could take the card."""
    on_host(f"{DOCTOR} --plugin $plugin", host.script, host.options, int(host.level == "error"))
    eal = shlex.join(["--lcores", f"0@{CPUS}", *NO_HUGE, "--no-telemetry", "-a", CARDS[0]])
    output = on_host(f"{APPLICATION} {eal} -d $plugin -- --mode footprint --format json",
                     f"{host.script}\numount /sys/kernel/mm $nodes", host.options, status=None)
    assert ('"driver": "net_pinion"' in output) == (host.level != "error"), output


def test_one_good_card_is_enough_unless_others_are_named():
    script = f"rm $SYSFS_PCI_DEVICES/{CARDS[1]}/driver"
    assert examine(script, "--cards 2")["driver"]["device"] == CARDS[1]
    assert "driver" not in examine(script, "--cards 2", CARDS[0])
    examine(script, "--cards 2", " ".join(CARDS), status=1)


def test_in_a_user_namespace_capabilities_lift_no_lock_limit():
    found = findings_in(run(["prlimit", "--memlock=2097152", "unshare", "--map-root-user", SIM,
                             "--", DOCTOR, "--json"]))
    assert (found["user-namespace"]["level"], found["lock-limit-low"]["level"]) == (
        "note", "warning")


def test_it_changes_nothing():
    """Even an interface that is down stays so."""
    on_host("true", f"""
        ip link set cx0 down
        state() {{ ip -d link | grep -v 'link/'; ls -lRL --full-time $pci/net $class/*/*/[a-c]*; }}
        state >/mnt/before
        {DOCTOR} | grep -F 'Cure: Run ip link set cx0 up.'
        state | diff /mnt/before -""")


def test_json_survives_any_path():
    found = examine("""plugin='/mnt/a"b\\c'""", status=1)
    assert found["plugin-unreadable"]["message"].startswith('/mnt/a"b\\c ')


@pytest.mark.parametrize("arguments, words", [
    (["eth0"], "is no PCI address"), (["0000:08:20.0"], "is no PCI address"),
    (["08:00"], "is no PCI address"), (["--jason"], "unrecognized option"),
    (["--program", "/no/such"], "cannot be read"), (["--plugin", ""], "is empty")], ids=str)
def test_bad_arguments(arguments, words):
    assert words in run([DOCTOR, *arguments], status=2)


def test_each_finding_is_documented_and_provoked():
    source = "".join(path.read_text() for path in (TOP / "app/doctor").glob("*.c"))
    ids = set(re.findall(r'\breport\([^,"]+,\s*"([\w-]+)"', source))
    rows = re.findall(r"^\| (`\w.*?) \|", (TOP / "doc/doctor.md").read_text(), re.M)
    assert ids == {name for row in rows for name in re.findall("`(.*?)`", row)}
    in_guest = re.findall(r'"([\w-]+)"', (TOP / "app/test/kernel/test_hosts.py").read_text())
    assert ids - ALWAYS - {host.id for host in HOSTS} - set(in_guest) == {"user-namespace"}


def test_the_page_shows_the_output():
    page = (TOP / "doc/doctor.md").read_text()
    shown = re.search(r"^\$ pinion-sim .*\n([^`]*)```", page, re.M)[1]
    printed = on_host(DOCTOR, "rm $pci/current_link_*; ip link set cx0 down")
    assert shown[shown.index(CARDS[0]):] == printed[printed.index(CARDS[0]):]
