"""Where code may connect. Pure: it neither resolves names nor opens sockets."""

from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

# Strictest first.
POLICIES = ("blocked", "restricted", "open")

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Azure serves a machine's configuration from an address that looks public.
_CLOUD_PLATFORM = ip_address("168.63.129.16")


@dataclass(frozen=True)
class Egress:
    """An entry is a name, `*.domain`, `*`, an address or a network, with an optional port."""

    policy: str = "blocked"
    unit_hosts: Sequence[str] = ()
    admin_hosts: Sequence[str] = ()
    why_blocked: str = "The unit's egress policy is blocked."

    def refusal_of_host(self, host: str, port: int) -> str:
        """Asked before the name is resolved, since a look-up can carry data out too."""
        if self.policy == "open":
            return ""
        if self.policy != "restricted":
            return self.why_blocked
        if not any(covers(entry, host, port) for entry in self.unit_hosts):
            return f"{host}:{port} is not among the unit's egress_hosts."
        if not any(covers(entry, host, port) for entry in self.admin_hosts):
            return f"{host}:{port} is not in WISHUB_EGRESS_HOSTS."
        return ""

    def refusal_of_address(self, host: str, address: str, port: int) -> str:
        # A wildcard would let whoever controls one name under it point that at the inside.
        exact = [entry for entry in self.admin_hosts if "*" not in entry]
        if is_public(address) or any(covers(e, n, port) for e in exact for n in (host, address)):
            return ""
        return f"{host}:{port} is not a public address, and WISHUB_EGRESS_HOSTS does not list it."


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        inner = IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped
        if inner is not None:
            return is_public(str(inner))
        if ip not in _GLOBAL_UNICAST or ip.sixtofour or ip.teredo:
            return False
    # Older Pythons call most of 192.0.0.0/24 global.
    is_special = ip.is_multicast or ip == _CLOUD_PLATFORM or ip in ip_network("192.0.0.0/24")
    return ip.is_global and not is_special


def covers(entry: str, host: str, port: int) -> bool:
    name, colon, number = entry.lower().rpartition(":")
    if not colon or (":" in name and not name.endswith("]")):
        name = entry.lower()
    elif number != str(port):
        return False
    name, host = name.strip("[]").rstrip("."), host.lower().rstrip(".")
    try:
        return ip_address(host) in ip_network(name, strict=False)
    except ValueError:
        return name in ("*", host) or (name.startswith("*.") and host.endswith(name[1:]))
