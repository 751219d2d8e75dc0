"""Which URLs and addresses a webhook may be sent to."""

import re
import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

import httpx

_HOST = re.compile(r"[a-z0-9._-]{1,253}|[0-9a-f:.]+")
_IPV6_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some Pythons call these global, but clouds serve a machine's own metadata there.
_INTERNAL = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


class ForbiddenDestinationError(Exception):
    """The operator's settings forbid this destination."""


def _get_host(url: httpx.URL) -> str:
    return url.raw_host.decode("ascii").lower()


def _get_port(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def parse_url(text: str) -> httpx.URL:
    """Checks only the syntax, without a DNS lookup."""
    try:
        url = httpx.URL(text)
        valid = url.scheme in ("http", "https") and url.host and _HOST.fullmatch(_get_host(url))
    except httpx.InvalidURL, ValueError:
        valid = False
    if not valid or not text.isprintable() or not (url.port is None or 0 < url.port < 2**16):
        raise ValueError("Give an http or https URL, such as https://example.com/hook.")
    if url.userinfo:
        raise ValueError("Leave out the user and password, and check the signature instead.")
    return url


def is_public_address(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public_address(inner)
        return address in _IPV6_UNICAST and address.is_global
    internal = any(address in network for network in _INTERNAL)
    return address.is_global and not address.is_multicast and not internal


def _parse_host_and_port(entry: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(f"//{entry}")
        if parts.netloc == entry and "@" not in entry and _HOST.fullmatch(parts.hostname or ""):
            return parts.hostname or "", parts.port
    except ValueError:
        pass
    raise ValueError(f"{entry!r} is not HOST or HOST:PORT. An IPv6 address goes in brackets.")


class Destinations:
    """The allowed hosts, wherever they are, and public addresses unless `only_allowed`."""

    def __init__(self, allowed: Iterable[str] = (), only_allowed: bool = False) -> None:
        self._allowed = set(map(_parse_host_and_port, allowed))
        self._only_allowed = only_allowed

    def resolve_addresses(self, url: httpx.URL) -> list[str]:
        """Connect to these, never to the name: a second DNS lookup could differ."""
        host, port = _get_host(url), _get_port(url)
        allowed = not self._allowed.isdisjoint({(host, None), (host, port)})
        if self._only_allowed and not allowed:
            raise ForbiddenDestinationError(
                "This server delivers only to hosts named by --webhook-allow-host."
            )
        records = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        addresses = list(dict.fromkeys(str(record[4][0]) for record in records))
        if not allowed and not all(is_public_address(ip_address(each)) for each in addresses):
            raise ForbiddenDestinationError(
                "The host's address is not public. See --webhook-allow-host."
            )
        return addresses
