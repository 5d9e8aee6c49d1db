# SPDX-License-Identifier: BSD-3-Clause
"""The settings of the port's network interface: noted, changed for the tests, and put back."""

import json
import time
from typing import Any

from .programs import Refusal, answer, run

TEST_MTU = 1500
LINK_WAIT_SECONDS = 15


def _links() -> dict[str, dict[str, Any]]:
    return {link["ifname"]: link for link in json.loads(answer("ip", "-j", "address") or "[]")}


def _settings(link: dict[str, Any]) -> dict[str, str]:
    """All that a driver may change and that outlasts its process, in the words of `ip link set`."""
    def switch(flag: str) -> str:
        return "on" if flag in link["flags"] else "off"

    return {"address": f"address {link['address']}", "mtu": f"mtu {link['mtu']}",
            "promisc": f"promisc {switch('PROMISC')}",
            "allmulticast": f"allmulticast {switch('ALLMULTI')}",
            "state": "up" if "UP" in link["flags"] else "down"}


class Interface:
    def __init__(self, name: str) -> None:
        links = _links()
        if name not in links:
            raise Refusal(f"'ip address' does not list {name}. It needs iproute2, and the "
                          "interface in this namespace")
        if "master" in links[name]:
            raise Refusal(f"{name} is part of {links[name]['master']}. Take it out first")
        self.name = name
        # The kernel lowers a VLAN's MTU with that of the interface below, and does not raise it.
        stack = [name]
        for lower in stack:
            stack += [upper for upper, link in links.items()
                      if link.get("link") == lower and upper not in stack
                      and links[lower].get("link") != upper]
        self.saved = {each: _settings(links[each]) for each in stack}
        self.addresses = [address["local"] for each in stack for address in links[each]["addr_info"]
                          if address["scope"] == "global"]

    def prepare(self) -> None:
        outcome = run(["ip", "link", "set", "dev", self.name, "mtu", TEST_MTU, "up"])
        if outcome.problem:
            raise Refusal(f"cannot bring {self.name} up: {outcome.stderr.strip()}")

    def has_link(self) -> bool:
        return "LOWER_UP" in _links().get(self.name, {}).get("flags", [])

    def wait_for_link(self) -> None:
        deadline = time.monotonic() + LINK_WAIT_SECONDS
        while not self.has_link() and time.monotonic() < deadline:
            time.sleep(0.1)

    def _changed(self) -> list[str]:
        links = _links()
        return [f"ip link set dev {name} {words}" for name, settings in self.saved.items()
                for key, words in settings.items()
                if name not in links or _settings(links[name])[key] != words]

    def restore(self) -> list[str]:
        """Returns the commands that did not take effect."""
        for command in self._changed():
            run(command.split())
        return self._changed()
