# SPDX-License-Identifier: BSD-3-Clause
"""One guest for the whole suite."""

import pytest

from kernel.guest import Guest

# rxe0 and rxe1 face each other. The link of rxe2 has Ethernet's usual MTU.
SOFT_ROCE = """
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
ip -batch - <<END
link set lo up
link add v0 mtu 9000 type veth peer name v1 mtu 9000
link add v2 type veth peer name v3
address add 192.0.2.1/24 dev v0
address add 192.0.2.2/24 dev v1
address add 198.51.100.1/24 dev v2
link set v0 up
link set v1 up
link set v2 up
link set v3 up
END
for i in 0 1 2; do rdma link add rxe$i type rxe netdev v$i; done
"""


@pytest.fixture(scope="package")
def booted(tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("guest"))
    try:
        guest.wait_until_ready()
        guest.run(SOFT_ROCE)
        yield guest
    finally:
        guest.qemu.kill()


@pytest.fixture
def guest(booted):
    yield booted
    booted.end_programs()
